"""A recommendation's scores, and its gap to all the features, come from its own predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

import featscape as fs

ROWS = 150
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(ROWS, 2)), columns=list("ab"))
AMOUNT = (50 + 3 * X.a + 2 * X.b + RNG.normal(size=ROWS)).to_numpy()
WEIGHTS = RNG.uniform(0.5, 2, ROWS)


def values_of(choice):
    scores = choice.scores
    assert (scores.low < scores.value).all() and (scores.value < scores.high).all()
    return scores.value.to_dict()


def auc_within_folds(rows, label):
    """Each fold counts by its pairs of rows over its rows, since its model has its own scale."""
    areas, weights = [], []
    for _, fold in rows.groupby("fold"):
        is_label, shares = fold.truth == label, fold[f"probability_{label}"]
        areas.append(metrics.roc_auc_score(is_label, shares, sample_weight=fold.weight))
        weights.append(fold.weight[is_label].sum() * fold.weight[~is_label].sum())
        weights[-1] /= fold.weight.sum()
    return np.average(areas, weights=weights)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("cuts", [[51], [48, 53]], ids=["two", "three"])
def test_the_scores_of_classes_are_scikit_learns(cuts, weights):
    y = np.array(["low", "mid", "top"])[np.digitize(AMOUNT, cuts)]
    choice = fs.recommend(X, y, model="lda", sample_weight=weights, repeats=2)
    rows, labels = choice.predictions, np.unique(y)
    assert rows.truth.tolist() == y[rows.row].tolist() and set(rows.row) == set(range(ROWS))
    positives = labels[1:] if len(labels) == 2 else labels
    weighted = {"sample_weight": rows.weight}

    def recall(is_measured):
        is_right = [(rows.truth == k, rows.predicted == k) for k in positives]
        return np.mean(
            [metrics.recall_score(*pair, pos_label=is_measured, **weighted) for pair in is_right]
        )

    squares = np.square(rows.filter(like="probability").values - pd.get_dummies(rows.truth).values)
    assert values_of(choice) == pytest.approx(
        {
            "error": metrics.zero_one_loss(rows.truth, rows.predicted, **weighted),
            "brier": np.average(squares.sum(axis=1) / 2, weights=rows.weight),
            "auc": np.mean([auc_within_folds(rows, label) for label in positives]),
            "sensitivity": recall(True),
            "specificity": recall(False),
        }
    )
    assert choice.scores.loc["error"].tolist() == [choice.error, choice.low, choice.high]


@pytest.mark.parametrize(
    "options",
    [{}, {"sample_weight": WEIGHTS}, {"metric": "absolute"}, {"holdout": 0.2}],
    ids=lambda options: ",".join(options),
)
def test_the_scores_of_numbers_are_scikit_learns(options):
    choice = fs.recommend(X, AMOUNT, model="linear", repeats=2, **options)
    rows = choice.predictions
    measures = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    assert values_of(choice) == pytest.approx(
        {
            name: measure(rows.truth, rows.predicted, sample_weight=rows.weight)
            for name, measure in measures.items()
        }
    )


def test_the_gap_is_the_paired_difference_to_all_the_features():
    folds = KFold(5)
    choice = fs.recommend(X, AMOUNT, model="linear", params={"alpha": 0}, split=folds, max_size=1)
    ours, theirs = (
        (cross_val_predict(LinearRegression(), columns, AMOUNT, cv=folds) - AMOUNT) ** 2
        for columns in (X[["a"]], X)
    )
    differences = (ours - theirs) / AMOUNT.var()
    assert choice.gap.value == pytest.approx(differences.mean())
    assert choice.gap.value == pytest.approx(choice.error - choice.all_features)
    # Folds that share training rows raise the standard error by half.
    reach = 1.96 * 1.5 * stats.sem(differences)
    assert choice.gap.high - choice.gap.value == pytest.approx(reach, rel=0.25)
    assert choice.gap.low > 0


def test_models_that_agree_on_every_tested_row_may_still_differ():
    y = X.a > 0
    choice = fs.recommend(X.assign(a=X.a + 20 * y), y, model="lda", repeats=2)
    assert choice.features == ["a"] and choice.error == choice.all_features == 0
    wilson = stats.binomtest(0, ROWS).proportion_ci(method="wilson").high
    assert choice.gap == pytest.approx((0, -wilson, wilson))


@pytest.mark.parametrize("holdout", [0, 0.2])
def test_keeping_all_the_features_of_one_model_has_no_gap(holdout):
    choice = fs.recommend(X, X.a + X.b > 0, model="lda", repeats=2, holdout=holdout)
    assert choice.features == ["a", "b"] and choice.gap == (0, 0, 0)


def test_predictions_have_the_users_own_rows_and_labels():
    y, weights = np.where(AMOUNT > 50, "1", "0"), np.arange(ROWS) % 3
    choice = fs.recommend(X, y, model="lda", sample_weight=weights, repeats=2)
    rows = choice.predictions
    assert set(rows.row) == set(np.flatnonzero(weights))
    assert rows.truth.tolist() == y[rows.row].tolist()
    assert set(rows.predicted) == set(choice.classes) == set(choice.estimator.classes_) == set(y)
    assert list(choice.as_json()["curves"]["roc"]) == ["1"]
