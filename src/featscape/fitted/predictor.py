"""Define the interface of a fitted model, which predicts from coded cells."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from featscape.fitted.training import Training
from featscape.scoring.losses import Needs

if TYPE_CHECKING:
    from featscape.fitted.weighted_sum import WeightedSum


class Predictor(ABC):
    """A predictor is a fitted model. It knows columns and classes only by their positions.

    Attributes:
        frame_types: The columns' types, if it takes the user's DataFrame in place of coded cells.
        gives_probabilities: Whether it can, if it predicts classes.
    """

    frame_types: Any = None
    gives_probabilities = True

    def as_weighted_sum(self) -> "WeightedSum | None":
        """Return the model as a weighted sum of its prepared columns, or None if it is none."""
        return None

    @abstractmethod
    def predict(self, cells: Any, needs: Needs) -> NDArray:
        """Return one kind of prediction, as `Scorer.predict` does, from `cells[row, column]`."""


@dataclass(eq=False)
class Constant(Predictor):
    """This predictor gives every row the same class shares, or the same number.

    Attributes:
        outputs: The share of each class, or the number alone.
    """

    outputs: NDArray[np.float64]

    def predict(self, cells: Any, needs: Needs) -> NDArray:
        """Return the same prediction for each row. Of classes that tie, the lowest wins."""
        if needs == Needs.LABEL:
            return np.full(len(cells), self.outputs.argmax())
        if needs == Needs.PROBABILITY:
            return np.tile(self.outputs, (len(cells), 1))
        return np.full(len(cells), self.outputs[0] if needs == Needs.VALUE else 0.0)


def fit_baseline(training: Training) -> Constant:
    """Fit the model that uses no column: the classes' shares, or the mean."""
    return Constant(training.target.baseline(Needs.PROBABILITY, 1).ravel())


def first_of_the_best(scores: NDArray, class_order: NDArray, tie_margin: float = 0) -> NDArray:
    """Return each row's class with the highest of `scores[row, class]`.

    A class must beat one that is earlier in `class_order`, by `tie_margin` for each step.
    """
    handicaps = tie_margin * np.arange(len(class_order))
    return class_order[(scores[:, class_order] - handicaps).argmax(axis=1)]


def from_log_scores(
    scores: NDArray, needs: Needs, class_order: NDArray, tie_margin: float
) -> NDArray:
    """Predict from `scores[row, class]`, which are log probabilities plus a term for each row.

    A class that is not in `class_order` had no training row, and scores minus infinity.
    """
    if needs == Needs.LABEL:
        return first_of_the_best(scores, class_order, tie_margin)
    if needs == Needs.PROBABILITY:
        return softmax(scores, axis=1)
    if len(class_order) < 2:
        return np.zeros(len(scores))
    return scores[:, 1] - scores[:, 0]
