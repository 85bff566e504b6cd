"""Predict one test row at a time by its nearest neighbours, under all the subsets of a subcube.

The walk here fixes one feature after another, while `voters` drops the rows that are then too far.
It stops once those that remain settle the prediction. That search is the same for every loss, and
only what is made of the neighbours differs: a label, or one of the estimates of `estimating`.
On a tall table, it is quicker to hand each subset to `lone_subset`.

Every neighbour counts alike, as in scikit-learn. So the rows' weights act only in testing.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.errors import FeatscapeError
from featscape.core.lanes import WIDE
from featscape.scoring.draws import Splitting
from featscape.scoring.losses.ranking import add_misranked
from featscape.scoring.losses.row_losses import LABEL, SCORE, VALUE
from featscape.scoring.models.compiled import Count, Cubes
from featscape.scoring.models.design import Design, DesignScorer, Shape, lay_out, places_to_test
from featscape.scoring.models.knn.estimating import (
    Estimates,
    estimate,
    is_unanimous,
    load_numbers,
    make_estimates,
    record,
)
from featscape.scoring.models.knn.lone_subset import Lone, make_lone, score_lone_subset
from featscape.scoring.models.knn.tallies import Tallies, count_votes, make_tallies, winning_labels
from featscape.scoring.models.knn.voters import (
    Search,
    add_fan_distances,
    drop_far_voters,
    make_search,
    measure_distances,
    spread_fan,
)
from featscape.scoring.models.run_times import knn_by_fan, knn_by_tree, knn_by_walk
from featscape.scoring.piece import Piece
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import Scorer

# A loss that ranks needs all test rows' scores, so a subcube is cut up until it has about so many.
_MAX_SCORES = 2**21
# Smaller subcubes would share too little work.
_MIN_RANKED_SUBSETS = 4 * WIDE


class _Work(NamedTuple):
    """The workspace is the memory that the kernel needs for any loss."""

    search: Search
    tallies: Tallies
    lone: Lone


class NeighboursScorer(DesignScorer):
    """This scorer predicts by the k nearest rows. Workers divide a subcube by its test rows."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if problem.weights is not None:
            warnings.warn(
                "kNN takes no sample_weight: each neighbour counts alike. So the rows' weights "
                "count in testing, and not in training.",
                stacklevel=2,
            )

    def score_piece(self, piece: Piece) -> NDArray:
        """Score a piece as one subcube, or subset by subset if that is quicker."""
        n_train, _ = self.splits.most_rows
        chunk = piece.chunk
        n_features = (int(chunk[0]).bit_count() + int(chunk[-1]).bit_count()) / 2
        if knn_by_tree(n_train, n_features) < knn_by_walk(n_train, n_features, len(chunk)):
            return Scorer.score_piece(self, piece)
        return super().score_piece(piece)

    def _fan_width(self, n_fixed_columns: int) -> int:
        """Return the lanes of a wide vector, unless a k-d tree for each subset is quicker."""
        n_train, _ = self.splits.most_rows
        return 1 if knn_by_tree(n_train, n_fixed_columns + 1) < knn_by_fan(n_train) else WIDE

    def _score_subcubes(
        self, largest_subsets: NDArray, free: int, *arguments: Any, **outputs: Any
    ) -> NDArray:
        """Score subcubes, cut into smaller ones if the loss would need too many scores at once."""
        _, n_test = self.splits.most_rows
        most_subsets = max(_MAX_SCORES // n_test, _MIN_RANKED_SUBSETS)
        while self.units.compiled.needs == SCORE and 2**free > most_subsets:
            free -= 1
            largest_subsets = np.column_stack([largest_subsets - 2**free, largest_subsets]).ravel()
        return super()._score_subcubes(largest_subsets, free, *arguments, **outputs)

    def counter(self, cubes: Cubes, n_train: int, n_test: int) -> Count:
        """Allocate the kernel's memory, and return a function that adds up a split's loss."""
        design = self.make_design(cubes, n_train + n_test)
        k = int(self.params["n_neighbors"])
        # Only a lone subset needs room for a tree.
        lone_rows = (n_train, n_test) if cubes.free == 0 else (1, 1)
        work = _Work(
            search=make_search(design, cubes, self.problem.n, n_train, k),
            tallies=make_tallies(self.problem.size.classes),
            lone=make_lone(design, *lone_rows, k),
        )
        # Given None, Numba leaves the code for estimates out of the kernel.
        estimates = None if cubes.loss.needs == LABEL else make_estimates(cubes, n_train, n_test)

        def add_losses(splitting: Splitting, totals: NDArray) -> None:
            if k > len(splitting.train):
                raise FeatscapeError(
                    f"n_neighbors is {k}, but a split trains on only {len(splitting.train)} rows"
                )
            _score(design, work, estimates, splitting, cubes, totals)

        return add_losses


@kernel
def _score(
    design: Design,
    work: _Work,
    estimates: Estimates | None,
    splitting: Splitting,
    cubes: Cubes,
    totals: NDArray,
) -> None:
    """Add the loss of one split to `totals[cube, subset]`."""
    for cube in range(len(totals)):
        shape = lay_out(design, splitting, cubes, cube)
        if cubes.stopped[0]:
            return
        if design.balanced:
            starts = design.class_starts
            for label in range(shape.n_classes):
                work.tallies.class_sizes[label] = starts[label + 1] - starts[label]
        if cubes.free == 0:
            score_lone_subset(
                design, work.lone, work.search, work.tallies, estimates, shape, cubes, totals[cube]
            )
        else:
            _score_together(design, work, estimates, shape, cubes, totals[cube])
        if cubes.stopped[0]:
            return
        if estimates is not None and cubes.loss.needs == SCORE:
            begin, end = places_to_test(shape, cubes)
            scores = estimates.scores.T[: totals.shape[1]]
            add_misranked(
                cubes.loss, estimates.ranking, design.rows[begin:end], scores, totals[cube]
            )


@inline
def _score_together(
    design: Design,
    work: _Work,
    estimates: Estimates | None,
    shape: Shape,
    cubes: Cubes,
    totals: NDArray,
) -> None:
    """Score each test row under all the subsets of a subcube or a fan."""
    search, n_terms, n_layers = work.search, shape.n_terms, 0
    if search.is_fan:
        n_terms, n_layers = spread_fan(design, search, shape)
    if estimates is not None and cubes.loss.needs == VALUE:
        load_numbers(design, search, estimates, shape.n_train)
    begin, end = places_to_test(shape, cubes)
    for place in range(begin, end):
        if cubes.stopped[0]:
            return
        measure_distances(design, search, n_terms, place, shape.n_train, True)
        add_fan_distances(search, place, shape.n_train, n_layers)
        _walk(design, work, estimates, shape, cubes, place, totals)


@inline
def _walk(
    design: Design,
    work: _Work,
    estimates: Estimates | None,
    shape: Shape,
    cubes: Cubes,
    place: int,
    totals: NDArray,
) -> None:
    """Score one test row under every subset of a subcube.

    The walk is depth first. It stands at the subcube whose free head features are the first
    `depth` bits of `head`. That subcube is a range of subsets, which starts at `head` x WIDE.
    """
    search = work.search
    last_depth = len(search.n_remaining) - 1
    can_settle = estimates is None or cubes.loss.needs != VALUE
    truth = design.labels[place]
    head = depth = 0
    while head < (1 << last_depth) and not cubes.stopped[0]:
        n_open = last_depth - depth
        adds_feature = depth > 0 and ((head >> n_open) & 1) == 1
        should_look, n_true = drop_far_voters(search, depth, adds_feature, can_settle, truth)
        if not should_look:
            depth += 1
            continue
        begin, end = head * WIDE, (head + (1 << n_open)) * WIDE
        if estimates is None:
            is_settled = _settle_label(design, work, shape, depth, place, n_true, totals[begin:end])
        else:
            is_settled = n_open == 0 or is_unanimous(search, depth, cubes.loss)
            if is_settled:
                estimated = estimate(
                    design, search, work.tallies, estimates, cubes.loss, depth, place
                )
                record(design, estimates, shape, cubes.loss, place, estimated, begin, end, totals)
        if is_settled:
            # Go on to the next subcube, whose last fixed feature is the lowest bit that is set.
            head += 1 << n_open
            depth = last_depth - lanes.lowest_bit(head)
        else:
            depth += 1


@inline
def _settle_label(
    design: Design,
    work: _Work,
    shape: Shape,
    depth: int,
    place: int,
    n_true: int,
    totals: NDArray,
) -> bool:
    """Add a test row's units to `totals[subset]` wherever it gets a wrong label, if that is known.

    `n_true` of the voters that remain have the row's class.

    Returns:
        Whether it is known. If not, nothing is added, and the walk must fix another feature.
    """
    search, units = work.search, design.mistake_weights[place]
    n_false = search.n_remaining[depth] - n_true
    # Where all votes count alike, a class wins with over k / 2 of them, and cannot win with
    # under k / n_classes.
    all_right = n_false == 0 or (2 * n_false < search.k and not design.balanced)
    all_wrong = n_true == 0 or (n_true * shape.n_classes < search.k and not design.balanced)
    if not (all_right or all_wrong):
        if len(totals) > WIDE:
            return False
        predicted = winning_labels(work.tallies, count_votes(search, depth, work.tallies))
        wrong_lanes = lanes.as_bits(predicted != design.labels[place])
        for lane in range(len(totals)):
            totals[lane] += units * ((wrong_lanes >> lane) & 1)
    elif all_wrong:
        for subset in range(len(totals)):
            totals[subset] += units
    return True
