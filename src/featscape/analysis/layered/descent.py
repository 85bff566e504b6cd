"""Find where steepest descent leads from any subset, with arrays only for those below the cap.

Dropping a feature leads to a held subset. Adding or swapping one leads to the best extension of a
held subset. So every move ends in one of twice as many *slots* as there are held subsets: slot f is
the subset f itself, and slot `held` + f is its best extension. Three more slots mark the subsets
that do not move.

Of equally good moves, a flip comes before a swap, and the leftmost bit first. Of swaps, the one
that drops the leftmost feature comes first, and then the one that adds the leftmost.
"""

from fractions import Fraction
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.energy import key_scaling
from featscape.analysis.layered.faces import NO_COUNT
from featscape.analysis.layered.layers import Layers, Surroundings
from featscape.core.compiling import kernel

# The slots after the last of the extensions are, in this order, these marks.
_STRICT, _ON_PLATEAU, _NO_SOLUTION = range(3)
_MARKS = 3
# A kernel leaves this where the best face and the best extension are equally good.
_UNDECIDED = -1


class Descent:
    """A descent knows each subset's move at one price, and the optimum at which each slot ends.

    Attributes:
        layers: The layers of the space.
        neighbourhood: `flip` or `swap`.
        slots: The number of slots, with the marks.
        strict: The mark of an optimum that is better than every neighbour.
        on_plateau: The mark of an optimum with an equal neighbour.
        is_held_optimum: Whether each held subset is a local optimum.
    """

    def __init__(self, layers: Layers, price: Fraction, neighbourhood: str) -> None:
        self.layers, self.neighbourhood = layers, neighbourhood
        self.slots = 2 * layers.held + _MARKS
        self.strict = 2 * layers.held + _STRICT
        self.on_plateau = 2 * layers.held + _ON_PLATEAU
        # A face, the subset itself and an extension pay for 0, 1 and 2 features more than a face.
        self._scale, self._penalties = key_scaling(price, 2)
        self.is_held_optimum = self.is_optimum(self.moves_of(np.arange(layers.held), layers.counts))

    def is_optimum(self, moves: NDArray) -> NDArray[np.bool_]:
        """Tell for each move whether it marks a local optimum."""
        return (moves == self.strict) | (moves == self.on_plateau)

    def moves(self, around: Surroundings) -> NDArray[np.int64]:
        """Return the slot that each subset of a batch moves to, or its mark."""
        ids, held = around.ids, self.layers.held
        moves = np.empty(len(ids), np.int64)
        _choose_moves(
            ids,
            around.own,
            around.added,
            around.dropped,
            around.drop_face,
            around.swapped,
            around.swap_face,
            around.runner_up,
            held,
            self._scale,
            self._penalties,
            moves,
        )
        if ids[0] < held:
            tied = np.flatnonzero(moves == _UNDECIDED)
            moves[tied] = self._leftmost_flips(ids[tied], around.drop_face[tied])
            moves[around.own == NO_COUNT] = 2 * held + _NO_SOLUTION
        return moves

    def _leftmost_flips(self, ids: NDArray, faces: NDArray) -> NDArray[np.int64]:
        """Choose between dropping to a face and adding the best feature, by which is leftmost."""
        members = self.layers.space.members
        # Counted from 1, the features' sums differ by the feature that is flipped.
        smaller, own, larger = (
            (members(subsets) + 1).sum(axis=1)
            for subsets in (faces, ids, self.layers.extensions.best[ids])
        )
        return np.where(larger - own < own - smaller, self.layers.held + ids, faces)

    def moves_of(self, ids: NDArray, counts: NDArray) -> NDArray[np.int64]:
        """Return the moves of any subsets, given their counts."""
        distinct, firsts, positions = np.unique(ids, return_index=True, return_inverse=True)
        batches = self.layers.around_some(distinct, counts[firsts], self.neighbourhood)
        return np.concatenate([self.moves(around) for around in batches])[positions]

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        """Return the id of the optimum that each slot, other than the marks, descends to."""
        layers = self.layers
        ids = np.r_[np.arange(layers.held), layers.extensions.best]
        moves = self.moves_of(ids, np.r_[layers.counts, layers.extensions.lowest])
        reached = np.where(moves < len(ids), moves, np.arange(len(ids)))
        # Each round doubles the number of moves that have been followed.
        while not np.array_equal(further := reached[reached], reached):
            reached = further
        return ids[reached]

    def slot_labels(self, optima: NDArray) -> NDArray[np.int64]:
        """Return the position in `optima` at which each slot ends, or else `len(optima)`."""
        labels = np.r_[pd.Index(optima).get_indexer(self._ends), np.full(_MARKS, -1)]
        labels[labels < 0] = len(optima)
        return labels


@kernel
def _choose_moves(
    ids: NDArray,
    own: NDArray,
    added: NDArray,
    dropped: NDArray,
    drop_face: NDArray,
    swapped: NDArray,
    swap_face: NDArray,
    runner_up: NDArray,
    held: int,
    scale: int,
    penalties: NDArray,
    moves: NDArray,
) -> None:
    """Choose for each subset between dropping, adding, swapping and staying.

    Each has the key count x scale + penalty. The choices are made without branches, since no CPU
    could predict them.
    """
    for_dropping, for_staying, for_adding = penalties[0], penalties[1], penalties[2]
    for i in range(len(moves)):
        stay = own[i] * scale + for_staying
        drop = dropped[i] * scale + for_dropping
        add = added[i] * scale + for_adding
        swap = swapped[i] * scale + for_staying
        flip = min(drop, add)
        face, extension, sibling = drop_face[i], held + ids[i], held + swap_face[i]

        move = face if drop < add else extension
        move = _UNDECIDED if drop == add else move
        move = sibling if swap < flip else move
        has_equal = (flip == stay) | (runner_up[i] == own[i])
        mark = 2 * held + (_ON_PLATEAU if has_equal else _STRICT)
        moves[i] = move if min(flip, swap) < stay else mark
