"""Score linear discriminant analysis on a capped space, by the formulas of `lda`.

A column's entries are its class means and then its test values. Depth d of the scores is what the
first d columns make of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.interrupts import raise_if_stopped
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.draws import Splitting
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.row_losses import LABEL
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.class_scores import Grader, make_grader
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, Shape
from featscape.scoring.models.discriminants import (
    MIN_VARIANCE,
    RIDGE,
    TIE_MARGIN,
    centre_on_classes,
    find_class_means,
    gain,
    training_weight,
    weigh,
)
from featscape.scoring.models.panels.panel_classes import (
    Tests,
    add_mistakes,
    grade_lanes,
    lay_out_table,
    make_scores,
)
from featscape.scoring.models.panels.panel_elimination import (
    Elimination,
    add_column,
    at,
    make_elimination,
)
from featscape.scoring.models.panels.panel_scorer import Fill, PanelSplit
from featscape.scoring.models.panels.panel_table import (
    Factors,
    Panels,
    Products,
    in_panels,
    own_products,
)
from featscape.scoring.models.panels.panel_walk import (
    Walk,
    before_first_step,
    new_positions,
    next_step,
    write_errors,
)


class _Work(NamedTuple):
    """The workspace holds the fits of a walk's current step."""

    done: Elimination
    scores: NDArray[np.float64]  # [depth, label, test row x lane]


def prepare_discriminants(design: Design, splitting: Splitting, cubes: Cubes) -> PanelSplit:
    """Prepare a design that holds all of the table's columns."""
    shape, panels, tests = lay_out_table(design, splitting, cubes)
    Z = design.Z[: shape.n_columns + 1]
    weighted, by_column = aligned(*Z.shape), np.zeros((len(Z), shape.n_classes + len(tests.rows)))
    total_weight = _centre_all(design, shape, weighted, by_column, cubes.stopped)
    raise_if_stopped()
    factors = Factors(Z, weighted, np.array([[0, shape.n_train]]), total_weight, Z.shape[1], True)
    own = own_products(panels, factors)
    own.reshape(-1, WIDE)[panels.own_starts[1:] - 1] += RIDGE * design.variances[panels.columns]
    entries = in_panels(panels, by_column[:, 1:])  # The first class's mean is 0.
    first_scores = design.log_priors[: shape.n_classes] - design.log_priors[0]
    if cubes.loss.needs == LABEL:
        first_scores -= TIE_MARGIN * np.arange(shape.n_classes)

    def filler(n_positions: int) -> Fill:
        done = make_elimination(n_positions, entries.shape[1], MIN_VARIANCE, 0.0)
        work = _Work(done, make_scores(first_scores, n_positions + 1, tests))
        grader = make_grader(cubes, len(first_scores), len(tests.rows), WIDE)
        return lambda walk, products: _fill(
            walk, panels, products, entries, tests, cubes.loss, work, grader
        )

    return PanelSplit(panels, entries, filler, own, factors)


@kernel
def _centre_all(
    design: Design, shape: Shape, weighted: NDArray, by_column: NDArray, stopped: NDArray
) -> float:
    """Centre every column, list its means and test values, and return the training weight."""
    find_class_means(design, shape, by_column)
    for column in range(shape.n_columns):
        if stopped[0]:
            break
        origin = centre_on_classes(design, shape, column, by_column[column])
        weigh(design, shape, column, weighted[column])
        for test, value in enumerate(design.Z[column, shape.n_train : shape.n_places]):
            by_column[column, shape.n_classes + test] = value - origin
    return training_weight(design, shape)


@kernel
def _fill(
    walk: Walk,
    panels: Panels,
    products: Products,
    entries: NDArray,
    tests: Tests,
    loss: CompiledLoss,
    work: _Work,
    grader: Grader | None,
) -> None:
    """Fill the errors of a walk."""
    step = before_first_step(walk, panels)
    while True:
        step = next_step(walk, panels, step)
        if step.taken == 0:
            return
        begin, end = new_positions(walk, step)
        for position in range(begin, end):
            # Most steps of triples add only this position. A constant spares it the short loops.
            if position == 2:
                add_column(walk, panels, products, entries, work.done, 2)
            else:
                add_column(walk, panels, products, entries, work.done, position)
            if grader is not None or position + 1 < end:
                _store_scores(work, tests, position)
        if grader is not None:
            totals = grade_lanes(grader, loss, tests, work.scores, end, step.taken)
        # Each constant gives its case machine code with no loop over the classes.
        elif tests.batch.n_classes == 2:
            totals = _count_mistakes(work, tests, end - 1, 2)
        elif tests.batch.n_classes == 3:
            totals = _count_mistakes(work, tests, end - 1, 3)
        elif tests.batch.n_classes == 4:
            totals = _count_mistakes(work, tests, end - 1, 4)
        else:
            totals = _count_mistakes(work, tests, end - 1, tests.batch.n_classes)
        write_errors(walk, step, totals)


@inline
def _line(done: Elimination, position: int, label: int) -> tuple[Lanes, Lanes]:
    """Return the midpoint m / 2 and the slope m / v of a class, in the column at a position."""
    mean = at(done.entries, position, label - 1)
    return mean * 0.5, mean * lanes.load_wide(done.precisions, position * WIDE)


@inline
def _store_scores(work: _Work, tests: Tests, position: int) -> None:
    """Add the column at a position to the scores, and store them one depth further."""
    scores, n_classes = work.scores, tests.batch.n_classes
    for label in range(1, n_classes):
        midpoint, slope = _line(work.done, position, label)
        old = (position * n_classes + label) * scores.shape[2]
        new = old + n_classes * scores.shape[2]
        for test in range(len(tests.rows)):
            values = at(work.done.entries, position, n_classes - 1 + test)
            score = lanes.load_wide(scores, old + test * WIDE) + gain(values, midpoint, slope)
            lanes.store(scores, new + test * WIDE, score)


@inline
def _count_mistakes(work: _Work, tests: Tests, position: int, n_classes: int) -> Lanes:
    """Return each lane's weighted mistakes, once the column at a position is added."""
    scores = work.scores
    mistakes = zeros = lanes.filled(lanes.load_wide(scores, 0), 0)
    for test in range(len(tests.rows)):
        values = at(work.done.entries, position, n_classes - 1 + test)
        best = predicted = zeros  # the first class's score and label
        for label in range(1, n_classes):
            midpoint, slope = _line(work.done, position, label)
            old = (position * n_classes + label) * scores.shape[2]
            score = lanes.load_wide(scores, old + test * WIDE) + gain(values, midpoint, slope)
            predicted = lanes.where(score > best, label, predicted)
            best = lanes.maximum(score, best)
        mistakes = add_mistakes(mistakes, tests, test, predicted)
    return mistakes
