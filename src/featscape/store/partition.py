"""Divide the 2**n subsets into shards, chunks and blocks, each made of whole subcubes.

A *block* is what HDF5 compresses, and depends on the job's size alone. A *chunk* is what a rank
scores at a time. A *shard* is one restartable job, and takes some *spans* of the space.
"""

import math

from featscape.scoring import cost
from featscape.scoring.settings import Settings

_SHARD_SECONDS = 45
_MAX_SHARDS = 64


def block_bits(n: int, repeats: int) -> int:
    return min(n, max(4, min(n - 10, 16, 22 - (repeats - 1).bit_length())))


def count_shards(n: int, rows: int, settings: Settings, wanted: int | None = None) -> int:
    if wanted is None:
        halvings = math.log2(max(1, cost.rough_seconds(n, rows, settings) / _SHARD_SECONDS))
        wanted = min(2 ** math.ceil(halvings), _MAX_SHARDS)
    return min(wanted, 2 ** (n - block_bits(n, settings.scores_per_subset)))


def shard_spans(n: int, repeats: int, shards: int) -> list[list[range]]:
    """A span costs more the more bits it has set, so each goes to the least loaded shard."""
    fixed = 0 if shards == 1 else min((shards - 1).bit_length() + 1, n - block_bits(n, repeats))
    size = 2 ** (n - fixed)
    spans: list[list[range]] = [[] for _ in range(shards)]
    loads = [0.0] * shards
    for prefix in sorted(range(2**fixed), key=int.bit_count, reverse=True):
        lightest = loads.index(min(loads))
        spans[lightest].append(range(prefix * size, (prefix + 1) * size))
        loads[lightest] += prefix.bit_count() + (n - fixed) / 2
    return spans


def shard_chunks(
    n: int, rows: int, settings: Settings, shard: int, shards: int, ranks: int
) -> list[range]:
    """A shard's chunks, the costliest first, so that the last to finish are short."""
    spans = shard_spans(n, settings.scores_per_subset, shards)[shard]
    shard_bits = sum(map(len, spans)).bit_length() - 1
    bits = cost.chunk_bits(
        shard_bits, settings, ranks, cost.rough_seconds(n, rows, settings) / shards
    )
    size = min(2 ** max(bits, block_bits(n, settings.scores_per_subset)), len(spans[0]))
    chunks = [range(start, start + size) for span in spans for start in span[::size]]
    return sorted(chunks, key=lambda chunk: -chunk.start.bit_count())
