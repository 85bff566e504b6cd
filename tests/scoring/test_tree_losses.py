"""Test the tree and the forest on numbers, on probabilities and with row weights."""

import math
import sys

import naive_models
import naive_variance_tree
import numpy as np
import pytest
from running import ENVIRONMENT, ROOT, featscape
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import featscape as fs
from featscape.fitted.entry import fit_split
from featscape.scoring.arguments import make_problem
from featscape.scoring.models.tree import forest_scorer, tree_scorer
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer

pytestmark = pytest.mark.long_compile

NUMERIC = ("squared", "absolute")
# The metrics, each with whether the rows have weights.
KINDS = [
    *[(metric, False) for metric in ("squared", "brier", "auc")],
    *[(metric, True) for metric in ("absolute", "log-loss", "auc", "error", "balanced")],
]


def scorer_of(metric, weighted, shape, seed=0, levels=(10**6, 2, 40, 10**6, 1, 5, 130), **options):
    """Score a table whose columns range from constant to all distinct, with missing cells."""
    rng = np.random.default_rng(seed)
    levels = np.resize(levels, shape[1])
    X = rng.integers(0, levels, shape).astype(float)
    y = (X / levels).sum(axis=1) + rng.normal(0, 0.5, len(X))
    X[rng.random(len(X)) < 0.1, 0] = np.nan
    if metric in NUMERIC:
        y = (y * 4).round() if seed % 2 else y  # whole numbers make many ties
        options["task"] = "regression"
    else:
        y = y.argsort().argsort() * (2 if metric == "auc" else 3) // len(y)
    if weighted:
        options["sample_weight"] = (
            rng.integers(1, 4, len(y)) if seed % 2 else rng.lognormal(0, 2, len(y))
        )
    if metric == "balanced":
        options["split"] = "shared"  # with weights, any other goes to scikit-learn
    problem = make_problem(X, y, metric=metric, seed=seed, keep=list(range(shape[1])), **options)
    assert problem.settings.registered_model.estimator is None
    return make_scorer(problem)


def columns_of(scorer, subset):
    return np.flatnonzero(scorer.problem.columns_of(np.array([subset]))[0]).tolist()


def assert_predicts(scorer, subset, expected):
    """Compare a subset's predictions with the twin's, and its error with their loss."""
    metric, predicted = scorer.problem.settings.metric, scorer.predict(subset)
    if metric in ("error", "balanced"):
        chosen = expected[np.arange(len(expected)), predicted]
        np.testing.assert_allclose(chosen, expected.max(axis=1), atol=2e-5)
    else:
        wanted = expected if predicted.ndim == 2 else expected[:, -1]
        np.testing.assert_allclose(predicted, wanted, rtol=1e-9, atol=1e-9)
    test = scorer.splits.get(0, subset).test
    loss = scorer.units.loss.value(scorer.problem.target.take(test), predicted)
    error = scorer.score(np.array([subset]))[0, 0] / scorer.units.denominators[0]
    assert error == pytest.approx(loss, abs=1e-6)


@pytest.mark.parametrize(("metric", "weighted"), KINDS)
@pytest.mark.parametrize(
    ("seed", "params", "limits"),
    [
        (0, {}, {}),
        (1, {}, {}),
        (2, {"max_depth": 2}, {"depth": 2}),
        (3, {"min_samples_leaf": 3}, {"min_leaf": 3}),
    ],
)
def test_a_tree_equals_the_obvious_one(metric, weighted, seed, params, limits):
    split_rule = "per-subset" if seed in (1, 2) else "shared"
    scorer = scorer_of(metric, weighted, (30, 4), seed, params=params, split=split_rule)
    for subset in (0, 0b0110, 0b1111):
        fit = (scorer.problem, columns_of(scorer, subset), scorer.splits.get(0, subset))
        expected = naive_variance_tree.tree(*fit, metric == "balanced", **limits)
        assert_predicts(scorer, subset, expected)


@pytest.mark.parametrize(("metric", "weighted"), KINDS)
@pytest.mark.parametrize(("seed", "bootstrap"), [(0, True), (1, True), (3, False)])
def test_a_forest_equals_the_obvious_one(metric, weighted, seed, bootstrap):
    params = {"n_estimators": 2, "bootstrap": bootstrap}
    options = {"model": "random-forest", "split": "per-subset" if seed == 1 else "shared"}
    scorer = scorer_of(metric, weighted, (24, 4), seed, params=params, **options)
    for subset in (0, 0b0110, 0b1111):
        columns, split = columns_of(scorer, subset), scorer.splits.get(0, subset)
        state = naive_models.model_state(seed, subset if scorer.splits.per_subset else 0, 0)
        quota = len(columns) if metric in NUMERIC else math.isqrt(len(columns))
        fit = (scorer.problem, columns, split, state, 2, quota, bootstrap, metric == "balanced")
        assert_predicts(scorer, subset, naive_variance_tree.forest(*fit))


def test_balanced_classes_shape_the_probabilities():
    params = {"class_weight": "balanced", "max_depth": 2}
    scorer = scorer_of("brier", False, (31, 4), params=params)
    expected = naive_variance_tree.tree(
        scorer.problem, range(4), scorer.splits.get(0), True, depth=2
    )
    assert_predicts(scorer, 0b1111, expected)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("metric", ["squared", "brier"])
@pytest.mark.parametrize(
    ("rows", "min_leaf", "depth"),
    [(7000, 40, 4), (3000, 1, 2), pytest.param(50_000, 300, 4, marks=pytest.mark.slow)],
)
def test_a_tree_equals_scikit_learns_where_nothing_ties(metric, weighted, rows, min_leaf, depth):
    rng = np.random.default_rng(1)
    X = rng.integers(0, [2**20, 2**20, 7, 50] * 3, (rows, 12))
    y = (X / X.std(axis=0)).sum(axis=1) + rng.normal(0, 2, rows)
    y = y if metric == "squared" else y.argsort().argsort() * 3 // rows
    weights = rng.lognormal(0, 1, rows) if weighted else None
    params = {"min_samples_leaf": min_leaf, "max_depth": depth}
    options = {"metric": metric, "params": params, "sample_weight": weights}
    scorer = make_scorer(make_problem(X, y, keep=list(range(12)), **options))
    train, test, _ = scorer.splits.get(0)
    theirs = (DecisionTreeRegressor if metric == "squared" else DecisionTreeClassifier)(**params)
    theirs.fit(X[train], y[train], weights[train] if weighted else None)
    expected = theirs.predict(X[test]) if metric == "squared" else theirs.predict_proba(X[test])
    np.testing.assert_allclose(scorer.predict(2**12 - 1), expected, rtol=1e-9)


def test_a_forest_of_numbers_is_as_good_as_scikit_learns():
    pytest.importorskip("sklearn", minversion="1.9")  # which draws its bootstrap by the weights
    ratios = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        X, weights = rng.normal(size=(500, 4)), rng.lognormal(0, 1, 500)
        y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.5, len(X))
        options = {"params": {"n_estimators": 20}, "sample_weight": weights, "seed": seed}
        scorer = make_scorer(make_problem(X, y, model="random-forest", **options))
        train, test, _ = scorer.splits.get(0)
        theirs = RandomForestRegressor(20, random_state=seed).fit(
            X[train], y[train], weights[train]
        )
        gaps = np.array([scorer.predict(0b1111), theirs.predict(X[test])]) - y[test]
        ratios.append(np.divide(*(gaps**2).sum(axis=1)))
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


def assert_sharing_changes_nothing(scorer, n_parts=3):
    chunk, repeats = range(2**scorer.problem.n), range(1)
    errors = scorer.score_piece(Piece(chunk, repeats, (0, 1)))
    subsets = np.unique(np.linspace(0, chunk[-1], 32).astype(int))
    assert (errors[:, subsets] == scorer.score(subsets)).all()
    parts = sum(scorer.score_piece(Piece(chunk, repeats, (k, n_parts))) for k in range(n_parts))
    assert (scorer.join_pieces(parts) == errors).all()


@pytest.mark.parametrize(("metric", "weighted"), KINDS)
@pytest.mark.parametrize("model", ["tree", "random-forest"])
@pytest.mark.parametrize(
    ("seed", "shape"), [*enumerate([(17, 1), (33, 3), (95, 5), (273, 9), (700, 13), (1025, 17)])]
)
def test_sharing_nodes_changes_nothing(model, metric, weighted, seed, shape):
    params = {"min_samples_leaf": 3} if seed == 2 else {}
    if model == "random-forest":
        params |= {"n_estimators": 2, "bootstrap": seed != 3}
    options = {"model": model, "params": params, "always": list(range(6, shape[1]))}
    assert_sharing_changes_nothing(scorer_of(metric, weighted, shape, seed, **options))


@pytest.mark.parametrize("model", ["tree", "random-forest"])
def test_small_batches_change_nothing(model, monkeypatch):
    monkeypatch.setattr(tree_scorer, "_MAX_SCORES", 30 * 16)
    monkeypatch.setattr(forest_scorer, "_MAX_BATCH_BITS", 3)
    params = {"n_estimators": 3} if model == "random-forest" else {}
    for metric in ("auc", "squared"):
        scorer = scorer_of(metric, False, (100, 7), model=model, params=params)
        assert_sharing_changes_nothing(scorer)


@pytest.mark.parametrize("metric", ["squared", "brier"])
def test_a_whole_weight_trains_like_so_many_copies_of_a_row(metric):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 200, (300, 4)), rng.integers(0, 4, 300)
    weights = rng.integers(1, 4, 300)
    copies = np.r_[np.arange(200).repeat(weights[:200]), 200:300]
    predictions = []
    for rows, row_weights in [(np.arange(300), weights), (copies, None)]:
        split = [(np.arange(len(rows) - 100), np.arange(len(rows) - 100, len(rows)))]
        options = {"metric": metric, "sample_weight": row_weights, "split": split, "ties": "first"}
        options["task"] = "regression" if metric == "squared" else "classification"
        predictions.append(make_scorer(make_problem(X[rows], y[rows], **options)).predict(0b1111))
    np.testing.assert_allclose(*predictions)


def test_the_unit_and_the_origin_of_the_target_change_no_cut():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5)), rng.integers(0, 50, 200)
    errors = [
        fs.evaluate(X, target, task="regression").errors.astype(int)
        for target in (y, y * 1e-30, y * 0.1 + 1000)
    ]
    assert np.ptp(errors, axis=0).max() <= 1


def test_listing_the_votes_changes_nothing(monkeypatch):
    scorer = scorer_of("brier", False, (600, 6), model="random-forest", params={"n_estimators": 3})
    piece = Piece(range(64), range(1), (0, 1))
    added_at_once = scorer.score_piece(piece)
    monkeypatch.setattr(forest_scorer, "_CACHED_VOTE_BYTES", 0)
    assert (scorer.score_piece(piece) == added_at_once).all()


@pytest.mark.slow
def test_a_wide_forest_sorts_its_orders_as_far_as_it_needs():
    """The fitted forest sorts whole orders. Constant columns make nodes go past their quotas."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 1200))
    X[:, 40:] = 0
    options = {"model": "random-forest", "metric": "brier", "params": {"n_estimators": 10}}
    problem = make_problem(X, X[:, 0] + rng.normal(size=60) > 0, **options)
    scorer, subset = make_scorer(problem), 2**1200 - 1
    fitted = fit_split(problem, subset).predict_proba(X[scorer.splits.get(0).test])
    np.testing.assert_allclose(fitted, scorer.predict(subset), atol=1e-12)


@pytest.mark.slow
def test_the_kernels_stay_within_their_arrays():
    options = {"program": sys.executable, "env": ENVIRONMENT | {"NUMBA_BOUNDSCHECK": "1"}}
    chosen = ["-k", "(change and nothing or nothing_ties) and not 50000", __file__]
    assert " passed" in featscape("-m", "pytest", "-q", *chosen, cwd=ROOT, **options)
