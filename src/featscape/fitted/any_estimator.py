"""Fit any scikit-learn estimator or pipeline, as its scorer does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)

from featscape.core.blas import one_thread
from featscape.core.errors import FeatscapeError
from featscape.data.column_form import UNSEEN
from featscape.fitted.predictor import Constant, Predictor, fit_baseline
from featscape.fitted.preparation import Preparation, prepare
from featscape.fitted.training import Training
from featscape.fitted.weighted_sum import WeightedSum
from featscape.scoring.losses import Needs
from featscape.scoring.models.estimator import EstimatorScorer
from featscape.scoring.models.fitting import TrainedModel, train_model
from featscape.scoring.targets import Target

_WEIGHTED_SUMS = (
    ElasticNet,
    ElasticNetCV,
    LassoCV,
    LinearDiscriminantAnalysis,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)


@dataclass(eq=False)
class AnyEstimator(Predictor):
    """This predictor hands the columns to a fitted scikit-learn model.

    Attributes:
        trained: The model.
        calibrated: What gives probabilities: the model, a copy with Platt's method, or None.
        preparation: How the columns are prepared, or None for a pipeline, which does that itself.
        categorical: For each column, whether it holds categories.
    """

    trained: TrainedModel
    calibrated: TrainedModel | None
    preparation: Preparation | None
    categorical: NDArray[np.bool_]
    frame_types: Any

    def __post_init__(self) -> None:
        self.gives_probabilities = self.calibrated is not None

    def as_weighted_sum(self) -> WeightedSum | None:
        """Return the same model as a weighted sum, if it is one of scikit-learn's linear ones."""
        trained, model = self.trained, self.trained.model
        if self.preparation is None or not isinstance(model, _WEIGHTED_SUMS):
            return None
        slopes = np.atleast_2d(model.coef_).T
        intercepts = np.broadcast_to(model.intercept_, slopes.shape[1])
        if trained.n_classes == 0:
            return WeightedSum(self.preparation, slopes, intercepts, trained.class_of)
        coefficients = np.vstack([intercepts, slopes])
        if len(trained.class_of) == 2:
            coefficients = np.hstack([np.zeros_like(coefficients), coefficients])
        if trained.priors is not None:
            coefficients[0] -= np.log(trained.priors)
        return WeightedSum.of_classes(
            self.preparation, coefficients, trained.class_of, trained.n_classes
        )

    def predict(self, cells: Any, needs: Needs) -> NDArray:
        """Return one kind of prediction for each row."""
        if len(cells) == 0:  # which scikit-learn refuses
            return Constant(np.ones(self.trained.n_classes or 1)).predict(cells, needs)
        if self.preparation is not None:
            cells = self.preparation.apply(cells)
        elif self.frame_types is None:
            cells = np.where(self.categorical & (cells == UNSEEN), np.nan, cells)
        if needs != Needs.PROBABILITY:
            return self.trained.predict(cells, needs)
        if self.calibrated is None:
            raise FeatscapeError(f"{type(self.trained.model).__name__} gives no probabilities")
        return self.calibrated.predict(cells, needs)


def fit_estimator(training: Training) -> Predictor:
    """Fit the estimator that the settings name."""
    # The kind of split can decide whether a named model goes to scikit-learn.
    settings = replace(training.settings, repeats=1, folds=None)
    scorer = EstimatorScorer(replace(training.problem, settings=settings))
    problem, target = training.problem, training.target
    preparation, frame_types = None, None
    cells: Any = problem.X[training.rows]
    if scorer.frame is not None:
        cells, frame_types = scorer.frame.take(training.rows), scorer.frame.dtypes
    elif scorer.prepares_columns:
        preparation, cells = prepare(training, scorer.scales_columns)
    if scorer.has_nothing_to_learn(cells, target):
        return fit_baseline(training)
    model = scorer.model_for(target)
    try:
        with one_thread():
            trained = train_model(model, cells, target, Needs.LABEL, scorer.divides_priors)
            calibrated = trained if hasattr(model, "predict_proba") else None
            if calibrated is None and _can_calibrate(model, target):
                calibrated = train_model(model, cells, target, Needs.PROBABILITY, False)
    except (ValueError, OverflowError) as error:
        raise FeatscapeError(f"the model cannot be fitted: {error}") from error
    return AnyEstimator(trained, calibrated, preparation, problem.categorical, frame_types)


def _can_calibrate(model: Any, target: Target) -> bool:
    """Tell whether a classifier has scores, and each class has the two rows that folds need."""
    if not hasattr(model, "decision_function"):
        return False
    return bool(np.unique(target.values, return_counts=True)[1].min() > 1)
