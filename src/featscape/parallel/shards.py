"""Divide the 2**n subsets into shards and blocks, each made of whole subcubes.

A *block* is what HDF5 compresses, and depends on the job's size alone. A *shard* is one
restartable job. It takes some *spans* of the space, which its ranks divide into chunks.
"""

import math

from featscape.parallel.pieces import MAX_CHUNK_BITS, divide, feature_weight
from featscape.scoring.models import Size
from featscape.scoring.piece import Piece
from featscape.scoring.settings import Settings

_SHARD_SECONDS = 90
_MAX_SHARDS = 64


def block_bits(n: int, repeats: int) -> int:
    return min(n, max(4, min(n - 10, 16, 22 - (repeats - 1).bit_length())))


def count_shards(size: Size, settings: Settings, wanted: int | None = None) -> int:
    n = size.n
    if wanted is None:
        halvings = math.ceil(math.log2(max(1, settings.rough_seconds(size) / _SHARD_SECONDS)))
        if settings.forks:
            # Shards smaller than a chunk lose shared work, which is worth it only for long jobs.
            halvings = min(halvings, max(0, n - MAX_CHUNK_BITS, halvings - 4))
        wanted = min(2**halvings, _MAX_SHARDS)
    return min(wanted, 2 ** (n - block_bits(n, settings.scores_per_subset)))


def shard_spans(n: int, settings: Settings, shards: int) -> list[list[range]]:
    """Spans differ in cost, so the costliest go first, each to the least loaded shard."""
    fixed = (shards - 1).bit_length()
    if fixed and (not settings.forks or n - fixed > MAX_CHUNK_BITS):
        fixed = min(fixed + 1, n - block_bits(n, settings.scores_per_subset))
    size = 2 ** (n - fixed)
    spans: list[list[range]] = [[] for _ in range(shards)]
    loads = [0.0] * shards
    weight = feature_weight(settings)
    costs = [n / 2 + weight * (prefix.bit_count() - fixed / 2) for prefix in range(2**fixed)]
    for prefix in sorted(range(2**fixed), key=costs.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        spans[lightest].append(range(prefix * size, (prefix + 1) * size))
        loads[lightest] += costs[prefix]
    return spans


def shard_pieces(
    size: Size, settings: Settings, shard: int, shards: int, ranks: int
) -> list[Piece]:
    n, seconds = size.n, settings.rough_seconds(size) / shards
    spans = shard_spans(n, settings, shards)[shard]
    return divide(spans, settings, ranks, seconds, block_bits(n, settings.scores_per_subset))
