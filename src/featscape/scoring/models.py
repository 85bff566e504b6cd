"""Score subsets with a scikit-learn classifier, one fit at a time."""

import pkgutil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import ThreadpoolController

from featscape.errors import FeatscapeError
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import Scorer
from featscape.scoring.settings import Settings
from featscape.scoring.splits import Split
from featscape.subsets import features_of

_NAMED: dict[str, tuple[str, dict[str, Any]]] = {
    "knn": ("sklearn.neighbors.KNeighborsClassifier", {}),
    "logistic": ("sklearn.linear_model.LogisticRegression", {"max_iter": 1000}),
    "naive-bayes": ("sklearn.naive_bayes.GaussianNB", {}),
    "random-forest": ("sklearn.ensemble.RandomForestClassifier", {}),
    "svm": ("sklearn.svm.SVC", {}),
}


class ModelScorer(Scorer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._model = make_model(problem.settings)
        self._is_named = isinstance(problem.settings.model, str)
        self._labels = np.array(problem.classes)[self.problem.y]
        self._thread_pools = ThreadpoolController()

    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        repeats = repeats or range(self.splits.count)
        errors = np.empty((len(repeats), len(subsets)), self.dtype)
        used = self.problem.columns_of(subsets)
        # Sums split over threads round differently, and ranks already fill the cores.
        with self._thread_pools.limit(limits=1):
            for row, repeat in enumerate(repeats):
                for place, subset in enumerate(subsets.tolist()):
                    if place == 0 or self.splits.per_subset:
                        split = self.splits.get(repeat, subset)
                        cells, origins = self._prepare(split.train)
                    errors[row, place] = self._count(cells[:, used[place][origins]], split, subset)
        return errors

    def _prepare(self, train: NDArray) -> tuple[NDArray, NDArray]:
        """All rows, transformed as the training rows dictate, and the column each came from.

        Every step treats a column on its own, so one fit serves all the subsets of a split.
        """
        X, categorical = self.problem.X, self.problem.categorical
        if isinstance(self._model, Pipeline):
            return X, np.arange(X.shape[1])
        parts, origins = [], []
        if len(numeric := np.flatnonzero(~categorical)):
            steps = [SimpleImputer(strategy="median", keep_empty_features=True)]
            # Some models, such as MultinomialNB, cannot take the negative values of scaling.
            if self._is_named and not self._model.__sklearn_tags__().input_tags.positive_only:
                steps.append(StandardScaler())
            parts.append(make_pipeline(*steps).fit(X[train][:, numeric]).transform(X[:, numeric]))
            origins.append(numeric)
        if len(coded := np.flatnonzero(categorical)):
            encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
            parts.append(encoder.fit(X[train][:, coded]).transform(X[:, coded]))
            origins.append(np.repeat(coded, [len(levels) for levels in encoder.categories_]))
        order = np.argsort(np.concatenate(origins), kind="stable")
        return np.hstack(parts)[:, order], np.concatenate(origins)[order]

    def _count(self, cells: NDArray, split: Split, subset: int) -> int:
        y, training = self.problem.y, cells[split.train]
        nothing_varies = self._is_named and (training == training[0]).all()
        if cells.shape[1] == 0 or nothing_varies or np.ptp(y[split.train]) == 0:
            wrong = y[split.test] != np.bincount(y[split.train]).argmax()
        else:
            try:
                model = clone(self._model).fit(training, self._labels[split.train])
                wrong = np.ravel(model.predict(cells[split.test])) != self._labels[split.test]
            except ValueError as error:
                features = ", ".join(features_of(subset, self.problem.feature_names))
                raise FeatscapeError(
                    f"the model failed on the subset ({features}): {error}"
                ) from error
        return int(self.splits.class_weights[y[split.test][wrong]].sum())


def make_model(settings: Settings) -> Any:
    """An unfitted classifier in which every `random_state` is set."""
    try:
        if isinstance(settings.model, str):
            path, defaults = _NAMED.get(settings.model, (settings.model, {}))
            kind = pkgutil.resolve_name(path)
            if not (isinstance(kind, type) and hasattr(kind, "predict")):
                raise TypeError("it is not a classifier class")
            model = kind(**defaults | dict(settings.params))
        else:
            model = clone(settings.model).set_params(**settings.params)
        if model.__sklearn_tags__().estimator_type != "classifier":
            raise TypeError("it is not a classifier")
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise FeatscapeError(f"cannot use the model {settings.model!r}: {error}") from error
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, settings.seed))
