"""Lay out a whole table for a classifier, and turn the class scores of sixteen subsets into losses.

Scores are held as `scores[depth, label, test row x lane]`. To `class_scores`, that is a batch in
which every test row comes sixteen times, so the lanes of its sums are the subsets' totals.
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
from featscape.scoring.losses.ranking import rank_lanes
from featscape.scoring.losses.row_losses import SCORE
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.class_scores import Batch, Grader, sum_probability_losses
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, Shape, lay_out
from featscape.scoring.models.panels.panel_table import Panels, make_panels
from featscape.scoring.problem import ALWAYS


class Tests(NamedTuple):
    """The tests are a split's test rows."""

    batch: Batch  # with each row in every lane
    rows: NDArray[np.int64]  # [test row]: its row of the table
    sign: float  # what makes the last label's score speak for class 1; 0 if there is one label


def lay_out_table(
    design: Design, splitting: Splitting, cubes: Cubes
) -> tuple[Shape, Panels, Tests]:
    """Fill a design with all of a table's columns, and follow those with a column of zeros."""
    shape = Shape(*_lay_out(design, splitting, cubes))
    raise_if_stopped()
    design.Z[shape.n_columns] = design.variances[shape.n_columns] = 0
    starts = design.term_starts[: shape.n_terms + 1]
    has_always = bool(design.term_features[0] == ALWAYS)
    if not has_always:
        starts = np.append(0, starts)
    panels = make_panels(starts[:-1], np.diff(starts), shape.n_columns, has_always, False)
    places = slice(shape.n_train, shape.n_places)
    rows = design.rows[places].copy()
    truths, units = aligned(2, len(rows) * WIDE)
    truths[:] = design.labels[places].repeat(WIDE)
    units[:] = design.mistake_weights[places].repeat(WIDE)
    batch = Batch(0, len(truths), shape.n_classes, truths, units)
    sign = float(design.class_of[shape.n_classes - 1] - design.class_of[0])
    return shape, panels, Tests(batch, rows, sign)


@kernel
def _lay_out(design: Design, splitting: Splitting, cubes: Cubes) -> tuple[int, ...]:
    """Call `lay_out` for the one subcube, and return its shape as a plain tuple."""
    return lay_out(design, splitting, cubes, 0)[:]


def make_scores(first_scores: NDArray, n_depths: int, tests: Tests) -> NDArray:
    """Allocate scores of the type of `first_scores[label]`, which depth 0 gets in every row."""
    scores = aligned(n_depths, len(first_scores), tests.batch.n_test).view(first_scores.dtype)
    scores[0] = first_scores[:, np.newaxis]
    return scores


@inline
def add_mistakes(mistakes: Lanes, tests: Tests, test: int, predicted: Lanes) -> Lanes:
    """Add a test row's units to `mistakes`, in the lanes whose predicted label is wrong."""
    truth, units = tests.batch.truths[test * WIDE], tests.batch.units[test * WIDE]
    return lanes.where(predicted != truth, mistakes + units, mistakes)


@inline
def grade_lanes(
    grader: Grader, loss: CompiledLoss, tests: Tests, scores: NDArray, depth: int, taken: int
) -> Lanes:
    """Return what each `taken` lane loses with the scores at `depth`, as floats."""
    start = depth * scores.shape[1] * scores.shape[2]
    if loss.needs != SCORE:
        return sum_probability_losses(grader, loss, tests.batch, scores, start)
    log_odds = scores[depth, tests.batch.n_classes - 1]
    rank_lanes(loss, grader.ranking, tests.rows, log_odds, tests.sign, taken, grader.misranked)
    return lanes.converted(lanes.load_wide(grader.misranked, 0), np.float64)
