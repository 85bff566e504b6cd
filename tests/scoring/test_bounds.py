"""The kernels check no index. Here they run in another process, with Numba's checks turned on.

The checks cover vector loads and stores too. tests/core/test_lanes.py shows that each one fires.
"""

import os
import sys

import numba
import numpy as np
import pytest
from running import ENVIRONMENT, ROOT, featscape

import featscape as fs
from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.scoring.arguments import make_problem
from featscape.scoring.models.tree.workspace import MAX_NARROW_ROWS
from featscape.scoring.scorer import make_scorer

HERE = "scoring/test_bounds.py::"
QUICK = [
    "scoring/test_tree.py::test_sharing_nodes_changes_nothing",
    "scoring/test_tree.py::test_threads_change_nothing",
    "scoring/test_tree.py::test_nodes_that_are_swept_equal_the_obvious_tree",
    "scoring/test_tree.py::test_depth_and_leaf_limits_equal_the_obvious_tree",
    "analysis/test_optima.py",
    "analysis/test_difficulty.py::test_funnels_equal_brute_force",
]
# Each of these takes up to a few minutes to compile.
SLOW = {
    "trees": [
        HERE + "test_trees_of_awkward_sizes",
        HERE + "test_a_tree_with_wide_ranks",
        "scoring/test_tree.py::test_lone_trees_on_few_levels_equal_those_of_a_subcube",
    ],
    "models": [
        HERE + "test_other_models_of_awkward_sizes",
        "scoring/test_compiled_models.py::test_sharing_work_changes_nothing",
        "scoring/test_compiled_models.py::test_predictions_equal_the_obvious_model",
        "scoring/test_knn_losses.py",
        "fitted/test_same_as_scored.py::test_a_fit_to_a_split_predicts_as_the_scorer_does"
        "[naive-bayes-error]",
    ],
    "panels": ["scoring/test_panels.py"],
    "fans": [
        "scoring/test_capped.py::test_fans_change_no_count_of_mistakes",
        "scoring/test_capped.py::test_presorted_trees_equal_those_of_the_whole_landscape",
    ],
    "analysis": [HERE + "test_landscapes_of_awkward_sizes", "analysis/test_caps_and_swaps.py"],
}
# Rows, columns and classes, on both sides of the widths of vectors, half vectors and tiles.
SHAPES = [
    (6, 1, 2),
    (17, 3, 2),
    (24, 4, 3),
    (33, 5, 3),
    (47, 7, 2),
    (64, 8, 5),
    (95, 9, 4),
    (273, 12, 17),
    (401, 13, 3),
    (1025, 17, 2),
    (9001, 2, 2),
]


def awkward_table(rows, columns, classes):
    """Return a table whose columns range from constant to all distinct, and its labels."""
    rng = np.random.default_rng(rows)
    levels = np.resize([10**6, 2, 40, 10**6, 1, 5, 130], columns)
    X = rng.integers(0, levels, (rows, columns)).astype(float)
    signal = (X / levels).sum(axis=1) + rng.normal(0, 0.5, rows)
    return X, signal.argsort().argsort() * classes // rows


def assert_a_subcube_equals_lone_subsets(X, y, **options):
    """Score the subsets of up to nine columns together, and compare some with scoring alone."""
    options |= {"always": list(range(9, X.shape[1]))}
    errors = fs.evaluate(X, y, threads=3, **options).errors
    subsets = np.unique(np.linspace(0, errors.shape[1] - 1, 7).astype(int))
    assert (errors[:, subsets] == make_scorer(make_problem(X, y, **options)).score(subsets)).all()


if os.environ.get("NUMBA_BOUNDSCHECK"):

    def test_the_checks_are_on():
        read_number = inline(lambda array, index: array[index])
        read_vector = inline(lambda array, offset: lanes.total(lanes.load(array, offset)))
        with pytest.raises(IndexError):
            numba.njit(lambda array: read_number(array, 4))(np.zeros(4))
        with pytest.raises(IndexError):
            numba.njit(lambda array: read_vector(array, 12))(np.zeros(4))

    @pytest.mark.parametrize("shape", SHAPES, ids=str)
    @pytest.mark.parametrize("metric", ["error", "balanced"])
    @pytest.mark.parametrize(
        ("model", "params"),
        [
            ("tree", {}),
            ("tree", {"min_samples_leaf": 3}),
            ("random-forest", {"n_estimators": 2}),
            ("random-forest", {"n_estimators": 1, "bootstrap": False, "min_samples_leaf": 3}),
        ],
    )
    def test_trees_of_awkward_sizes(model, params, metric, shape):
        for split in ("shared", "per-subset"):
            options = {"model": model, "params": params, "metric": metric, "split": split}
            assert_a_subcube_equals_lone_subsets(*awkward_table(*shape), **options)

    @pytest.mark.parametrize("rows", [MAX_NARROW_ROWS, MAX_NARROW_ROWS + 1, 75_001])
    def test_a_tree_with_wide_ranks(rows):
        assert_a_subcube_equals_lone_subsets(*awkward_table(rows, 3, 2))

    @pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
    @pytest.mark.parametrize("model", ["naive-bayes", "lda", "knn", "logistic"])
    def test_other_models_of_awkward_sizes(model, shape):
        for split in ("shared", "per-subset"):
            assert_a_subcube_equals_lone_subsets(*awkward_table(*shape), model=model, split=split)

    @pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 7, 13, 17])
    @pytest.mark.parametrize("levels", [3, 250, 60_000])
    def test_landscapes_of_awkward_sizes(levels, n):
        errors = np.random.default_rng(n).integers(0, levels, (1, 2**n))
        land = fs.Landscape(errors, [levels], with_empty=True)
        assert land.optima()["basin_size"].sum() == 2**n
        for edges in ("basin", "escape"):
            assert 1 <= len(land.lon(edges=edges, max_nodes=50)) <= 50

else:

    @pytest.mark.parametrize(
        "names",
        [
            pytest.param(QUICK, id="quick"),
            *[pytest.param(SLOW[part], id=part, marks=pytest.mark.slow) for part in SLOW],
        ],
    )
    def test_no_kernel_reads_or_writes_past_an_array(names):
        tests = [ROOT / "tests" / name for name in [HERE + "test_the_checks_are_on", *names]]
        options = {"program": sys.executable, "env": ENVIRONMENT | {"NUMBA_BOUNDSCHECK": "1"}}
        assert " passed" in featscape("-m", "pytest", "-q", *tests, cwd=ROOT, **options)
