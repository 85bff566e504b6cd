"""Score one lone subset, whose voters a k-d tree finds. All lanes of the vote then agree.

Columns with few values make many training rows tie, which is slow. But they then make many test
rows alike too, and those *duplicates* need only one vote.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, Lanes
from featscape.core.transposing import lane_of
from featscape.scoring.draws import child_state, random_below
from featscape.scoring.losses.row_losses import PROBABILITY, VALUE
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import UNSEEN, Design, Shape, places_to_test
from featscape.scoring.models.knn import kdtree
from featscape.scoring.models.knn.averaging import mean_of_nearest
from featscape.scoring.models.knn.estimating import Estimates, estimated_label, load_numbers, record
from featscape.scoring.models.knn.tallies import (
    Tallies,
    count_votes,
    probabilities,
    share_of_votes,
    winning_labels,
)
from featscape.scoring.models.knn.voters import Search, measure_distances

_NO_PLACE = -1
# With so many for each test row, a hash seldom finds its bucket taken.
_BUCKETS_PER_ROW = 4


class Lone(NamedTuple):
    """This is the memory that only a lone subset needs."""

    tree: kdtree.KDTree
    buckets: NDArray[np.int32]  # [hash]: a test place
    distinct: NDArray[np.int32]  # the test places that are no duplicates of earlier ones
    next_duplicates: NDArray[np.int32]  # [place]: another with the same values, in a chain
    unsorted: NDArray[np.int32]  # the voters' places
    label_starts: NDArray[np.int32]  # [label]: its first voter, while they are sorted
    shares: NDArray[np.float64]  # [label]: its share of the current vote; 0 between votes


def make_lone(design: Design, n_train: int, n_test: int, k: int) -> Lone:
    """Allocate the memory for splits of up to `n_train` training rows and `n_test` test rows."""
    return Lone(
        tree=kdtree.make_tree(n_train, n_test, len(design.Z), k),
        buckets=np.zeros(_BUCKETS_PER_ROW * n_test, np.int32),
        distinct=np.zeros(n_test, np.int32),
        next_duplicates=np.zeros(n_train + n_test, np.int32),
        unsorted=np.zeros(n_train + WIDE, np.int32),
        label_starts=np.zeros(len(design.class_starts), np.int32),
        shares=np.zeros(len(design.class_starts)),
    )


@inline
def score_lone_subset(
    design: Design,
    lone: Lone,
    search: Search,
    tallies: Tallies,
    estimates: Estimates | None,
    shape: Shape,
    cubes: Cubes,
    totals: NDArray,
) -> None:
    """Add the test rows' loss to `totals[0]` or keep their scores, and write what is asked for."""
    kdtree.build(lone.tree, design.Z, shape, cubes.stopped)
    if cubes.stopped[0]:
        return
    n_distinct = _chain_duplicates(design, lone, shape, cubes)
    kdtree.set_queries(lone.tree, shape, lone.distinct[:n_distinct], cubes.stopped)
    for query in range(n_distinct):
        if cubes.stopped[0]:
            return
        place = lone.tree.query_places[query]
        n_voters = kdtree.find_near(lone.tree, shape, query, lone.unsorted)
        _sort_voters(lone, design.labels, n_voters, shape.n_classes, search.voter_places)
        # Just k voters all count in full, so they may as well tie at a distance of 0. But that
        # scales their votes, which would round differently once divided by the classes' sizes.
        n_terms = shape.n_terms if n_voters > search.k or design.balanced else 0
        measure_distances(design, search, n_terms, place, n_voters, False)
        if estimates is None:
            label = lane_of(winning_labels(tallies, count_votes(search, 0, tallies)), 0)
            _record_label(design, lone, cubes, place, label, totals)
        elif cubes.loss.needs == VALUE:
            load_numbers(design, search, estimates, n_voters)
            means = mean_of_nearest(search, 0, estimates.voter_numbers)
            _record_estimates(design, lone, estimates, shape, cubes, place, means, totals)
        else:
            poll = count_votes(search, 0, tallies)
            voted = tallies.labels[: poll.n_tallies]
            for tally, label in enumerate(voted):
                lone.shares[label] = lane_of(share_of_votes(tallies, poll, tally, search.k), 0)
            _, squares = probabilities(tallies, poll, UNSEEN)
            _record_estimates(design, lone, estimates, shape, cubes, place, squares, totals)
            for label in voted:
                lone.shares[label] = 0


@inline
def _chain_duplicates(design: Design, lone: Lone, shape: Shape, cubes: Cubes) -> int:
    """Chain each test place to the first that has the same values, and count those first ones."""
    bits, buckets = design.Z.view(np.int64), lone.buckets
    buckets[:] = _NO_PLACE
    n_distinct = 0
    begin, end = places_to_test(shape, cubes)
    for place in range(begin, end):
        row_hash = np.uint64(0)
        for column in range(shape.n_columns):
            row_hash = child_state(row_hash, bits[column, np.uint64(place)])
        bucket = random_below(row_hash, len(buckets))
        while buckets[bucket] != _NO_PLACE and not _are_alike(bits, shape, buckets[bucket], place):
            bucket = (bucket + 1) % len(buckets)
        first = buckets[bucket]
        if first == _NO_PLACE:
            buckets[bucket] = lone.distinct[n_distinct] = place
            lone.next_duplicates[place] = _NO_PLACE
            n_distinct += 1
        else:
            lone.next_duplicates[place] = lone.next_duplicates[first]
            lone.next_duplicates[first] = place
    return n_distinct


@inline
def _are_alike(Z: NDArray, shape: Shape, place: int, other_place: int) -> bool:
    column = 0
    while column < shape.n_columns and Z[column, place] == Z[column, other_place]:
        column += 1
    return column == shape.n_columns


@inline
def _sort_voters(
    lone: Lone, labels: NDArray, n_voters: int, n_classes: int, places: NDArray
) -> None:
    """Fill `places` with the unsorted voters, label by label."""
    unsorted = lone.unsorted
    if n_voters * n_voters <= WIDE * (n_voters + n_classes):
        # Places are in the order of their labels, so a voter's rank is the count of lower places.
        for place in unsorted[:n_voters]:
            rank = 0
            for start in range(0, n_voters, WIDE):
                others = lanes.load_wide(unsorted, start)
                is_lower = (others < place) & (lanes.numbered(others) < n_voters - start)
                rank += lanes.bit_count(lanes.as_bits(is_lower))
            places[np.uint64(rank)] = place
        return
    # With many voters beside the classes, a counting sort is quicker.
    starts = lone.label_starts[: n_classes + 1]
    starts[:] = 0
    for place in unsorted[:n_voters]:
        starts[labels[place] + 1] += 1
    for label in range(n_classes):
        starts[label + 1] += starts[label]
    for place in unsorted[:n_voters]:
        places[starts[labels[place]]] = place
        starts[labels[place]] += 1


@inline
def _record_label(
    design: Design, lone: Lone, cubes: Cubes, place: int, label: int, totals: NDArray
) -> None:
    """Predict a label for a test place and its duplicates."""
    while place != _NO_PLACE:
        totals[0] += design.mistake_weights[place] * (design.labels[place] != label)
        if len(cubes.predictions):
            cubes.predictions[design.rows[place]] = design.class_of[label]
        place = lone.next_duplicates[place]


@inline
def _record_estimates(
    design: Design,
    lone: Lone,
    estimates: Estimates,
    shape: Shape,
    cubes: Cubes,
    place: int,
    of_vote: Lanes,
    totals: NDArray,
) -> None:
    """Give a test place and its duplicates their estimates.

    `of_vote` is the voters' mean in a regression, and else the sum of the squares of `lone.shares`.
    """
    loss = cubes.loss
    while place != _NO_PLACE:
        values = of_vote
        if loss.needs != VALUE:
            label = estimated_label(design, loss, place)
            values = lanes.filled(values, 0.0 if label == UNSEEN else lone.shares[label])
        record(design, estimates, shape, loss, place, (values, of_vote), 0, 1, totals)
        if len(cubes.outputs) and loss.needs == PROBABILITY:
            for label in range(shape.n_classes):
                cubes.outputs[design.rows[place], design.class_of[label]] = lone.shares[label]
        elif len(cubes.outputs):
            cubes.outputs[design.rows[place], 0] = lane_of(values, 0)
        place = lone.next_duplicates[place]
