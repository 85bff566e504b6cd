"""Divide the scoring of some subsets into pieces for workers to take.

Subsets scored together share work, and each bit that a chunk fixes loses some of that. So chunks
are as large as memory allows. If that leaves too few, they are divided by repeat, and then into
parts of the shared work, which loses next to nothing. But one process must then add the pieces up,
so where it could not keep pace with the workers, chunks are halved after all.
"""

import math
from collections.abc import Sequence

from featscape.scoring.piece import Piece
from featscape.scoring.settings import Settings

# A chunk's counts should stay in the CPU's cache while they are added to.
MAX_CHUNK_BITS = 20
# In a capped space each count is written once, and a longer chunk spreads its preparation thinner.
_MAX_CAPPED_CHUNK_BITS = 22
# Over all its repeats, a chunk has at most 2 to this power counts.
_MAX_COUNT_BITS = 26
# There are enough pieces to even out the workers' loads, and for progress to show.
_PIECES_PER_WORKER = 16
_PIECE_SECONDS = 5
# Unless the work forks, a larger subcube than this shares little more.
_SHARING_BITS = 14
# The chunks are handed out in several passes, each from the slowest to the quickest.
_MAX_PASSES = 16
_MIN_CHUNKS_PER_WORKER_AND_PASS = 4
# Every part does the top of the shared work again.
_MAX_PARTS = 64
# This is the time to add up and compress one count.
_HANDLING_SECONDS = 1e-8


def ceil_log2(count: int) -> int:
    """Return the least k for which 2**k is `count` or more."""
    return (count - 1).bit_length()


def feature_weight(settings: Settings) -> int:
    """Return 1 if a feature that all its subsets have makes a subcube slower, and -1 if quicker.

    A lone fit has one more column to search. But shared work stops forking at such a feature.
    """
    return -1 if settings.forks else 1


def divide_into_pieces(
    spans: Sequence[range], settings: Settings, workers: int, seconds: float, min_bits: int = 0
) -> list[Piece]:
    """Return the pieces that score some subcubes, in the order in which to hand them out.

    Args:
        spans: The subcubes, which all have one size.
        settings: How the subsets are scored.
        workers: How many workers take the pieces.
        seconds: Roughly how long one worker would take for all the spans.
        min_bits: No chunk has fewer free bits than this, unless its span has.
    """
    wanted = _count_pieces(workers, seconds)
    bits = max(_chunk_bits(spans, settings, workers, seconds, wanted), min_bits)
    chunk_size = min(2**bits, len(spans[0]))
    chunks = [range(start, start + chunk_size) for span in spans for start in span[::chunk_size]]
    max_parts = _MAX_PARTS if settings.forks else chunk_size
    return _divide_chunks(_order_chunks(chunks, settings, workers), settings, wanted, max_parts)


def divide_ids_into_pieces(
    ids: range, settings: Settings, workers: int, seconds: float, min_bits: int = 0
) -> list[Piece]:
    """Return the pieces that score some consecutive subsets of a capped space.

    The other arguments are as for `divide_into_pieces`. Only the last chunk may be short.
    """
    wanted, repeats = _count_pieces(workers, seconds), settings.scores_per_subset
    bits = ceil_log2(math.ceil(len(ids) / wanted))
    if settings.shares_work and not _adding_is_too_slow(len(ids) * repeats, workers, seconds):
        # A piece prepares each of its splits, so it had better take few of those.
        bits += ceil_log2(repeats)
    bits = max(min(bits, _MAX_CAPPED_CHUNK_BITS, _MAX_COUNT_BITS - ceil_log2(repeats)), min_bits)
    chunks = [ids[start : start + 2**bits] for start in range(0, len(ids), 2**bits)]
    return _divide_chunks(chunks, settings, wanted, max_parts=1)


def _count_pieces(workers: int, seconds: float) -> int:
    """Return about how many pieces there should be."""
    if workers == 1 and seconds < _PIECE_SECONDS:
        return 1
    return max(workers * _PIECES_PER_WORKER, int(seconds / _PIECE_SECONDS))


def _adding_is_too_slow(counts: int, workers: int, seconds: float) -> bool:
    """Tell whether one process that adds up so many counts would fall behind the workers."""
    return seconds < (workers - 1) * counts * _HANDLING_SECONDS


def _divide_chunks(
    chunks: Sequence[range], settings: Settings, wanted: int, max_parts: int
) -> list[Piece]:
    """Divide chunks by repeat, and then into parts, until there are about `wanted` pieces."""
    repeats = settings.scores_per_subset
    pieces_per_chunk = math.ceil(wanted / len(chunks))
    repeats_per_piece = math.ceil(repeats / pieces_per_chunk)
    parts = min(math.ceil(pieces_per_chunk / repeats), max_parts)
    return [
        Piece(chunk, range(first, min(first + repeats_per_piece, repeats)), (part, parts))
        for chunk in chunks
        for first in range(0, repeats, repeats_per_piece)
        for part in range(parts)
    ]


def _chunk_bits(
    spans: Sequence[range], settings: Settings, workers: int, seconds: float, wanted: int
) -> int:
    """Return how many free bits a chunk should have, if there are to be `wanted` pieces."""
    repeats = settings.scores_per_subset
    span_bits = len(spans[0]).bit_length() - 1
    max_bits = min(span_bits, MAX_CHUNK_BITS, _MAX_COUNT_BITS - ceil_log2(repeats))
    subsets = sum(len(span) for span in spans)
    # Chunks of this size are enough pieces by themselves, and need no adding up.
    undivided_bits = subsets.bit_length() - 1 - ceil_log2(wanted)
    if not settings.shares_work or _adding_is_too_slow(subsets * repeats, workers, seconds):
        return min(max_bits, undivided_bits)
    if not settings.forks:
        return min(max_bits, max(undivided_bits + ceil_log2(repeats), _SHARING_BITS))
    return max_bits


def _order_chunks(chunks: list[range], settings: Settings, workers: int) -> list[range]:
    """Order the chunks so that quick ones come last, and no worker is left with a slow one.

    Each pass from slow to quick is a fair sample of the whole, so progress keeps an even pace.
    """
    weight = feature_weight(settings)
    slowest_first = sorted(chunks, key=lambda chunk: -weight * chunk.start.bit_count())
    passes = len(chunks) // (_MIN_CHUNKS_PER_WORKER_AND_PASS * workers)
    passes = max(1, min(_MAX_PASSES, passes))
    return [chunk for first in range(passes) for chunk in slowest_first[first::passes]]
