"""Count the votes of the nearest rows for their classes, for a wide vector of subsets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.models.knn.voters import Search, finish_distances


class Tallies(NamedTuple):
    """The tallies count the nearer and the tied rows of each class that has a voter."""

    labels: NDArray[np.int32]  # [tally], rising
    nearer: NDArray[np.int32]  # [tally, lane]
    tied: NDArray[np.int32]  # [tally, lane]
    class_sizes: NDArray[np.float32]  # [label]: its training rows if balanced, and else 1


class Poll(NamedTuple):
    """A poll sums up the tallies of one vote.

    A class gets `nearer + tied x votes_left / all_tied` of the k votes. Its *scaled* votes are
    `all_tied` times as many, so that they are a whole number.
    """

    n_tallies: int
    all_tied: Lanes
    votes_left: Lanes  # k - all nearer


def make_tallies(n_classes: int) -> Tallies:
    """Allocate the tallies of up to `n_classes` classes."""
    return Tallies(
        labels=np.zeros(n_classes, np.int32),
        nearer=np.zeros((n_classes, WIDE), np.int32),
        tied=np.zeros((n_classes, WIDE), np.int32),
        class_sizes=np.ones(n_classes, np.float32),
    )


@inline
def count_votes(search: Search, depth: int, tallies: Tallies) -> Poll:
    """Fill the tallies from the voters that remain at `depth`, under each subset of the tail."""
    tie_begin, tie_end = finish_distances(search, depth)
    voters, labels = search.remaining[depth, : search.n_remaining[depth]], search.voter_labels
    zeros = lanes.filled(lanes.numbered(tie_end), 0)
    all_nearer = all_within = class_nearer = class_within = zeros
    n_tallies = 0
    for index in range(len(voters)):
        distance = lanes.load_wide(search.distances, index * WIDE)
        label = labels[voters[index]]
        class_nearer += lanes.converted(distance < tie_begin, np.int32)
        class_within += lanes.converted(distance <= tie_end, np.int32)
        if index + 1 == len(voters) or labels[voters[index + 1]] != label:
            lanes.store(tallies.nearer, n_tallies * WIDE, class_nearer)
            lanes.store(tallies.tied, n_tallies * WIDE, class_within - class_nearer)
            tallies.labels[np.uint64(n_tallies)] = label
            n_tallies += 1
            all_nearer += class_nearer
            all_within += class_within
            class_nearer = class_within = zeros
    return Poll(n_tallies, all_within - all_nearer, lanes.filled(zeros, search.k) - all_nearer)


@inline
def _scaled_votes(tallies: Tallies, poll: Poll, tally: int, float_type: type) -> Lanes:
    """Return the scaled votes of one tally's class, as floats of the given type."""
    nearer = lanes.converted(lanes.load_wide(tallies.nearer, tally * WIDE), float_type)
    tied = lanes.converted(lanes.load_wide(tallies.tied, tally * WIDE), float_type)
    all_tied = lanes.converted(poll.all_tied, float_type)
    return nearer * all_tied + tied * lanes.converted(poll.votes_left, float_type)


@inline
def winning_labels(tallies: Tallies, poll: Poll) -> Lanes:
    """Return the label that has the most votes for its class's size, in each lane."""
    predicted = lanes.filled(poll.all_tied, 0)
    most_votes = lanes.filled(lanes.converted(predicted, np.float32), -1)
    for tally in range(poll.n_tallies):
        label = tallies.labels[tally]
        votes = _scaled_votes(tallies, poll, tally, np.float32) / tallies.class_sizes[label]
        predicted = lanes.where(votes > most_votes, label, predicted)
        most_votes = lanes.maximum(votes, most_votes)
    return predicted


@inline
def share_of_votes(tallies: Tallies, poll: Poll, tally: int, k: int) -> Lanes:
    """Return one tally's share of the k votes, with the bits that `probabilities` gives it."""
    all_votes = lanes.converted(poll.all_tied, np.float64) * k
    return _scaled_votes(tallies, poll, tally, np.float64) / all_votes


@inline
def probabilities(tallies: Tallies, poll: Poll, label: int) -> tuple[Lanes, Lanes]:
    """Return one label's share of the votes, and the sum of all labels' squared shares.

    Each is one division of whole numbers, so shares that are equal get the same bits.
    """
    zeros = lanes.filled(lanes.converted(poll.all_tied, np.float64), 0)
    own_votes = all_votes = sum_of_squares = zeros
    for tally in range(poll.n_tallies):
        votes = _scaled_votes(tallies, poll, tally, np.float64)
        if tallies.labels[tally] == label:
            own_votes = votes
        all_votes += votes
        sum_of_squares += votes * votes
    return own_votes / all_votes, sum_of_squares / (all_votes * all_votes)
