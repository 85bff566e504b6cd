"""A fitted estimator must work in a user's hands, on raw cells and with scikit-learn's tools."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from mixed_tables import mixed_table
from sklearn import metrics
from sklearn.base import is_classifier, is_regressor
from sklearn.calibration import CalibrationDisplay
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import featscape as fs
from featscape.core.errors import FeatscapeError
from featscape.fitted.entry import fit, fit_split
from featscape.fitted.preparation import prepare
from featscape.fitted.training import training_on_split
from featscape.scoring.arguments import make_problem
from featscape.scoring.holdout import hold_out
from featscape.scoring.preprocessing import preprocess, table_columns
from featscape.scoring.scorer import make_scorer

SIZE_COLOUR_TOWN = 0b1101000
SLOW = pytest.mark.slow


def fitted(model, n_classes=2, subset=SIZE_COLOUR_TOWN, rows=160, **options):
    X, y, _ = mixed_table(0, n_classes, rows)
    return X, y, fit(make_problem(X, y, model=model, keep=list(X), **options), subset)


def test_it_takes_its_own_columns_from_any_frame_or_array():
    X, _, estimator = fitted("lda")
    own, expected = ["size", "colour", "town"], estimator.predict_proba(X)
    assert estimator.feature_names_in_.tolist() == own
    assert repr(estimator) == "<FittedClassifier: lda on size, colour, town>"
    for table in (X[own[::-1]].assign(other=1), X.to_numpy(), X[own].to_numpy()):
        np.testing.assert_array_equal(estimator.predict_proba(table), expected)
    np.testing.assert_allclose(estimator.predict_proba(X[7:8]), expected[7:8])
    with pytest.raises(FeatscapeError, match="lack 1 column: 'town'"):
        estimator.predict(X.drop(columns="town"))


@pytest.mark.parametrize("model", ["lda", "knn", "svm", "naive-bayes"])
def test_no_rows_get_no_predictions(model):
    X, _, estimator = fitted(model)
    assert estimator.predict(X[:0]).shape == (0,)
    assert estimator.predict_proba(X[:0]).shape == (0, 2)


@pytest.mark.long_compile("naive-bayes", "knn")
@pytest.mark.parametrize("model", ["lda", "naive-bayes", "knn"])
def test_a_new_category_is_taken_as_one_that_only_test_rows_had(model):
    X, y, _ = mixed_table(1, n_classes=2)
    train, test = np.arange(120), np.arange(120, 160)
    X.loc[120:129, "colour"], X.loc[125:134, "town"] = "mauve", "nowhere"
    options = {"model": model, "metric": "brier", "keep": list(X)}
    whole = make_problem(X, y, split=[(train, test)], **options)
    estimator = fit(make_problem(X[:120], y[:120], **options), SIZE_COLOUR_TOWN)
    expected = make_scorer(whole).predict(SIZE_COLOUR_TOWN)
    np.testing.assert_allclose(estimator.predict_proba(X[120:]), expected, atol=2e-5)


@pytest.mark.parametrize("scale", [True, False])
def test_new_rows_are_prepared_to_the_same_bits_as_test_rows(scale):
    X, y, weights = mixed_table(2, n_classes=3)
    problem = make_problem(X, y, model="svm", sample_weight=weights, keep=list(X))
    training = training_on_split(problem, 2**problem.n - 1, 0, 1)
    expected = preprocess(table_columns(problem), training.rows, scale)[0]
    preparation, prepared = prepare(training, scale)
    test = np.setdiff1d(np.arange(len(y)), training.rows)
    np.testing.assert_array_equal(prepared, expected[training.rows])
    np.testing.assert_array_equal(preparation.apply(problem.X[test]), expected[test])


@pytest.mark.parametrize(
    "labels", [("no", "yes"), (False, True), (7, -2), (0.0, 1.0), ("10", "9"), (" a", "b ")]
)
def test_classes_are_the_users_own_labels(labels):
    X = pd.DataFrame({"x": np.arange(40.0)})
    y = pd.Series([labels[0]] * 20 + [labels[1]] * 20)
    estimator = fit(make_problem(X, y, model="lda", keep=["x"]), 1)
    assert estimator.classes_.tolist() == sorted(labels)
    assert estimator.score(X, y) == 1
    assert estimator.classes_[estimator.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


def test_scikit_learn_measures_and_draws_it():
    X, y, classifier = fitted("lda")
    assert is_classifier(classifier)
    auc = metrics.get_scorer("roc_auc")(classifier, X, y)
    assert auc == metrics.roc_auc_score(y == "b", classifier.predict_proba(X)[:, 1]) > 0.8
    ax = Figure().subplots()
    assert metrics.RocCurveDisplay.from_estimator(classifier, X, y, ax=ax).roc_auc == auc
    assert CalibrationDisplay.from_estimator(classifier, X, y, ax=ax).pos_label == "b"
    assert "FittedClassifier" in classifier._repr_html_()

    X, y, regressor = fitted("linear", n_classes=0)
    assert is_regressor(regressor)
    assert regressor.score(X, y) == metrics.r2_score(y, regressor.predict(X)) > 0.5
    drops = permutation_importance(regressor, X, y, n_repeats=1, random_state=0).importances_mean
    assert X.columns[drops > 0].tolist() == ["size", "colour", "town"]


def test_it_is_not_cross_validated_on_the_rows_that_it_knows():
    X, y, estimator = fitted("lda")
    with pytest.raises(FeatscapeError, match="fitted already"):
        cross_val_score(estimator, X, y, error_score="raise")


@pytest.mark.parametrize("model", ["tree", "knn", "svm"])
def test_no_features_give_the_baseline(model):
    X, y, weights = mixed_table(0, n_classes=3)
    classifier = fit(make_problem(X, y, model=model, sample_weight=weights, keep=list(X)), 0)
    shares = [weights[y == label].sum() / weights.sum() for label in "abc"]
    np.testing.assert_allclose(classifier.predict_proba(X[:2]), [shares] * 2)
    assert classifier.predict(X[[]]).tolist() == ["a"] * len(X)
    assert classifier.describe().startswith("The model always predicts 'a', the class of")
    X, y, regressor = fitted(model, n_classes=0, subset=0)
    np.testing.assert_allclose(regressor.predict(X[:2]), [y.mean()] * 2)


def test_the_always_columns_are_a_model_and_held_out_rows_are_trained_on():
    X, y, _ = mixed_table(0, n_classes=0)
    problem = hold_out(make_problem(X, y, model="linear", always=["level"], keep=list(X)), 0.3)
    slope, intercept = np.polyfit(X["level"], y, 1)
    np.testing.assert_allclose(fit(problem, 0).coefficients["coefficient"], [intercept, slope])


@pytest.mark.parametrize("model", ["lda", "naive-bayes", "knn", "svm", "logistic"])
def test_columns_that_never_vary_give_the_commonest_class(model):
    X, _, estimator = fitted(model, subset=1)
    assert set(estimator.predict(X)) == {"a"}
    np.testing.assert_allclose(estimator.predict_proba(X[:1]), [[0.6, 0.4]])


@pytest.mark.parametrize("model", ["lda", "naive-bayes", "logistic"])
def test_the_pickle_does_not_grow_with_the_rows(model):
    small, large = (len(pickle.dumps(fitted(model, rows=rows)[2])) for rows in (400, 4000))
    assert large < small + 100


@pytest.mark.parametrize("model", ["lda", pytest.param("random-forest", marks=SLOW)])
def test_a_wide_table_is_fitted_as_it_is_scored(model):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (60, 3000)).astype(float)
    y = X[:, 0] + X[:, -1] + rng.normal(size=60) > 4
    problem = make_problem(X, y, model=model)
    subset = sum(1 << bit for bit in (0, 70, 1500, 2000, 2999))
    scorer = make_scorer(problem)
    predicted = fit_split(problem, subset).predict(X[scorer.splits.get(0).test])
    np.testing.assert_array_equal(predicted, scorer.predict(subset))


def test_a_pipeline_takes_the_labels_of_a_file_as_well_as_their_codes(tmp_path):
    X, y, _ = mixed_table(0, n_classes=2)
    raw = X[["colour", "level"]].fillna("red")
    raw.assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    data = fs.read_table(tmp_path / "table.csv", target="y")
    levels = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((OneHotEncoder(), levels), remainder="passthrough")
    pipeline = make_pipeline(encoder, LogisticRegression())
    estimator = fit(make_problem(data.X, data.y, model=pipeline), 0b11)
    expected = pipeline.fit(data.X, data.y).predict_proba(data.X)
    for table in (raw, data.X):
        np.testing.assert_allclose(estimator.predict_proba(table), expected)


@SLOW
def test_another_process_loads_it(tmp_path):
    X, _, _ = mixed_table(0, n_classes=2)
    estimators = [fitted(model)[2] for model in ("random-forest", "knn", "lda", "svm")]
    expected = [estimator.predict(X).tolist() for estimator in estimators]
    (tmp_path / "models").write_bytes(pickle.dumps((estimators, X)))
    script = (
        "import pickle; estimators, X = pickle.load(open('models', 'rb')); "
        "print([estimator.predict(X).tolist() for estimator in estimators])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == str(expected)
