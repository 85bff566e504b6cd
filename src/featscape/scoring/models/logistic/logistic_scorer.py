"""Fit the subsets of a subcube or a fan in turn, many from the coefficients of a smaller one.

The table's last few features are *warm*. A subset that ends in one starts from the fit of itself
without that feature. The start follows from the subset alone, so a subset that is scored on its
own gets the same bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE
from featscape.core.limits import MAX_FEATURES
from featscape.scoring.draws import Splitting
from featscape.scoring.models.arithmetic import aligned, padded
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
from featscape.scoring.models.cubes import Cubes, code_of, own_subsets
from featscape.scoring.models.design import Design, DesignScorer, Shape, lay_out
from featscape.scoring.models.logistic.objective import (
    FitShape,
    Objective,
    label_of,
    linear_scores,
    make_objective,
)
from featscape.scoring.models.logistic.solver import Solver, make_solver, minimise

_WARM_FEATURES = 3
# A score must beat that of a class earlier in the tie order by this much.
_TIE_MARGIN = 1e-7
_NOT_FITTED = -1
_FAN_WIDTH = 32
# Where C x the mean weight is higher, the solver's thresholds grow, or rounding would hide them.
_MAX_ROW_WEIGHT = 1e6


class Work(NamedTuple):
    """The workspace holds the latest fit at each *depth*, which is a number of warm features."""

    objective: Objective
    solver: Solver
    C: float
    first_warm_feature: int
    keeps_fits: bool  # whether a warm feature that adds no column leaves the fit as it is
    coefficients: NDArray[np.float64]  # [depth, coefficient]
    n_coefficients: NDArray[np.int64]  # [depth]
    fitted_subsets: NDArray[np.int64]  # [depth]: whose fit it holds, or _NOT_FITTED
    predicted: NDArray[np.int32]  # [lane]: the labels given to a wide vector of test rows
    batch_space: NDArray[np.float64]  # for `load_batch`
    scores: NDArray[np.float64]  # [1, label, test row]: a batch's, for a grader


class LogisticScorer(DesignScorer):
    """This scorer fits logistic regression. Workers divide a subcube by its subsets."""

    def counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Allocate the kernel's memory, and return a function that adds up a split's loss."""
        room = self.make_room(cubes, n_train, n_test)
        return lambda splitting, totals: add_losses(*room, splitting, cubes, totals)

    def make_room(
        self, cubes: Cubes, n_train: int, n_test: int
    ) -> tuple[Design, Work, Grader | None]:
        """Allocate the kernel's memory, for splits of up to so many rows."""
        design = self.make_design(cubes, n_train + n_test)
        n_features, n_classes = self.problem.n, len(self.problem.classes)
        max_coefficients = len(design.Z) * n_classes + WIDE
        # Where subsets are only ever scored one at a time, their smaller ones would be extra work.
        only_lone_subsets = self.splits.per_subset or n_features > MAX_FEATURES
        n_warm = 0 if only_lone_subsets else min(n_features, _WARM_FEATURES)
        batch_size = batch_size_for(cubes, n_test, n_classes)
        grader = make_grader(cubes, n_classes, batch_size)
        work = Work(
            objective=make_objective(design.Z, n_classes, cubes.stopped),
            solver=make_solver(max_coefficients, int(self.params["max_iter"])),
            C=float(self.params["C"]),
            first_warm_feature=n_features - n_warm,
            keeps_fits=grader is not None,
            coefficients=np.zeros((n_warm + 1, max_coefficients)),
            n_coefficients=np.zeros(n_warm + 1, np.int64),
            fitted_subsets=np.zeros(n_warm + 1, np.int64),
            predicted=np.zeros(WIDE, np.int32),
            batch_space=aligned(2, batch_size),
            scores=aligned(1, n_classes, batch_size),
        )
        return design, work, grader

    def _fan_width(self, n_fixed_columns: int) -> int:
        """Return the width of a fan, whose subsets share the prepared rows and columns."""
        return _FAN_WIDTH


@kernel
def add_losses(
    design: Design,
    work: Work,
    grader: Grader | None,
    splitting: Splitting,
    cubes: Cubes,
    totals: NDArray,
) -> None:
    """Add the units that one split loses to `totals[cube, subset]`."""
    for cube in range(len(totals)):
        begin, end = own_subsets(cubes, cube)
        shape = lay_out(design, splitting, cubes, cube)
        if cubes.stopped[0]:
            return
        loss_scale = _load_training_rows(design, work, shape)
        work.fitted_subsets[:] = _NOT_FITTED
        for subset in range(begin, end):
            if cubes.stopped[0]:
                return
            depth, fit = _fit(design, work, shape, code_of(cubes, subset), loss_scale)
            coefficients = work.coefficients[depth]
            if grader is None:
                error = _count_mistakes(design, work, shape, fit, coefficients, cubes)
                totals[cube, subset] = error
                continue
            for first_place in range(shape.n_train, shape.n_places, work.scores.shape[2]):
                if cubes.stopped[0]:
                    return
                batch = load_batch(
                    design, shape.n_classes, first_place, shape.n_places, work.batch_space
                )
                _score_batch(work, fit, coefficients, batch)
                grade(grader, design, cubes, batch, work.scores, 0, subset, totals[cube])
                # Ranked subsets all have the same batch, so they can wait for one another.
                if subset == end - 1:
                    finish_grading(grader, design, cubes, batch, totals[cube])


@inline
def _load_training_rows(design: Design, work: Work, shape: Shape) -> float:
    """Give the objective each training row's label and weight, and return the loss's scale."""
    objective = work.objective
    objective.row_weights[:] = 0
    total_weight = 0.0
    for label in range(shape.n_classes):
        total_weight += design.class_weights[label]
    # weight = C x the user's, and if balanced, x total weight / (n_classes x its class's weight)
    for place in range(shape.n_train):
        label = design.labels[place]
        balance = total_weight / (shape.n_classes * design.class_weights[label])
        objective.truths[place] = label
        objective.row_weights[place] = (
            work.C * (balance if design.balanced else 1) * design.weights[place]
        )
    # A small C or small weights shrink the whole loss.
    mean_weight = total_weight / shape.n_train
    typical_weight = objective.row_weights[0] / design.weights[0] * mean_weight
    excess = max(1.0, work.C * mean_weight / _MAX_ROW_WEIGHT)
    return shape.n_train * min(1.0, typical_weight) * excess


@inline
def _fit(
    design: Design, work: Work, shape: Shape, code: int, loss_scale: float
) -> tuple[int, FitShape]:
    """Fit the subset with a code, and return the depth of its coefficients, and their shape.

    The subset's terms are added in order. Those added so far are its *prefix*, which is fitted
    before each warm term and at the end, unless its depth holds that fit already.
    """
    n_outputs = shape.n_classes if shape.n_classes > 2 else 1
    n_columns = 1  # the intercept's
    depth, prefix = -1, 0
    for term in range(shape.n_terms + 1):
        is_end = term == shape.n_terms
        if not is_end and (design.term_bits[term] & code) != design.term_bits[term]:
            continue  # the subset lacks this term
        if is_end or design.term_features[term] >= work.first_warm_feature:
            depth += 1
            if work.fitted_subsets[depth] != prefix:
                fit = FitShape(shape.n_train, n_columns, n_outputs)
                _fit_prefix(design, work, shape.n_classes, fit, depth, loss_scale)
                work.fitted_subsets[depth] = prefix
        if not is_end:
            prefix |= design.term_bits[term]
            for column in range(design.term_starts[term], design.term_starts[term + 1]):
                work.objective.columns[n_columns] = column
                n_columns += 1
    return depth, FitShape(shape.n_train, n_columns, n_outputs)


@inline
def _fit_prefix(
    design: Design, work: Work, n_classes: int, fit: FitShape, depth: int, loss_scale: float
) -> None:
    """Fit the objective's columns at `depth`, starting from the depth above or from the priors."""
    coefficients, count = work.coefficients[depth], fit.n_columns * fit.n_outputs
    coefficients[: padded(count)] = 0
    if depth > 0:
        for index in range(work.n_coefficients[depth - 1]):
            coefficients[index] = work.coefficients[depth - 1, index]
    if depth == 0 or fit.n_columns == 1:
        # With no columns, the best intercepts are the log odds against the first class.
        for label in range(1, n_classes):
            output = label if n_classes > 2 else 0
            coefficients[output] = design.log_priors[label] - design.log_priors[0]
    # One more step would move a fine loss in its last digit, so a constant would seem to matter.
    is_kept = work.keeps_fits and depth > 0 and count == work.n_coefficients[depth - 1]
    if fit.n_columns > 1 and n_classes > 1 and not is_kept:
        minimise(work.objective, work.solver, fit, coefficients, loss_scale)
    work.n_coefficients[depth] = count


@inline
def _score_batch(work: Work, fit: FitShape, coefficients: NDArray, batch: Batch) -> None:
    """Fill `work.scores` for a batch of test rows."""
    for output in range(fit.n_outputs):
        for test in range(0, batch.n_test, WIDE):
            place = batch.first_place + test
            scores = linear_scores(work.objective, fit, coefficients, output, place)
            lanes.store(work.scores[0, label_of(output, fit)], test, scores)


@inline
def _count_mistakes(
    design: Design, work: Work, shape: Shape, fit: FitShape, coefficients: NDArray, cubes: Cubes
) -> int:
    """Predict the test rows by their highest score, and return the weighted mistakes."""
    # Of two classes, the first has no output and scores 0.
    score_to_beat = 0 if fit.n_outputs == 1 else -np.inf
    error = 0
    for place in range(shape.n_train, shape.n_places, WIDE):
        if cubes.stopped[0]:
            break
        truths = lanes.load_wide(design.labels, place)
        predicted = lanes.filled(truths, 0)
        best = lanes.filled(lanes.converted(truths, np.float64), score_to_beat)
        for output in range(fit.n_outputs):
            label = label_of(output, fit)
            scores = linear_scores(work.objective, fit, coefficients, output, place)
            scores -= _TIE_MARGIN * label
            predicted = lanes.where(scores > best, label, predicted)
            best = lanes.maximum(scores, best)
        weights = lanes.load_wide(design.mistake_weights, place)
        error += lanes.total(lanes.where(predicted != truths, weights, 0))
        if len(cubes.predictions):
            lanes.store(work.predicted, 0, predicted)
            for lane in range(min(WIDE, shape.n_places - place)):
                cubes.predictions[design.rows[place + lane]] = design.class_of[work.predicted[lane]]
    return error
