"""Hold what a model predicts: a class or a number for each row, with the rows' weights."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featscape.scoring.losses import CLASSIFICATION, REGRESSION, Needs

# A stratified split of numbers takes its test rows evenly from so many ranges of the target.
_MAX_RANGES = 10
_MIN_ROWS_PER_RANGE = 10


@dataclass(frozen=True, eq=False)
class Classes:
    """This target gives each row a class.

    Attributes:
        values: Each row's class, as a position in `labels`.
        labels: The user's names of the classes.
        weights: Each row's weight, which is above 0, or None if all rows count alike.
    """

    values: NDArray
    labels: list
    weights: NDArray[np.float64] | None = None
    task: ClassVar[str] = CLASSIFICATION

    @property
    def strata(self) -> NDArray[np.int64]:
        """Each row's stratum in a stratified split, which is its class."""
        return self.values

    def take(self, rows: NDArray) -> "Classes":
        """Return the target of some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Classes(self.values[rows], self.labels, weights)

    def baseline(self, needs: Needs, n_rows: int) -> NDArray:
        """Return what a model with no feature predicts for `n_rows` rows, given these to learn."""
        sizes = np.bincount(self.values, self.weights, len(self.labels))
        if needs == Needs.LABEL:
            return np.full(n_rows, sizes.argmax())
        if needs == Needs.SCORE:
            return np.zeros(n_rows)
        return np.tile(sizes / sizes.sum(), (n_rows, 1))


@dataclass(frozen=True, eq=False)
class Numbers:
    """This target gives each row a number.

    Attributes:
        values: Each row's number.
        weights: Each row's weight, which is above 0, or None if all rows count alike.
    """

    values: NDArray
    weights: NDArray[np.float64] | None = None
    task: ClassVar[str] = REGRESSION

    @property
    def strata(self) -> NDArray[np.int64]:
        """Each row's stratum in a stratified split, which is one of up to ten equal ranges."""
        n_rows = len(self.values)
        n_ranges = min(_MAX_RANGES, max(1, n_rows // _MIN_ROWS_PER_RANGE))
        ranks = self.values.argsort(kind="stable").argsort(kind="stable")
        return ranks * n_ranges // n_rows

    @property
    def mean(self) -> float:
        """The weighted mean."""
        return weighted_mean(self.values, self.weights)

    @property
    def median(self) -> float:
        """The lowest value that has half of the weight at or below it."""
        if self.weights is None:
            middle = (len(self.values) - 1) // 2
            return float(np.partition(self.values, middle)[middle])
        order = self.values.argsort(kind="stable")
        weight_so_far = self.weights[order].cumsum()
        return float(self.values[order[weight_so_far.searchsorted(weight_so_far[-1] / 2)]])

    def take(self, rows: NDArray) -> "Numbers":
        """Return the target of some rows."""
        return Numbers(self.values[rows], None if self.weights is None else self.weights[rows])

    def baseline(self, needs: Needs, n_rows: int) -> NDArray:
        """Return what a model with no feature predicts for `n_rows` rows: the mean of these."""
        return np.full(n_rows, self.mean)


Target: TypeAlias = Classes | Numbers


def weighted_mean(values: NDArray, weights: NDArray | None) -> float:
    """Return a mean that has the same bits on every CPU, as its sums run from first to last."""
    if weights is None:
        return float(values.cumsum(dtype=np.float64)[-1] / len(values))
    return float((values * weights).cumsum()[-1] / weights.cumsum()[-1])
