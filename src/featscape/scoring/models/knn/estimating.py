"""Make probabilities, scores and values of the nearest rows, and hand them to the loss.

A test row's *estimate* is the number that the loss takes: the probability of its own class, that of
class 1 as a score, or the mean of its neighbours' numbers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.ranking import Ranking, make_ranking
from featscape.scoring.losses.row_losses import (
    SCORE,
    VALUE,
    probability_losses,
    value_losses,
)
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.compiled import Cubes
from featscape.scoring.models.design import Design, Shape
from featscape.scoring.models.knn.averaging import mean_of_nearest, round_for_exact_sums
from featscape.scoring.models.knn.tallies import Tallies, count_votes, probabilities
from featscape.scoring.models.knn.voters import Search


class Estimates(NamedTuple):
    """This is the memory for any loss that needs more than a label."""

    row_numbers: NDArray[np.float64]  # [row]: its number, rounded for exact sums
    voter_numbers: NDArray[np.float64]  # [voter]: the same
    scores: NDArray[np.float64]  # [test row, subset]; empty unless the loss ranks them
    ranking: Ranking


def make_estimates(cubes: Cubes, n_train: int, n_test: int) -> Estimates:
    """Allocate the estimates for splits of up to `n_train` training rows and `n_test` test rows."""
    n_ranked = n_test if cubes.loss.needs == SCORE else 0
    return Estimates(
        row_numbers=round_for_exact_sums(cubes.loss.truths),
        voter_numbers=np.zeros(n_train),
        # The padding takes a whole vector, and keeps a subset's scores from sharing a cache set.
        scores=aligned(n_ranked, 2**cubes.free + WIDE + 8),
        ranking=make_ranking(n_ranked),
    )


@inline
def load_numbers(design: Design, search: Search, estimates: Estimates, n_voters: int) -> None:
    """Look up the number of each voter."""
    for voter in range(n_voters):
        row = design.rows[np.uint64(search.voter_places[voter])]
        estimates.voter_numbers[voter] = estimates.row_numbers[np.uint64(row)]


@inline
def is_unanimous(search: Search, depth: int, loss: CompiledLoss) -> bool:
    """Tell whether all voters that remain have one class, which settles the probabilities."""
    voters, last = search.remaining[depth], np.uint64(search.n_remaining[depth] - 1)
    first_label, last_label = search.voter_labels[voters[0]], search.voter_labels[voters[last]]
    return loss.needs != VALUE and first_label == last_label


@inline
def estimate(
    design: Design,
    search: Search,
    tallies: Tallies,
    estimates: Estimates,
    loss: CompiledLoss,
    depth: int,
    place: int,
) -> tuple[Lanes, Lanes]:
    """Return a test row's estimates under the tail's subsets, and the classes' sums of p^2."""
    ones = lanes.filled(lanes.load_wide(loss.row_units, 0), 1)
    if loss.needs == VALUE:
        return mean_of_nearest(search, depth, estimates.voter_numbers), ones
    label = estimated_label(design, loss, place)
    if is_unanimous(search, depth, loss):
        is_elected = search.voter_labels[search.remaining[depth, 0]] == label
        return lanes.filled(ones, 1 if is_elected else 0), ones
    return probabilities(tallies, count_votes(search, depth, tallies), label)


@inline
def estimated_label(design: Design, loss: CompiledLoss, place: int) -> int:
    """Return the label whose probability is a test row's estimate."""
    return design.label_of[1] if loss.needs == SCORE else design.labels[place]


@inline
def record(
    design: Design,
    estimates: Estimates,
    shape: Shape,
    loss: CompiledLoss,
    place: int,
    estimated: tuple[Lanes, Lanes],
    begin: int,
    end: int,
    totals: NDArray,
) -> None:
    """Add a test row's loss to `totals[begin:end]`, or keep its scores for those subsets.

    The lanes of `estimated` are repeated, if there are more subsets than lanes.
    """
    values, sums_of_squares = estimated
    if loss.needs == SCORE:
        scores = estimates.scores[place - shape.n_train]
        for subset in range(begin, end, WIDE):
            lanes.store(scores, subset, values)
        return
    units = float(design.mistake_weights[place])
    if loss.needs == VALUE:
        row_losses = value_losses(loss, values, design.truths[place], units)
    else:
        row_losses = probability_losses(loss, values, sums_of_squares, units)
    added = lanes.converted(row_losses, np.int64)
    if len(totals) < WIDE:
        for subset in range(len(totals)):
            totals[subset] += lanes.total(lanes.where(lanes.numbered(added) == subset, added, 0))
    elif lanes.as_bits(added != 0):
        for subset in range(begin, end, WIDE):
            lanes.store(totals, subset, lanes.load_wide(totals, subset) + added)
