"""Count the plateaus. Two optima that are neighbours are each no worse than the other, so level."""

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.moves import LEVEL
from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.subsets import blocks

# For each of a word's six bits of index, the subsets in it that have that bit.
_HAVING = tuple(
    np.uint64(sum(1 << at for at in range(64) if at >> bit & 1)).astype(np.int64)
    for bit in range(6)
)


def count_plateaus(moves: NDArray) -> int:
    """Of two or more optima. A bit for each subset says whether it is in one."""
    packed = np.zeros(max(len(moves) // 8, 8), np.uint8)
    for block in blocks(len(moves), 2**20):
        bits = np.packbits(moves[block] == LEVEL, bitorder="little")
        packed[block.start // 8 :][: len(bits)] = bits
    words = packed.view(np.int64)
    ends = np.bitwise_count(packed.view(np.uint64)).astype(np.int64)
    members = int(np.cumsum(ends, out=ends)[-1])
    parents = np.arange(members, dtype=np.uint32 if members < 2**32 else np.int64)
    return members - sum(
        _join(words, ends, part.start, part.stop, parents) for part in blocks(len(words))
    )


@kernel
def _join(words: NDArray, ends: NDArray, start: int, stop: int, parents: NDArray) -> int:
    """Join each optimum to its smaller neighbours, and count the joins that were new."""
    joins = 0
    for word in range(start, stop):
        for bit in range(6 + lanes.bit_length(word) if words[word] else 0):
            if bit < 6:
                other, gap = word, 1 << bit
                edges = words[word] & words[word] << gap & _HAVING[bit]
            else:
                other, gap = word & ~(1 << bit - 6), 0
                edges = words[word] & words[other] if other != word else 0
            while edges:
                at, edges = lanes.lowest_bit(edges), edges & edges - 1
                one = find_root(parents, ends[word] - lanes.bit_count(words[word] & -1 << at))
                two = find_root(
                    parents, ends[other] - lanes.bit_count(words[other] & -1 << at - gap)
                )
                parents[np.uint64(max(one, two))] = min(one, two)
                joins += one != two
    return joins


@inline
def find_root(parents: NDArray, node: int) -> int:
    while parents[np.uint64(node)] != node:
        parents[np.uint64(node)] = parents[parents[np.uint64(node)]]
        node = int(np.int64(parents[np.uint64(node)]))
    return node
