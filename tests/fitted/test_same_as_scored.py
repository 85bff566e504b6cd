"""A model that is fitted on a split must predict its test rows as the scorer does."""

import pickle
import warnings

import numpy as np
import pytest
from mixed_tables import mixed_table
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from featscape.fitted.entry import fit, fit_split
from featscape.scoring.arguments import make_problem
from featscape.scoring.losses import Needs
from featscape.scoring.models import MODELS
from featscape.scoring.scorer import make_scorer

BY_TYPE = make_pipeline(
    ColumnTransformer(
        [
            ("numbers", SimpleImputer(), make_column_selector(dtype_include="number")),
            (
                "levels",
                OneHotEncoder(handle_unknown="ignore"),
                make_column_selector(dtype_exclude="number"),
            ),
        ]
    ),
    DecisionTreeClassifier(max_depth=4),
)
FEW_TREES = {"n_estimators": 6}
SLOW = pytest.mark.slow


def case(model, metric, params=None, weighted=False, marks=()):
    name = model if isinstance(model, str) else type(model).__name__
    words = [name, metric, *(params or ()), *(["weighted"] if weighted else [])]
    return pytest.param(model, metric, params or {}, weighted, id="-".join(words), marks=marks)


CASES = [
    *(
        case(model, metric, weighted=weighted)
        for model in ("naive-bayes", "lda", "logistic", "knn")
        for metric, weighted in [("error", False), ("balanced", model != "knn")]
    ),
    *(
        case(model, metric, weighted=weighted, marks=() if model == "lda" else SLOW)
        for model in ("naive-bayes", "lda", "logistic", "knn")
        for metric, weighted in [("brier", True), ("auc", False)]
    ),
    case("logistic", "brier", {"C": 0.05, "class_weight": "balanced"}, marks=SLOW),
    case("knn", "squared", {"n_neighbors": 3}, marks=SLOW),
    case("linear", "squared"),
    case("linear", "absolute", {"alpha": 3}, weighted=True),
    case("kernel", "brier", weighted=True),
    case("kernel", "squared"),
    case("svm", "balanced"),
    case("svm", "brier", weighted=True),
    case("svm", "squared"),
    case("tree", "error", {"criterion": "entropy", "class_weight": {"a": 3}}),
    case("lda", "balanced", {"solver": "lsqr", "shrinkage": 0.2}),
    case("linear", "squared", {"positive": True}),
    case("sklearn.naive_bayes.BernoulliNB", "auc"),
    case(KNeighborsClassifier(), "brier"),
    case(make_pipeline(DecisionTreeClassifier()), "error", weighted=True),
    case(BY_TYPE, "brier", marks=SLOW),
    case(HistGradientBoostingRegressor(max_iter=3), "squared", marks=SLOW),
    case("tree", "error", marks=SLOW),
    case("tree", "error", {"min_samples_leaf": 4}, weighted=True, marks=SLOW),
    case("tree", "balanced", {"max_depth": 3}, marks=SLOW),
    case("tree", "brier", {"min_samples_leaf": 5, "class_weight": "balanced"}, marks=SLOW),
    case("tree", "auc", {"max_depth": 4}, marks=SLOW),
    case("tree", "squared", marks=SLOW),
    case("tree", "absolute", {"min_samples_leaf": 3}, weighted=True, marks=SLOW),
    case("random-forest", "error", FEW_TREES, marks=SLOW),
    case("random-forest", "balanced", FEW_TREES | {"min_samples_leaf": 3}, True, SLOW),
    case("random-forest", "brier", FEW_TREES | {"max_depth": 4}, marks=SLOW),
    case("random-forest", "error", FEW_TREES | {"bootstrap": False}, True, SLOW),
    case("random-forest", "squared", FEW_TREES | {"max_features": 1}, True, SLOW),
]
# The scorers' probabilities are float32, and logistic regression is solved to about five digits.
TOLERANCE = {"rtol": 1e-5, "atol": 2e-5}


def make_case(seed, model, metric, params, weighted):
    n_classes = {"auc": 2, "squared": 0, "absolute": 0}.get(metric, 2 + seed % 2)
    X, y, weights = mixed_table(seed, n_classes)
    options = [
        {"repeats": 2},
        {"split": "per-subset", "repeats": 2, "always": ["colour"], "ties": "first"},
        {"folds": 2, "feature_groups": {"pair": ["count", "town"], "other": ["flag", "size"]}},
    ][seed % 3]
    problem = make_problem(
        X,
        y,
        model=model,
        metric=metric,
        params=params,
        sample_weight=weights if weighted else None,
        seed=seed,
        keep=list(X),
        **options,
    )
    return X, problem


@pytest.mark.parametrize(("model", "metric", "params", "weighted"), CASES)
def test_a_fit_to_a_split_predicts_as_the_scorer_does(model, metric, params, weighted):
    warnings.filterwarnings("ignore", ".*takes no sample_weight")
    for seed in range(3):
        X, problem = make_case(seed, model, metric, params, weighted)
        scorer, needs = make_scorer(problem), problem.loss.needs
        some_subset = int(np.random.default_rng(seed).integers(1, 2**problem.n))
        for repeat, subset in enumerate([2**problem.n - 1, some_subset]):
            test = scorer.splits.get(repeat, subset).test
            expected = scorer.predict(subset, repeat)
            estimator = pickle.loads(pickle.dumps(fit_split(problem, subset, repeat, 1 + repeat)))
            raw = X.iloc[test][estimator.feature_names_in_]
            if needs == Needs.LABEL:
                assert estimator.predict(raw).tolist() == [problem.classes[c] for c in expected]
            elif needs == Needs.PROBABILITY:
                np.testing.assert_allclose(estimator.predict_proba(raw), expected, **TOLERANCE)
            elif needs == Needs.VALUE:
                np.testing.assert_allclose(estimator.predict(raw), expected, rtol=1e-7, atol=1e-7)
            coded = estimator.predict_coded(problem.take(test), needs)
            np.testing.assert_allclose(coded, expected, **TOLERANCE)


def test_every_model_of_the_registry_has_a_case():
    assert set(MODELS) <= {each.values[0] for each in CASES if isinstance(each.values[0], str)}


@pytest.mark.parametrize("model", ["lda", "knn", pytest.param("random-forest", marks=SLOW)])
def test_a_fit_to_all_rows_is_the_one_that_a_scorer_makes_of_them(model):
    X, y, _ = mixed_table(5, n_classes=3, rows=200)
    train, test = np.arange(150), np.arange(150, 200)
    problem = make_problem(X, y, model=model, split=[(train, test)], keep=list(X))
    subset = 2**problem.n - 2
    estimator = fit(problem.take(train), subset, threads=3)
    expected = make_scorer(problem).predict(subset)
    assert estimator.predict(X.iloc[test]).tolist() == [problem.classes[c] for c in expected]
