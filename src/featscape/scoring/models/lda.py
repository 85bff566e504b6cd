"""Score linear discriminant analysis on a whole subcube at once.

Each column has a row in one matrix: its covariances, its class means and its test values. Adding a
column to a subset is one step of Gaussian elimination. With v the column's variance within the
classes, m a class's mean in it and x a test row's value, all as earlier steps left them,

    score(class) += (x - m / 2) m / v
    row(later column) -= row(column) covariance(column, later column) / v

Means and test values are measured from the first class's mean, so that class always scores 0.

A subset starts from its *parent*, which is itself less its last feature. Half of all subsets have
no later column, so the mean time for a subset hardly grows with the features. The columns are
eliminated in the table's order whichever of them the subcube fixes, so a subset gets the same bits
in any subcube, and on its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, WIDTH
from featscape.scoring.draws import Splitting
from featscape.scoring.models.arithmetic import aligned, dot, round_up
from featscape.scoring.models.class_scores import (
    Batch,
    Grader,
    batch_size_for,
    finish_grading,
    grade,
    load_batch,
    make_grader,
)
from featscape.scoring.models.compiled import Count
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, DesignScorer, Shape, lay_out, places_to_test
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
from featscape.scoring.models.lda_panels import prepare_discriminants
from featscape.scoring.models.panels.panel_scorer import PanelScorer, PanelSplit
from featscape.scoring.models.picking import pick_columns


class _Work(NamedTuple):
    """The workspace holds the fitted model, and the eliminations for one batch of test rows.

    A subset's *depth* is its number of free features. Subsets are scored in rising order, so a
    subset's parent is the latest one of the depth above.
    """

    means_start: int  # where the class means begin in a row of a matrix
    tests_start: int  # where the test values begin
    model: NDArray[np.float64]  # [column]: its covariances and class means, before any step
    origins: NDArray[np.float64]  # [column]: the first class's mean
    picks: NDArray[np.int64]  # [column of a matrix]: its column in the model
    matrices: NDArray[np.float64]  # [depth, column, entry]
    scores: NDArray[np.float64]  # [depth, label, test row]
    batch_space: NDArray[np.float64]  # for `load_batch`
    predicted: NDArray[np.float64]  # [test row]: the label that the latest subset gave it
    slopes: NDArray[np.float64]  # [label]: m / v, for the column that is being added
    midpoints: NDArray[np.float64]  # [label]: m / 2


class DiscriminantScorer(PanelScorer, DesignScorer):
    """This scorer fits linear discriminant analysis. Workers divide a subcube by its test rows."""

    def counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Allocate the kernel's memory, and return a function that adds up a split's loss."""
        laid_out = self.to_lay_out(cubes)
        design = self.make_design(laid_out, n_train + n_test)
        n_classes, max_columns = len(self.problem.classes), len(design.Z)
        # Each batch eliminates the covariances again, so it has no fewer rows than columns.
        batch_size = batch_size_for(cubes, n_test, n_classes, at_least=max_columns)
        tests_start = round_up(max_columns + n_classes, WIDE)
        work = _Work(
            means_start=max_columns,
            tests_start=tests_start,
            model=np.zeros((max_columns, tests_start)),
            origins=np.zeros(max_columns),
            picks=np.zeros(max_columns, np.int64),
            matrices=aligned(cubes.free + 1, max_columns, tests_start + batch_size),
            scores=aligned(cubes.free + 1, n_classes, batch_size),
            batch_space=aligned(2, batch_size),
            predicted=np.zeros(batch_size),
            slopes=np.zeros(n_classes),
            midpoints=np.zeros(n_classes),
        )
        grader = make_grader(cubes, n_classes, batch_size)
        return lambda splitting, totals: _score(
            design, work, grader, splitting, cubes, laid_out, totals
        )

    def prepare_panels(self, repeat: int) -> PanelSplit:
        """Prepare all of the table's columns for a repeat's split."""
        cubes = self.whole_table()
        design = self.make_design(cubes, sum(self.splits.most_rows))
        return prepare_discriminants(design, self._splitting(repeat), cubes)


@kernel
def _score(
    design: Design,
    work: _Work,
    grader: Grader | None,
    splitting: Splitting,
    cubes: Cubes,
    laid_out: Cubes,
    totals: NDArray,
) -> None:
    """Add the units that one split loses to `totals[cube, subset]`."""
    whole = Shape(0, 0, 0, 0, 0)
    for cube in range(len(totals)):
        if cube < len(laid_out.keys):
            whole = lay_out(design, splitting, laid_out, cube)
            _fit(design, work, whole, cubes)
        if cubes.stopped[0]:
            return
        shape = pick_columns(design, whole, cubes, cube, work.picks)
        begin, end = places_to_test(shape, cubes)
        for first_place in range(begin, end, work.scores.shape[2]):
            batch = load_batch(design, shape.n_classes, first_place, end, work.batch_space)
            _start_batch(design, work, shape, batch, TIE_MARGIN if grader is None else 0.0)
            for subset in range(totals.shape[1]):
                if cubes.stopped[0]:
                    return
                start, stop = _new_columns(design, shape, cubes.free, subset)
                depth = lanes.bit_count(subset)
                is_parent = (subset & 1) == 0  # only if it lacks the last feature
                error = _add_columns(work, grader, shape, batch, depth, start, stop, is_parent)
                if grader is None:
                    totals[cube, subset] += np.int64(error)
                else:
                    grade(grader, design, cubes, batch, work.scores, depth, subset, totals[cube])
            if grader is not None:
                finish_grading(grader, design, cubes, batch, totals[cube])
            elif len(cubes.predictions):
                for test in range(batch.n_test):
                    row = design.rows[first_place + test]
                    cubes.predictions[row] = design.class_of[int(work.predicted[test])]


@inline
def _new_columns(design: Design, shape: Shape, n_free: int, subset: int) -> tuple[int, int]:
    """Return the range of columns that a subset adds to its parent. Subset 0 adds all fixed."""
    if n_free == 0:
        return 0, shape.n_columns
    if subset == 0:
        return 0, design.term_starts[np.uint64(shape.n_terms - n_free)]
    term = shape.n_terms - 1 - lanes.lowest_bit(subset)
    return design.term_starts[np.uint64(term)], design.term_starts[np.uint64(term + 1)]


@inline
def _fit(design: Design, work: _Work, shape: Shape, cubes: Cubes) -> None:
    """Fill `work.model` with the class means and the upper triangle of the pooled covariance.

    This centres the training rows of `design.Z` on their classes' means.
    """
    Z, stride = design.Z, design.Z.shape[1]
    total_weight = training_weight(design, shape)
    find_class_means(design, shape, work.model[:, work.means_start :])
    for column in range(shape.n_columns):
        if cubes.stopped[0]:
            return
        means = work.model[column, work.means_start :]
        work.origins[column] = centre_on_classes(design, shape, column, means)
        factor = column
        if cubes.loss.is_weighted:
            factor = len(Z) - 1  # the spare column
            weigh(design, shape, column, Z[factor])
        # `dot` reads past the training rows, so zeros stand there in one factor for a while.
        first_tests = lanes.load_wide(Z[factor], shape.n_train)
        lanes.store(Z[factor], shape.n_train, lanes.filled(first_tests, 0))
        # covariance(a, b) = sum of weight x centred a x centred b / total weight, in training
        for other in range(column + 1):
            sum_of_products = dot(Z, factor * stride, Z, other * stride, shape.n_train)
            work.model[other, column] = sum_of_products / total_weight
        lanes.store(Z[factor], shape.n_train, first_tests)
        work.model[column, column] += RIDGE * design.variances[column]


@inline
def _start_batch(
    design: Design, work: _Work, shape: Shape, batch: Batch, tie_margin: float
) -> None:
    """Start depth 0 from the model, the priors and the batch's test rows."""
    picks = work.picks[: shape.n_columns]
    for column, picked in enumerate(picks):
        row, model = work.matrices[0, column], work.model[picked]
        for entry in range(work.tests_start):
            row[entry] = model[entry]
        for later in range(column, len(picks)):
            row[later] = model[np.uint64(picks[later])]
        values, origin = design.Z[picked, batch.first_place :], work.origins[picked]
        tests = row[work.tests_start :]
        for test in range(batch.n_test):
            tests[test] = values[test] - origin
    for label in range(1, shape.n_classes):
        log_prior_odds = design.log_priors[label] - design.log_priors[0]
        work.scores[0, label] = log_prior_odds - tie_margin * label


@inline
def _add_columns(
    work: _Work,
    grader: Grader | None,
    shape: Shape,
    batch: Batch,
    depth: int,
    start: int,
    stop: int,
    is_parent: bool,
) -> float:
    """Make the subset at `depth` from its parent and columns `start` to `stop`.

    Without a grader, return its weighted mistakes, and keep its scores only if it `is_parent` of a
    later subset.
    """
    matrices = work.matrices
    max_columns, stride = matrices.shape[1], matrices.shape[2]
    source = max(depth - 1, 0)  # the depth to read from
    if start == stop:
        # All of the feature's columns are constant, so the subset is a copy of its parent.
        for offset in range(stop * stride, shape.n_columns * stride, WIDTH):
            lanes.store(matrices[depth], offset, lanes.load(matrices[source], offset))
        work.slopes[:] = 0
        return _update_scores(work, grader, batch, shape.n_classes, source, depth, 0, True)
    error = 0.0
    for column in range(start, stop):
        pivot_row = matrices[np.uint64(source), np.uint64(column)]
        pivot_offset = (source * max_columns + column) * stride
        precision = 1 / max(pivot_row[np.uint64(column)], MIN_VARIANCE)
        for label in range(1, shape.n_classes):
            mean = pivot_row[np.uint64(work.means_start + label)]
            work.slopes[label] = mean * precision
            work.midpoints[label] = mean / 2
        values_offset = pivot_offset + work.tests_start
        keep = column + 1 < stop or is_parent
        if shape.n_classes == 2:
            # The constant gives two classes machine code of their own, with no loop over them.
            error = _update_scores(work, grader, batch, 2, source, depth, values_offset, keep)
        else:
            error = _update_scores(
                work, grader, batch, shape.n_classes, source, depth, values_offset, keep
            )
        # row(later) -= row(column) x covariance(column, later) / variance(column)
        for later in range(column + 1, shape.n_columns):
            multiplier = pivot_row[np.uint64(later)] * precision
            old_offset = (source * max_columns + later) * stride
            new_offset = (depth * max_columns + later) * stride
            # Only the upper triangle is needed, so start at the vector that holds the diagonal.
            for entry in range(later & -WIDTH, work.tests_start + batch.n_test, WIDTH):
                old = lanes.load(matrices, old_offset + entry)
                pivot = lanes.load(matrices, pivot_offset + entry)
                lanes.store(matrices, new_offset + entry, old - pivot * multiplier)
        source = depth
    return error


@inline
def _update_scores(
    work: _Work,
    grader: Grader | None,
    batch: Batch,
    n_classes: int,
    source: int,
    depth: int,
    values_offset: int,
    keep: bool,
) -> float:
    """Add one column to the scores of depth `source`, and return the weighted mistakes.

    The column's test values start at `values_offset` in `work.matrices`. With `keep`, the new
    scores are stored at `depth`. For a grader they always are, and no mistake is counted.
    """
    scores, batch_size = work.scores, work.scores.shape[2]
    old_offset = source * scores.shape[1] * batch_size
    new_offset = depth * scores.shape[1] * batch_size
    errors = zeros = lanes.filled(lanes.load_wide(batch.units, 0), 0)
    for test in range(0, batch.n_test, WIDE):
        values = lanes.load_wide(work.matrices, values_offset + test)
        best = predicted = zeros  # the first class's score and label
        for label in range(1, n_classes):
            old = lanes.load_wide(scores, old_offset + label * batch_size + test)
            score = old + gain(values, work.midpoints[label], work.slopes[label])
            if keep or grader is not None:
                lanes.store(scores, new_offset + label * batch_size + test, score)
            predicted = lanes.where(score > best, label, predicted)
            best = lanes.maximum(score, best)
        if grader is None:
            lanes.store(work.predicted, test, predicted)
            is_wrong = predicted != lanes.load_wide(batch.truths, test)
            errors += lanes.where(is_wrong, lanes.load_wide(batch.units, test), 0)
    return lanes.total(errors)
