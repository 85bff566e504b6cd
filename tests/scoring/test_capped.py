"""A subset has the same errors in a capped space as alone and as in the whole landscape."""

from itertools import pairwise

import naive_tree
import numpy as np
import pandas as pd
import pytest

from featscape.core.spaces import NO_FEATURE, UpToSize, members_of, subsets_of
from featscape.scoring.arguments import make_problem
from featscape.scoring.draws import MAX_SHUFFLED_FEATURES
from featscape.scoring.members import members_of_indices
from featscape.scoring.models.tree import presorted
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer
from featscape.scoring.splits import Splits, subset_keys

pytestmark = pytest.mark.filterwarnings("ignore:.*takes no sample_weight")

CLASS_LOSSES = ["error", "balanced", "brier", "log-loss", "auc"]
NUMBER_LOSSES = ["squared", "absolute"]
PARAMS = {
    "tree": [{}, {"max_depth": 3}, {"min_samples_leaf": 4}],
    "knn": [{}, {"n_neighbors": 1}, {"n_neighbors": 12}],
    "logistic": [{}, {"C": 0.01}, {"class_weight": "balanced"}],
    "random-forest": [
        {"n_estimators": 3},
        {"n_estimators": 2, "max_features": 2, "bootstrap": False, "min_samples_leaf": 2},
    ],
}


def random_scorer(model, metric, seed, n, **options):
    """Return a scorer of n features with ties, categories, gaps, and perhaps groups and weights."""
    rng = np.random.default_rng(seed)
    rows, n_always, n_grouped = rng.integers(50, 130), rng.integers(3), 2 * rng.integers(2)
    n_columns = n + n_always + n_grouped
    levels = rng.choice([1, 2, 4, 9, 40, 10**6], n_columns, p=[0.05, 0.15, 0.2, 0.1, 0.1, 0.4])
    cells = rng.integers(0, levels, (rows, n_columns)).astype(float)
    y = (cells / levels)[:, :4].sum(axis=1) + rng.normal(0, 0.4, rows)
    if metric not in NUMBER_LOSSES:
        y = y.argsort().argsort() * (2 if metric == "auc" else rng.integers(2, 5)) // rows
    cells[rng.random(cells.shape) < rng.choice([0, 0.1], n_columns)] = np.nan
    X = pd.DataFrame(cells).add_prefix("x")
    is_category = (levels <= 40) & (rng.random(n_columns) < 0.5)
    X = X.astype(dict.fromkeys(X.columns[is_category], "category"))
    names = rng.permutation(X.columns).tolist()
    problem = make_problem(
        X,
        y,
        model=model,
        metric=metric,
        task="regression" if metric in NUMBER_LOSSES else "classification",
        always=names[:n_always],
        feature_groups={"group": names[-n_grouped - 1 :]} if n_grouped else None,
        keep=names,
        repeats=2,
        seed=seed,
        **options,
    )
    assert problem.n == n
    return make_scorer(problem)


def assert_capped_equals_the_rest(model, metric, seed, is_weighted=False, **options):
    """Compare a capped space, in uneven pieces, with the cube and with lone subsets."""
    rng, choices = np.random.default_rng(seed), PARAMS.get(model, [{}])
    for n, max_size in [(7, 4), (40, 2)]:
        options["params"] = choices[rng.integers(len(choices))]
        scorer = random_scorer(model, metric, seed, n, **options)
        if is_weighted:
            weights = rng.uniform(0.2, 3, len(scorer.problem.y))
            scorer = random_scorer(model, metric, seed, n, sample_weight=weights, **options)
        space, repeats = UpToSize(n, max_size), range(2)
        ends = [0, *np.sort(rng.choice(np.arange(1, space.size), 3, replace=False)), space.size]
        pieces = [range(begin, end) for begin, end in pairwise(ends)]
        errors = np.hstack([scorer.score_capped(space, ids, repeats) for ids in pieces])
        subsets = space.subsets(np.arange(space.size))
        assert errors.dtype == scorer.dtype and len(np.unique(errors)) > 1
        assert (errors == scorer.score(subsets)).all()
        if n == 7:
            assert (errors == scorer.score_piece(Piece(range(2**n), repeats))[:, subsets]).all()


@pytest.mark.long_compile("random-forest")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", PARAMS)
def test_fans_change_no_count_of_mistakes(model, seed):
    assert_capped_equals_the_rest(model, "error", seed)


@pytest.mark.slow
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (model, metric)
        for model in PARAMS
        for metric in CLASS_LOSSES + NUMBER_LOSSES
        if not (model == "logistic" and metric in NUMBER_LOSSES)
    ],
)
def test_fans_change_no_loss(model, metric, is_weighted):
    for seed in range(3):
        seed += 10 * len(metric) + 100 * is_weighted
        assert_capped_equals_the_rest(model, metric, seed, is_weighted)


@pytest.mark.parametrize("control", [False, True])
@pytest.mark.parametrize("model", ["tree", "knn"])
def test_subsets_keep_their_own_splits(model, control):
    assert_capped_equals_the_rest(model, "error", 5, split="per-subset", control=control)


@pytest.mark.parametrize("split", ["shared", "per-subset"])
def test_an_estimator_fits_the_same_columns_in_a_capped_space(split):
    scorer = random_scorer("sklearn.naive_bayes.GaussianNB", "error", 1, 5, split=split)
    space = UpToSize(5, 2)
    alone = [scorer.score(np.array([subset])) for subset in space.subsets(range(space.size))]
    assert (scorer.score_capped(space, range(space.size), range(2)) == np.hstack(alone)).all()


@pytest.fixture(scope="module")
def wide_table():
    rng = np.random.default_rng(0)
    return rng.integers(0, 3, (40, MAX_SHUFFLED_FEATURES + 100)), np.arange(40) % 2


@pytest.mark.long_compile("random-forest")
@pytest.mark.parametrize("split", ["shared", "per-subset"])
@pytest.mark.parametrize("model", PARAMS)
def test_a_wide_table_gives_the_errors_of_its_predictions(wide_table, model, split):
    X, y = wide_table
    scorer = make_scorer(make_problem(X, y, model=model, params=PARAMS[model][0], split=split))
    space, ids = UpToSize(X.shape[1], 3), range(10**8, 10**8 + 20)
    errors = scorer.score_capped(space, ids, range(1))[0]
    for subset, error in zip(space.subsets(ids), errors, strict=True):
        assert (scorer.predict(subset) != y[scorer.splits.get(0, subset).test]).sum() == error


@pytest.mark.parametrize("split", ["shared", "per-subset"])
def test_trees_of_a_wide_table_follow_its_tie_order(wide_table, split):
    X, y = wide_table
    scorer = make_scorer(make_problem(X, y, split=split))
    space, ids = UpToSize(X.shape[1], 3), range(10**8, 10**8 + 30)
    errors = scorer.score_capped(space, ids, range(1))[0]
    for subset, columns, error in zip(space.subsets(ids), space.members(ids), errors, strict=True):
        assert error == naive_tree.errors(X, y, scorer.splits.get(0, subset), columns.tolist())


def test_hashed_tie_orders_are_strict_and_fair(wide_table):
    splits = Splits(make_problem(*wide_table, repeats=2000))
    assert len(np.unique(splits.tie_ranks(0))) == splits.problem.n
    orders = [splits.tie_ranks(repeat)[[0, 1, 2]].argsort() for repeat in range(2000)]
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 6 and counts.min() > 280


@pytest.mark.parametrize("n", [5, 62, 63, 64, 65, 200])
def test_members_and_keys_follow_from_the_index(n):
    rng = np.random.default_rng(n)
    holds = rng.random((50, n)) < rng.choice([0, 0.02, 0.5, 1], (50, 1))
    holds[::2, :-64] = False
    subsets = subsets_of(np.where(holds, np.arange(n), NO_FEATURE), n)
    members = members_of_indices(subsets, n)
    assert (subsets_of(members, n) == subsets).all()
    splits = Splits(make_problem(rng.random((20, n)), np.arange(20) % 2))
    assert (splits.keys_of(members_of(subsets, n, n)) == subset_keys(subsets)).all()


@pytest.mark.parametrize("rows", [12, 61, 200, presorted.MAX_ROWS])
@pytest.mark.parametrize("params", PARAMS["tree"], ids=str)
def test_presorted_trees_equal_those_of_the_whole_landscape(rows, params):
    rng = np.random.default_rng(rows)
    X = rng.integers(0, [10**6, 2, 1, 7, 10**6, 40, 3, 10**6], (rows, 8)).astype(float)
    X[:, 4:6][rng.random((rows, 2)) < 0.2] = np.nan
    y = rng.permutation(rows) < 0.4 * rows
    scorer = make_scorer(make_problem(X, y, params=params, repeats=10, test_size=0.22))
    space, repeats = UpToSize(8, 3), range(10)
    whole = scorer.score_piece(Piece(range(2**8), repeats))
    assert scorer._can_presort(2)
    capped = scorer.score_capped(space, range(space.size), repeats)
    assert (capped == whole[:, space.subsets(range(space.size))]).all()
