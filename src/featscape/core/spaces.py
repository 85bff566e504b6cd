"""A space is the set of subsets that a landscape holds, in the order in which it holds them.

A subset has two numbers. Its *index* has a bit for each feature, and is the same in every space.
Its *id* is its position in one space, and so in the table of errors. In a cube the two are equal.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from featscape.core.subsets import positions_of

# This fills a row of `members` after the subset's last feature.
NO_FEATURE = -1
# This is the id of a subset that the space does not hold.
ABSENT = -1
# With more features than this, an index is one of Python's own integers.
MAX_INT64_FEATURES = 62


class Space(Protocol):
    """A space numbers some subsets of n features from 0. The empty subset, if held, is id 0."""

    @property
    def n(self) -> int:
        """The number of features."""

    @property
    def max_size(self) -> int:
        """The most features that any of its subsets has."""

    @property
    def size(self) -> int:
        """The number of subsets, counting the empty one."""

    def sizes(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Count the features of each subset."""

    def members(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Return a row for each subset, with its features' positions in rising order."""

    def subsets(self, ids: ArrayLike) -> NDArray:
        """Return the index of each subset."""

    def ids(self, subsets: ArrayLike) -> NDArray[np.int64]:
        """Return the id of each index, or `ABSENT`."""


@dataclass(frozen=True)
class Cube:
    """A cube holds all 2**n subsets, in the order of their indices."""

    n: int

    @property
    def max_size(self) -> int:
        """The number of features, since no subset is too large."""
        return self.n

    @property
    def size(self) -> int:
        """The number of subsets, which is 2**n."""
        return 2**self.n

    def as_header(self) -> dict[str, Any]:
        """Return what a store's header says of this space, which is nothing."""
        return {}

    def sizes(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Count the features of each subset."""
        return np.bitwise_count(ids).astype(np.int64)

    def members(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Return a row for each subset, with its features' positions in rising order."""
        return members_of(ids, self.n, self.n)

    def subsets(self, ids: ArrayLike) -> NDArray:
        """Return the index of each subset, which is its id."""
        return np.asarray(ids, np.int64)

    def ids(self, subsets: ArrayLike) -> NDArray[np.int64]:
        """Return the id of each index, which is the index itself."""
        return np.asarray(subsets, np.int64)


@dataclass(frozen=True)
class UpToSize:
    """This space holds the subsets of at most `max_size` features, by size and then by index.

    Within one size, that order is the combinatorial number system: the subset whose bits are at
    p1 < p2 < ... comes after C(p1, 1) + C(p2, 2) + ... others. Bit p stands for feature n - 1 - p.
    So the subsets that differ only in their last feature are consecutive.
    """

    n: int
    max_size: int

    @cached_property
    def size(self) -> int:
        """The number of subsets, with the empty one."""
        return sum(math.comb(self.n, size) for size in range(self.max_size + 1))

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """The id of the first subset of each size, and after those the size of the space."""
        return np.cumsum([0, *(math.comb(self.n, size) for size in range(self.max_size + 1))])

    @cached_property
    def binomials(self) -> NDArray[np.int64]:
        """The table of C(p, k) by [k, p], for k up to `max_size` and p up to n."""
        table = np.zeros((self.max_size + 1, self.n + 1), np.int64)
        table[0] = 1
        for k in range(1, self.max_size + 1):
            table[k, 1:] = np.cumsum(table[k - 1, :-1])
        return table

    def as_header(self) -> dict[str, Any]:
        """Return what a store's header says of this space."""
        return {"max_size": self.max_size}

    def sizes(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Count the features of each subset."""
        return np.searchsorted(self.starts, np.asarray(ids), side="right") - 1

    def members(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Return a row for each subset, with its features' positions in rising order."""
        sizes = self.sizes(ids)
        rests = np.asarray(ids, np.int64) - self.starts[sizes]
        members = np.full((len(sizes), self.max_size), NO_FEATURE)
        for k in range(self.max_size, 0, -1):
            rows = np.flatnonzero(sizes >= k)
            bits = np.searchsorted(self.binomials[k], rests[rows], side="right") - 1
            rests[rows] -= self.binomials[k, bits]
            members[rows, sizes[rows] - k] = self.n - 1 - bits
        return members

    def ids_of_members(self, members: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the id of each row of features, which are laid out as `members` gives them."""
        is_feature = members != NO_FEATURE
        sizes = is_feature.sum(axis=1)
        k = np.maximum(sizes[:, np.newaxis] - np.arange(members.shape[1]), 0)
        terms = self.binomials[k, self.n - 1 - members]
        return self.starts[sizes] + terms.sum(axis=1, where=is_feature)

    def subsets(self, ids: ArrayLike) -> NDArray:
        """Return the index of each subset."""
        return subsets_of(self.members(ids), self.n)

    def ids(self, subsets: ArrayLike) -> NDArray[np.int64]:
        """Return the id of each index, or `ABSENT` if it has too many features."""
        indices = np.asarray(subsets, object)
        is_held = np.array([int(subset).bit_count() <= self.max_size for subset in indices], bool)
        ids = np.full(len(indices), ABSENT)
        ids[is_held] = self.ids_of_members(members_of(indices[is_held], self.n, self.max_size))
        return ids


@dataclass(frozen=True, eq=False)
class Listed:
    """This space holds the subsets whose `indices` are listed, in rising order, as a sample's."""

    n: int
    indices: NDArray

    @cached_property
    def max_size(self) -> int:
        """The most features that any of its subsets has."""
        return int(self.sizes(np.arange(self.size)).max())

    @property
    def size(self) -> int:
        """The number of subsets that are listed."""
        return len(self.indices)

    def sizes(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Count the features of each subset."""
        return np.array([int(subset).bit_count() for subset in self.subsets(ids)], np.int64)

    def members(self, ids: ArrayLike) -> NDArray[np.int64]:
        """Return a row for each subset, with its features' positions in rising order."""
        return members_of(self.subsets(ids), self.n, self.max_size)

    def subsets(self, ids: ArrayLike) -> NDArray:
        """Return the index of each subset."""
        return self.indices[np.asarray(ids, np.int64)]

    def ids(self, subsets: ArrayLike) -> NDArray[np.int64]:
        """Return the id of each index, or `ABSENT` if it is not listed."""
        wanted = np.asarray(subsets, self.indices.dtype)
        places = np.searchsorted(self.indices, wanted).clip(max=self.size - 1)
        return np.where(self.indices[places] == wanted, places, ABSENT)


def space_of(n: int, max_size: int | None = None) -> Cube | UpToSize:
    """Return the space of the subsets of n features, up to a size if one is given."""
    return Cube(n) if max_size is None or max_size >= n else UpToSize(n, int(max_size))


def members_of(subsets: ArrayLike, n: int, width: int) -> NDArray[np.int64]:
    """Return a row of `width` for each index, with its features' positions in rising order."""
    indices = np.asarray(subsets, object)
    members = np.full((len(indices), width), NO_FEATURE)
    for row, subset in zip(members, indices, strict=True):
        positions = positions_of(subset, n)
        row[: len(positions)] = positions
    return members


def subsets_of(members: NDArray[np.int64], n: int) -> NDArray:
    """Return the index of each row of features. Past 62 features they are Python's integers."""
    dtype = np.int64 if n <= MAX_INT64_FEATURES else object
    is_feature = (members != NO_FEATURE).astype(np.int64)
    return (is_feature.astype(dtype) << ((n - 1 - members) * is_feature).astype(dtype)).sum(axis=1)
