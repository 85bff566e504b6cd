"""Count the optima, the plateaus and the first moves of a space in one pass, and rank the best."""

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.layered.descent import Descent
from featscape.analysis.layered.faces import face_of
from featscape.analysis.layered.layers import Surroundings
from featscape.analysis.leaders import Leaders
from featscape.analysis.plateaus import find_root, singleton_sets
from featscape.core.compiling import inline, kernel


class Census:
    """A census counts the optima without listing them, and keeps only the `limit` best.

    Args:
        descent: The moves at one epsilon.
        scaling: The `scale` and `penalties` in key = count x scale + penalties[size].
        limit: How many optima to keep.

    Attributes:
        arrivals: How many subsets move to each slot, or have each mark.
        level_plateaus: How many plateaus have more than one optimum.
        leaders: The best optima, by key and then by id.
    """

    def __init__(self, descent: Descent, scaling: tuple[int, NDArray], limit: int) -> None:
        self._descent, self.limit = descent, limit
        self._scale, self._penalties = scaling
        self.arrivals = np.zeros(descent.slots, np.int64)
        self.level_plateaus = 0
        self.leaders = Leaders(limit)
        self._parents = singleton_sets(descent.slots)
        self._is_linked = np.zeros(descent.slots, bool)

    def visit(self, around: Surroundings) -> None:
        """Count one batch."""
        descent = self._descent
        moves = descent.moves(around)
        on_plateaus_before = self.arrivals[descent.on_plateau]
        _count_arrivals(moves, self.arrivals)
        if self.arrivals[descent.on_plateau] > on_plateaus_before:
            self.level_plateaus += _link_plateaus(
                *around.runs,
                around.ids,
                moves == descent.on_plateau,
                descent.is_held_optimum,
                descent.neighbourhood == "swap",
                self._parents,
                self._is_linked,
            )
        # Most subsets are ruled out by their counts, even with the batch's lowest penalty.
        key_room = int(self.leaders.key_to_beat) - 1 - int(self._penalties[around.runs.sizes[0]])
        rows = np.flatnonzero(around.own <= key_room // self._scale)
        if len(rows):
            rows = rows[descent.is_optimum(moves[rows])]
            ids = around.ids[rows]
            penalties = self._penalties[descent.layers.space.sizes(ids)]
            self.leaders.add(around.own[rows] * self._scale + penalties, ids)


@kernel
def _count_arrivals(moves: NDArray, arrivals: NDArray) -> None:
    """Add each subset to the count of the slot that it moves to."""
    for i in range(len(moves)):
        arrivals[np.uint64(moves[i])] += 1


@kernel
def _link_plateaus(
    bounds: NDArray,
    sizes: NDArray,
    faces: NDArray,
    ids: NDArray,
    is_on_plateau: NDArray,
    is_held_optimum: NDArray,
    with_swaps: bool,
    parents: NDArray,
    is_linked: NDArray,
) -> int:
    """Join each optimum with an equal neighbour to its plateau, and return how many that adds.

    Two optima that are neighbours tie. So an optimum links its own slot, if it is held, to those
    of its faces that are optima. With swaps it also links the slot of each face's best extension,
    where it meets all the optima that share that face. It is a new plateau, less one for each
    plateau that it joins.
    """
    held, added = len(is_held_optimum), 0
    for run in range(len(sizes)):
        start, size = bounds[run], sizes[run]
        for offset in range(bounds[run + 1] - start):
            if not is_on_plateau[np.uint64(start + offset)]:
                continue
            added += 1
            root = -1
            if (
                ids[start + offset] < held
            ):  # it comes before its extensions, so it is not linked yet
                root = ids[start + offset]
                is_linked[root] = True
            for place in range(size):
                face = int(np.int64(face_of(faces, run, size, place, offset)))
                if is_held_optimum[face]:
                    root, joined = _link(parents, is_linked, root, face)
                    added -= joined
                if with_swaps:
                    root, joined = _link(parents, is_linked, root, held + face)
                    added -= joined
    return added


@inline
def _link(parents: NDArray, is_linked: NDArray, root: int, slot: int) -> tuple[int, int]:
    """Join a slot to the set of `root`, which is -1 if there is none yet.

    Returns the new root, and 1 if the slot belonged to another plateau.
    """
    other = find_root(parents, slot)
    joined = int(is_linked[slot] and other != root)
    is_linked[slot] = True
    if root < 0:
        return other, joined
    parents[max(root, other)] = min(root, other)
    return min(root, other), joined
