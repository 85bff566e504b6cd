"""Define what a way of choosing offers, so that the nested folds can test any of them."""

from typing import NamedTuple, Protocol

from featscape.scoring.problem import Problem
from featscape.selection.candidates import Candidate
from featscape.selection.choosing import FeatureCosts, Point
from featscape.selection.nesting import Nesting


class Option(NamedTuple):
    """An option is a subset, with its cost and its error in the search, and the model for it."""

    point: Point
    candidate: Candidate


class Choice(NamedTuple):
    """A choice holds what a procedure makes of some rows.

    Attributes:
        front: The best option at each size or cost, from the one with no features up.
        chosen: The one of them that it picks.
        everything: The best option with all the features, however many may be chosen.
    """

    front: list[Option]
    chosen: Option
    everything: Option


class Procedure(Protocol):
    """A procedure chooses a model and a subset, from all of a problem's rows or from a fold's.

    Attributes:
        nesting: The folds in which it is tested.
        deciding: The problem, with the loss and the weights by which it must beat guessing.
        costs: What features cost, and how many may be chosen.
        is_small: Whether several folds may be in memory at once.
        seconds: Roughly how long all the folds take, which decides only whether progress shows.
    """

    nesting: Nesting
    deciding: Problem
    costs: FeatureCosts
    is_small: bool
    seconds: float

    def choose(self, threads: int) -> Choice:
        """Choose from all the rows that are not held out."""

    def choose_in_fold(self, inner: Problem, fold: int, threads: int) -> Choice:
        """Choose from the rows of a fold's `inner` problem alone."""

    def stand_ins(self, chosen: Option) -> dict[str, tuple[str, ...]]:
        """List the features that can take the place of each chosen one, after `choose`."""

    def describe(self) -> str:
        """Say in sentences what `choose` searched, and by what rule it chose."""
