"""LDA, naive Bayes and least squares give a capped space the errors of the whole landscape."""

import numpy as np
import pandas as pd
import pytest

from featscape.core.spaces import UpToSize
from featscape.scoring.arguments import make_problem
from featscape.scoring.models.panels import panel_scorer
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer

# Each model and kind of loss has a kernel to compile. test_bounds.py runs them all.
slow = pytest.mark.long_compile
CASES = [
    ("lda", "error"),
    ("lda", "balanced"),
    *[pytest.param("lda", metric, marks=slow) for metric in ("brier", "log-loss", "auc")],
    *[
        pytest.param("naive-bayes", metric, marks=slow)
        for metric in ("error", "balanced", "brier", "auc")
    ],
    *[pytest.param("linear", metric, marks=slow) for metric in ("squared", "absolute")],
]


def awkward_scorer(seed, model, metric, n, rows=None):
    """Make a scorer for a table with every kind of column, and with options that the seed picks."""
    rng = np.random.default_rng(seed)
    rows, classes = rows or rng.integers(40, 90), 2 if metric == "auc" else 2 + seed % 5
    y, twin = rng.permutation(np.arange(rows) % classes), rng.normal(size=rows)
    kinds = [
        lambda: rng.normal(y, 1.0),
        lambda: (rng.integers(0, 3, rows) + (y == 1)) * 0.1,
        lambda: np.where(rng.random(rows) < 0.2, np.nan, rng.normal(y, 2.0)),
        lambda: twin * rng.integers(1, 4),
        lambda: np.full(rows, 0.3),
        lambda: pd.Categorical(np.where(rng.random(rows) < 0.1, np.nan, rng.poisson(1 + y / 3))),
        lambda: pd.Categorical((y + rng.integers(0, 2, rows)) % 2),
        lambda: pd.Categorical(rng.permutation(rows) % 35),
    ]
    n_kinds = 4 if seed % 4 == 3 else len(kinds)
    X = pd.DataFrame({f"c{k}": kinds[rng.integers(n_kinds)]() for k in range(n)})
    options = {"model": model, "metric": metric, "keep": list(X), "seed": seed}
    if seed % 2:
        options["sample_weight"] = rng.uniform(0.2, 3, rows)
    if seed % 3 == 1:
        options |= {"always": ["c1", "c6"], "feature_groups": {"g": ["c0", "c3", "c8"]}}
    options |= {"folds": 2} if rng.random() < 0.3 else {"repeats": 2}
    if model == "linear":
        y = y + rng.normal(size=rows)
        options |= {"task": "regression", "params": {"alpha": [0, 0, 0.5][seed % 3]}}
    elif metric in ("error", "brier") and seed % 4 < 2:
        y[-1] = classes  # Some splits do not train on this class.
    return make_scorer(make_problem(X, y, **options))


def in_pieces(scorer, space, seed):
    """Score a whole capped space, in pieces that begin and end anywhere."""
    cuts = np.unique([0, 1, *np.random.default_rng(seed).integers(0, space.size, 5), space.size])
    pieces = map(range, cuts[:-1].tolist(), cuts[1:].tolist())
    return np.hstack([scorer.score_capped(space, ids, range(2)) for ids in pieces])


@pytest.mark.parametrize(("model", "metric"), CASES)
def test_a_capped_space_has_the_errors_of_the_cube(model, metric):
    for seed in range(10):
        scorer = awkward_scorer(seed, model, metric, 10)
        n = scorer.problem.n
        space = UpToSize(n, 1 + seed % (n - 1))
        cube = scorer.score_piece(Piece(range(2**n), range(2), (0, 1)))
        found = in_pieces(scorer, space, seed)
        assert found.dtype == cube.dtype
        np.testing.assert_array_equal(found, cube[:, space.subsets(np.arange(space.size))], seed)


@pytest.mark.parametrize(("model", "metric"), CASES)
def test_several_blocks_have_the_errors_of_lone_subsets(model, metric):
    # The last table has more rows than one sum of a cross-product takes.
    for seed, n, rows in [(0, 32, None), (1, 37, None), (3, 48, None), (7, 19, 1700)]:
        scorer = awkward_scorer(seed, model, metric, n, rows)
        space = UpToSize(scorer.problem.n, 3)
        ids = np.random.default_rng(seed).integers(0, space.size, 300)
        lone = scorer.score(space.subsets(ids), range(2))
        np.testing.assert_array_equal(in_pieces(scorer, space, seed)[:, ids], lone, seed)


@pytest.mark.parametrize(
    ("model", "metric"), [("lda", "error"), pytest.param("linear", "squared", marks=slow)]
)
@pytest.mark.parametrize(("kept_bytes", "in_hand"), [(0, 1), (10**5, 3000), (2**30, 1)])
def test_little_memory_changes_no_error(model, metric, kept_bytes, in_hand, monkeypatch):
    for seed, n, max_size in [(1, 23, 3), (3, 35, 2), (4, 14, 4)]:
        roomy = awkward_scorer(seed, model, metric, n)
        space = UpToSize(roomy.problem.n, max_size)
        expected = roomy.score_capped(space, range(space.size), range(2))
        with monkeypatch.context() as patch:
            patch.setattr(panel_scorer, "MAX_KEPT_BYTES", kept_bytes)
            patch.setattr(panel_scorer, "_PRODUCTS_IN_HAND", in_hand)
            tight = awkward_scorer(seed, model, metric, n)
            np.testing.assert_array_equal(in_pieces(tight, space, seed), expected)
        kept = tight._panel_splits.values()
        assert sum(split.count_bytes(with_products=False) for split in kept) <= kept_bytes
