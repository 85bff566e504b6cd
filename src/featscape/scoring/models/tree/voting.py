"""Collect the votes of a forest's leaves, and turn them into each subset's loss.

A tree has _VOTES_PER_TREE votes for a test row, which its leaf divides among the classes. With
numbers there is one class, and it gets that many times the leaf's number. Votes are whole numbers
in a fit without `outputs`, and else floats. Each subset adds up its own in the order of the trees.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.short_loops import inline
from featscape.scoring.draws import Splitting, order_classes
from featscape.scoring.losses import row_losses
from featscape.scoring.losses.ranking import add_misranked
from featscape.scoring.losses.row_losses import LABEL, SCORE, VALUE
from featscape.scoring.models.tree import leaves, nodes
from featscape.scoring.models.tree.nodes import MIXED, Node
from featscape.scoring.models.tree.workspace import Fit, Outputs, Sums, Table, Workspace

_VOTES_PER_TREE = 2**16
# To choose a label with no column, the classes divide so many votes: at least one for each row.
_VOTES_WITHOUT_COLUMNS = 2**30


class Ballot(NamedTuple):
    """A Ballot holds the votes for a batch of subsets, and the room to count them."""

    votes: NDArray  # [test row, class, subset's place in the batch]
    baseline: NDArray[np.float64]  # [class]: its share of the training weight; or [0]: the mean
    undecided: NDArray[np.int64]  # the test rows that later trees still vote on
    class_runs: NDArray[np.int64]  # [place in the tie order]: a class's range of training rows
    leaders: NDArray[np.int32]  # [place in the batch]: the class with the most votes so far
    most_votes: NDArray[np.int32]  # [place in the batch]
    # Where `votes` outgrows the CPU's cache, a tree's votes are first listed. They are then added
    # in one loop, which can wait for many parts of the memory at once.
    flat_votes: NDArray  # the memory of `votes`
    listed_places: NDArray[np.int64]  # [turn]: a place in `flat_votes`; empty if none are listed
    listed_votes: NDArray  # [turn]
    n_listed: NDArray[np.int64]  # [0]


@inline
def find_baseline(table: Table, train: NDArray, weights: NDArray, baseline: NDArray) -> None:
    """Fill a Ballot's `baseline`, given the weights of the training rows."""
    baseline[:] = 0
    total_weight = 0.0
    for place, row in enumerate(train):
        total_weight += weights[place]
        if table.is_numeric:
            baseline[0] += weights[place] * table.numbers[row]
        else:
            baseline[table.labels[row]] += weights[place]
    if table.is_balanced:  # the classes tie, whatever the rounding of their weights
        total_weight = 0.0
        for label in range(len(baseline)):
            baseline[label] = 1.0 if baseline[label] > 0 else 0.0
            total_weight += baseline[label]
    for label in range(len(baseline)):
        baseline[label] /= total_weight


@inline
def vote_without_columns(ballot: Ballot, n_trees: int, outputs: Outputs | None) -> None:
    """Make the first subset of a batch predict the baseline, whatever its trees drew."""
    n_votes = _VOTES_WITHOUT_COLUMNS
    if outputs is not None and outputs.loss.needs != LABEL:
        n_votes = n_trees * _VOTES_PER_TREE
    for test in range(len(ballot.votes)):
        for label, share in enumerate(ballot.baseline):
            ballot.votes[test, label, 0] = n_votes * share


@inline
def vote_for_label(
    table: Table,
    fit: Fit,
    ballot: Ballot,
    node: Node,
    voters: NDArray,
    label: int,
    sums: Sums | None,
) -> None:
    """Give all the votes of a pure leaf to its class, or to its number."""
    if sums is not None and table.is_numeric:
        number = leaves.find_number(fit, node, True, sums)
        _vote(fit, ballot, node, voters, 0, _VOTES_PER_TREE * number)
    else:
        _vote(fit, ballot, node, voters, label, _VOTES_PER_TREE)


@inline
def vote_by_shares(
    table: Table,
    work: Workspace,
    ballot: Ballot,
    node: Node,
    voters: NDArray,
    n_runs: int,
    train_counts: NDArray | None,
    sums: Sums | None,
    outputs: Outputs | None,
) -> None:
    """Divide the votes of any leaf by the classes' shares of its weight, or vote for its mean."""
    fit = work.fit
    if sums is not None and table.is_numeric:
        number = leaves.find_number(fit, node, nodes.only_class(fit, node) != MIXED, sums)
        _vote(fit, ballot, node, voters, 0, _VOTES_PER_TREE * number)
        return
    rows = fit.rows[np.uint64(node.level), node.begin : node.end]
    class_ends = work.cuts.class_ends[:n_runs]
    leaves.find_shares(work, rows, class_ends, train_counts, sums)
    for end in class_ends:
        label = fit.labels[rows[end - 1]]
        n_votes = _VOTES_PER_TREE * work.cuts.shares[label]
        if outputs is None:
            _vote(fit, ballot, node, voters, label, int(n_votes + 0.5))
        else:
            _vote(fit, ballot, node, voters, label, n_votes)


@inline
def _vote(
    fit: Fit, ballot: Ballot, node: Node, voters: NDArray, label: int, n_votes: float
) -> None:
    """Add votes for a class to each of a node's test rows, for some members of the batch."""
    batch_mask = ballot.votes.shape[2] - 1
    test_rows = fit.rows[np.uint64(node.level), node.test_begin : node.test_end]
    if len(test_rows) * len(voters) > len(ballot.listed_places):
        for row in test_rows:
            votes = ballot.votes[np.uint64(fit.test_of[row]), np.uint64(label)]
            for member in voters:
                votes[np.uint64(member & batch_mask)] += n_votes
        return

    if ballot.n_listed[0] + len(test_rows) * len(voters) > len(ballot.listed_places):
        add_listed_votes(ballot)
    _, n_labels, batch_size = ballot.votes.shape
    turn = ballot.n_listed[0]
    for row in test_rows:
        first_place = (fit.test_of[row] * n_labels + label) * batch_size
        for member in voters:
            ballot.listed_places[np.uint64(turn)] = first_place + (member & batch_mask)
            ballot.listed_votes[np.uint64(turn)] = n_votes
            turn += 1
    ballot.n_listed[0] = turn


@inline
def add_listed_votes(ballot: Ballot) -> None:
    """Add the votes that are listed, and empty the list."""
    for turn in range(ballot.n_listed[0]):
        ballot.flat_votes[np.uint64(ballot.listed_places[turn])] += ballot.listed_votes[turn]
    ballot.n_listed[0] = 0


@inline
def keep_undecided(
    fit: Fit, ballot: Ballot, undecided: NDArray, places: tuple[int, int], trees_left: int
) -> int:
    """Move to the front the test rows whose label later trees could change, and count them.

    Those trees need not grow the branches that only the other rows reach. `places` is the range of
    the batch that is being grown.
    """
    n_undecided = 0
    for row in undecided:
        votes, may_change = ballot.votes[np.uint64(fit.test_of[row])], False
        for member in range(places[0], places[1]):
            most = second_most = 0
            for n_votes in votes[:, member]:
                most, second_most = max(most, n_votes), max(second_most, min(most, n_votes))
            may_change = most - second_most <= trees_left * _VOTES_PER_TREE
            if may_change:
                break
        undecided[np.uint64(n_undecided)] = row
        n_undecided += int(may_change)
    return n_undecided


@inline
def add_mistakes(
    table: Table,
    fit: Fit,
    ballot: Ballot,
    splitting: Splitting,
    rng_state: np.uint64,
    places: tuple[int, int],
    totals: NDArray,
) -> None:
    """Predict the class with the most votes, and add the mistakes of a range of the batch.

    Of classes that tie, the first in a random order wins.
    """
    n_classes = order_classes(rng_state, splitting.train, table.labels, ballot.class_runs)
    leaders, most_votes = ballot.leaders[: len(totals)], ballot.most_votes[: len(totals)]
    for test, row in enumerate(splitting.test):
        most_votes[:] = -1
        for turn in range(n_classes):
            label = fit.labels[ballot.class_runs[turn, 0]]
            votes = ballot.votes[test, label][places[0] : places[1]]
            for at in range(len(totals)):
                n_votes, leader, leading_votes = np.int32(votes[at]), leaders[at], most_votes[at]
                leaders[at] = label if n_votes > leading_votes else leader
                most_votes[at] = max(n_votes, leading_votes)

        truth, units = table.labels[row], table.row_units[row]
        for at in range(len(totals)):
            totals[at] += units if leaders[at] != truth else 0
        if len(fit.predictions):
            fit.predictions[row] = leaders[0]


@inline
def add_losses(
    table: Table,
    ballot: Ballot,
    n_trees: int,
    test_rows: NDArray,
    places: tuple[int, int],
    outputs: Outputs,
    totals: NDArray,
) -> None:
    """Hand the trees' mean predictions to the loss, for a range of the batch."""
    loss, all_votes = outputs.loss, n_trees * _VOTES_PER_TREE
    means = ballot.votes[:, :, places[0] : places[1]]
    for test, row in enumerate(test_rows):
        for label in range(table.n_outputs):
            for at in range(len(totals)):
                means[test, label, at] /= all_votes
        if len(outputs.predictions):
            for column in range(outputs.predictions.shape[1]):
                label = 1 if loss.needs == SCORE else column
                outputs.predictions[row, column] = means[test, label, 0]

        units = loss.row_units[row]
        if loss.needs == VALUE:
            for at in range(len(totals)):
                totals[at] += row_losses.value_loss(
                    loss, means[test, 0, at], loss.truths[row], units
                )
        elif loss.needs != SCORE:
            for at in range(len(totals)):
                sum_of_squares = 0.0
                for label in range(table.n_outputs):
                    sum_of_squares += means[test, label, at] * means[test, label, at]
                p_true = means[test, table.labels[row], at]
                totals[at] += row_losses.probability_loss(loss, p_true, sum_of_squares, units)
    if loss.needs == SCORE:
        add_misranked(loss, outputs.ranking, test_rows, means[:, 1].T, totals)
