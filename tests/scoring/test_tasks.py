"""Test regression, probabilities, weights and a user's loss, from `evaluate` to scikit-learn."""

from functools import partial

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer
from featscape.store import files
from featscape.store.header import describe

RNG = np.random.default_rng(0)
ROWS = 90
X = RNG.normal(size=(ROWS, 3))
AMOUNTS = 500 + 40 * X[:, 0] - 20 * X[:, 2] + RNG.normal(0, 20, ROWS)
LABELS = np.where(AMOUNTS > 510, "high", "a little")
WEIGHTS = RNG.exponential(size=ROWS)
TRAIN, TEST = np.arange(60), np.arange(60, ROWS)
ONE_SPLIT = [(TRAIN, TEST)]
SIX_DIGITS = {"abs": 1e-6}
both_weightings = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])


def part(weights, rows):
    return None if weights is None else weights[rows]


def variance(values, weights=None):
    return np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)


@both_weightings
@pytest.mark.parametrize(
    ("metric", "in_units"),
    [("squared", metrics.root_mean_squared_error), ("absolute", metrics.mean_absolute_error)],
)
def test_regression_gives_scikit_learns_error_in_the_targets_units(metric, in_units, weights):
    land = fs.evaluate(
        X, AMOUNTS, model="linear", metric=metric, split=ONE_SPLIT, sample_weight=weights
    )
    model = LinearRegression().fit(X[TRAIN][:, [0, 2]], AMOUNTS[TRAIN], part(weights, TRAIN))
    predicted = model.predict(X[TEST][:, [0, 2]])
    expected = in_units(AMOUNTS[TEST], predicted, sample_weight=part(weights, TEST))
    assert land.loss.in_units(land.error("101")) == pytest.approx(expected, rel=1e-5)
    assert land.task == "regression" and "regression" in repr(land)


@both_weightings
@pytest.mark.parametrize("metric", ["error", "balanced", "brier", "log-loss", "auc"])
def test_a_classifiers_loss_is_scikit_learns(metric, weights):
    options = {"metric": metric, "split": ONE_SPLIT, "sample_weight": weights}
    land = fs.evaluate(X, LABELS, model=GaussianNB(), **options)
    model = GaussianNB().fit(X[TRAIN], LABELS[TRAIN], part(weights, TRAIN))
    truth, chance = LABELS[TEST] == "high", model.predict_proba(X[TEST])[:, 1]
    weighted = {"sample_weight": part(weights, TEST)}
    expected = {
        "error": metrics.zero_one_loss(truth, chance > 0.5, **weighted),
        "balanced": 1 - metrics.balanced_accuracy_score(truth, chance > 0.5, **weighted),
        "brier": metrics.brier_score_loss(truth, chance, **weighted),
        "log-loss": metrics.log_loss(truth, chance, **weighted),
        "auc": 1 - metrics.roc_auc_score(truth, chance, **weighted),
    }
    assert land.error("111") == pytest.approx(expected[metric], **SIX_DIGITS)


@both_weightings
def test_folds_pool_to_the_loss_of_all_the_predictions(weights):
    folds = KFold(4)
    land = fs.evaluate(X, AMOUNTS, model=LinearRegression(), split=folds, sample_weight=weights)
    predicted = cross_val_predict(
        LinearRegression(), X, AMOUNTS, cv=folds, params={"sample_weight": weights}
    )
    expected = 1 - metrics.r2_score(AMOUNTS, predicted, sample_weight=weights)
    assert land.error("111") == pytest.approx(expected, **SIX_DIGITS)


@pytest.mark.parametrize("metric", ["error", "balanced", "auc"])
def test_a_subsets_own_split_is_measured_by_its_own_weights(metric):
    options = {"metric": metric, "split": "per-subset", "sample_weight": WEIGHTS}
    scorer = make_scorer(make_problem(X, LABELS, model=GaussianNB(), **options))
    target, subsets = scorer.problem.target, np.arange(8)
    expected = [
        scorer.units.loss.value(target.take(scorer.splits.get(0, b).test), scorer.predict(b))
        for b in subsets.tolist()
    ]
    errors = scorer.score(subsets)[0] / scorer.units.denominators[0]
    assert errors == pytest.approx(expected, **SIX_DIGITS)


@pytest.mark.parametrize(
    "options",
    [
        {"split": "per-subset", "stratify": True},
        {"folds": 3, "stratify": True},
        {"groups": np.arange(ROWS) // 3},
        {"time": np.arange(ROWS) // 2},
        {"always": ["b"], "feature_groups": {"both": ["c", "kind"]}},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_weighted_regression_finds_its_features_with_any_splits_and_columns(options):
    frame = pd.DataFrame(X, columns=list("abc")).assign(kind=list("uvw") * (ROWS // 3))
    frame.loc[::20, "b"] = np.nan
    options = {"model": "linear", "sample_weight": WEIGHTS, "repeats": 2} | options
    land = fs.evaluate(frame, AMOUNTS, **options)
    assert land.error(2**land.n - 1) < 0.5 < land.error(0)
    assert (fs.evaluate(frame, AMOUNTS, threads=3, **options).errors == land.errors).all()


@pytest.mark.long_compile("tree", "knn", "random-forest")
@pytest.mark.parametrize("model", ["tree", "knn", "random-forest", "svm", "sklearn.svm.LinearSVR"])
def test_each_regressor_learns(model):
    params = {"n_estimators": 5} if model == "random-forest" else {}
    land = fs.evaluate(X[:, :1], X[:, 0] + X[:, 1] / 10, model=model, params=params)
    assert land.error("1") < land.error("0") / 4


def test_a_sample_has_the_errors_and_the_loss_of_the_landscape():
    options = {"model": "linear", "metric": "absolute", "sample_weight": WEIGHTS}
    sample = fs.sample(X, AMOUNTS, budget=100, epsilons=[0], **options)
    land = fs.evaluate(X, AMOUNTS, **options)
    assert (sample.errors == land.errors[:, sample.subsets.astype(int)]).all()
    assert sample.loss == land.loss


def test_scores_alone_give_an_auc_and_calibrated_probabilities():
    for metric, most in [("auc", 0.2), ("brier", 0.2), ("log-loss", 0.6)]:
        assert fs.evaluate(X[:, :1], LABELS, model=RidgeClassifier(), metric=metric).error(1) < most


def test_a_pipeline_trains_its_last_step_with_the_weights():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    options = {"metric": "brier", "split": ONE_SPLIT, "sample_weight": WEIGHTS}
    land = fs.evaluate(X, LABELS, model=pipeline, **options)
    pipeline.fit(X[TRAIN], LABELS[TRAIN], logisticregression__sample_weight=WEIGHTS[TRAIN])
    chance = pipeline.predict_proba(X[TEST])[:, 1]
    expected = np.average((chance - (LABELS[TEST] == "high")) ** 2, weights=WEIGHTS[TEST])
    assert land.error("111") == pytest.approx(expected, **SIX_DIGITS)


def test_a_model_that_takes_no_weights_says_so():
    with pytest.warns(UserWarning, match="not in training"):
        fs.evaluate(X[:, :1], AMOUNTS, model=KNeighborsRegressor(), sample_weight=WEIGHTS)


def test_rows_of_weight_0_are_left_out_and_weights_of_1_change_nothing():
    counts = np.arange(ROWS) % 4 > 0
    rare = np.where(np.arange(ROWS) == 0, "rare", LABELS)
    options = {"model": GaussianNB(), "metric": "balanced"}
    land = fs.evaluate(X, rare, sample_weight=counts, split=ONE_SPLIT, **options)
    split = [(np.arange(45), np.arange(45, counts.sum()))]
    without = fs.evaluate(X[counts], rare[counts], split=split, **options)
    assert (land.errors == without.errors).all() and land.info == without.info


def test_a_wild_prediction_stops_at_the_ceiling():
    far = X.copy()
    far[-1, 0] = 1e12
    land = fs.evaluate(far, AMOUNTS, model="linear", split=ONE_SPLIT)
    assert land.error("100") == 100 and land.error("001") < 2


def test_a_users_loss_gets_their_own_labels_or_probabilities():
    def missed_highs(truth, predicted):
        return np.mean((truth == "high") & (predicted != "high"))

    def brier(truth, chance):
        return np.mean((chance - (truth == "high")) ** 2)

    brier.needs = "probability"
    evaluate = partial(fs.evaluate, X, LABELS, model=GaussianNB(), split=ONE_SPLIT)
    predicted = GaussianNB().fit(X[TRAIN], LABELS[TRAIN]).predict(X[TEST])
    expected = missed_highs(LABELS[TEST], predicted)
    assert evaluate(metric=missed_highs).error("111") == pytest.approx(expected, **SIX_DIGITS)
    assert evaluate(metric=brier).errors == pytest.approx(evaluate(metric="brier").errors, abs=1)


@pytest.mark.parametrize(
    "metric", [metrics.mean_squared_error, "sklearn.metrics.mean_squared_error"]
)
def test_a_users_loss_of_numbers_is_scaled_and_is_stored_by_name(metric, tmp_path):
    options = {"model": "linear", "sample_weight": WEIGHTS}
    fs.evaluate(X, AMOUNTS, metric=metric, **options).save(tmp_path / "own.h5")
    own = fs.open(tmp_path / "own.h5")
    assert own.errors == pytest.approx(fs.evaluate(X, AMOUNTS, **options).errors, abs=1)
    assert own.loss.name == "mean_squared_error"
    assert own.loss.scale == pytest.approx(variance(AMOUNTS, WEIGHTS))


def test_a_plan_carries_numbers_and_weights(tmp_path):
    problem = make_problem(X, AMOUNTS, model="linear", sample_weight=WEIGHTS)
    with h5py.File(tmp_path / "plan.h5", "w") as plan:
        files.write_header(plan, describe(problem, make_scorer(problem).splits))
        files.save_problem(plan, problem)
        read = files.load_problem(plan)
    assert (read.data_digest(), read.settings) == (problem.data_digest(), problem.settings)


def test_some_rows_of_a_problem_keep_the_scale_of_all():
    problem = make_problem(X, AMOUNTS)
    assert problem.take(TRAIN).take(TRAIN[:9]).loss.scale == pytest.approx(AMOUNTS.var())


def test_task_decides_what_whole_numbers_are():
    grades = (AMOUNTS // 40).astype(int)
    assert make_problem(X, grades).settings.task == "classification"
    assert (make_problem(X, grades, task="regression").y == grades).all()
    assert len(make_problem(X, AMOUNTS, task="classification").classes) == ROWS


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (AMOUNTS, {"model": "lda"}, "'lda' is for classes"),
        (AMOUNTS, {"model": GaussianNB()}, "is for classes"),
        (AMOUNTS, {"metric": "auc"}, "'auc' is for classes"),
        (LABELS, {"model": "linear"}, "'linear' is for numbers"),
        (LABELS, {"model": "sklearn.svm.SVR"}, "is for numbers"),
        (LABELS, {"metric": "squared"}, "set task to regression"),
        (LABELS, {"task": "regression"}, "needs numbers"),
        (LABELS, {"metric": "accuracy"}, "one of error, balanced, brier"),
        (LABELS, {"metric": "sklearn.metrics.nothing"}, "cannot use the metric"),
        (LABELS, {"metric": lambda truth, predicted: -1}, "from 0 up"),
        (LABELS, {"metric": lambda truth, predicted: 0, "sample_weight": WEIGHTS}, "must take"),
        (LABELS, {"metric": "auc", "split": KFold(ROWS)}, "both classes"),
        (np.arange(ROWS) % 3, {"metric": "auc"}, "two classes, and the target has 3"),
        (np.full(ROWS, 2.5), {"task": "regression"}, "only one value"),
        (AMOUNTS * 1e200, {}, "other units"),
        (np.r_[np.nan, AMOUNTS[1:]], {}, "missing in row 0"),
        (np.r_[np.inf, AMOUNTS[1:]], {}, "infinite"),
        (AMOUNTS, {"sample_weight": np.r_[1, -2, WEIGHTS[2:]]}, "negative in row 1"),
        (AMOUNTS, {"sample_weight": np.r_[np.nan, WEIGHTS[1:]]}, "missing in row 0"),
        (AMOUNTS, {"sample_weight": np.r_[np.inf, WEIGHTS[1:]]}, "infinite"),
        (AMOUNTS, {"sample_weight": 0 * WEIGHTS}, "Every weight"),
        (AMOUNTS, {"sample_weight": 1e-200 * WEIGHTS}, "nearer to 1"),
        (AMOUNTS, {"sample_weight": WEIGHTS[1:]}, "shape of sample_weight"),
        (AMOUNTS, {"sample_weight": LABELS}, "must hold numbers"),
        (LABELS, {"sample_weight": LABELS == "high"}, "only one value"),
    ],
)
def test_what_does_not_go_together_gets_a_clear_error(y, options, cause):
    with pytest.raises(fs.FeatscapeError, match=cause):
        fs.evaluate(X, y, **options)


@pytest.mark.parametrize("metric", ["error", "brier", "auc"])
def test_the_parts_of_a_chunk_join_to_the_errors_of_the_whole(metric):
    scorer = make_scorer(make_problem(X, LABELS, model="lda", metric=metric, sample_weight=WEIGHTS))
    parts = [scorer.score_piece(Piece(range(8), range(1), (part, 3))) for part in range(3)]
    whole = scorer.score_piece(Piece(range(8), range(1)))
    assert scorer.join_pieces(sum(parts)).tolist() == whole.tolist()
