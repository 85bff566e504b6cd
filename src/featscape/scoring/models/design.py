"""Lay out one split as a design matrix, for the models that work on prepared columns.

The models that use it share these words:

- A *place* is a row's position in the matrix. The training rows come first, class by class, and
  the test rows follow them.
- A *label* is a class's position in the split's random tie order. Of classes that tie, the one
  with the lowest label wins. In a regression, all rows have label 0.
- A *term* is the prepared columns of one feature. The terms that the subcube fixes come first.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, routine
from featscape.core.lanes import WIDE, WIDTH, Lanes
from featscape.core.transposing import load_across
from featscape.scoring.draws import Splitting, begin_split, end_of_class, order_classes
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.row_losses import VALUE
from featscape.scoring.models.arithmetic import aligned, take_logs
from featscape.scoring.models.compiled import CompiledScorer
from featscape.scoring.models.cubes import Cubes, most_prepared_columns
from featscape.scoring.preprocessing import Columns, coder_for, prepare_columns, table_columns
from featscape.scoring.problem import Problem
from featscape.scoring.target_code import Coder

# A class that no training row has gets this label. No model predicts it.
UNSEEN = -1


class Design(NamedTuple):
    """A design holds a table, and the arrays that `lay_out` fills for one split of one subcube."""

    # These describe the table, and never change.
    table: Columns
    feature_of: NDArray[np.int64]  # [column of the table]
    y: NDArray[np.int64]  # [row]: its class
    balanced: bool  # whether to train as if all classes had as many rows

    # These describe one split.
    coder: Coder
    Z: NDArray[np.float64]  # [prepared column, place]; none is constant in the training rows
    variances: NDArray[np.float64]  # [prepared column], in the training rows
    rows: NDArray[np.int64]  # [place]: its row of the table
    labels: NDArray[np.int32]  # [place]: the label of its class, or UNSEEN
    mistake_weights: NDArray[np.int64]  # [test place]: its `row_units`; 0 after the last
    weights: NDArray[np.float64]  # [training place]: its weight, or 1; later places hold anything
    truths: NDArray[np.float64]  # [place]: its number, in a regression
    class_runs: NDArray[np.int64]  # [label, 2]: where it begins and ends in `Splitting.train`
    class_of: NDArray[np.int64]  # [label]
    label_of: NDArray[np.int32]  # [class]
    class_starts: NDArray[np.int64]  # [label]: its first training place
    class_weights: NDArray[np.float64]  # [label]: the sum of its training rows' weights
    log_priors: NDArray[np.float64]  # [label], up to a constant
    term_starts: NDArray[np.int64]  # [term]: its first prepared column
    term_bits: NDArray[np.int64]  # [term]: its bit in a subset's code, or 0 if it is fixed
    term_features: NDArray[np.int64]  # [term]


class Shape(NamedTuple):
    """A shape says how much of a design's arrays one split of one subcube fills."""

    n_train: int
    n_places: int
    n_classes: int  # among the training rows
    n_terms: int
    n_columns: int  # prepared ones


class DesignScorer(CompiledScorer):
    """A design scorer is a compiled scorer whose kernel works on prepared columns."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._columns = table_columns(self.problem)

    def make_design(self, cubes: Cubes, n_places: int) -> Design:
        """Allocate a design that holds any of the subcubes, with up to `n_places` rows.

        The last column of `Z` is spare, for the model's own use. Places and labels are padded, so
        that a wide vector may start at any of them.
        """
        problem = self.problem
        max_places = (n_places // WIDE + 3) * WIDE
        max_columns = most_prepared_columns(cubes, self._columns.widths) + 1
        max_labels = problem.size.classes + WIDE
        # A term has at least one column. One entry ends the last term, and one is spare.
        max_terms = cubes.columns.shape[1] + 2
        return Design(
            table=self._columns,
            feature_of=problem.feature_of,
            y=self._class_of_rows,
            balanced=self.balanced,
            coder=coder_for(self._columns),
            Z=aligned(max_columns, max_places),
            variances=np.zeros(max_columns),
            rows=np.zeros(max_places, np.int64),
            labels=np.zeros(max_places, np.int32),
            mistake_weights=np.zeros(max_places, np.int64),
            weights=np.ones(max_places),
            truths=np.zeros(max_places),
            class_runs=np.zeros((max_labels, 2), np.int64),
            class_of=np.zeros(max_labels, np.int64),
            label_of=np.zeros(max_labels, np.int32),
            class_starts=np.zeros(max_labels, np.int64),
            class_weights=np.zeros(max_labels),
            log_priors=np.ones(max_labels),
            term_starts=np.zeros(max_terms, np.int64),
            term_bits=np.zeros(max_terms, np.int64),
            term_features=np.zeros(max_terms, np.int64),
        )


@routine
def lay_out(design: Design, splitting: Splitting, cubes: Cubes, cube: int) -> Shape:
    """Fill the design with the split and the prepared columns of one subcube.

    Once the stop flag is set, the design is left unfinished, and must not be used.
    """
    state = begin_split(splitting, cubes.keys[cube])
    n_classes = _place_rows(design, splitting, cubes.loss, state)
    n_train = len(splitting.train)
    rows = design.rows[: n_train + len(splitting.test)]
    Z, variances = design.Z, design.variances
    columns = cubes.columns[cube, : cubes.n_columns[cube]]
    prepare_columns(
        design.table, design.coder, columns, rows, n_train, True, Z, variances, cubes.stopped
    )
    n_terms = n_columns = n_made = 0
    for listed, column in enumerate(columns):
        if cubes.stopped[0]:
            break
        feature = design.feature_of[column]
        if n_terms == 0 or design.term_features[n_terms - 1] != feature:
            design.term_starts[n_terms] = n_columns
            design.term_bits[n_terms] = cubes.bits[cube, listed]
            design.term_features[n_terms] = feature
            n_terms += 1
        # Drop the constant ones among its prepared columns, and close the gaps.
        first, n_made = n_made, n_made + design.table.widths[column]
        for made in range(first, n_made):
            if variances[made] > 0:
                if made > n_columns:
                    variances[n_columns] = variances[made]
                    for place in range(len(rows)):
                        Z[n_columns, place] = Z[made, place]
                n_columns += 1
    design.term_starts[n_terms] = n_columns
    return Shape(n_train, len(rows), n_classes, n_terms, n_columns)


@inline
def _place_rows(design: Design, splitting: Splitting, loss: CompiledLoss, state: np.uint64) -> int:
    """Give each class its label and each row its place, and return the number of labels."""
    n_classes = order_classes(state, splitting.train, design.y, design.class_runs)
    design.label_of[:] = UNSEEN
    place = 0
    for label in range(n_classes):
        rows = splitting.train[design.class_runs[label, 0] : design.class_runs[label, 1]]
        design.class_of[label] = design.y[rows[0]]
        design.label_of[design.y[rows[0]]] = label
        design.class_starts[label] = place
        class_weight = float(len(rows))
        if loss.is_weighted:
            class_weight = 0.0
            for offset, row in enumerate(rows):
                design.weights[place + offset] = loss.weights[row]
                class_weight += loss.weights[row]
        design.class_weights[label] = class_weight
        design.log_priors[label] = 1 if design.balanced else class_weight
        placed = design.rows[place:]
        for offset in range(len(rows)):
            placed[offset] = rows[offset]
        design.labels[place : place + len(rows)] = label
        place += len(rows)
    design.class_starts[n_classes] = place
    take_logs(design.log_priors, n_classes)
    # The test rows too are sorted by class, so each class's label is looked up once.
    start = 0
    while start < len(splitting.test):
        end = end_of_class(splitting.test, design.y, start)
        label = design.label_of[design.y[splitting.test[start]]]
        design.labels[place + start : place + end] = label
        start = end
    for row in splitting.test:
        design.rows[np.uint64(place)] = row
        design.mistake_weights[np.uint64(place)] = loss.row_units[np.uint64(row)]
        place += 1
    design.mistake_weights[place:] = 0
    if loss.needs == VALUE:
        for each in range(place):
            design.truths[each] = loss.truths[design.rows[each]]
    return n_classes


@inline
def class_means(design: Design, group: NDArray, label: int) -> Lanes:
    """Return a class's weighted mean in each of up to WIDTH columns of `Z`, one in each lane."""
    begin, end = design.class_starts[label], design.class_starts[label + 1]
    totals = lanes.filled(lanes.load(group, 0), 0)
    for start in range(begin, end, WIDTH):
        for step, values in enumerate(load_across(group, start)):
            if start + step < end:
                totals += values * design.weights[np.uint64(start + step)]
    return totals / design.class_weights[label]


@inline
def places_to_test(shape: Shape, cubes: Cubes) -> tuple[int, int]:
    """Return where this part's places begin and end, if workers divide the test rows."""
    n_test = shape.n_places - shape.n_train
    begin = shape.n_train + n_test * cubes.part // cubes.parts
    end = shape.n_train + n_test * (cubes.part + 1) // cubes.parts
    return begin, end
