"""A subset is a number whose most significant bit stands for the first feature.

With thousands of features, neither its bitstring nor its decimal digits are of any use, and Python
refuses to write over 4,300 digits. Such a subset is written in *short form*, which counts its
features from 1: `3+17+200 of 20000`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

# How many subsets are worked on at once. It is read when it is used, so that tests can shrink it.
BLOCK = 2**20
# With more features than this, a subset is written in short form.
MAX_WRITTEN_BITS = 1000
_SHORT_FORM = re.compile(r"(none|[0-9]{1,9}(?:\+[0-9]{1,9})*) of ([0-9]{1,6})")


class WideIndex(int):
    """A wide index is an integer like any other, but prints in short form.

    `json` ignores how an integer prints, so give it the `bitstring`.
    """

    n: int

    def __repr__(self) -> str:
        return bitstring(self, self.n)


def printable(subset: int, n: int) -> int:
    """Return an index as an integer that can be printed, however many features there are."""
    if n <= MAX_WRITTEN_BITS:
        return int(subset)
    wide = WideIndex(subset)
    wide.n = n
    return wide


def all_printable(subsets: NDArray, n: int) -> NDArray:
    """Return an array of indices, each of which is `printable`."""
    if n <= MAX_WRITTEN_BITS:
        return subsets
    return np.fromiter((printable(subset, n) for subset in subsets), object, len(subsets))


def bitstring(subset: int, n: int) -> str:
    """Write a subset as n digits with a 1 for each feature, or past 1,000 in short form."""
    if n <= MAX_WRITTEN_BITS:
        return format(subset, f"0{n}b")
    return short_form(subset, n)


def short_form(subset: int, n: int) -> str:
    """Write a subset by the numbers of its features, from 1, as in "3+17+200 of 20000"."""
    numbers = "+".join(str(position + 1) for position in positions_of(subset, n))
    return f"{numbers or 'none'} of {n}"


def read_short_form(text: str) -> tuple[int, int] | None:
    """Return the index and the n of a subset in short form, or None for any other text."""
    match = _SHORT_FORM.fullmatch(text)
    if match is None:
        return None
    n = int(match[2])
    numbers = set() if match[1] == "none" else {int(number) for number in match[1].split("+")}
    if not all(1 <= number <= n for number in numbers):
        return None
    return subset_at((number - 1 for number in numbers), n), n


def positions_of(subset: int, n: int) -> list[int]:
    """Return the positions of a subset's features, from 0 and in rising order."""
    positions, rest = [], int(subset)
    while rest:
        positions.append(n - rest.bit_length())
        rest ^= 1 << (rest.bit_length() - 1)
    return positions


def subset_at(positions: Iterable[int], n: int) -> int:
    """Return the index of the subset whose features are at these distinct positions, from 0."""
    return sum(1 << (n - 1 - position) for position in positions)


def features_of(subset: int, names: Sequence[str]) -> tuple[str, ...]:
    """Return the names of the features that a subset holds."""
    return tuple(names[position] for position in positions_of(subset, len(names)))


def sizes_of(subsets: ArrayLike) -> NDArray[np.int64]:
    """Count the features in each subset."""
    return np.bitwise_count(subsets).astype(np.int64)


def count_features(space: int) -> int:
    """Return the n of a space of 2**n subsets."""
    return space.bit_length() - 1


def single_features(n: int) -> NDArray[np.int64]:
    """Return the n subsets of one feature, from the last feature's (1) to the first's."""
    return 1 << np.arange(n, dtype=np.int64)


def default_names(n: int) -> list[str]:
    """Name n features `x1`, `x2` and so on."""
    return [f"x{position}" for position in range(1, n + 1)]


def hinge(n: int) -> tuple[int, int]:
    """Return how many leading bits make a hinged bitstring map's x, and how many make its y."""
    return n - n // 2, n // 2


def bit_table(bits: int) -> NDArray[np.float64]:
    """Return a row of 0s and 1s for each subset of that many features."""
    subsets = np.arange(2**bits)[:, np.newaxis]
    shifts = np.arange(bits)[::-1]
    return ((subsets >> shifts) & 1).astype(np.float64)


def blocks(length: int, size: int | None = None) -> Iterator[slice]:
    """Yield slices that cover a long array, so that temporary arrays stay small."""
    size = size or BLOCK
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))
