"""Score subsets with a scikit-learn classifier, one fit at a time."""

import pkgutil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from featscape.core.blas import one_thread
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import features_of
from featscape.scoring.models import MODELS
from featscape.scoring.preprocessing import columns_of, preprocess
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import Scorer
from featscape.scoring.settings import Settings
from featscape.scoring.splits import Split


class EstimatorScorer(Scorer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._model = make_estimator(problem.settings)
        self._columns = columns_of(self.problem)
        self._is_named = isinstance(problem.settings.model, str)
        # Any other pipeline gets numbers, in which categories are codes.
        picks_columns = any(
            isinstance(part, ColumnTransformer) for part in self._model.get_params().values()
        )
        self._frame = self.problem.frame if picks_columns else None
        self._balances = (
            self.splits.metric.by_class and problem.settings.registered_model.name in MODELS
        )
        if self._balances and self._model.get_params().get("class_weight", "none") is None:
            self._model.set_params(class_weight="balanced")

    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        repeats = repeats or range(self.splits.count)
        errors = np.empty((len(repeats), len(subsets)), self.dtype)
        used = self.problem.columns_of(subsets)
        # Sums split over threads round differently, and ranks already fill the cores.
        with one_thread():
            for row, repeat in enumerate(repeats):
                for place, subset in enumerate(subsets.tolist()):
                    self._raise_if_stopped()
                    if place == 0 or self.splits.per_subset:
                        split = self.splits.get(repeat, subset)
                        cells, origins = self._prepare(split.train)
                    predicted = self._predict(cells, used[place][origins], split, subset)
                    truth = self.problem.y[split.test]
                    errors[row, place] = self.splits.mistake_counts[truth[predicted != truth]].sum()
        return errors

    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        split, (used,) = (
            self.splits.get(repeat, subset),
            self.problem.columns_of(np.array([subset], object)),
        )
        cells, origins = self._prepare(split.train)
        with one_thread():
            return self._predict(cells, used[origins], split, subset)

    def _prepare(self, train: NDArray) -> tuple[NDArray, NDArray]:
        if isinstance(self._model, Pipeline):
            return self.problem.X, np.arange(self.problem.X.shape[1])
        # Some models, such as MultinomialNB, cannot take the negative values of scaling.
        scale = self._is_named and not self._model.__sklearn_tags__().input_tags.positive_only
        return preprocess(self._columns, train, scale)

    def _predict(self, cells: NDArray, used: NDArray, split: Split, subset: int) -> NDArray:
        table: Any = cells[:, used] if self._frame is None else self._frame.iloc[:, used]
        training, tested = table.take(split.train, axis=0), table.take(split.test, axis=0)
        # Some models take only the labels 0 to k - 1, and a rare class may be in no training row.
        present, labels, sizes = np.unique(
            self.problem.y[split.train], return_inverse=True, return_counts=True
        )
        nothing_varies = self._is_named and (training == training[0]).all()
        if not used.any() or nothing_varies or len(present) == 1:
            return np.full(len(tested), present[0 if self._balances else sizes.argmax()])
        model = clone(self._model)
        if weighing := _class_weights(model):
            numbers = {str(self.problem.classes[c]): place for place, c in enumerate(present)}
            model.set_params(**{name: self._renumbered(w, numbers) for name, w in weighing.items()})
        try:
            model.fit(training, labels)
            if self._balances and "class_weight" not in model.get_params():
                priors = getattr(model, "class_prior_", getattr(model, "priors_", sizes))
                return present[(model.predict_proba(tested) / priors).argmax(axis=1)]
            return present[np.ravel(model.predict(tested)).astype(int)]
        except ValueError as error:
            features = ", ".join(features_of(subset, self.problem.feature_names))
            raise FeatscapeError(f"the model failed on the subset ({features}): {error}") from error

    def _renumbered(self, weights: dict, numbers: dict[str, int]) -> dict[int, float]:
        known = {str(label): str(label) for label in self.problem.classes}
        known |= {label: str(label) for label in self.problem.classes}  # 1 is 1.0
        if unknown := [label for label in weights if label not in known]:
            raise FeatscapeError(f"class_weight names {unknown[0]!r}, which is not a class")
        return {numbers[known[c]]: weight for c, weight in weights.items() if known[c] in numbers}


def _class_weights(model: Any) -> dict[str, dict]:
    """The parameters that name classes."""
    return {
        name: value
        for name, value in model.get_params().items()
        if name.endswith("class_weight") and isinstance(value, dict)
    }


def make_estimator(settings: Settings) -> Any:
    """An unfitted classifier in which every `random_state` is set."""
    entry = settings.registered_model
    try:
        if entry.estimator:
            kind = pkgutil.resolve_name(entry.estimator)
            if not (isinstance(kind, type) and hasattr(kind, "predict")):
                raise TypeError("it is not a classifier class")
            model = kind(**{**entry.defaults, **settings.params})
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
