"""Define the interface through which every model scores subsets."""

import pkgutil
from abc import ABC, abstractmethod
from functools import cache

import numpy as np
from numpy.typing import NDArray

from featscape.core.interrupts import interruptible
from featscape.core.spaces import UpToSize
from featscape.core.subsets import blocks
from featscape.scoring.piece import Piece
from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits

_CAPPED_SUBSETS_PER_BLOCK = 2**14


class Scorer(ABC):
    """A scorer works out the errors of a problem's subsets. Several threads may use one scorer.

    Its methods may take long, so they keep to the rules of `core.interrupts`.

    Attributes:
        problem: The problem, without its held-out rows.
        splits: The rows that each fit trains on and is tested on.
        units: The loss, and the whole numbers in which its errors are stored.
        dtype: The smallest unsigned type that holds the errors of one split.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem.without_held_out()
        self.splits = Splits(self.problem)
        self.units = self.splits.units
        self.dtype = self.units.dtype

    @abstractmethod
    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        """Fit each subset on its own, and return errors of shape (repeats, subsets).

        With no `repeats`, all are scored.
        """

    @abstractmethod
    def score_members(self, members: NDArray[np.int64], repeats: range) -> NDArray:
        """Do as `score` does, for subsets that are given as rows of their features' positions."""

    @abstractmethod
    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        """Return what the loss needs of the subset's model, for each test row of a split."""

    def score_piece(self, piece: Piece) -> NDArray:
        """Return what a piece adds to its chunk's errors, of shape (repeats, subsets).

        Here the i-th of k parts is every k-th subset. Scorers that share work divide it otherwise,
        and may give parts as int64 totals that are not yet rounded. `join_pieces` rounds those.
        """
        chunk, repeats, (part, parts) = piece
        subsets = np.arange(chunk.start + part, chunk.stop, parts)
        errors = np.zeros((len(repeats), len(chunk)), self.dtype)
        errors[:, part::parts] = self.score(subsets, repeats)
        return errors

    def score_capped(self, space: UpToSize, ids: range, repeats: range) -> NDArray:
        """Score consecutive subsets of a capped space, and return errors by [repeat, subset].

        A scorer may share work between a subset and its extensions. The errors are those that
        `score` gives.
        """
        errors = np.empty((len(repeats), len(ids)), self.dtype)
        for block in blocks(len(ids), _CAPPED_SUBSETS_PER_BLOCK):
            members = space.members(ids.start + np.arange(block.start, block.stop))
            errors[:, block] = self._score_consecutive(members, repeats)
        return errors

    def _score_consecutive(self, members: NDArray[np.int64], repeats: range) -> NDArray:
        """Score a block of consecutive subsets of a capped space, given their members."""
        return self.score_members(members, repeats)

    def join_pieces(self, sums: NDArray, first_repeat: int = 0) -> NDArray:
        """Return a chunk's errors in some repeats, given the sum of what its pieces returned."""
        if sums.dtype == self.dtype:
            return sums
        rounded = [
            self.units.round_totals(row[np.newaxis], repeat)
            for repeat, row in enumerate(sums, first_repeat)
        ]
        return np.concatenate(rounded)


# Classes are imported by name, so that a run loads only the model that it uses.
_scorer_class = cache(pkgutil.resolve_name)


@interruptible
def make_scorer(problem: Problem) -> Scorer:
    """Check the parameters of a problem's model, and return its scorer."""
    model = problem.settings.registered_model
    model.check(problem.settings)
    scorer = _scorer_class(model.scorer)(problem)
    if pool_size := problem.settings.pool(scorer.problem.size):
        return _scorer_class("featscape.scoring.pool:PooledScorer")(scorer, pool_size)
    return scorer
