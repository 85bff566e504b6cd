"""Lay out one split of a subcube's columns, for the models that work on prepared numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, routine
from featscape.core.lanes import WIDE
from featscape.scoring.draws import Splitting, begin_split, order_classes
from featscape.scoring.models.arithmetic import aligned, take_logs
from featscape.scoring.models.compiled import CompiledScorer, Cubes
from featscape.scoring.preprocessing import Columns, columns_of, prepare_column
from featscape.scoring.problem import Problem


class Design(NamedTuple):
    """A *place* is a training row or, after those, a test row. Classes are numbered in tie order.

    A *term* is the prepared columns of one feature. Those that the subcube fixes come first.
    """

    table: Columns
    by_feature: NDArray[np.int64]  # the table's columns
    feature_of: NDArray[np.int64]  # [column of the table]
    y: NDArray[np.int64]
    mistake_counts: NDArray[np.int64]
    balanced: bool

    Z: NDArray[np.float64]  # [prepared column, place]; none is constant in the training rows
    variances: NDArray[np.float64]  # [prepared column]
    rows: NDArray[np.int64]  # [place]
    labels: NDArray[np.int32]  # [place]; -1 for a class with no training row
    costs: NDArray[np.int64]  # [place]: what a mistake there counts
    runs: NDArray[np.int64]
    classes: NDArray[np.int64]  # [class]: its number in the table
    numbers: NDArray[np.int32]  # the reverse
    starts: NDArray[np.int64]  # [class]: its first place
    log_priors: NDArray[np.float64]  # [class]
    term_starts: NDArray[np.int64]
    term_bits: NDArray[np.int64]
    term_features: NDArray[np.int64]


class Shape(NamedTuple):
    trains: int
    places: int
    classes: int
    terms: int
    columns: int


class DesignScorer(CompiledScorer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._columns = columns_of(self.problem)

    def make_design(self, cubes: Cubes, places: int) -> Design:
        """It has a spare column, and spare places for the end of a vector."""
        problem, room = self.problem, (places // WIDE + 3) * WIDE
        width = int((cubes.used @ self._columns.widths).max()) + 1
        classes = len(problem.classes) + WIDE
        return Design(
            table=self._columns,
            by_feature=problem.feature_of.argsort(kind="stable"),
            feature_of=problem.feature_of,
            y=problem.y,
            mistake_counts=self.splits.mistake_counts,
            balanced=self.balanced,
            Z=aligned(width, room),
            variances=np.zeros(width),
            rows=np.zeros(room, np.int64),
            labels=np.zeros(room, np.int32),
            costs=np.zeros(room, np.int64),
            runs=np.zeros((classes, 2), np.int64),
            classes=np.zeros(classes, np.int64),
            numbers=np.zeros(classes, np.int32),
            starts=np.zeros(classes, np.int64),
            log_priors=np.ones(classes),
            term_starts=np.zeros(problem.n + 2, np.int64),
            term_bits=np.zeros(problem.n + 2, np.int64),
            term_features=np.zeros(problem.n + 2, np.int64),
        )


@routine
def lay_out(design: Design, splitting: Splitting, cubes: Cubes, cube: int) -> Shape:
    classes = _place_rows(design, splitting, begin_split(splitting, cubes.keys[cube]))
    trains = len(splitting.train)
    rows, terms, columns = design.rows[: trains + len(splitting.test)], 0, 0
    for column in design.by_feature:
        if not cubes.used[cube, column]:
            continue
        if not terms or design.term_features[terms - 1] != design.feature_of[column]:
            design.term_starts[terms], design.term_bits[terms] = columns, cubes.bits[column]
            design.term_features[terms] = design.feature_of[column]
            terms += 1
        Z, variances, first = design.Z, design.variances, columns
        made = prepare_column(
            design.table, column, rows, trains, True, Z[first:], variances[first:]
        )
        for new in range(first, first + made):
            if variances[new] and new > columns:
                variances[columns] = variances[new]
                for place in range(len(rows)):
                    Z[columns, place] = Z[new, place]
            columns += variances[new] > 0
    design.term_starts[terms] = columns
    return Shape(trains, len(rows), classes, terms, columns)


@inline
def _place_rows(design: Design, splitting: Splitting, state: np.uint64) -> int:
    classes, place = order_classes(state, splitting.train, design.y, design.runs), 0
    design.numbers[:] = -1
    for label in range(classes):
        rows = splitting.train[design.runs[label, 0] : design.runs[label, 1]]
        design.classes[label], design.starts[label] = design.y[rows[0]], place
        design.numbers[design.y[rows[0]]] = label
        design.log_priors[label] = 1 if design.balanced else len(rows)
        for row in rows:
            design.rows[place], design.labels[place] = row, label
            place += 1
    design.starts[classes] = place
    take_logs(design.log_priors, classes)
    for row in splitting.test:
        design.rows[place], design.labels[place] = row, design.numbers[design.y[row]]
        design.costs[place] = design.mistake_counts[design.y[row]]
        place += 1
    design.costs[place:] = 0
    return classes


@inline
def tests_of_part(shape: Shape, cubes: Cubes) -> tuple[int, int]:
    """Workers can share a subcube by its test rows. These are the places of this one's."""
    tests = shape.places - shape.trains
    return (
        shape.trains + tests * cubes.part // cubes.parts,
        shape.trains + tests * (cubes.part + 1) // cubes.parts,
    )


@inline
def class_mean(design: Design, column: int, label: int) -> float:
    numbers, total = design.Z[column, design.starts[label] : design.starts[label + 1]], 0.0
    for number in numbers:
        total += number
    return total / len(numbers)
