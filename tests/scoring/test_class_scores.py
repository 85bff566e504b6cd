"""Test the probabilities, scores and row weights of naive Bayes, LDA and logistic regression."""

import sys

import naive_models
import naive_scores
import numba
import numpy as np
import pandas as pd
import pytest
from awkward_tables import awkward, fit_of, off_the_vector_width
from hypothesis import given, settings
from hypothesis import strategies as st
from running import ENVIRONMENT, ROOT, featscape
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import featscape as fs
from featscape.core import lanes
from featscape.scoring.arguments import make_problem
from featscape.scoring.models.arithmetic import short_exp
from featscape.scoring.models.compiled import CompiledScorer
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer

# For each: its twin, and how far a probability may be from the twin's.
TWINS = {
    "naive-bayes": (naive_scores.naive_bayes, 1e-5),
    "lda": (naive_scores.lda, 1e-5),
    "logistic": (naive_scores.logistic, 5e-4),
}
THEIRS = {
    "naive-bayes": GaussianNB(),
    "lda": LinearDiscriminantAnalysis(),
    "logistic": LogisticRegression(tol=1e-10, max_iter=10_000),
}
GRADED = ["brier", "log-loss", "auc"]
# Storing a loss rounds it by half a unit, and probabilities in float32 may move it by as much.
MAX_UNITS_OFF = 1
SEEDS = st.integers(0, 2**31)


def uneven_weights(rows, seed=0):
    return np.random.default_rng(seed).lognormal(size=rows)


def compiled_scorer(X, y, **options):
    scorer = make_scorer(make_problem(X, y, **options))
    assert isinstance(scorer, CompiledScorer)
    return scorer


def awkward_scorer(model, metric, seed, weighted, n=5):
    X, y, options = awkward(seed, n)
    if metric in ("auc", "balanced"):
        y = y % 2
    if metric == "balanced":
        options.pop("split", None)  # with weights, only a shared split is compiled
    weights = uneven_weights(len(y), seed) if weighted else None
    options |= {"model": model, "metric": metric, "sample_weight": weights}
    return compiled_scorer(X, y, **options)


def twins_scores(scorer, subset):
    """Return the twin's scores for the test rows, with their classes and the rows themselves."""
    problem, (twin, _) = scorer.problem, TWINS[scorer.problem.settings.model]
    (train, test, _), columns, classes, _ = fit_of(scorer, subset)
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    Z = naive_models.prepared(problem, columns, train)
    scores = twin(Z[train], problem.y[train], weights[train], Z[test], classes, scorer.balanced)
    return scores, classes, test


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@settings(max_examples=20)
@given(seed=SEEDS, metric=st.sampled_from(GRADED), weighted=st.booleans())
def test_predictions_and_losses_equal_the_obvious_ones(model, seed, metric, weighted):
    scorer, slack = awkward_scorer(model, metric, seed, weighted), TWINS[model][1]
    problem = scorer.problem
    for subset in (0, seed % 2**problem.n, 2**problem.n - 1):
        scores, classes, test = twins_scores(scorer, subset)
        found = scorer.predict(subset)
        if metric == "auc":
            log_odds = scores[:, classes.index(1)] - scores[:, classes.index(0)]
            np.testing.assert_allclose(found, log_odds, rtol=slack, atol=4 * slack)
        else:
            expected = naive_scores.probabilities(scores, classes, len(problem.classes))
            np.testing.assert_allclose(found, expected, rtol=0, atol=slack)
        weights = problem.weights[test] if weighted else np.ones(len(test))
        error = naive_scores.error(metric, found, problem.y[test], weights)
        stored = scorer.score(np.array([subset]), range(1))[0, 0]
        assert abs(stored - error * scorer.units.denominators[0]) < MAX_UNITS_OFF


@pytest.mark.parametrize("model", TWINS)
@settings(max_examples=10)
@given(seed=SEEDS, metric=st.sampled_from(["error", "balanced"]))
def test_labels_from_weighted_rows_equal_the_obvious_ones(model, seed, metric):
    scorer = awkward_scorer(model, metric, seed, weighted=True)
    for subset in (0, seed % 2**scorer.problem.n, 2**scorer.problem.n - 1):
        scores, classes, test = twins_scores(scorer, subset)
        predicted = scorer.predict(subset)
        found = [classes.index(label) for label in predicted]
        gaps = scores.max(axis=1) - scores[np.arange(len(test)), found]
        assert (gaps <= 2e-3 * (1 + 1e-3 * np.abs(scores).max(axis=1))).all()
        key = np.array([subset], np.uint64)
        expected = scorer.units.round_predictions(predicted, test, 0, key)
        assert scorer.score(np.array([subset]), range(1))[0, 0] == expected


def fine_totals(scorer, subsets, free):
    """Return the kernel's totals before the rounding that would hide a change of last bits."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scorer.units, "round_totals", lambda totals, *_: totals)
        patch.setattr(scorer, "dtype", np.dtype(np.int64))
        return scorer._score_subcubes(np.array(subsets), free, range(1))[0]


def assert_subcubes_equal_lone_subsets(scorer, free, parts):
    n_subsets, free = 2**scorer.problem.n, min(free, scorer.problem.n)
    lone = fine_totals(scorer, range(n_subsets), 0)
    if scorer.splits.per_subset:
        assert (fine_totals(scorer, range(n_subsets)[::-3], 0) == lone[::-3]).all()
        return
    assert (fine_totals(scorer, range(2**free - 1, n_subsets, 2**free), free) == lone).all()
    pieces = [Piece(range(n_subsets), range(1), (part, parts)) for part in range(parts)]
    divided = sum(scorer.score_piece(piece)[0] for piece in pieces)
    is_rounded = parts == 1 or scorer.problem.settings.metric == "auc"
    assert (divided == (scorer.score(np.arange(n_subsets), range(1)) if is_rounded else lone)).all()


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@settings(max_examples=25)
@given(
    seed=SEEDS,
    metric=st.sampled_from([*GRADED, "error"]),
    weighted=st.booleans(),
    free=st.integers(1, 6),
    parts=st.integers(1, 3),
)
def test_no_unit_depends_on_the_subcube(model, seed, metric, weighted, free, parts):
    scorer = awkward_scorer(model, metric, seed, weighted or metric == "error", n=6)
    assert_subcubes_equal_lone_subsets(scorer, free, parts)


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize(
    ("metric", "size"),
    [
        ("auc", (11, 2, 1)),  # fewer rows than lanes
        ("auc", (2201, 2, 4, 5)),  # more rows than a batch of probabilities, and two blocks
        ("brier", (2201, 2, 2)),
        ("error", (2201, 2, 2)),
        ("brier", (320, 3, 5)),  # whole vectors, so no padding hides a step too far
        ("log-loss", (1003, 19, 3, 17)),  # more classes than lanes, in several batches
        ("brier", (301, 3, 3, 71, 23)),  # a target code
    ],
    ids=str,
)
def test_sizes_that_reach_all_vector_code(model, metric, size):
    X, y, options = off_the_vector_width(*size)
    options |= {"model": model, "metric": metric, "sample_weight": uneven_weights(len(y))}
    scorer = compiled_scorer(X, y, **options)
    assert_subcubes_equal_lone_subsets(scorer, free=4, parts=2)
    if metric != "error":
        test, weights = scorer.splits.get(0).test, scorer.problem.weights
        error = naive_scores.error(metric, scorer.predict(1), y[test], weights[test])
        assert (
            abs(scorer.score(np.array([1]))[0, 0] - error * scorer.units.denominators[0])
            < MAX_UNITS_OFF
        )


def their_error(metric, model, X, y, weights):
    if metric == "error":
        return metrics.zero_one_loss(y, model.predict(X), sample_weight=weights)
    found = model.predict_proba(X)
    if metric == "auc":
        return 1 - metrics.roc_auc_score(y, found[:, 1], sample_weight=weights)
    if metric == "brier":
        return metrics.brier_score_loss(y, found, sample_weight=weights, scale_by_half=True)
    return np.average(-np.log(found[np.arange(len(y)), y].clip(1e-6)), weights=weights)


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("metric", "classes"), [("auc", 2), ("brier", 2), ("brier", 4), ("log-loss", 3), ("error", 3)]
)
def test_errors_equal_scikit_learns(model, weighted, metric, classes):
    if model == "lda" and metric in ("brier", "log-loss"):
        reason = "before 1.9.1, its LDA divides the covariance by rows minus classes"
        pytest.importorskip("sklearn", minversion="1.9.1", reason=reason)
    X, y = make_classification(
        400, 5, n_informative=4, n_redundant=0, n_classes=classes, random_state=0
    )
    weights = np.random.default_rng(0).integers(1, 5, len(y)) if weighted else np.ones(len(y), int)
    options = {"model": model, "metric": metric, "sample_weight": weights if weighted else None}
    land, scorer = fs.evaluate(X, y, **options), compiled_scorer(X, y, **options)
    for subset in (1, 13, 22, 31):
        (train, test, _), columns, _, _ = fit_of(scorer, subset)
        Z = naive_models.prepared(scorer.problem, columns, train)
        # Its LDA takes no weights, but a row of weight k stands for k rows.
        repeated = train.repeat(weights[train])
        theirs = THEIRS[model].fit(Z[repeated], y[repeated])
        expected = their_error(metric, theirs, Z[test], y[test], weights[test])
        assert land.totals[subset] / land.denominator == pytest.approx(expected, abs=5e-6)


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize(("metric", "expected"), [("brier", 0.75), ("auc", 0.5)])
def test_a_class_that_training_lacks_has_no_probability(model, metric, expected):
    X, y = np.random.default_rng(0).normal(size=(40, 2)), (np.arange(40) >= 25).astype(int)
    split = [(np.arange(20), np.arange(20, 40))]
    land = fs.evaluate(X, y, model=model, metric=metric, split=split)
    assert (land.totals == expected * land.denominator).all()


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_scale_of_the_weights_acts_only_as_a_penalty(model, factor):
    X, y = make_classification(200, 4, n_informative=3, n_redundant=0, flip_y=0.2, random_state=0)
    weights, options = uneven_weights(len(y)), {"model": model, "metric": "log-loss"}
    # So large a C is as good as no penalty, and so small a one leaves only the priors.
    params = {"C": np.clip(factor, 1e-6, 1e6).item()} if model == "logistic" else {}
    scaled = fs.evaluate(X, y, sample_weight=weights * factor, **options)
    plain = fs.evaluate(X, y, sample_weight=weights, params=params, **options)
    assert scaled.totals / scaled.denominator == pytest.approx(
        plain.totals / plain.denominator, abs=1e-4 if params else 1e-6
    )


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_column_that_gives_the_class_away_loses_almost_nothing(model, classes):
    y = np.arange(300) % classes
    X = pd.DataFrame({"copy": y * 1.0, "outlier": np.r_[1e200, np.arange(299) % 7]})
    split = [(np.arange(100, 300), np.arange(100))]
    land = fs.evaluate(X, y, model=model, metric="brier", split=split, keep=list(X))
    assert (land.totals[0b10:] / land.denominator < 0.02).all()


@pytest.mark.long_compile("naive-bayes", "logistic")
@pytest.mark.parametrize("model", TWINS)
@pytest.mark.parametrize("position", [0, 4, 6])
def test_a_constant_feature_changes_no_loss(model, position):
    data = fs.load_dataset("glass")
    X = data.X.iloc[:, :6].copy()
    X.insert(position, "constant", 1.0)
    land = fs.evaluate(X, data.y, model=model, metric="log-loss", keep=["constant"])
    without, with_constant = land.errors.reshape(2**position, 2, -1).swapaxes(0, 1)
    assert (without == with_constant).all()


def test_the_short_exponential_has_nearly_seven_digits():
    @numba.njit
    def exponentiate(values):
        for offset in range(0, len(values), lanes.WIDE):
            lanes.store(values, offset, short_exp(lanes.load_wide(values, offset)))

    exponents = np.r_[np.linspace(0, -14, 2**12 - 3), -1e30, -np.inf, np.nan].astype(np.float32)
    found = exponents.copy()
    exponentiate(found)
    assert found[0] == 1 and (found[-3:] < 1e-18).all() and (found**2 > 0).all()
    exponents = exponents[:-3].astype(float)
    assert (abs(np.log(found[:-3].astype(float)) - exponents) < 3e-7 - 1e-7 * exponents).all()


@pytest.mark.slow
def test_no_kernel_reads_or_writes_past_an_array():
    options = {"program": sys.executable, "env": ENVIRONMENT | {"NUMBA_BOUNDSCHECK": "1"}}
    tests = "vector_code or subcube or obvious or training_lacks"
    assert " passed" in featscape("-m", "pytest", "-q", __file__, "-k", tests, cwd=ROOT, **options)


DIGESTS = """
import zlib, numpy as np, featscape as fs
for name, metric in (("credit-a", "auc"), ("credit-a", "brier"), ("glass", "log-loss")):
    data = fs.load_dataset(name)
    options = {"metric": metric, "sample_weight": 1 + np.arange(len(data.y)) % 7 / 3}
    for model in ("naive-bayes", "lda", "logistic"):
        print(zlib.crc32(fs.evaluate(data.X.iloc[:, :9], data.y, model=model, **options).errors))
"""


@pytest.mark.slow
def test_another_cpu_gives_the_same_losses():
    here = featscape("-c", DIGESTS, program=sys.executable)
    generic = ENVIRONMENT | {"NUMBA_CPU_NAME": "generic"}
    assert featscape("-c", DIGESTS, program=sys.executable, env=generic) == here
