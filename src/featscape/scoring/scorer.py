"""What every model offers to those who score subsets."""

import pkgutil
from abc import ABC, abstractmethod
from functools import cache

import numpy as np
from numpy.typing import NDArray

from featscape.scoring.piece import Piece
from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits


class Scorer(ABC):
    """Gives errors of shape (repeats, subsets). Several threads may use one scorer."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem.without_held_out()
        self.splits = Splits(self.problem)
        self.dtype = np.min_scalar_type(int(self.splits.test_sizes.max()))
        # An array, so that compiled code sees it change.
        self.stopped = np.zeros(1, bool)

    def stop(self) -> None:
        """Make the calls that other threads are in end soon, with KeyboardInterrupt."""
        self.stopped[0] = True

    def _raise_if_stopped(self) -> None:
        if self.stopped[0]:
            raise KeyboardInterrupt

    @abstractmethod
    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        """Fit each of `subsets` on its own, in some `repeats` or in all."""

    @abstractmethod
    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        """The class that the subset's model gives each test row of a split."""

    def score_piece(self, piece: Piece) -> NDArray:
        chunk, repeats, (part, parts) = piece
        errors = np.zeros((len(repeats), len(chunk)), self.dtype)
        errors[:, part::parts] = self.score(
            np.arange(chunk.start + part, chunk.stop, parts), repeats
        )
        return errors


_scorer_class = cache(pkgutil.resolve_name)


def make_scorer(problem: Problem) -> Scorer:
    model = problem.settings.registered_model
    model.check(problem.settings)
    scorer = _scorer_class(model.scorer)(problem)
    if pool := problem.settings.pool(scorer.problem.size):
        return _scorer_class("featscape.scoring.pool:PooledScorer")(scorer, pool)
    return scorer
