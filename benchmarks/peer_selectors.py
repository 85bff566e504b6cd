"""Fit the selectors that a user would otherwise reach for, each with its own model."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE, RFECV, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import featscape as fs


class Selected(NamedTuple):
    """This holds how many features a method kept, its model's `predict`, and any interval."""

    size: int
    predict: Callable[[NDArray], NDArray]
    interval: tuple[float, float] | None = None


def _forest(task: str, seed: int, **params: Any) -> Any:
    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    return kind(random_state=seed, **params)


def _refitted(model: Any, X: NDArray, y: NDArray, is_kept: NDArray) -> Selected:
    model.fit(X[:, is_kept], y)
    return Selected(int(is_kept.sum()), lambda new: model.predict(new[:, is_kept]))


def featscape(X: NDArray, y: NDArray, task: str, seed: int, **options: Any) -> Selected:
    """Recommend with the defaults. Every column is kept, as no other method checks for leaks."""
    choice = fs.recommend(X, y, task=task, seed=seed, keep=list(range(X.shape[1])), **options)
    ends = choice.low, choice.high
    return Selected(len(choice.features), choice.estimator.predict, ends)


def lasso(X: NDArray, y: NDArray, task: str, seed: int) -> Selected:
    """Fit the lasso to standardised columns, with its penalty from five folds."""
    if task == "regression":
        model = LassoCV()
    else:
        model = LogisticRegressionCV(l1_ratios=[1], solver="saga", tol=1e-3, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    return Selected(int(np.atleast_2d(model.coef_).any(axis=0).sum()), pipeline.predict)


def boruta(X: NDArray, y: NDArray, task: str, seed: int) -> Selected:
    """Fit a forest to the features that Boruta confirms or leaves open, or else to its best."""
    from boruta import BorutaPy

    selector = BorutaPy(_forest(task, seed, max_depth=5), 100, random_state=seed, max_iter=50)
    selector.fit(X, y if task == "regression" else np.unique(y, return_inverse=True)[1])
    is_kept = selector.support_ | selector.support_weak_
    if not is_kept.any():
        is_kept = selector.ranking_ == selector.ranking_.min()
    return _refitted(_forest(task, seed), X, y, is_kept)


def rfecv(X: NDArray, y: NDArray, task: str, seed: int) -> Selected:
    """Eliminate features one at a time with a forest of 100 trees, as far as five folds advise."""
    with warnings.catch_warnings(action="ignore"):
        selector = RFECV(_forest(task, seed)).fit(X, y)
    return Selected(int(selector.n_features_), selector.predict)


def whole_forest(X: NDArray, y: NDArray, task: str, seed: int) -> Selected:
    """Fit a forest to all the features."""
    return _refitted(_forest(task, seed), X, y, np.ones(X.shape[1], bool))


def rfe(X: NDArray, y: NDArray, task: str, seed: int, max_size: int) -> Selected:
    """Eliminate features one at a time with a forest, until `max_size` are left."""
    selector = RFE(_forest(task, seed), n_features_to_select=max_size).fit(X, y)
    return Selected(max_size, selector.predict)


def forward(X: NDArray, y: NDArray, task: str, seed: int, max_size: int) -> Selected:
    """Add features one at a time to a logistic or linear regression, until it has `max_size`."""
    regression = LinearRegression() if task == "regression" else LogisticRegression()
    model = make_pipeline(StandardScaler(), regression)
    with warnings.catch_warnings(action="ignore"):
        selector = SequentialFeatureSelector(model, n_features_to_select=max_size).fit(X, y)
    return _refitted(model, X, y, selector.support_)
