"""Fit one scikit-learn estimator, and get from it the kind of prediction that a loss needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from featscape.core.blas import one_thread
from featscape.scoring.losses import Needs
from featscape.scoring.targets import Classes, Target

# Scores become probabilities by a sigmoid that is fitted in up to so many folds.
_CALIBRATION_FOLDS = 5


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A trained model is a fitted estimator, with what turns its classes into the target's.

    Attributes:
        model: The estimator. If it predicts classes, they are 0, 1, ...
        class_of: The target's class for each of those.
        n_classes: How many classes the target has.
        priors: What its probabilities are divided by, to balance the classes, or None.
    """

    model: Any
    class_of: NDArray[np.int64]
    n_classes: int = 0
    priors: NDArray | None = None

    def predict(self, X: Any, needs: Needs) -> NDArray:
        """Return one kind of prediction for each row."""
        if needs == Needs.VALUE:
            return np.ravel(self.model.predict(X)).astype(float)
        if needs == Needs.SCORE:
            return _scores(self.model, X)
        if needs == Needs.LABEL and self.priors is None:
            return self.class_of[np.ravel(self.model.predict(X)).astype(int)]
        shares = self.model.predict_proba(X)
        if self.priors is not None:
            shares = shares / self.priors
            if needs == Needs.LABEL:
                return self.class_of[shares.argmax(axis=1)]
            shares /= shares.sum(axis=1, keepdims=True)
        probabilities = np.zeros((len(X), self.n_classes))
        probabilities[:, self.class_of] = shares
        return probabilities


def train_model(
    model: Any, X: Any, train: Target, needs: Needs, divides_priors: bool
) -> TrainedModel:
    """Fit an estimator to the training rows, so that it can give the prediction that is needed.

    With `divides_priors`, a label is that of the highest probability over its class's prior.
    """
    if not isinstance(train, Classes):
        _fit(model, X, train.values, train.weights)
        return TrainedModel(model, np.zeros(1, np.int64))
    # Some models take only the labels 0 to k - 1, and a rare class may be in no training row.
    class_of, labels, sizes = np.unique(train.values, return_inverse=True, return_counts=True)
    if needs == Needs.PROBABILITY and not hasattr(model, "predict_proba"):
        model = _calibrated(model, sizes.min())
    _fit(model, X, labels, train.weights)
    priors = None
    if divides_priors:
        priors = getattr(model, "class_prior_", getattr(model, "priors_", sizes))
    return TrainedModel(model, class_of, len(train.labels), priors)


def fit_and_predict(
    model: Any, X_train: Any, train: Target, X_test: Any, needs: Needs, divides_priors: bool
) -> NDArray:
    """Fit an estimator to the training rows, and return its predictions for the test rows."""
    # Sums split over threads round differently, and ranks already fill the cores.
    with one_thread():
        return train_model(model, X_train, train, needs, divides_priors).predict(X_test, needs)


def weight_keyword(model: Any) -> str | None:
    """Return the keyword by which `fit` takes the rows' weights, or None if it takes none."""
    if isinstance(model, Pipeline):
        name, last_step = model.steps[-1]
        keyword = weight_keyword(last_step)
        return None if keyword is None else f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


def _fit(model: Any, X: Any, y: NDArray, weights: NDArray | None) -> None:
    keyword = None if weights is None else weight_keyword(model)
    model.fit(X, y, **({} if keyword is None else {keyword: weights}))


def _calibrated(model: Any, smallest_class: int) -> Any:
    """Give probabilities to a classifier that has only scores, by Platt's method."""
    from sklearn.calibration import CalibratedClassifierCV

    folds = int(np.clip(smallest_class, 2, _CALIBRATION_FOLDS))
    return CalibratedClassifierCV(model, cv=folds, ensemble=False)


def _scores(model: Any, X: Any) -> NDArray:
    """Return numbers that rise with the second class, which tie as seldom as the model allows."""
    if hasattr(model, "decision_function"):
        return np.ravel(model.decision_function(X))
    # Probabilities round to 1 long before their logarithms stop telling rows apart.
    if hasattr(model, "predict_joint_log_proba"):
        logs = model.predict_joint_log_proba(X)
        return logs[:, 1] - logs[:, 0]
    return model.predict_proba(X)[:, 1]
