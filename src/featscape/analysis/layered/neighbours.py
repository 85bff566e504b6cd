"""List the neighbours of subsets one by one, where the best of them is not enough.

Each function takes the ids of subsets of one size, and returns a row of ids for each. The rows
leave out what lies beyond the cap. They include the empty subset, id 0, even if it is no solution.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from featscape.core.combinations import rank, unrank
from featscape.core.compiling import kernel
from featscape.core.spaces import UpToSize


def by_size(space: UpToSize, ids: NDArray) -> Iterator[NDArray[np.int64]]:
    """Yield the positions in `ids` of the subsets of each size that occurs."""
    sizes = space.sizes(ids)
    for size in np.unique(sizes):
        yield np.flatnonzero(sizes == size)


def neighbours(space: UpToSize, ids: NDArray, neighbourhood: str = "flip") -> NDArray[np.int64]:
    """Return each subset's faces, then its extensions, then under `swap` what a swap reaches."""
    changes = [(1, 0), (0, 1), (1, 1)] if neighbourhood == "swap" else [(1, 0), (0, 1)]
    return np.hstack([exchanges(space, ids, *change) for change in changes])


def within(space: UpToSize, ids: NDArray, distance: int) -> NDArray[np.int64]:
    """Return the subsets that are 1 to `distance` bits from each."""
    return np.hstack([exchanges(space, ids, *change) for change in _changes(space, distance)])


def count_within(space: UpToSize, size: int, distance: int) -> int:
    """Count the subsets that are 1 to `distance` bits from one of that size."""
    return sum(_count_exchanges(space, size, *change) for change in _changes(space, distance))


def _changes(space: UpToSize, distance: int) -> list[tuple[int, int]]:
    """List the numbers of features to drop and to add that make 1 to `distance` bits."""
    numbers = range(min(distance, space.max_size) + 1)
    return [(out, new) for out in numbers for new in numbers if 1 <= out + new <= distance]


def _count_exchanges(space: UpToSize, size: int, dropped: int, added: int) -> int:
    if size - dropped + added > space.max_size:
        return 0
    return math.comb(size, dropped) * math.comb(space.n - size, added)


def exchanges(space: UpToSize, ids: NDArray, dropped: int, added: int) -> NDArray[np.int64]:
    """Return the subsets that each gives when it drops so many features and adds so many others."""
    size = int(space.sizes(ids[0]))
    reached = np.empty((len(ids), _count_exchanges(space, size, dropped, added)), np.int64)
    if reached.size:
        kept, new = _choices(size, size - dropped), _choices(space.n - size, added)
        scratch = np.empty((3, space.n), np.int64)
        ids = np.ascontiguousarray(ids, np.int64)
        _exchange(space.binomials, space.starts, ids, kept, new, scratch, reached)
    return reached


def _choices(n: int, k: int) -> NDArray[np.int64]:
    """Return a row for each way to choose k of n positions, in rising order."""
    space = UpToSize(n, k)
    return space.members(np.arange(space.starts[k], space.size))


@kernel
def _exchange(
    binomials: NDArray,
    starts: NDArray,
    ids: NDArray,
    kept: NDArray,
    new: NDArray,
    scratch: NDArray,
    reached: NDArray,
) -> None:
    """Merge each choice of a subset's own features with each choice of those that it lacks."""
    own, lacking, merged = scratch[0], scratch[1], scratch[2]
    n, from_own, from_lacking = len(own), kept.shape[1], new.shape[1]
    for row in range(len(ids)):
        size = unrank(binomials, starts, ids[row], own)
        if from_lacking:
            passed = 0
            for feature in range(n):
                if passed < size and own[passed] == feature:
                    passed += 1
                else:
                    lacking[feature - passed] = feature
        for own_choice in range(len(kept)):
            for new_choice in range(len(new)):
                i = j = 0
                for place in range(from_own + from_lacking):
                    next_own = own[kept[own_choice, i]] if i < from_own else n
                    next_new = lacking[new[new_choice, j]] if j < from_lacking else n
                    merged[place] = min(next_own, next_new)
                    i += next_own < next_new
                    j += next_new < next_own
                column = own_choice * len(new) + new_choice
                reached[row, column] = rank(binomials, starts, merged, from_own + from_lacking)
