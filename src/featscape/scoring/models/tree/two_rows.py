"""Finish a regression tree's commonest node, of two training rows, without forking it.

Every column in which the two differ has the same cut and the same score. So a subset takes the
first such column of the tie order that it holds, and nothing needs ranking or splitting.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lanes import WIDTH
from featscape.core.short_loops import inline
from featscape.scoring.losses.row_losses import value_loss
from featscape.scoring.models.tree import leaves, nodes
from featscape.scoring.models.tree.nodes import Node
from featscape.scoring.models.tree.workspace import Fit, Outputs, Sums, Table, as_int

# A track's key is (its rank in the tie order << _TRACK_BITS) | the track.
_TRACK_BITS = 30
_NO_TRACK = 2**63 - 1


@inline
def can_finish(table: Table, node: Node, outputs: Outputs) -> bool:
    """Tell whether a node with several labels is one that `finish` takes."""
    may_split = (node.depth < table.max_depth) & (table.min_leaf == 1)
    only_adds_losses = table.is_numeric & (len(outputs.predictions) == 0)
    return (node.end - node.begin == 2) & may_split & only_adds_losses


@inline
def finish(
    table: Table,
    fit: Fit,
    node: Node,
    tracks: tuple[int, int],
    sums: Sums,
    outputs: Outputs,
    totals: NDArray,
) -> None:
    """Add the loss of the node's test rows to each subset that reaches it."""
    loss, rows = outputs.loss, fit.rows[np.uint64(node.level)]
    first, second = rows[np.uint64(node.begin)], rows[np.uint64(node.begin + 1)]
    test_rows, subsets = rows[node.test_begin : node.test_end], node.subsets
    while True:
        key = _first_to_separate(fit, first, second, tracks, subsets[1])
        if key == _NO_TRACK:
            break
        track = np.uint64(key & ((1 << _TRACK_BITS) - 1))
        ranks = fit.ranks[track // np.uint64(WIDTH)][track % np.uint64(WIDTH) :]
        first_rank, second_rank = ranks[np.uint64(first * WIDTH)], ranks[np.uint64(second * WIDTH)]
        low, high = min(first_rank, second_rank), max(first_rank, second_rank)
        column = np.uint64(fit.columns[track])
        values = table.values[table.value_starts[column] :]
        midpoint = values[np.uint64(low)] / 2 + values[np.uint64(high)] / 2
        units = 0
        for row in test_rows:
            rank = table.ranks[row, column]
            goes_left = (rank <= low) | ((rank < high) & (values[np.uint64(rank)] <= midpoint))
            nearer = first if goes_left == (first_rank < second_rank) else second
            units += value_loss(loss, sums.numbers[nearer], loss.truths[row], loss.row_units[row])
        holders, subsets, any_remain = nodes.divide_subsets(fit, subsets, fit.bits[track])
        leaves.add_to_subsets(fit, totals, holders, units)
        if not any_remain:
            return

    mean, units = leaves.find_number(fit, node, False, sums), 0
    for row in test_rows:
        units += value_loss(loss, mean, loss.truths[row], loss.row_units[row])
    leaves.add_to_subsets(fit, totals, subsets, units)


@inline
def _first_to_separate(
    fit: Fit, first: int, second: int, tracks: tuple[int, int], lacking: int
) -> int:
    """Return the least key of a track in which two rows differ, and whose bit is not lacking."""
    least_keys = lanes.filled(lanes.load(fit.tie_ranks, 0), _NO_TRACK)
    for first_track in range(tracks[0], tracks[1], WIDTH):
        ranks = fit.ranks[np.uint64(first_track // WIDTH)]
        differ = lanes.load(ranks, first * WIDTH) != lanes.load(ranks, second * WIDTH)
        numbers = lanes.converted(lanes.numbered(least_keys), np.int64) + first_track
        is_held = ((lanes.load(fit.bits, first_track) & lacking) == 0) & (numbers < tracks[1])
        keys = (lanes.load(fit.tie_ranks, first_track) << _TRACK_BITS) | numbers
        least_keys = lanes.minimum(least_keys, lanes.where(differ & is_held, keys, _NO_TRACK))
    return as_int(lanes.least(least_keys))
