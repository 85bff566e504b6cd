"""One worker's task."""

from typing import NamedTuple


class Piece(NamedTuple):
    """Some repeats of a chunk. The errors of a chunk's pieces add up to the chunk's.

    A `part` of (i, k) is the i-th of k shares of the work: of its subsets, or of what they share.
    """

    chunk: range
    repeats: range
    part: tuple[int, int] = (0, 1)
