"""List the features and the columns of subsets, in a time that does not grow with the table.

The *members* of some subsets are an array with a row for each, which holds its features' positions.
`NO_FEATURE` fills the other places of a row, and may stand anywhere.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel
from featscape.core.spaces import MAX_INT64_FEATURES, NO_FEATURE
from featscape.scoring.problem import ALWAYS, Problem

# A sort key is (a column's place in the order << _PLACE_BITS) | the place of its member.
_PLACE_BITS = 32


class ColumnLists(NamedTuple):
    """These lists hold the columns of some subsets."""

    columns: NDArray[np.int64]  # [subset, place]; 0 after its last
    bits: NDArray[np.int64]  # [subset, place]: those of the column's feature
    counts: NDArray[np.int64]  # [subset]


class ColumnLister:
    """A column lister finds the columns of a problem's subsets, and puts them in a given order."""

    def __init__(self, problem: Problem, order: NDArray[np.int64]) -> None:
        self._problem, self._order = problem, np.ascontiguousarray(order)
        # Group 0 is the columns that are always included, and group f + 1 those of feature f.
        groups = problem.feature_of[order] - ALWAYS
        sizes = np.bincount(groups, minlength=problem.n + 1).tolist()
        self._places_by_group = groups.argsort(kind="stable")
        self._group_starts = np.array([0, *accumulate(sizes)])
        self._n_always, *feature_sizes = sizes
        # The last entry serves NO_FEATURE.
        self._sizes = np.array([*feature_sizes, 0])
        largest_first = sorted(feature_sizes, reverse=True)
        self._most_columns = list(accumulate(largest_first, initial=self._n_always))

    def most_columns(self, n_features: int) -> int:
        """Return the most columns that a subset of so many features has."""
        if self._problem.settings.control:
            return len(self._order)
        return self._most_columns[min(n_features, self._problem.n)]

    def list_columns(self, members: NDArray, bits: NDArray | int = 0) -> ColumnLists:
        """List each subset's columns, with those that are always included.

        `bits` has an entry for each member, which the member's columns get.
        """
        if self._problem.settings.control:
            # A control gives all the columns to every subset that is a solution.
            is_solution = (members != NO_FEATURE).any(axis=1) | (self._n_always > 0)
            columns = np.tile(self._order, (len(members), 1))
            return ColumnLists(columns, np.zeros_like(columns), is_solution * len(self._order))
        counts = self._n_always + self._sizes[members].sum(axis=1)
        columns, column_bits = np.zeros((2, len(members), int(counts.max())), np.int64)
        lists = ColumnLists(columns, column_bits, counts)
        member_bits = np.full(members.shape, bits, np.int64)
        members = np.ascontiguousarray(members)
        _fill(self._order, self._places_by_group, self._group_starts, members, member_bits, lists)
        return lists


@kernel
def _fill(
    order: NDArray,
    places_by_group: NDArray,
    group_starts: NDArray,
    members: NDArray,
    member_bits: NDArray,
    lists: ColumnLists,
) -> None:
    """Fill in the columns of each subset and their bits."""
    n_members = members.shape[1]
    for subset in range(len(members)):
        keys, n_keys = lists.columns[subset], 0
        # The turn after the last member adds the columns that are always included.
        for member in range(n_members + 1):
            group = 0
            if member < n_members:
                if members[subset, member] == NO_FEATURE:
                    continue
                group = members[subset, member] - ALWAYS
            for at in range(group_starts[group], group_starts[group + 1]):
                keys[n_keys] = (places_by_group[at] << _PLACE_BITS) | member
                n_keys += 1
        shell_sort(keys[:n_keys])
        for place in range(n_keys):
            member = keys[place] & ((1 << _PLACE_BITS) - 1)
            lists.bits[subset, place] = member_bits[subset, member] if member < n_members else 0
            lists.columns[subset, place] = order[keys[place] >> _PLACE_BITS]


@inline
def shell_sort(keys: NDArray) -> None:
    """Sort in place, by Shell's method with Knuth's gaps. A short list is sorted by insertion."""
    gap = 1
    while gap < len(keys) // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for end in range(gap, len(keys)):
            key, place = keys[np.uint64(end)], end
            while place >= gap and keys[np.uint64(place - gap)] > key:
                keys[np.uint64(place)] = keys[np.uint64(place - gap)]
                place -= gap
            keys[np.uint64(place)] = key
        gap //= 3


def members_of_indices(subsets: NDArray, n: int) -> NDArray[np.int64]:
    """Return the members of subsets of n features, however many features each has."""
    if n <= MAX_INT64_FEATURES:
        features = np.arange(n)
        holds = (np.asarray(subsets, np.int64)[:, np.newaxis] >> (n - 1 - features)) & 1
        return np.where(holds, features, NO_FEATURE)
    # Only the words that are not 0 are taken apart.
    n_words = (n + 63) // 64
    packed = b"".join(int(subset).to_bytes(8 * n_words, "little") for subset in subsets)
    words = np.frombuffer(packed, np.uint64)
    filled_words = np.flatnonzero(words)
    set_bits = np.flatnonzero(np.unpackbits(words[filled_words].view(np.uint8), bitorder="little"))
    owners, word_numbers = np.divmod(filled_words[set_bits // 64], n_words)
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    members = np.full((len(subsets), places.max(initial=-1) + 1), NO_FEATURE)
    members[owners, places] = n - 1 - (64 * word_numbers + set_bits % 64)
    return members
