"""What every model offers to those who score subsets."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits


class Scorer(ABC):
    """Gives errors of shape (repeats, subsets). Several threads may use one scorer."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem.without_held_out()
        self.splits = Splits(self.problem)
        self.dtype = np.min_scalar_type(int(self.splits.test_sizes.max()))

    @abstractmethod
    def score(self, subsets: NDArray) -> NDArray:
        """Fit each of `subsets` on its own."""

    def score_chunk(self, chunk: range) -> NDArray:
        """Score the 2**k subsets that share their leading bits."""
        return self.score(np.arange(chunk.start, chunk.stop))


def make_scorer(problem: Problem) -> Scorer:
    if problem.settings.is_tree:
        from featscape.scoring.tree import TreeScorer

        return TreeScorer(problem)
    from featscape.scoring.models import ModelScorer

    return ModelScorer(problem)
