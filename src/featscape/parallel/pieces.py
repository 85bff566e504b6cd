"""Divide the scoring of some subcubes into pieces for workers to take.

Subsets scored together share work, and each bit that a chunk fixes loses some of that. So chunks
are as large as memory allows. If that leaves too few, they are divided by repeat, and then into
parts of the shared work, which loses next to nothing. But one process must then add the pieces up,
so where it could not keep pace with the workers, chunks are halved after all.
"""

from collections.abc import Sequence

from featscape.scoring.piece import Piece
from featscape.scoring.settings import Settings

# A chunk's counts should stay in the CPU's cache while they are added to.
MAX_CHUNK_BITS = 20
# Enough pieces to even out the workers' loads, and for progress to show.
_PIECES_PER_WORKER = 16
_PIECE_SECONDS = 5
# Unless the work forks, a larger subcube than this shares little more.
_SHARING_BITS = 14
_PASSES = 16
# Every part does the top of the shared work again.
_MAX_PARTS = 64
# To add up and compress one count.
_HANDLING_SECONDS = 1e-8


def feature_weight(settings: Settings) -> int:
    """1 if a subcube costs more for each feature that all its subsets have, and -1 if less.

    A lone fit has one more column to search. But shared work stops forking at such a feature.
    """
    return -1 if settings.forks else 1


def divide(
    spans: Sequence[range], settings: Settings, workers: int, seconds: float, least_bits: int = 0
) -> list[Piece]:
    """`spans` are subcubes of one size that take `seconds`. Cheap pieces come last."""
    repeats, shared = settings.scores_per_subset, settings.shares_work
    is_brief = workers == 1 and seconds < _PIECE_SECONDS
    wanted = 1 if is_brief else max(workers * _PIECES_PER_WORKER, int(seconds / _PIECE_SECONDS))
    bits = min(len(spans[0]).bit_length() - 1, MAX_CHUNK_BITS, 26 - (repeats - 1).bit_length())
    subsets = sum(map(len, spans))
    halved = subsets.bit_length() - 1 - (wanted - 1).bit_length()
    if not shared or seconds < (workers - 1) * subsets * repeats * _HANDLING_SECONDS:
        bits = min(bits, halved)
    elif not settings.forks:
        bits = min(bits, max(halved + (repeats - 1).bit_length(), _SHARING_BITS))
    size = min(2 ** max(bits, least_bits), len(spans[0]))
    chunks = [range(start, start + size) for span in spans for start in span[::size]]
    chunks.sort(key=lambda chunk: -feature_weight(settings) * chunk.start.bit_count())
    # Each pass from costly to cheap is a fair sample of the whole, so progress keeps an even pace.
    passes = max(1, min(_PASSES, len(chunks) // (4 * workers)))
    chunks = [chunk for first in range(passes) for chunk in chunks[first::passes]]

    per_chunk = -(-wanted // len(chunks))
    step = -(-repeats // per_chunk)
    parts = min(-(-per_chunk // repeats), _MAX_PARTS if settings.forks else size)
    return [
        Piece(chunk, range(first, min(first + step, repeats)), (part, parts))
        for chunk in chunks
        for first in range(0, repeats, step)
        for part in range(parts)
    ]
