"""A piece is the unit of work that one worker scores at a time."""

from typing import NamedTuple


class Piece(NamedTuple):
    """A piece is some repeats of a chunk. The errors of a chunk's pieces add up to the chunk's.

    Attributes:
        chunk: The subsets, by id. In a cube they form a subcube.
        repeats: The splits to score them on.
        part: (i, k) means the i-th of k parts of that work. The scorer decides what to divide:
            the subsets, the test rows, or the work that the subsets share.
    """

    chunk: range
    repeats: range
    part: tuple[int, int] = (0, 1)
