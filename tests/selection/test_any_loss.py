"""A recommendation for numbers, for probabilities, with weights and with a user's own loss."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import f1_score, mean_squared_error, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.selection import jackknife
from featscape.selection.predicting import estimate_tests

ROWS = 240
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(ROWS, 3)), columns=list("abc"))
AMOUNT = (500 + 30 * X.a + 10 * RNG.normal(size=ROWS)).to_numpy()
IS_HIGH = AMOUNT > 515
WEIGHTS = RNG.uniform(0.5, 2, ROWS)
ALL_ROWS = np.arange(ROWS)
QUICK = {"model": "linear", "repeats": 2}


def estimate(y, predictions, **options):
    return estimate_tests(make_problem(X, y, **options), [jackknife.Tested(ALL_ROWS, predictions)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "absolute"},
        {"groups": ALL_ROWS // 4, "sample_weight": WEIGHTS},
        {"time": ALL_ROWS},
        {"holdout": 0.3, "costs": {"a": 2}},
        {"split": KFold(3), "repeats": 1},
    ],
    ids=lambda options: ",".join(options),
)
def test_a_regression_finds_the_feature_and_the_size_of_the_noise(options):
    choice = fs.recommend(X, AMOUNT, **QUICK | options)
    truth = 10 * (2 / np.pi) ** 0.5 if "metric" in options else 10
    assert choice.features == ["a"] and choice.task == "regression"
    assert (
        choice.loss.in_units(choice.low) < truth < choice.loss.in_units(choice.high) < 1.6 * truth
    )
    assert 0.7 < choice.baseline < 1.4
    assert f"{choice.loss.unit_label} " in repr(choice) and repr(choice).count("%") == 2


def test_a_regression_on_noise_gets_nothing_and_quotes_the_best_constant():
    skewed = np.random.default_rng(1).lognormal(size=ROWS)
    for metric in ("squared", "absolute"):
        choice = fs.recommend(X, skewed, metric=metric, **QUICK)
        assert choice.features == [] and choice.error == pytest.approx(1)


@pytest.mark.parametrize("metric", ["brier", "log-loss", "auc"])
def test_probabilities_and_scores_find_the_feature(metric):
    choice = fs.recommend(X, IS_HIGH, model="lda", metric=metric, repeats=2)
    assert "a" in choice.features and choice.low < choice.error < choice.high < choice.baseline
    share = IS_HIGH.mean()
    guessing = {
        "brier": share * (1 - share),
        "log-loss": stats.bernoulli(share).entropy(),
        "auc": 0.5,
    }
    assert choice.baseline == pytest.approx(guessing[metric])


@pytest.mark.long_compile
def test_weights_decide_which_rows_the_choice_serves():
    y = np.where(ALL_ROWS % 2, X.a > 0, X.b > 0)
    for remainder, expected in enumerate("ba"):
        weights = np.where(remainder == ALL_ROWS % 2, 1, 0.01)
        choice = fs.recommend(X, y, sample_weight=weights, max_depth=1, repeats=2)
        assert choice.features == [expected] and choice.error < 0.06


def test_a_users_loss_gives_what_the_same_named_loss_does():
    named = fs.recommend(X, AMOUNT, **QUICK)
    own = fs.recommend(X, AMOUNT, metric=lambda y, p: np.mean((y - p) ** 2), **QUICK)
    assert own.features == named.features
    assert (own.error, own.low, own.high) == pytest.approx(
        (named.error, named.low, named.high), 0.01
    )


def test_noise_does_not_pass_for_a_loss_under_which_any_guess_beats_the_commonest_class():
    def missed(y, predicted):
        return 1 - 2 * np.sum(y & predicted) / (y.sum() + predicted.sum())

    y = np.random.default_rng(2).random(ROWS) < 0.4
    assert missed(y, IS_HIGH) == pytest.approx(1 - f1_score(y, IS_HIGH))
    choice = fs.recommend(X, y, metric=missed, max_depth=8, repeats=2)
    assert choice.features == [] and choice.procedure_error < choice.baseline - 0.2


def test_an_estimate_is_scikit_learns_value():
    predicted = (500 + 30 * X.a).to_numpy()
    squared = mean_squared_error(AMOUNT, predicted, sample_weight=WEIGHTS)
    variance = np.cov(AMOUNT, aweights=WEIGHTS, ddof=0)
    assert estimate(AMOUNT, predicted, sample_weight=WEIGHTS).error == pytest.approx(
        squared / variance
    )
    area = roc_auc_score(IS_HIGH, predicted, sample_weight=WEIGHTS)
    found = estimate(IS_HIGH, predicted, sample_weight=WEIGHTS, metric="auc")
    assert found.error == pytest.approx(1 - area)


def test_with_a_block_for_each_row_the_standard_error_is_the_textbooks(monkeypatch):
    monkeypatch.setattr(jackknife, "_BLOCKS", ROWS)
    scores = (X.a + X.b).to_numpy()
    tests = [jackknife.Tested(ALL_ROWS, scores)]
    of_mean = stats.sem((AMOUNT - 500 - scores) ** 2) / AMOUNT.var()
    assert jackknife.standard_error_of(make_problem(X, AMOUNT - 500), tests) == pytest.approx(
        of_mean
    )
    is_misranked = scores[IS_HIGH, np.newaxis] < scores[~IS_HIGH]
    delong = np.hypot(stats.sem(is_misranked.mean(axis=0)), stats.sem(is_misranked.mean(axis=1)))
    found = jackknife.standard_error_of(make_problem(X, IS_HIGH, metric="auc"), tests)
    assert found == pytest.approx(delong, rel=0.02)


def test_groups_whose_losses_are_alike_widen_the_interval():
    groups = ALL_ROWS // 8
    predicted = AMOUNT + np.random.default_rng(3).normal(0, 10, ROWS)[groups]
    alone, grouped = estimate(AMOUNT, predicted), estimate(AMOUNT, predicted, groups=groups)
    assert grouped.high - grouped.low > 2 * (alone.high - alone.low)


def test_a_perfect_ranking_of_a_few_rows_is_not_certain():
    found = estimate(np.sort(AMOUNT)[-6] < AMOUNT, AMOUNT, metric="auc")
    assert found.error == found.low == 0 and found.high > 0.1


def test_the_selector_goes_before_a_regressor_and_takes_weights():
    y = np.where(ALL_ROWS % 2, X.a, X.b)
    pipeline = make_pipeline(fs.ExhaustiveSelector(**QUICK), LinearRegression())
    pipeline.fit(X, y, exhaustiveselector__sample_weight=ALL_ROWS % 2)
    assert pipeline[0].best_features_ == ("a",) and pipeline.predict(X).shape == (ROWS,)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_a_rare_class_with_a_real_signal_gets_its_feature(shared, metric):
    data = fs.read_table(shared / "inputs/rare-class-real-signal.csv", "verdict")
    assert fs.recommend(data.X, data.y, metric=metric).features == ["depth"]


@pytest.mark.parametrize("metric", ["error", "brier", "log-loss", "squared", "absolute"])
@pytest.mark.parametrize("options", [{}, {"sample_weight": WEIGHTS, "groups": ALL_ROWS // 5}])
def test_the_jackknife_of_a_mean_equals_leaving_out_each_block(metric, options):
    rng = np.random.default_rng(4)
    is_number = metric in ("squared", "absolute")
    problem = make_problem(X, AMOUNT if is_number else IS_HIGH, metric=metric, **options)
    tests = []
    for rows in ALL_ROWS[:150], ALL_ROWS[100:200]:  # Some rows are tested twice, and some never.
        shares = rng.dirichlet([1, 1], len(rows))
        predictions = shares.argmax(axis=1) if metric == "error" else shares
        tests.append(jackknife.Tested(rows, 500 + 30 * shares[:, 0] if is_number else predictions))
    parts, blocks = jackknife._parts(problem, tests), rng.integers(0, 7, ROWS)
    expected = [jackknife._error_without(problem.loss, parts, blocks == k) for k in range(7)]
    assert jackknife._means_without(problem.loss, parts[0], blocks) == pytest.approx(expected)
