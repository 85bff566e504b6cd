"""Say what a leaf predicts, and add what that loses to the subsets that reach it.

A *pure* leaf has one class, or one number. Any other is *mixed*, and predicts the shares that the
classes have of its weight, or the mean of its numbers.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import kernel
from featscape.core.lanes import WIDE
from featscape.core.short_loops import inline, number_if
from featscape.scoring.losses import row_losses
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.row_losses import LABEL, PROBABILITY, SCORE, VALUE
from featscape.scoring.models.tree import nodes, variance
from featscape.scoring.models.tree.nodes import MIXED, Node
from featscape.scoring.models.tree.workspace import Fit, Outputs, Sums, Table, Workspace, size_of


@kernel
def find_units_if_wrong(loss: CompiledLoss, units: NDArray) -> None:
    """Fill in what each row adds if another class than its own gets a probability of 1."""
    for row in range(len(units)):
        units[row] = row_losses.probability_loss(loss, 0.0, 1.0, loss.row_units[row])


@inline
def majority_class(
    labels: NDArray, rows: NDArray, class_ends: NDArray, train_counts: NDArray | None
) -> int:
    """Return the class with the most weight in a node, and the first of those that tie."""
    # A class's weight is the fraction count / divisor, which is compared exactly.
    best_label, best_count, best_divisor = 0, 0, 1
    begin = 0
    for end in class_ends:
        label, count = labels[rows[begin]], end - begin
        divisor = 1 if train_counts is None else train_counts[label]
        if count * best_divisor > best_count * divisor:
            best_label, best_count, best_divisor = label, count, divisor
        begin = end
    return best_label


@inline
def find_shares(
    work: Workspace,
    rows: NDArray,
    class_ends: NDArray,
    train_counts: NDArray | None,
    sums: Sums | None,
) -> None:
    """Fill `cuts.shares` with the share of a node's weight that each of its classes has."""
    labels, shares = work.fit.labels, work.cuts.shares
    begin, total_weight = 0, 0.0
    for end in class_ends:
        label = labels[rows[begin]]
        size = size_of(work.fit.draws, rows[begin:end])
        shares[label] = size / (1 if train_counts is None else train_counts[label])
        if sums is not None:
            shares[label] = variance.total_of(sums.weights, work.fit.draws, rows[begin:end])
        total_weight += shares[label]
        begin = end
    for end in class_ends:
        shares[labels[rows[end - 1]]] /= total_weight


@inline
def find_number(fit: Fit, node: Node, is_pure: bool, sums: Sums | None) -> float:
    """Return the number that a leaf predicts. Only a fit that has `sums` has numbers."""
    if sums is None:
        return 0.0
    rows = fit.rows[np.uint64(node.level), node.begin : node.end]
    return sums.numbers[rows[0]] if is_pure else variance.mean(sums, fit.draws, rows)


@inline
def add_mistakes(
    table: Table, fit: Fit, node: Node, subsets: tuple[int, int], label: int, totals: NDArray
) -> None:
    """Predict `label` for a node's test rows, and add the mistakes to each of these subsets."""
    mistakes = 0
    for place in range(node.test_begin, node.test_end):
        row = fit.rows[np.uint64(node.level), np.uint64(place)]
        mistakes += number_if(table.labels[row] != label, table.row_units[row])
    if len(fit.predictions):
        for row in fit.rows[np.uint64(node.level), node.test_begin : node.test_end]:
            fit.predictions[row] = label
    if len(totals) == 1 and not fit.first_fan_bit:
        totals[0] += mistakes
    elif mistakes:
        add_to_subsets(fit, totals, subsets, mistakes)


@inline
def add_losses(
    table: Table,
    work: Workspace,
    node: Node,
    subsets: tuple[int, int],
    label: int,
    sums: Sums | None,
    outputs: Outputs,
    totals: NDArray,
) -> None:
    """Hand a leaf's prediction to the loss, for each of these subsets.

    `label` is that of a pure leaf, or MIXED. Scores wait in `outputs` until all leaves have theirs.
    """
    fit, loss = work.fit, outputs.loss
    test_rows = fit.rows[np.uint64(node.level), node.test_begin : node.test_end]
    wants_predictions = len(fit.predictions) + len(outputs.predictions) > 0
    units = 0
    if loss.needs == VALUE:
        number = find_number(fit, node, label != MIXED, sums)
        for row in test_rows:
            units += row_losses.value_loss(loss, number, loss.truths[row], loss.row_units[row])
        if wants_predictions:
            for row in test_rows:
                outputs.predictions[row, 0] = number
    elif label != MIXED and loss.needs != SCORE and not wants_predictions:
        # A pure leaf is sure, so it loses either nothing or the most.
        for row in test_rows:
            units += number_if(table.labels[row] != label, outputs.units_if_wrong[row])
    else:
        units = _lose_by_shares(table, work, node, subsets, sums, outputs)
    if units:
        add_to_subsets(fit, totals, subsets, units)


@inline
def _lose_by_shares(
    table: Table,
    work: Workspace,
    node: Node,
    subsets: tuple[int, int],
    sums: Sums | None,
    outputs: Outputs,
) -> int:
    """Return the units that a leaf loses by its classes' shares, or else keep them as scores."""
    fit, loss, shares = work.fit, outputs.loss, work.cuts.shares
    rows = fit.rows[np.uint64(node.level), node.begin : node.end]
    test_rows = fit.rows[np.uint64(node.level), node.test_begin : node.test_end]
    n_classes = nodes.find_class_ends(fit, node, work.cuts.class_ends)
    shares[:] = 0
    find_shares(work, rows, work.cuts.class_ends[:n_classes], None, sums)
    commonest, sum_of_squares = 0, 0.0
    for label, share in enumerate(shares):
        # Shares tie as the scores of cuts do.
        commonest = label if np.float32(share) > np.float32(shares[commonest]) else commonest
        sum_of_squares += share * share

    units = 0
    for row in test_rows:
        truth = table.labels[row]
        if loss.needs == LABEL:
            units += table.row_units[row] * int(truth != commonest)
        elif loss.needs == PROBABILITY:
            units += row_losses.probability_loss(
                loss, shares[truth], sum_of_squares, loss.row_units[row]
            )
        elif shares[1] > 0:
            add_to_subsets(fit, outputs.scores[fit.test_of[row]], subsets, shares[1])

        if len(fit.predictions):
            fit.predictions[row] = commonest
        if len(outputs.predictions):
            for column in range(outputs.predictions.shape[1]):
                outputs.predictions[row, column] = shares[1 if loss.needs == SCORE else column]
    return units


@inline
def add_to_subsets(fit: Fit, totals: NDArray, subsets: tuple[int, int], amount: float) -> None:
    """Add `amount` to each subset that has all the required bits and none of the lacking ones.

    In a subcube, the bits above those that number the `totals` are left out.
    """
    if fit.first_fan_bit:
        remaining = ~subsets[1] >> lanes.lowest_bit(fit.first_fan_bit)
        while remaining:
            totals[np.uint64(lanes.lowest_bit(remaining))] += amount
            remaining &= remaining - 1  # clears the lowest bit
        return
    required = subsets[0] & (len(totals) - 1)
    decided = required | (subsets[1] & (len(totals) - 1))
    if len(totals) < WIDE:
        for subset in range(len(totals)):
            totals[subset] += amount if (subset & decided) == required else 0
        return

    # A subset's low bits choose its lane, and its high bits its vector.
    like_totals = lanes.load_wide(totals, 0)
    required_low = required & (WIDE - 1)
    required_high = required - required_low
    is_reached = (lanes.numbered(like_totals) & decided) == required_low
    added = lanes.where(is_reached, lanes.filled(like_totals, amount), 0)
    # (chosen - 1) & free_high steps down through every choice of the free high bits.
    free_high = (len(totals) - WIDE) & ~decided
    chosen = free_high
    while True:
        offset = required_high | chosen
        lanes.store(totals, offset, lanes.load_wide(totals, offset) + added)
        if chosen == 0:
            break
        chosen = (chosen - 1) & free_high
