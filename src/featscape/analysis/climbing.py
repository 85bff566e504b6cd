"""Follow the moves of the whole space, to find the basins of some optima."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from featscape.analysis.moves import BATCH, NO_SOLUTION
from featscape.core.compiling import kernel
from featscape.core.passes import by_block, for_blocks

# The labels have room for a vector that is loaded from the last subset on.
_PADDING = 64
# Masks a move to a valid shift of a 64-bit number, even where it is a mark and not a bit.
_SHIFT_MASK = 63


def climb(moves: NDArray, optima: NDArray, dtype: DTypeLike) -> tuple[NDArray, NDArray[np.int64]]:
    """Label each subset with the optimum that it climbs to, and count each optimum's basin.

    A label is a position in `optima`. A subset that ends elsewhere, or is no solution, gets the
    position after the last. The labels end in padding, so a tile can be loaded from any subset.
    """
    labels = np.empty(len(moves) + _PADDING, dtype)
    unknown = labels.dtype.type(np.iinfo(labels.dtype).max)
    elsewhere = len(optima)
    assert elsewhere < unknown
    for_blocks(lambda block: labels[block].fill(unknown), len(labels))
    labels[optima] = np.arange(len(optima))

    def label(block: slice) -> slice:
        # Threads read one another's labels, but only ever to save steps.
        scratch = np.empty((2, BATCH), np.uint64)
        _follow_moves(moves, labels, block.start, block.stop, unknown, elsewhere, scratch)
        return block

    basin_sizes = np.zeros(elsewhere + 1, np.int64)
    for block in by_block(label, len(moves)):
        _count(labels[block], basin_sizes)
    return labels, basin_sizes[:elsewhere]


@kernel
def _follow_moves(
    moves: NDArray,
    labels: NDArray,
    start: int,
    stop: int,
    unknown: int,
    elsewhere: int,
    scratch: NDArray,
) -> None:
    """Climb from each subset in `start:stop` until a labelled one is reached, and copy its label.

    All the climbs of a batch take a step before any takes its next, so that they wait for memory
    together. The loops have no branches: a finished climb is written too, and then written over.
    """
    origins, positions = scratch[0], scratch[1]
    for first in range(start, stop, BATCH):
        waiting = np.uint64(0)
        for subset in range(first, min(first + BATCH, stop)):
            move = moves[np.uint64(subset)]
            flip = np.int64(move < NO_SOLUTION) << (move & _SHIFT_MASK)  # 0 if there is no move
            label = labels[np.uint64(subset ^ flip)]
            labels[np.uint64(subset)] = label
            origins[waiting], positions[waiting] = subset, subset ^ flip
            waiting += np.uint64(label == unknown)
        pending = int(np.int64(waiting))
        while pending:
            unfinished = np.uint64(0)
            for i in range(pending):
                origin, position = origins[i], positions[i]
                label, move = labels[position], moves[position]
                is_unlabelled = label == unknown
                labels[origin] = elsewhere if is_unlabelled & (move >= NO_SOLUTION) else label
                origins[unfinished] = origin
                positions[unfinished] = position ^ (np.uint64(1) << np.uint64(move & _SHIFT_MASK))
                unfinished += np.uint64(is_unlabelled & (move < NO_SOLUTION))
            pending = int(np.int64(unfinished))


@kernel
def _count(labels: NDArray, basin_sizes: NDArray) -> None:
    """Add each subset to the size of the basin that its label names."""
    for label in labels:
        basin_sizes[label] += 1
