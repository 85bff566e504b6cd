"""Score least squares and ridge regression."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from featscape.core.interrupts import interruptible, raise_if_stopped
from featscape.scoring.models.compiled import Count
from featscape.scoring.models.cubes import Cubes, most_prepared_columns
from featscape.scoring.models.linear import residuals, squares
from featscape.scoring.models.linear.cross_products import Regression, make_prepared
from featscape.scoring.models.linear.linear_panels import prepare_regression
from featscape.scoring.models.linear.squares import Products, Rounding
from featscape.scoring.models.panels.panel_scorer import PanelScorer, PanelSplit
from featscape.scoring.preprocessing import table_columns
from featscape.scoring.problem import ALWAYS, Problem

# The cross-products of all columns are kept for every shared split, if they fit so many bytes.
_MAX_KEPT_BYTES = 2**27


class LinearScorer(PanelScorer):
    """This scorer fits a linear model with an intercept. Workers divide a subcube by its steps."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        table, feature_of = table_columns(self.problem), self.problem.feature_of
        loss = self.units.compiled
        order = _elimination_order(feature_of, table.widths)[::-1].copy()
        first_positions = np.empty_like(order)
        first_positions[order] = 1 + table.widths[order].cumsum() - table.widths[order]
        self._regression = Regression(
            table=table,
            order=order,
            first_positions=first_positions,
            truths=loss.truths,
            weights=loss.weights,
            row_units=loss.row_units,
            alpha=float(self.params["alpha"]),
            n_positions=1 + int(table.widths.sum()),
        )
        kept_bytes = self.splits.count * 2 * 8 * self._regression.n_positions**2
        self._keeps_products = (
            loss.sums_squares and not self.splits.per_subset and kept_bytes <= _MAX_KEPT_BYTES
        )
        self._kept: dict[int, tuple[Products, Rounding]] = {}

    def counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Allocate a kernel's memory, and return a function that adds up a split's losses."""
        regression, (n_positions, free_ends) = self._regression, self._count_positions(cubes)
        prepared = make_prepared(regression.table, n_positions, n_train, n_test)
        if cubes.loss.sums_squares and not len(cubes.outputs):
            work = squares.make_squares_work(n_positions, free_ends)
            return partial(squares.score_from_rows, regression, prepared, work, cubes)
        row_work = residuals.make_residuals_work(n_positions, free_ends, n_test)
        return partial(residuals.score_residuals, regression, prepared, row_work, cubes)

    def prepare_panels(self, repeat: int) -> PanelSplit:
        """Prepare all of the table's columns for a repeat's split."""
        splitting, loss = self._splitting(repeat), self.units.compiled
        return prepare_regression(self._regression, self.problem.feature_of, splitting, loss)

    @interruptible
    def _score_cubes(self, cubes: Cubes, repeats: range) -> NDArray:
        """Score subcubes from the kept cross-products if possible, and else from the rows.

        A subset then takes less time than a pass over its total would, so the kernel rounds too.
        Each subset lies in one part, so even a part's errors are final.
        """
        if len(cubes.outputs) or not self._keeps_products:
            return super()._score_cubes(cubes, repeats)
        work = squares.make_squares_work(*self._count_positions(cubes))
        errors = np.zeros((len(repeats), len(cubes.keys), 2**cubes.free), self.dtype)
        for row, (products, rounding) in enumerate(self._kept_splits(repeats)):
            squares.score_from_products(
                self._regression, products, work, cubes, rounding, errors[row]
            )
            raise_if_stopped()
        return errors.reshape(len(repeats), -1)

    def _column_order(self) -> NDArray[np.int64]:
        """Return the columns from the last to be eliminated to the first."""
        return self._regression.order

    def _count_positions(self, cubes: Cubes) -> tuple[int, list[int]]:
        """Return the most positions of a subcube, and the most left as each free feature comes."""
        widths = self._regression.table.widths
        if not cubes.free:
            return 1 + most_prepared_columns(cubes, widths), []
        # A call has only one subcube with free features.
        ends = (1 + widths[cubes.columns[0]].cumsum()).tolist()
        end_by_bit = dict(zip(cubes.bits[0].tolist(), ends, strict=True))
        return ends[-1], [end for bit, end in end_by_bit.items() if bit]

    def _kept_splits(self, repeats: range) -> Iterator[tuple[Products, Rounding]]:
        """Yield each split's cross-products of all columns and its rounding, made only once."""
        regression = self._regression
        if any(repeat not in self._kept for repeat in repeats):
            prepared = make_prepared(
                regression.table, regression.n_positions, *self.splits.most_rows
            )
        for repeat in repeats:
            if repeat not in self._kept:
                products = squares.make_products(regression.n_positions)
                splitting = self._splitting(repeat)
                squares.measure(regression, splitting, regression.order, prepared, products)
                self._kept[repeat] = products, Rounding(*self.rounding(repeat))
            yield self._kept[repeat]


def _elimination_order(feature_of: NDArray, widths: NDArray) -> NDArray[np.int64]:
    """Order the table's columns: those of `always`, then the features from the widest down.

    Each term is added twice as often as the one before it, so the cheapest should come last.
    """
    feature_widths = np.bincount(feature_of - ALWAYS, widths)[feature_of - ALWAYS]
    return np.lexsort((feature_of, -feature_widths, feature_of != ALWAYS))
