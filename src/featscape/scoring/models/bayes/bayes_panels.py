"""Score Gaussian naive Bayes on a capped space, by the formulas of its kernels for subcubes.

A column's entries are its variance, its class means, its class variances and its test values. Depth
d of the scores is what the first d terms make of them. Smoothing follows a subset's largest
variance, so the prefix is fitted again whenever that changes in any lane.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.draws import Splitting
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.row_losses import LABEL
from featscape.scoring.models.arithmetic import aligned, log
from featscape.scoring.models.bayes.gaussians import (
    SCORE_UNITS,
    Gaussians,
    deviance,
    fit,
    make_gaussians,
    min_column_score,
    whole_scores,
)
from featscape.scoring.models.class_scores import Grader, make_grader
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, Shape
from featscape.scoring.models.panels.panel_classes import (
    Tests,
    add_mistakes,
    grade_lanes,
    lay_out_table,
    make_scores,
)
from featscape.scoring.models.panels.panel_elimination import at, put
from featscape.scoring.models.panels.panel_scorer import Fill, PanelSplit
from featscape.scoring.models.panels.panel_table import Panels, in_panels
from featscape.scoring.models.panels.panel_walk import (
    Walk,
    before_first_step,
    next_step,
    read_entry,
    write_errors,
)


class _Work(NamedTuple):
    """The workspace holds the scores of a walk's current step."""

    var_smoothing: float
    min_column_score: float
    max_variances: NDArray[np.float64]  # [lane]: what the scores were smoothed for
    deviances: NDArray[np.float64]  # [label, test row, lane]: of the latest column or term
    scores: NDArray[np.float64]  # [depth, label, test row x lane]
    whole_scores: NDArray[np.int64]  # the same memory, for a loss that needs only labels


def prepare_gaussians(
    design: Design, splitting: Splitting, cubes: Cubes, var_smoothing: float
) -> PanelSplit:
    """Prepare a design that holds all of the table's columns."""
    shape, panels, tests = lay_out_table(design, splitting, cubes)
    n_classes, n_columns = shape.n_classes, shape.n_columns + 1
    gaussians = make_gaussians(design, n_classes, var_smoothing)
    _fit(design, gaussians, shape)
    by_column = [
        design.variances[:n_columns, np.newaxis],
        gaussians.means[: n_columns * n_classes].reshape(n_columns, n_classes),
        gaussians.variances[: n_columns * n_classes].reshape(n_columns, n_classes),
        design.Z[:n_columns, shape.n_train : shape.n_places],
    ]
    entries, min_score = in_panels(panels, np.hstack(by_column)), min_column_score(design)
    log_priors = design.log_priors[:n_classes]
    first_scores = log_priors - log_priors[0]
    if cubes.loss.needs == LABEL:
        first_scores = (log_priors * SCORE_UNITS).astype(np.int64)

    def filler(n_positions: int) -> Fill:
        deviances = aligned(n_classes, len(tests.rows), WIDE)
        scores = make_scores(first_scores, n_positions + 1, tests)
        work = _Work(
            var_smoothing,
            min_score,
            aligned(WIDE),
            deviances,
            scores.view(np.float64),
            scores.view(np.int64),
        )
        grader = make_grader(cubes, n_classes, len(tests.rows), WIDE)
        return lambda walk, _: _fill(walk, panels, entries, tests, cubes.loss, work, grader)

    return PanelSplit(panels, entries, filler)


@kernel
def _fit(design: Design, gaussians: Gaussians, shape: Shape) -> None:
    """Fit a Gaussian to each column and class."""
    fit(design, gaussians, shape)


@kernel
def _fill(
    walk: Walk,
    panels: Panels,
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
        max_variances = read_entry(walk, entries, 0, 0)
        for position in range(1, walk.term_starts[step.n_terms]):
            max_variances = lanes.maximum(max_variances, read_entry(walk, entries, position, 0))
        has_changed = lanes.as_bits(max_variances != lanes.load_wide(work.max_variances, 0))
        lanes.store(work.max_variances, 0, max_variances)
        for term in range(0 if has_changed else step.n_kept, step.n_terms):
            first, source = walk.term_starts[term], term
            for position in range(first, walk.term_starts[term + 1]):
                # Whole numbers are made of each column, and floats of a term's sum.
                _find_deviances(walk, entries, work, position, grader is None or position == first)
                if grader is None:
                    _add_whole_scores(work, source, term + 1)
                    source = term + 1
            if grader is not None:
                _add_log_likelihoods(work, term)
        if grader is None:
            write_errors(walk, step, _count_mistakes(work.whole_scores, tests, step.n_terms))
        else:
            totals = grade_lanes(grader, loss, tests, work.scores, step.n_terms, step.taken)
            write_errors(walk, step, totals)


@inline
def _find_deviances(
    walk: Walk, entries: NDArray, work: _Work, position: int, overwrite: bool
) -> None:
    """Add a column's deviances to those of the workspace, or `overwrite` those."""
    n_classes, n_test = work.deviances.shape[:2]
    smoothing = lanes.load_wide(work.max_variances, 0) * work.var_smoothing
    is_constant = read_entry(walk, entries, position, 0) == 0
    for label in range(n_classes):
        mean = read_entry(walk, entries, position, 1 + label)
        variance = read_entry(walk, entries, position, 1 + n_classes + label) + smoothing
        precision = lanes.where(is_constant, 0, lanes.filled(variance, 1) / variance)
        log_variance = lanes.where(is_constant, 0, log(variance))
        for test in range(n_test):
            values = read_entry(walk, entries, position, 1 + 2 * n_classes + test)
            found = deviance(values, mean, precision, log_variance)
            if not overwrite:
                found += at(work.deviances, label, test)
            put(work.deviances, label, test, found)


@inline
def _add_whole_scores(work: _Work, source: int, depth: int) -> None:
    """Store at `depth` the scores of depth `source` plus a column's, from its likeliest class."""
    scores, (n_classes, n_test) = work.whole_scores, work.deviances.shape[:2]
    for test in range(n_test):
        lowest = at(work.deviances, 0, test)
        for label in range(1, n_classes):
            lowest = lanes.minimum(lowest, at(work.deviances, label, test))
        for label in range(n_classes):
            whole = whole_scores(at(work.deviances, label, test), lowest, work.min_column_score)
            old = lanes.load_wide(scores, _offset(scores, source, label, test))
            lanes.store(scores, _offset(scores, depth, label, test), old + whole)


@inline
def _add_log_likelihoods(work: _Work, term: int) -> None:
    """Add a term's log-likelihoods to the scores. Of two classes, the first is the origin."""
    scores, (n_classes, n_test) = work.scores, work.deviances.shape[:2]
    for label in range(1 if n_classes == 2 else 0, n_classes):
        for test in range(n_test):
            added = at(work.deviances, label, test) * -0.5
            if n_classes == 2:
                added -= at(work.deviances, 0, test) * -0.5
            old = lanes.load_wide(scores, _offset(scores, term, label, test))
            lanes.store(scores, _offset(scores, term + 1, label, test), old + added)


@inline
def _count_mistakes(scores: NDArray, tests: Tests, depth: int) -> Lanes:
    """Return each lane's weighted mistakes with the scores at `depth`."""
    batch = tests.batch
    mistakes = zeros = lanes.filled(lanes.load_wide(batch.units, 0), 0)
    for test in range(len(tests.rows)):
        best, predicted = lanes.load_wide(scores, _offset(scores, depth, 0, test)), zeros
        for label in range(1, batch.n_classes):
            score = lanes.load_wide(scores, _offset(scores, depth, label, test))
            predicted = lanes.where(score > best, label, predicted)
            best = lanes.maximum(score, best)
        mistakes = add_mistakes(mistakes, tests, test, predicted)
    return mistakes


@inline
def _offset(scores: NDArray, depth: int, label: int, test: int) -> int:
    """Return the flat offset of a test row's scores."""
    return (depth * scores.shape[1] + label) * scores.shape[2] + test * WIDE
