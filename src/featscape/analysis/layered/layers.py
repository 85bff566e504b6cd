"""Layers tell each subset its best neighbour of each kind, whatever epsilon is.

All neighbours of one size pay the same price, so the best face, the best extension and the best
swap follow from the counts alone.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.front import FrontTally
from featscape.analysis.layered.faces import NO_COUNT, Extensions, Runs, find_runs, lowest_of_faces
from featscape.core import subsets
from featscape.core.limits import fits_in_memory, largest_max_size, refuse_too_much_memory
from featscape.core.passes import by_block
from featscape.core.spaces import UpToSize
from featscape.core.subsets import blocks, count_features

# The layers and one terrain take up to about this much memory for each subset below the cap.
BYTES_PER_HELD = 220
# Each further terrain adds about this much.
_TERRAIN_BYTES_PER_HELD = 100
# So many terrains share their passes over the space, or more if they all fit in so many bytes.
_TERRAINS_AT_ONCE, _SMALL_TERRAINS_BYTES = 4, 2**27
# A block is worked on in batches of this many subsets, whose arrays stay in the cache.
_BATCH = 2**15


class Surroundings(NamedTuple):
    """Surroundings hold the counts of some subsets and of their best neighbours.

    A count is `NO_COUNT` where there is no such neighbour, or no solution. Under `flip`, that
    goes for every swap.

    Attributes:
        ids: The subsets, in rising order.
        runs: Their runs, which give their faces.
        own: Their counts.
        added: The lowest count of an extension.
        dropped: The lowest count of a face.
        drop_face: That face.
        swapped: The lowest count of a swap, or `own` if that is lower.
        swap_face: The face whose best extension has that count.
        runner_up: Where no swap is better, the lowest count of a swap.
    """

    ids: NDArray[np.int64]
    runs: Runs
    own: NDArray[np.int64]
    added: NDArray[np.int64]
    dropped: NDArray[np.int64]
    drop_face: NDArray[np.int64]
    swapped: NDArray[np.int64]
    swap_face: NDArray[np.int64]
    runner_up: NDArray[np.int64]


class Visitor(Protocol):
    """A visitor is shown every subset of a space, a batch at a time and by rising id."""

    def visit(self, around: Surroundings) -> None:
        """Take in one batch."""


class Layers:
    """Layers hold the counts of the subsets below a cap, and the best extension of each.

    Making them reads the space once.

    Args:
        space: The space.
        read: Returns the whole-number counts of a block of ids.
        with_empty: Whether the empty subset is a solution.

    Attributes:
        held: How many subsets lie below the cap. They have the lowest ids.
        counts: The counts of those subsets.
        extensions: Their best extensions.
        front: The best subsets of each size.
        highest: The highest count in the space.
    """

    def __init__(self, space: UpToSize, read: Callable[[slice], NDArray], with_empty: bool) -> None:
        self.space, self.with_empty, self._read = space, with_empty, read
        self.held = int(space.starts[space.max_size])
        refuse_too_much_memory(BYTES_PER_HELD * self.held, "finding these optima", self._advise)
        self.counts = np.empty(self.held, np.int64)
        self.extensions = Extensions.unknown(self.held)
        self.highest = 0
        tally = FrontTally(space)
        for ids, counts in self._batches():
            tally.add(int(ids[0]), counts)
            self.highest = max(self.highest, int(counts.max()))
            held_part = self.counts[ids[0] : ids[-1] + 1]
            held_part[:] = counts[: len(held_part)]
            self.extensions.offer(ids, find_runs(space, ids), counts)
        self.front = tally.best
        if not with_empty:
            self.counts[0] = NO_COUNT

    @property
    def terrains_at_once(self) -> int:
        """Return how many terrains to work on together, so that memory has a bound."""
        small_ones = _SMALL_TERRAINS_BYTES // (_TERRAIN_BYTES_PER_HELD * self.held)
        return max(_TERRAINS_AT_ONCE, small_ones)

    def _advise(self) -> str:
        """Say which cap would leave few enough subsets below it, and what needs no layers."""

        def fits(max_size: int) -> bool:
            return fits_in_memory(BYTES_PER_HELD * UpToSize(self.space.n, max_size - 1).size)

        return (
            f"They would fit with a max_size of {largest_max_size(self.space.n, fits)}. "
            "best, best_by_size and is_certified need no such memory."
        )

    @property
    def first_solution(self) -> int:
        """Return the lowest id that is a solution, which is also the lowest size."""
        return 0 if self.with_empty else 1

    def _batches(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Yield the ids and the counts of the whole space. Other threads read ahead."""
        for block, counts in by_block(lambda block: (block, self._read(block)), self.space.size):
            for batch in blocks(len(counts), _BATCH):
                ids = np.arange(block.start + batch.start, block.start + batch.stop)
                yield ids, counts[batch].astype(np.int64)

    def held_ids(self, size: int) -> Iterator[NDArray[np.int64]]:
        """Yield the ids of one size, a batch at a time."""
        start, stop = self.space.starts[size : size + 2]
        for batch in blocks(stop - start, min(_BATCH, subsets.BLOCK)):
            yield np.arange(start + batch.start, start + batch.stop)

    def around(self, ids: NDArray, counts: NDArray, neighbourhood: str) -> Surroundings:
        """Find the best neighbours of some distinct ids in rising order, given their counts."""
        runs = find_runs(self.space, ids)
        added = np.full(len(ids), NO_COUNT)
        held_ids = ids[: np.searchsorted(ids, self.held)]
        added[: len(held_ids)] = self.extensions.lowest[held_ids]
        if ids[0] < self.first_solution:
            counts = np.r_[NO_COUNT, counts[1:]]
        dropped, drop_face = lowest_of_faces(runs, self.counts)
        if neighbourhood == "swap":
            swapped, swap_face = lowest_of_faces(runs, self.extensions.lowest)
            runner_up, _ = lowest_of_faces(runs, self.extensions.second)
        else:
            swapped = swap_face = runner_up = np.full(len(ids), NO_COUNT)
        return Surroundings(
            ids, runs, counts, added, dropped, drop_face, swapped, swap_face, runner_up
        )

    def around_some(
        self, ids: NDArray, counts: NDArray, neighbourhood: str
    ) -> Iterator[Surroundings]:
        """Yield what `around` finds, a batch at a time."""
        for batch in blocks(len(ids), min(_BATCH, subsets.BLOCK)):
            yield self.around(ids[batch], counts[batch], neighbourhood)

    def around_all(self, neighbourhood: str) -> Iterator[Surroundings]:
        """Read the whole space, and yield the surroundings of each batch by rising id."""
        for ids, counts in self._batches():
            yield self.around(ids, counts, neighbourhood)

    def show(self, visitors: Iterable[Visitor], neighbourhood: str) -> None:
        """Show the whole space to some visitors, reading it only once for them all."""
        visitors = list(visitors)
        if visitors:
            for around in self.around_all(neighbourhood):
                for visitor in visitors:
                    visitor.visit(around)


class CubeLayers(Layers):
    """These are the layers of a whole cube, whose counts are given by index.

    Attributes:
        indices: The index of each id.
    """

    def __init__(self, counts: NDArray, with_empty: bool) -> None:
        refuse_too_much_memory(BYTES_PER_HELD * len(counts), "the swap neighbourhood")
        n = count_features(len(counts))
        self.indices = np.argsort(np.bitwise_count(np.arange(len(counts))), kind="stable")
        super().__init__(UpToSize(n, n), counts[self.indices].__getitem__, with_empty)

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        """Return the id of each index."""
        ids = np.empty_like(self.indices)
        ids[self.indices] = np.arange(len(ids))
        return ids

    def unbeaten_by_swaps(self) -> NDArray[np.bool_]:
        """Tell for each index whether no swap leads to a lower count."""
        by_id = [around.swapped >= around.own for around in self.around_all("swap")]
        return np.concatenate(by_id)[self.ids]
