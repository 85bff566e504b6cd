"""Say in what whole numbers the errors of a problem's splits are counted and stored.

The error rate and the balanced error without weights are *exact*: a mistake counts a whole number,
and those counts are stored. Any other loss is in the fixed point of `losses.fixed_point`.
"""

import math
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_DENOMINATOR
from featscape.scoring.losses import STORED_UNITS, Needs
from featscape.scoring.losses.fixed_point import (
    CompiledLoss,
    compile_loss,
    fine_row_units,
)
from featscape.scoring.losses.row_losses import store_totals

if TYPE_CHECKING:
    from featscape.scoring.splits import Splits


class Units:
    """The units turn what a split's test rows add up to into the whole number that is stored.

    A subset's error is the sum of its stored numbers over the sum of the `denominators`.

    Attributes:
        loss: The problem's loss, with its scale.
        is_exact: Whether totals are stored as they are.
    """

    def __init__(self, splits: "Splits") -> None:
        self._splits, self._problem = splits, splits.problem
        self.loss = self._problem.loss
        self.is_exact = self._problem.settings.is_exact

    @cached_property
    def denominators(self) -> NDArray[np.int64]:
        """What each repeat stores for an error of 1. They follow the weight that it tests."""
        if self.is_exact:
            return self.full_totals
        if self._splits.per_subset:
            return np.full(len(self.full_totals), STORED_UNITS)
        totals = self.full_totals.tolist()
        multiplier, pooled = STORED_UNITS * len(totals), sum(totals)
        return np.array([max(1, round(multiplier * total / pooled)) for total in totals])

    @cached_property
    def ceilings(self) -> NDArray[np.int64]:
        """The most that each repeat can store.

        A fold or a given split may carry the ceiling of its whole *round*, which tests as many
        rows as the table has. A small one would else be cut off while the pooled error is low.
        """
        is_part_of_a_round = self._problem.settings.folds or self._problem.given_splits
        if not (self.loss.is_capped and is_part_of_a_round):
            return self.denominators * self.loss.ceiling
        rounds = max(Fraction(1), Fraction(sum(self.full_totals.tolist()), int(self.of_rows.sum())))
        per_round = math.ceil(int(self.denominators.sum()) / rounds)
        return self.denominators.clip(min=per_round) * self.loss.ceiling

    @cached_property
    def dtype(self) -> np.dtype:
        """The smallest unsigned type that holds what any one repeat stores."""
        return np.min_scalar_type(int(self.ceilings.max()))

    @cached_property
    def compiled(self) -> CompiledLoss:
        """The loss and the target, in the form that kernels take."""
        return compile_loss(self.loss, self._problem.target, self.of_rows)

    @cached_property
    def of_rows(self) -> NDArray[np.int64]:
        """What each row adds to a split's total at a loss of 1."""
        y, weights = self._problem.y, self._problem.weights
        if self.is_exact:
            return self.mistake_weights[y]
        if self.loss.balances_classes and weights is not None:
            weights = weights / self._tested_by_class(weights)[y]
        return fine_row_units(self.loss, weights, len(y))

    @cached_property
    def mistake_weights(self) -> NDArray[np.int64]:
        """What one misclassified row of each class counts, where the loss is exact."""
        if not self.loss.balances_classes:
            return np.ones(len(self._problem.classes), np.int64)
        tested = self._tested_by_class(None)
        # Where the least common multiple outgrows the limit, the weights are rounded, which still
        # leaves six digits.
        return min(math.lcm(*tested.tolist()), MAX_DENOMINATOR // len(tested)) // tested

    @cached_property
    def full_totals(self) -> NDArray[np.int64]:
        """What each repeat's test rows add up to at an error of 1, in the split of subset 0."""
        splits = self._splits
        if self._problem.weights is None and not self.loss.stratifies:
            return splits.test_rows * self.of_rows[0]  # which needs no draw
        totals = np.array([self._full_total(splits.rows(r)[1]) for r in range(splits.count)])
        if not totals.any():
            raise FeatscapeError(
                f"{self.loss.label} needs both classes among the test rows of a split, and no "
                "split has them. Use a larger test_size or a few folds, or another metric"
            )
        return totals

    def ratios(self, repeat: int, keys: NDArray[np.uint64] | None = None) -> NDArray[np.float64]:
        """Return denominator / full total in one repeat, for each subset's key or for subset 0."""
        keys = np.zeros(1, np.uint64) if keys is None else keys
        if self._splits.per_subset and self._problem.weights is not None:
            sums = self._splits.sum_test_rows(repeat, keys, self._units_by_side)
            full_totals = self._join_sides(sums.T)
        else:
            full_totals = np.full(len(keys), self.full_totals[repeat])
        # A split with no pair of rows to rank has a total of 0 too.
        return self.denominators[repeat] / np.maximum(full_totals, 1)

    def round_totals(self, totals: NDArray, repeat: int, keys: NDArray | None = None) -> NDArray:
        """Return what is stored for a repeat's whole `totals[cube, subset]`, with the cubes' keys.

        Without keys, there is one cube, on a shared split.
        """
        if self.is_exact:
            return totals
        errors = np.empty(totals.shape, self.dtype)
        store_totals(totals, self.ratios(repeat, keys), float(self.ceilings[repeat]), errors)
        return errors

    def round_predictions(
        self, predictions: NDArray, test: NDArray, repeat: int, key: NDArray[np.uint64]
    ) -> int:
        """Return what is stored for the predictions of a split's `test` rows."""
        if self.loss.is_rate and self._problem.settings.has_kernel_loss:
            total = self.of_rows[test[predictions != self._problem.y[test]]].sum()
            return int(self.round_totals(np.array([[total]]), repeat, key)[0, 0])
        error = self.loss.value(self._problem.target.take(test), predictions)
        total, ceiling = error * int(self.denominators[repeat]), int(self.ceilings[repeat])
        # NaN is at the ceiling too.
        return round(total) if total < ceiling else ceiling

    @cached_property
    def _units_by_side(self) -> NDArray[np.int64]:
        """The units by [row, side]. Pairs are made of two sides, and other losses have one."""
        if self.loss.needs != Needs.SCORE:
            return self.of_rows[:, np.newaxis]
        return self.of_rows[:, np.newaxis] * (self._problem.y[:, np.newaxis] == [0, 1])

    def _join_sides(self, sums: NDArray) -> NDArray:
        """Return the full total of test rows with these units on each side. A pair counts 2."""
        return 2 * sums[0] * sums[1] if self.loss.needs == Needs.SCORE else sums[0]

    def _full_total(self, test: NDArray) -> int:
        return int(self._join_sides(self._units_by_side[test].sum(axis=0)))

    def _tested_by_class(self, weights: NDArray | None) -> NDArray:
        """Return each class's test rows, or their weight, pooled over the repeats."""
        y, classes = self._problem.y, self._problem.classes
        tested = np.zeros(len(classes), np.int64 if weights is None else np.float64)
        for repeat in range(self._splits.count):
            _, test = self._splits.rows(repeat)
            tested += np.bincount(y[test], None if weights is None else weights[test], len(classes))
        if not tested.all():
            raise FeatscapeError(
                f"balanced error must test every class, and {classes[tested.argmin()]!r} has too "
                "few rows for these splits. Use folds or a larger test_size, or merge rare classes"
            )
        return tested
