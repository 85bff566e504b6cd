"""Follow the moves of the whole space, to find the basins of some optima."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from featscape.analysis.moves import NOWHERE, RUN
from featscape.core.compiling import kernel
from featscape.core.passes import by_block, for_blocks

# Labels have room for a vector that starts at the last subset.
_SPARE = 64


def climb(moves: NDArray, optima: NDArray, dtype: DTypeLike) -> tuple[NDArray, NDArray[np.int64]]:
    """For each subset, the place in `optima` of where it ends, and the size of each one's basin.

    A subset that ends elsewhere, or is no solution, gets the place after the last.
    """
    labels = np.empty(len(moves) + _SPARE, dtype)
    unknown, sizes = np.iinfo(labels.dtype).max, np.zeros(len(optima) + 1, np.int64)
    assert len(optima) < unknown
    for_blocks(lambda block: labels[block].fill(unknown), len(labels))
    labels[optima] = np.arange(len(optima))

    def label(block: slice) -> slice:
        # Threads read one another's labels, but only ever to save steps.
        _follow(
            moves,
            labels,
            block.start,
            block.stop,
            labels.dtype.type(unknown),
            len(optima),
            np.empty((2, RUN), np.uint64),
        )
        return block

    for block in by_block(label, len(moves)):
        _count(labels[block], sizes)
    return labels[: len(moves)], sizes[:-1]


@kernel
def _follow(
    moves: NDArray, labels: NDArray, start: int, stop: int, unknown: int, other: int, work: NDArray
) -> None:
    """All of a run take a step before any takes its next, so that they wait for memory together."""
    starts, reached = work[0], work[1]
    for first in range(start, stop, RUN):
        pending = min(RUN, stop - first)
        for i in range(pending):
            move = moves[np.uint64(first + i)]
            starts[i], reached[i] = first + i, (first + i) ^ np.int64(move < NOWHERE) << (move & 63)
        while pending:
            kept = np.uint64(0)
            for i in range(pending):
                subset, at = starts[i], reached[i]
                label, move = labels[at], moves[at]
                labels[subset] = other if (label == unknown) & (move >= NOWHERE) else label
                starts[kept], reached[kept] = subset, at ^ np.uint64(1) << np.uint64(move & 63)
                kept += np.uint64((label == unknown) & (move < NOWHERE))
            pending = int(np.int64(kept))


@kernel
def _count(labels: NDArray, sizes: NDArray) -> None:
    for label in labels:
        sizes[label] += 1
