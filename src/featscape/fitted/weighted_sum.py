"""Predict by a weighted sum of the prepared columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from featscape.fitted.predictor import Predictor, from_log_scores
from featscape.fitted.preparation import Preparation
from featscape.scoring.losses import Needs


@dataclass(eq=False)
class WeightedSum(Predictor):
    """This predictor adds up the prepared columns, to give a number or a score for each class.

    Attributes:
        preparation: How the columns are prepared.
        slopes: By [prepared column, output]. The outputs are the classes, or the one number.
        intercepts: By output. That of a class with no training row is minus infinity.
        class_order: The classes of the training rows, in their tie order.
        tie_margin: By how much a class must beat an earlier one.
    """

    preparation: Preparation
    slopes: NDArray[np.float64]
    intercepts: NDArray[np.float64]
    class_order: NDArray[np.int64]
    tie_margin: float = 0

    @classmethod
    def of_classes(
        cls, preparation: Preparation, coefficients: NDArray, classes: NDArray, n_classes: int
    ) -> Self:
        """Make a classifier. Each of the `classes` has a column of an intercept and then slopes."""
        of_all = np.zeros((len(coefficients), n_classes))
        of_all[0] = -np.inf
        of_all[:, classes] = coefficients
        return cls(preparation, of_all[1:], of_all[0], classes)

    def as_weighted_sum(self) -> Self:
        """Return this predictor itself."""
        return self

    def predict(self, cells: NDArray, needs: Needs) -> NDArray:
        """Return one kind of prediction for each row."""
        sums = self.preparation.apply(cells) @ self.slopes + self.intercepts
        if needs == Needs.VALUE:
            return sums[:, 0]
        return from_log_scores(sums, needs, self.class_order, self.tie_margin)
