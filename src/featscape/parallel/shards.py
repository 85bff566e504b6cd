"""Divide a space into shards and blocks. In a cube, each is made of whole subcubes.

A *block* is what HDF5 compresses, and depends on the job's size alone. A *shard* is one
restartable job. It takes some *spans* of the space, which its ranks divide into chunks.
"""

import math

from featscape.parallel.pieces import (
    MAX_CHUNK_BITS,
    ceil_log2,
    divide_ids_into_pieces,
    divide_into_pieces,
    feature_weight,
)
from featscape.scoring.models import Size
from featscape.scoring.piece import Piece
from featscape.scoring.settings import Settings

_SHARD_SECONDS = 90
_MAX_SHARDS = 64
# Rather than lose shared work, a shard may take this many doublings of _SHARD_SECONDS.
_MAX_OVERRUN_DOUBLINGS = 4

# These decide the bytes of a store. Each is a power of two: the bounds on a block's subsets, the
# most counts in a block over all its repeats, and the blocks that a space has if it can.
_MIN_BLOCK_BITS, _MAX_BLOCK_BITS = 4, 16
_MAX_BLOCK_COUNT_BITS = 22
_WANTED_BLOCKS_BITS = 10


def block_bits(n: int, repeats: int) -> int:
    """Return the number of free bits in a block, which so holds 2 to that power subsets."""
    bits = min(n - _WANTED_BLOCKS_BITS, _MAX_BLOCK_BITS, _MAX_BLOCK_COUNT_BITS - ceil_log2(repeats))
    return min(n, max(_MIN_BLOCK_BITS, bits))


def block_size(subsets: int, repeats: int) -> int:
    """Return how many subsets a block holds, in a space of so many. The last may hold fewer."""
    return min(2 ** block_bits(ceil_log2(subsets), repeats), subsets)


def _count_halvings(seconds: float) -> int:
    """Return how often work of so many seconds must be halved to suit a shard."""
    return math.ceil(math.log2(max(1, seconds / _SHARD_SECONDS)))


def count_shards(size: Size, settings: Settings, wanted: int | None = None) -> int:
    """Return `wanted`, or else a number of shards that suits the work, but at most one a block."""
    n = size.n
    if wanted is None:
        halvings = _count_halvings(settings.rough_seconds(size))
        if settings.forks:
            # Shards smaller than a chunk lose shared work, which is worth it only for long jobs.
            free_halvings = max(0, n - MAX_CHUNK_BITS)
            halvings = min(halvings, max(free_halvings, halvings - _MAX_OVERRUN_DOUBLINGS))
        wanted = min(2**halvings, _MAX_SHARDS)
    blocks = 2 ** (n - block_bits(n, settings.scores_per_subset))
    return min(wanted, blocks)


def shard_spans(n: int, settings: Settings, shards: int) -> list[list[range]]:
    """Return each shard's spans, chosen so that the shards take about equally long.

    Spans differ in their work, so the slowest go first, each to the shard with the least so far.
    """
    fixed_bits = ceil_log2(shards)
    if fixed_bits and (not settings.forks or n - fixed_bits > MAX_CHUNK_BITS):
        # Twice as many spans even out better, and here they lose little shared work.
        fixed_bits = min(fixed_bits + 1, n - block_bits(n, settings.scores_per_subset))
    span_size, prefixes = 2 ** (n - fixed_bits), range(2**fixed_bits)
    weight = feature_weight(settings)
    # An average span's subsets have n / 2 features. Each feature more or less adds its weight.
    span_loads = [n / 2 + weight * (prefix.bit_count() - fixed_bits / 2) for prefix in prefixes]

    spans: list[list[range]] = [[] for _ in range(shards)]
    shard_loads = [0.0] * shards
    for prefix in sorted(prefixes, key=lambda prefix: span_loads[prefix], reverse=True):
        lightest = shard_loads.index(min(shard_loads))
        spans[lightest].append(range(prefix * span_size, (prefix + 1) * span_size))
        shard_loads[lightest] += span_loads[prefix]
    return spans


def shard_pieces(
    size: Size, settings: Settings, shard: int, shards: int, ranks: int
) -> list[Piece]:
    """Return the pieces of one shard, in the order in which its ranks take them.

    Saved pieces are found by a digest of this list, so a change to it has them scored again.
    """
    spans = shard_spans(size.n, settings, shards)[shard]
    seconds = settings.rough_seconds(size) / shards
    min_bits = block_bits(size.n, settings.scores_per_subset)
    return divide_into_pieces(spans, settings, ranks, seconds, min_bits)


def count_capped_shards(size: Size, settings: Settings, wanted: int | None = None) -> int:
    """Return `wanted`, or else as many shards as suit a capped space, but at most one a block."""
    by_time = min(2 ** _count_halvings(settings.rough_seconds(size)), _MAX_SHARDS)
    blocks = math.ceil(size.subsets / block_size(size.subsets, settings.scores_per_subset))
    return min(wanted or by_time, blocks)


def capped_shard_pieces(
    size: Size, settings: Settings, shard: int, shards: int, ranks: int
) -> list[Piece]:
    """Return the pieces of one shard of a capped space.

    Nearly all its subsets are about equally large, so each shard takes an equal run of blocks.
    """
    block = block_size(size.subsets, settings.scores_per_subset)
    blocks = math.ceil(size.subsets / block)
    first, stop = (block * (blocks * each // shards) for each in (shard, shard + 1))
    ids, seconds = range(size.subsets)[first:stop], settings.rough_seconds(size) / shards
    return divide_ids_into_pieces(ids, settings, ranks, seconds, ceil_log2(block))
