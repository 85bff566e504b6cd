"""Score naive Bayes on a whole subcube, for a loss that needs more than labels.

A subset's class scores are those of its *parent*, which is itself less its last feature, plus that
feature's log-likelihoods. The terms are thus added in the table's order whichever of them the
subcube fixes, so a subset gets the same bits in any subcube, and on its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.draws import Splitting
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.bayes.gaussians import (
    Gaussians,
    begin_pass,
    deviance_in,
    fit,
    free_bits,
)
from featscape.scoring.models.class_scores import (
    Batch,
    Grader,
    finish_grading,
    grade,
    load_batch,
)
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, Shape, lay_out, places_to_test


class Sums(NamedTuple):
    """The sums are the class scores of one batch of test rows.

    A subset's *depth* is its number of free features. Subsets are scored in rising order, so a
    subset's parent is the latest one of the depth above.
    """

    batch_space: NDArray[np.float64]  # for `load_batch`
    steps: NDArray[np.float64]  # [bit, label, test row]: what a free term adds; then a fixed one
    scores: NDArray[np.float64]  # [depth, label, test row]


def make_sums(n_free: int, n_classes: int, batch_size: int) -> Sums:
    """Allocate the sums for subcubes with `n_free` free features."""
    return Sums(
        batch_space=aligned(2, batch_size),
        steps=aligned(n_free + 1, n_classes, batch_size),
        scores=aligned(n_free + 1, n_classes, batch_size),
    )


@kernel
def add_graded_losses(
    design: Design,
    gaussians: Gaussians,
    sums: Sums,
    grader: Grader,
    splitting: Splitting,
    cubes: Cubes,
    totals: NDArray,
) -> None:
    """Add the units that one split loses to `totals[cube, subset]`."""
    for cube in range(len(totals)):
        shape = lay_out(design, splitting, cubes, cube)
        if cubes.stopped[0]:
            return
        max_fixed_variance = fit(design, gaussians, shape)
        begin, end = places_to_test(shape, cubes)
        max_variance = np.inf
        while max_variance > max_fixed_variance:
            max_variance = begin_pass(gaussians, shape, max_variance, max_fixed_variance)
            free_mask = free_bits(design, gaussians, shape, 0.0, max_variance)
            # A subset belongs to this pass if one of its terms has this very variance.
            widest_mask = free_bits(design, gaussians, shape, max_variance, max_variance)
            is_last_pass = max_variance == max_fixed_variance
            for first_place in range(begin, end, sums.scores.shape[2]):
                batch = load_batch(design, shape.n_classes, first_place, end, sums.batch_space)
                _start_sums(design, gaussians, sums, shape, batch, max_variance)
                subset = 0
                for _ in range(1 << lanes.bit_count(free_mask)):
                    if cubes.stopped[0]:
                        return
                    depth = lanes.bit_count(subset)
                    if subset:
                        _add_step(sums, batch, lanes.lowest_bit(subset), depth - 1, depth)
                    if is_last_pass or (subset & widest_mask):
                        grade(
                            grader, design, cubes, batch, sums.scores, depth, subset, totals[cube]
                        )
                    subset = (subset - free_mask) & free_mask  # the next with only those bits
                finish_grading(grader, design, cubes, batch, totals[cube])


@inline
def _start_sums(
    design: Design,
    gaussians: Gaussians,
    sums: Sums,
    shape: Shape,
    batch: Batch,
    max_variance: float,
) -> None:
    """Fill the steps of the free terms, and depth 0 with the priors plus all fixed terms."""
    for label in range(shape.n_classes):
        sums.scores[0, label] = design.log_priors[label] - design.log_priors[0]
    for term in range(shape.n_terms):
        if gaussians.term_variances[term] > max_variance:
            continue
        is_fixed = design.term_bits[term] == 0
        step = len(sums.steps) - 1 if is_fixed else lanes.lowest_bit(design.term_bits[term])
        for test in range(0, batch.n_test, WIDE):
            place = batch.first_place + test
            # Steps are measured from the first class only if there are two. Of more, a hopeless
            # first class would round away the differences between the others.
            origin = lanes.filled(lanes.load_wide(batch.units, 0), 0)
            for label in range(shape.n_classes):
                found = _log_likelihoods(design, gaussians, shape, term, label, place)
                lanes.store(sums.steps[step, label], test, found - origin)
                if shape.n_classes == 2:
                    origin = found
        if is_fixed:
            _add_step(sums, batch, step, 0, 0)


@inline
def _log_likelihoods(
    design: Design, gaussians: Gaussians, shape: Shape, term: int, label: int, place: int
) -> Lanes:
    """Return one term's log-likelihoods in one class, for the wide vector of rows at `place`."""
    total = lanes.filled(lanes.load_wide(design.Z, 0), 0)
    for column in range(design.term_starts[term], design.term_starts[term + 1]):
        values = lanes.load_wide(design.Z, column * design.Z.shape[1] + place)
        total += deviance_in(gaussians, column * shape.n_classes + label, values)
    return total * -0.5


@inline
def _add_step(sums: Sums, batch: Batch, step: int, source: int, depth: int) -> None:
    """Store at `depth` the scores of depth `source` plus one of the steps."""
    n_labels, batch_size = sums.scores.shape[1], sums.scores.shape[2]
    first_label = 1 if batch.n_classes == 2 else 0
    for label in range(first_label, batch.n_classes):
        step_offset = (step * n_labels + label) * batch_size
        old_offset = (source * n_labels + label) * batch_size
        new_offset = (depth * n_labels + label) * batch_size
        for test in range(0, batch.n_test, WIDE):
            old = lanes.load_wide(sums.scores, old_offset + test)
            added = lanes.load_wide(sums.steps, step_offset + test)
            lanes.store(sums.scores, new_offset + test, old + added)
