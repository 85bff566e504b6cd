"""Score Gaussian naive Bayes on a whole subcube at once.

For one test row, a class's score is its log prior plus a log-likelihood for each feature. These
are rounded to whole numbers, so their sum is exact in any order. `sorted_margins` then finds all
the subsets in which another class beats the true one, as rows of bits, and this module adds them
up. A loss that needs more than labels goes to `summed_scores` instead, and a lone subset to
`lone_labels`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.scoring.draws import Splitting
from featscape.scoring.losses.row_losses import LABEL
from featscape.scoring.models.bayes.bayes_panels import prepare_gaussians
from featscape.scoring.models.bayes.gaussians import (
    SCORE_UNITS,
    Gaussians,
    begin_pass,
    deviance_in,
    fit,
    free_bits,
    make_gaussians,
    min_column_score,
)
from featscape.scoring.models.bayes.lone_labels import count_lone_mistakes, make_lone_work
from featscape.scoring.models.bayes.sorted_margins import (
    WORD_BITS,
    Search,
    find_mistakes,
    make_search,
    tally_mistakes,
)
from featscape.scoring.models.bayes.summed_scores import add_graded_losses, make_sums
from featscape.scoring.models.class_scores import batch_size_for, make_grader
from featscape.scoring.models.compiled import Count
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import (
    UNSEEN,
    Design,
    DesignScorer,
    Shape,
    lay_out,
    places_to_test,
)
from featscape.scoring.models.panels.panel_scorer import PanelScorer, PanelSplit

# A tally is one byte.
_MAX_TALLY = 255


class _Work(NamedTuple):
    """The workspace holds the fitted Gaussians, and the scores of one test row."""

    gaussians: Gaussians
    min_column_score: float
    log_densities: NDArray[np.float64]  # [label]: twice the log-likelihood of one cell
    scores: NDArray[np.int64]  # [bit, label] for free terms; then the prior plus all fixed terms
    search: Search
    tallies: NDArray[np.uint8]  # [subset]: mistakes that are not yet added to the errors


class BayesScorer(PanelScorer, DesignScorer):
    """This scorer fits Gaussian naive Bayes. Workers divide a subcube by its test rows."""

    def counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Allocate the kernel's memory, and return a function that adds up a split's loss."""
        is_lone = cubes.free == 0 and cubes.loss.needs == LABEL
        laid_out = self.to_lay_out(cubes) if is_lone else cubes
        design = self.make_design(laid_out, n_train + n_test)
        n_classes = len(self.problem.classes)
        gaussians = make_gaussians(design, n_classes, float(self.params["var_smoothing"]))
        if is_lone:
            lone_work = make_lone_work(design, n_classes)
            return lambda splitting, errors: count_lone_mistakes(
                design, gaussians, lone_work, splitting, cubes, laid_out, errors
            )
        batch_size = batch_size_for(cubes, n_test, n_classes)
        grader = make_grader(cubes, n_classes, batch_size)
        if grader is not None:
            sums = make_sums(cubes.free, n_classes, batch_size)
            return lambda splitting, totals: add_graded_losses(
                design, gaussians, sums, grader, splitting, cubes, totals
            )
        work = _Work(
            gaussians=gaussians,
            min_column_score=min_column_score(design),
            log_densities=np.zeros(n_classes),
            scores=np.zeros((cubes.free + 1, n_classes), np.int64),
            search=make_search(cubes.free),
            tallies=np.zeros(2**cubes.free + WORD_BITS, np.uint8),
        )
        return lambda splitting, errors: _score(design, work, splitting, cubes, errors)

    def prepare_panels(self, repeat: int) -> PanelSplit:
        """Prepare all of the table's columns for a repeat's split."""
        cubes, var_smoothing = self.whole_table(), float(self.params["var_smoothing"])
        design = self.make_design(cubes, sum(self.splits.most_rows))
        return prepare_gaussians(design, self._splitting(repeat), cubes, var_smoothing)


@kernel
def _score(
    design: Design, work: _Work, splitting: Splitting, cubes: Cubes, errors: NDArray
) -> None:
    """Fill `errors[cube, subset]` with the weighted mistakes of one split."""
    for cube in range(len(errors)):
        shape = lay_out(design, splitting, cubes, cube)
        if cubes.stopped[0]:
            return
        max_fixed_variance = fit(design, work.gaussians, shape)
        # Each pass counts again the subsets that lack the terms of the passes before it.
        max_variance = np.inf
        while max_variance > max_fixed_variance:
            max_variance = begin_pass(work.gaussians, shape, max_variance, max_fixed_variance)
            _count_mistakes(design, work, shape, cubes, max_variance, errors[cube])


@inline
def _count_mistakes(
    design: Design, work: _Work, shape: Shape, cubes: Cubes, max_variance: float, errors: NDArray
) -> None:
    """Set the errors of the subsets that have no column with a variance above `max_variance`."""
    free_mask = free_bits(design, work.gaussians, shape, 0.0, max_variance)
    n_free = lanes.bit_count(free_mask)
    weights = design.mistake_weights
    begin, end = places_to_test(shape, cubes)
    common_error = 0  # from the rows that every subset gets wrong
    n_tallied = 0  # rows in the tallies, which all have one weight
    overwrite = True  # until the errors of an earlier count are replaced
    # The turn after the last row only empties the tallies.
    for place in range(begin, end + 1):
        weight_changes = n_tallied > 0 and weights[place] != weights[place - 1]
        if place == end or n_tallied == _MAX_TALLY or weight_changes:
            _empty_tallies(
                work.tallies, weights[place - 1], free_mask, common_error, overwrite, errors
            )
            common_error = n_tallied = 0
            overwrite = False
        if place == end or cubes.stopped[0]:
            break
        _score_row(design, work, shape, place, max_variance, n_free)
        truth = design.labels[place]
        all_wrong = truth == UNSEEN or find_mistakes(
            work.search, work.scores, shape.n_classes, truth, n_free
        )
        if all_wrong:
            common_error += weights[place]
        elif n_free > 0:
            tally_mistakes(work.search, n_free, work.tallies)
            n_tallied += 1


@inline
def _empty_tallies(
    tallies: NDArray,
    weight: int,
    free_mask: int,
    common_error: int,
    overwrite: bool,
    errors: NDArray,
) -> None:
    """Add `weight` x tally + `common_error` to the error of each subset within `free_mask`.

    The k-th tally belongs to the k-th such subset. With `overwrite`, its error starts from 0.
    """
    n_subsets = 1 << lanes.bit_count(free_mask)
    if n_subsets == len(errors):
        # Only the first count covers the whole subcube, so there is nothing to overwrite.
        for subset in range(n_subsets):
            errors[subset] += weight * tallies[subset] + common_error
    else:
        subset = 0
        for index in range(n_subsets):
            earlier = 0 if overwrite else np.int64(errors[subset])
            errors[subset] = earlier + weight * tallies[index] + common_error
            subset = (subset - free_mask) & free_mask  # the next number with only those bits
    tallies[:n_subsets] = 0


@inline
def _score_row(
    design: Design, work: _Work, shape: Shape, place: int, max_variance: float, n_free: int
) -> None:
    """Fill `work.scores` for one test row, without the terms of a variance above `max_variance`."""
    gaussians, n_classes = work.gaussians, shape.n_classes
    for label in range(n_classes):
        work.scores[n_free, label] = np.int64(design.log_priors[label] * SCORE_UNITS)
    bit = n_free
    for term in range(shape.n_terms):
        if gaussians.term_variances[term] > max_variance:
            continue
        scores = work.scores[n_free]
        if design.term_bits[term]:
            bit -= 1
            scores = work.scores[bit]
            scores[:] = 0
        for column in range(design.term_starts[term], design.term_starts[term + 1]):
            value = design.Z[np.uint64(column), np.uint64(place)]
            highest = -np.inf
            for label in range(n_classes):
                gaussian = column * n_classes + label
                work.log_densities[label] = -deviance_in(gaussians, gaussian, value)
                highest = max(highest, work.log_densities[label])
            # Measured from the likeliest class, only hopeless classes meet the lower limit.
            for label in range(n_classes):
                score = (work.log_densities[label] - highest) * (SCORE_UNITS / 2)
                scores[label] += np.int64(max(score, work.min_column_score))
