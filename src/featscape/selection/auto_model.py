"""Choose the model as well as the subset: search with cheap models, and judge with good ones."""

import math
from typing import NamedTuple

import numpy as np

from featscape.scoring.losses import LOSSES
from featscape.scoring.losses.wording import noun
from featscape.scoring.problem import Problem
from featscape.selection.candidates import Candidate, judges_for, smooth_metric
from featscape.selection.choosing import FeatureCosts
from featscape.selection.effort import JUDGED_ROWS, auto_nesting
from featscape.selection.judging import Jury, Pair, ranking_problem
from featscape.selection.methods_text import describe_model, describe_scope, describe_splits, joined
from featscape.selection.procedure import Choice, Option
from featscape.selection.searching import Search, search
from featscape.selection.shortlist import front_of_some
from featscape.selection.stand_ins import find_stand_ins
from featscape.selection.thinning import thin_keeping_rare_classes

# A pair is about as good as the best if it is within this many standard errors of their gap.
_TOLERANCE = 2 / 3
# Several folds of a table with more cells than this are not held in memory at once.
_MOST_CELLS_SIDE_BY_SIDE = 10**7
_SECONDS_PER_CELL = 3e-4


class _Evidence(NamedTuple):
    """This holds all that one choice was made from."""

    search: Search
    judges: list[Candidate]
    jury: Jury
    judged_rows: int


class AutoModel:
    """This procedure takes the cheapest pair of a model and a subset that is about the best."""

    def __init__(self, problem: Problem, costs: FeatureCosts) -> None:
        self._problem, self.costs = problem, costs
        self.nesting = auto_nesting(problem)
        self.deciding = ranking_problem(problem)
        self.is_small = problem.X.size <= _MOST_CELLS_SIDE_BY_SIDE
        self.seconds = _SECONDS_PER_CELL * problem.X.size

    def choose(self) -> Choice:
        """Choose from all the rows that are not held out."""
        self._evidence = self._gather_evidence(self._problem.without_held_out())
        return self._choose_from(self._evidence)

    def choose_in_fold(self, inner: Problem, fold: int, threads: int) -> Choice:
        """Screen, search, judge and choose again, with the rows of a fold's `inner` problem."""
        return self._choose_from(self._gather_evidence(inner.without_held_out()))

    def _gather_evidence(self, problem: Problem) -> _Evidence:
        """Judge the short list with the quick judges, and with a slow one if that does best."""
        found = search(problem, self.costs)
        judged = thin_keeping_rare_classes(problem, JUDGED_ROWS)
        jury, judges, everything = Jury(judged), judges_for(problem), 2**problem.n - 1

        def best_on_trial(judge: Candidate) -> float:
            errors = jury.judge_all(judge, [*found.favourites, everything])
            allowed = [error for subset, error in errors.items() if self.costs.allows(subset)]
            return min(allowed, default=math.inf)

        winner = min(judges, key=best_on_trial)
        for judge in judges:
            if judge is winner or not judge.is_slow:
                jury.judge_all(judge, found.shortlist)
        return _Evidence(found, judges, jury, len(judged.y))

    def _choose_from(self, evidence: _Evidence) -> Choice:
        jury, costs = evidence.jury, self.costs
        # Of pairs with one subset, the best comes first. Python's sort keeps the judges' order.
        pairs_of: dict[int, list[Pair]] = {}
        in_order = sorted(jury.errors, key=lambda pair: evidence.judges.index(pair[0]))
        for pair in sorted(in_order, key=jury.errors.__getitem__):
            pairs_of.setdefault(pair[1], []).append(pair)
        errors = {subset: jury.errors[pairs[0]] for subset, pairs in pairs_of.items()}
        front = [pairs_of[point.subset][0] for point in front_of_some(errors, costs)]
        best = min(front, key=jury.errors.__getitem__)
        # Where classes are nearly always told right, one row makes all of a gap and of its standard
        # error. So a gap of less than guessing loses on one row counts for nothing.
        negligible = errors[0] / jury.tested_rows if self._problem.classes else 0

        def is_about_best(pair: Pair) -> bool:
            gap = jury.errors[pair] - jury.errors[best]
            if gap <= negligible:
                return True
            # Too few groups give an infinite standard error, within which all would be alike.
            return gap <= _TOLERANCE * min(jury.standard_error(pair, best), jury.errors[best])

        place = next(place for place, pair in enumerate(front) if is_about_best(pair))
        readable = [pair for pair in in_order if pair[1] == front[place][1] and not pair[0].is_slow]
        front[place] = next(filter(is_about_best, readable), front[place])

        def as_option(pair: Pair) -> Option:
            candidate, subset = pair
            return Option(costs.point(subset, jury.quoted_error(pair)), candidate)

        options = list(map(as_option, front))
        return Choice(options, options[place], as_option(pairs_of[2**self._problem.n - 1][0]))

    def stand_ins(self, chosen: Option) -> dict[str, tuple[str, ...]]:
        """List the features that can take the place of each chosen one, under the chosen model."""
        jury, subset = self._evidence.jury, chosen.point.subset

        def errors_of(subsets: list[int]) -> np.ndarray:
            return np.array([jury.judge(chosen.candidate, subset) for subset in subsets])

        errors_of([subset])
        tolerance = jury.standard_error((chosen.candidate, subset))
        return find_stand_ins(self._problem, subset, errors_of, tolerance, tries_all=False)

    def describe(self) -> str:
        """Say in sentences what was screened, searched and judged, and by what rule it chose."""
        found, judges, jury, judged_rows = self._evidence
        sentences = []
        if found.screening:
            sentences.append(
                f"The {self._problem.n:,} features were ranked by their association with the "
                f"target, alone and together, and {found.screening.passed:,} beat chance."
            )
        models_of: dict[str, list[str]] = {}
        for model, space in found.spaces.items():
            scope = describe_scope(space, among=self._problem.n)
            models_of.setdefault(scope, []).append(describe_model(model))
        searches = [f"{joined(models)} scored {scope}" for scope, models in models_of.items()]
        loss = LOSSES[smooth_metric(self._problem.settings.task)].label
        splits = describe_splits(found.searched)
        sentences.append(f"In a search by {loss} on {splits}, {'; '.join(searches)}.")
        models = joined(list(dict.fromkeys(describe_model(judge.model) for judge in judges)))
        splits = "one split" if jury.folds == 1 else f"{jury.folds} splits"
        sentences.append(
            f"A short list of {len(found.shortlist) - 1} subsets was then judged by "
            f"{noun(self.deciding.loss)} on {splits} of {judged_rows:,} rows, with {models}. The "
            f"{self.costs.least} subset within two thirds of a standard error of the best pair of "
            "model and subset was chosen, with the simplest model that was as close."
        )
        return " ".join(sentences)
