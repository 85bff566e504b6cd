"""Choose a subset for the model that the user named, from its landscape."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from featscape.api import score
from featscape.landscape import Landscape
from featscape.parallel.divisions import division_of
from featscape.parallel.threads import Threads
from featscape.sampling.scopes import scope_of
from featscape.scoring.losses.wording import noun
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.selection.candidates import candidate_for
from featscape.selection.choosing import FeatureCosts, Point
from featscape.selection.methods_text import describe_model, describe_scope, describe_splits
from featscape.selection.nesting import plan_nesting
from featscape.selection.procedure import Choice, Option
from featscape.selection.shortlist import find_front
from featscape.selection.stand_ins import MOST_SWAPPED_IN, find_stand_ins
from featscape.selection.trials import choose_from, standard_error_in_search
from featscape.selection.tuning import as_scored, pooled_errors, tune

if TYPE_CHECKING:
    from featscape.samples import Sample

# Given a fold's number, this returns the subsets that were scored without that fold.
ScoredFold = Callable[[int], "Landscape | Sample"]


class NamedModel:
    """This procedure takes the cheapest subset that is about as good as the landscape's best.

    Args:
        problem: The problem as it was before tuning, since each fold tunes for itself.
        land: Its scored subsets.
        costs: What features cost, and how many may be chosen.
        scored_fold: Gives a fold's subsets, if the folds have been scored already.
    """

    def __init__(
        self,
        problem: Problem,
        land: "Landscape | Sample",
        costs: FeatureCosts,
        scored_fold: ScoredFold | None = None,
    ) -> None:
        self._land, self.costs, self._scored_fold = land, costs, scored_fold
        self._scope = scope_of(land.info)
        self._is_tuned = not problem.settings.params
        self.deciding = as_scored(problem, land)
        self.nesting = plan_nesting(problem.settings, len(problem.y), self._scope)
        self.is_small = self.nesting.rounds > 1
        self.seconds = division_of(self._scope, problem.size, problem.settings).seconds

    def choose(self, threads: int) -> Choice:
        """Choose from the landscape of all the rows that are not held out."""
        return self._choose_from(self.deciding, self._land)

    def choose_in_fold(self, inner: Problem, fold: int, threads: int) -> Choice:
        """Tune, score and choose again, with the rows of a fold's `inner` problem alone."""
        if self._scored_fold:
            land = self._scored_fold(fold)
        else:
            land = score(tuned_if_unset(inner), self._scope, Threads(threads))
        return self._choose_from(as_scored(inner, land), land)

    def _choose_from(self, tuned: Problem, land: "Landscape | Sample") -> Choice:
        def as_option(point: Point) -> Option:
            return Option(point, candidate_for(tuned, point.subset))

        points = find_front(tuned, land, self.costs)
        front = list(map(as_option, points))
        everything = front[-1]
        if everything.point.size < tuned.n:
            everything = as_option(self.costs.point(2**tuned.n - 1))
        return Choice(front, front[points.index(choose_from(tuned, points))], everything)

    def stand_ins(self, chosen: Option) -> dict[str, tuple[str, ...]]:
        """List the features that can take the place of each chosen one."""
        problem, land = self.deciding, self._land
        tolerance = standard_error_in_search(problem, chosen.point)
        if isinstance(land, Landscape):
            tries_all = problem.n <= MOST_SWAPPED_IN
            return find_stand_ins(problem, chosen.point.subset, land.error, tolerance, tries_all)
        errors_of = partial(pooled_errors, make_scorer(problem))
        return find_stand_ins(problem, chosen.point.subset, errors_of, tolerance, tries_all=False)

    @cached_property
    def _model_words(self) -> str:
        settings = self.deciding.settings
        words = describe_model(settings.model, settings.params)
        if self._is_tuned and settings.params:
            return f"{words}, as tuned on a few promising subsets"
        return words

    def describe(self) -> str:
        """Say in sentences what was scored, and by what rule a subset was chosen."""
        problem = self.deciding
        return (
            f"The model was {self._model_words}. It scored {describe_scope(self._scope)}, by "
            f"{noun(problem.loss)} on {describe_splits(problem)}. The "
            f"{self.costs.least} subset within a quarter of a standard error of the best "
            "was chosen."
        )


def tuned_if_unset(problem: Problem) -> Problem:
    """Tune a problem's model, unless the user gave it parameters."""
    return problem if problem.settings.params else tune(problem)
