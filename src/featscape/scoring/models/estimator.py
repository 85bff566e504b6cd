"""Score subsets with a scikit-learn classifier, one fit at a time."""

import pkgutil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from threadpoolctl import ThreadpoolController

from featscape.core.errors import FeatscapeError
from featscape.core.subsets import features_of
from featscape.scoring.preprocessing import preprocess
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import Scorer
from featscape.scoring.settings import Settings
from featscape.scoring.splits import Split


class EstimatorScorer(Scorer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._model = make_estimator(problem.settings)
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
        if isinstance(self._model, Pipeline):
            return self.problem.X, np.arange(self.problem.X.shape[1])
        # Some models, such as MultinomialNB, cannot take the negative values of scaling.
        scale = self._is_named and not self._model.__sklearn_tags__().input_tags.positive_only
        return preprocess(self.problem, train, scale)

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
        return int(self.splits.mistake_counts[y[split.test][wrong]].sum())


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
