"""Record how `scoring.preprocessing` prepares a fit's columns, so that new rows get the same.

The record is read from *probes*: extra rows that are prepared beside the table's, as test rows are.
They hold each level of a category, and a missing cell for a number.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.fitted.training import Training
from featscape.scoring.levels import MAX_ONE_HOT_LEVELS
from featscape.scoring.preprocessing import (
    _MAX_Z_SCORE,
    _MIN_DIVISOR,
    Columns,
    preprocess,
    table_columns,
)


class Scaling(NamedTuple):
    """A scaling standardises numbers in the steps of `preprocessing`, and so to the same bits.

    z = ((x / 2 - first / 2) x to_unit_range - mean) x to_unit_variance
    """

    first: float
    to_unit_range: float
    mean: float
    to_unit_variance: float

    @classmethod
    def of(cls, values: NDArray) -> "Scaling":
        """Return the scaling that gives some values a mean of 0 and a variance of 1."""
        halves = values / 2 - values[0] / 2
        half_range = np.abs(halves).max()
        to_unit_range = 1 / max(half_range, _MIN_DIVISOR) if half_range else 2.0
        units = halves * to_unit_range
        # `cumsum` adds from first to last, as the kernel does.
        mean = units.cumsum()[-1] / len(values)
        sum_of_squares = np.square(units - mean).cumsum()[-1]
        to_unit_variance = np.sqrt(len(values) / sum_of_squares) if sum_of_squares else 1.0
        return cls(values[0], to_unit_range, mean, to_unit_variance)

    @property
    def slope(self) -> float:
        """How much z rises with each unit of x."""
        return self.to_unit_range * self.to_unit_variance / 2

    def unclipped(self, values: Any) -> Any:
        """Return z for one x or for many, however far out."""
        units = (values / 2 - self.first / 2) * self.to_unit_range
        return (units - self.mean) * self.to_unit_variance

    def apply(self, values: NDArray) -> NDArray:
        """Return the standardised values."""
        with np.errstate(over="ignore"):
            return self.unclipped(values).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)


class NumberStep(NamedTuple):
    """This step fills a column's missing cells with its `median`, and may standardise it."""

    median: float
    scaling: Scaling | None

    def apply(self, cells: NDArray) -> NDArray:
        """Return the one prepared column, as [row, 1]."""
        values = np.where(np.isnan(cells), self.median, cells)[:, np.newaxis]
        return values if self.scaling is None else self.scaling.apply(values)


class LevelStep(NamedTuple):
    """This step looks up the prepared values of each level of a category."""

    values: NDArray[np.float64]  # [level, prepared column]; the last is for any unseen level
    is_seen: NDArray[np.bool_]  # [code]: whether a training row has it
    missing_level: int  # the row of `values` for a missing cell

    def apply(self, cells: NDArray) -> NDArray:
        """Return the prepared columns, as [row, prepared column]."""
        is_known = (cells >= 0) & (cells < len(self.is_seen))
        levels = np.where(is_known, cells, len(self.values) - 1).astype(np.int64)
        levels[np.isnan(cells)] = self.missing_level
        return self.values[levels]


@dataclass(frozen=True, eq=False)
class Preparation:
    """A preparation turns coded cells into the prepared columns that a model was trained on.

    Attributes:
        steps: One for each column of the cells.
        origins: For each column that the steps make, the column that it came from.
        is_kept: For each of those, whether the model takes it.
    """

    steps: list[NumberStep | LevelStep]
    origins: NDArray[np.int64]
    is_kept: NDArray[np.bool_]

    def apply(self, cells: NDArray) -> NDArray:
        """Return the prepared columns of new rows, as [row, prepared column]."""
        parts = [step.apply(column) for step, column in zip(self.steps, cells.T, strict=True)]
        return np.hstack(parts)[:, self.is_kept]


def prepare(training: Training, scale: bool) -> tuple[Preparation, NDArray]:
    """Return a fit's preparation and its prepared training rows, for a scikit-learn model."""
    problem, rows = training.problem, training.rows
    table = table_columns(problem)
    probed = _with_probes(table)
    prepared, origins = preprocess(probed, rows, scale)
    unscaled = preprocess(probed, rows, scale=False)[0] if scale else prepared
    first_probe = len(problem.y)
    steps: list[NumberStep | LevelStep] = []
    for column, n_levels in enumerate(table.n_levels):
        begin, end = origins.searchsorted([column, column + 1])
        if not problem.categorical[column]:
            scaling = Scaling.of(unscaled[rows, begin]) if scale else None
            steps.append(NumberStep(unscaled[first_probe, begin], scaling))
            continue
        values = prepared[first_probe : first_probe + n_levels + 1, begin:end].copy()
        if n_levels <= MAX_ONE_HOT_LEVELS:
            values[n_levels] = 0
        is_seen = np.bincount(table.cells[column, rows].astype(np.int64), minlength=n_levels) > 0
        n_codes = n_levels - int(np.isnan(problem.X[:, column]).any())
        # After the codes comes the level of missing cells, or else that of unseen ones.
        missing_level = n_codes if n_codes < n_levels and is_seen[n_codes] else n_levels
        steps.append(LevelStep(values, is_seen[:n_codes], int(missing_level)))
    return Preparation(steps, origins, np.ones(len(origins), bool)), prepared[rows]


def prepare_varying(training: Training) -> tuple[Preparation, NDArray]:
    """Do the same for a compiled model, which leaves out the columns that are constant."""
    preparation, prepared = prepare(training, scale=True)
    varies = np.ptp(prepared, axis=0) > 0
    return replace(preparation, is_kept=varies), prepared[:, varies]


def _with_probes(table: Columns) -> Columns:
    """Add the probes after the last row. A target code gets one more level, which no row has."""
    n_probes = table.n_levels.max() + 1
    n_levels = table.n_levels + (table.n_levels > MAX_ONE_HOT_LEVELS)
    highest_levels = n_levels[:, np.newaxis] - 1
    probes = np.where(highest_levels < 0, np.nan, np.minimum(np.arange(n_probes), highest_levels))
    # Of a row that is not trained on, only the cells and the fold are read.
    return table._replace(
        cells=np.ascontiguousarray(np.hstack([table.cells, probes])),
        n_levels=n_levels,
        folds=np.pad(table.folds, (0, n_probes)),
    )
