"""Choose the model as well as the subset: search with cheap models, and judge with good ones."""

import math
from typing import NamedTuple

import numpy as np

from featscape.core.interrupts import in_workers
from featscape.data.phrases import counted
from featscape.scoring.losses import LOSSES, RESOLUTION
from featscape.scoring.losses.wording import capitalised, noun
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
# To overrule the screening and keep all the features, their lead must be this many.
_TOLERANCE_OF_UNSCREENED = 1.5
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

    def choose(self, threads: int) -> Choice:
        """Choose from all the rows that are not held out."""
        self._evidence = self._gather_evidence(self._problem.without_held_out(), threads)
        return self._choose_from(self._evidence)

    def choose_in_fold(self, inner: Problem, fold: int, threads: int) -> Choice:
        """Screen, search, judge and choose again, with the rows of a fold's `inner` problem."""
        return self._choose_from(self._gather_evidence(inner.without_held_out(), threads))

    def _gather_evidence(self, problem: Problem, threads: int) -> _Evidence:
        """Judge the short list with the quick judges, and with a slow one if that does best."""
        found = search(problem, self.costs)
        judged = thin_keeping_rare_classes(problem, JUDGED_ROWS)
        jury, judges, everything = Jury(judged), judges_for(problem), 2**problem.n - 1

        def try_judge(judge: Candidate) -> float:
            """Return a judge's best error on a few subsets. A quick one goes on to the others."""
            errors = jury.judge_all(judge, [*found.favourites, everything])
            if not judge.is_slow:
                jury.judge_all(judge, found.shortlist)
            if not self.is_small:
                jury.dismiss(judge)
            allowed = [error for subset, error in errors.items() if self.costs.allows(subset)]
            return min(allowed, default=math.inf)

        winner = judges[np.argmin(list(in_workers(try_judge, judges, threads)))]
        jury.judge_all(winner, found.shortlist)
        return _Evidence(found, judges, jury, len(judged.y))

    def _choose_from(self, evidence: _Evidence) -> Choice:
        jury, costs = evidence.jury, self.costs
        pairs_of: dict[int, list[Pair]] = {}
        for pair in sorted(jury.errors, key=lambda pair: evidence.judges.index(pair[0])):
            pairs_of.setdefault(pair[1], []).append(pair)
        best_of = {subset: min(pairs, key=jury.error) for subset, pairs in pairs_of.items()}
        errors = {subset: jury.error(pair) for subset, pair in best_of.items()}
        front = [best_of[point.subset] for point in front_of_some(errors, costs)]
        # Where classes are nearly always told right, one row makes all of a gap and of its standard
        # error. So a gap of less than guessing loses on one row counts for nothing.
        negligible = errors[0] / jury.tested_rows if self._problem.classes else RESOLUTION

        def is_close(pair: Pair, to: Pair, tolerance: float = _TOLERANCE) -> bool:
            gap = jury.error(pair) - jury.error(to)
            if gap <= negligible:
                return True
            # Too few groups give an infinite standard error, within which all would be alike.
            is_near = gap <= tolerance * jury.error(to)
            return is_near and gap <= tolerance * jury.standard_error(pair, to)

        best = min(front, key=jury.error)
        if best[1] not in evidence.search.shortlist:
            runner_up = min(front[:-1], key=jury.error)
            best = runner_up if is_close(runner_up, best, _TOLERANCE_OF_UNSCREENED) else best
        place = next(place for place, pair in enumerate(front) if is_close(pair, best))
        readable = [pair for pair in pairs_of[front[place][1]] if not pair[0].is_slow]
        front[place] = next((pair for pair in readable if is_close(pair, best)), front[place])

        def as_option(pair: Pair) -> Option:
            candidate, subset = pair
            return Option(costs.point(subset, jury.quoted_error(pair)), candidate)

        options = list(map(as_option, front))
        return Choice(options, options[place], as_option(best_of[2**self._problem.n - 1]))

    def stand_ins(self, chosen: Option) -> dict[str, tuple[str, ...]]:
        """List the features that can take the place of each chosen one, under the chosen model."""
        jury, subset = self._evidence.jury, chosen.point.subset

        def errors_of(subsets: list[int]) -> np.ndarray:
            return np.array([jury.judge(chosen.candidate, subset) for subset in subsets])

        jury.judge(chosen.candidate, subset)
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
        if not found.spaces:
            return " ".join([*sentences, "So no subset of them was searched."])
        models_of: dict[str, list[str]] = {}
        for model, space in found.spaces.items():
            scope = describe_scope(space, among=self._problem.n)
            models_of.setdefault(scope, []).append(describe_model(model))
        searches = [f"{joined(models)} scored {scope}" for scope, models in models_of.items()]
        loss = LOSSES[smooth_metric(self._problem.settings.task)].label
        splits = describe_splits(found.searched)

        def names(is_slow: bool) -> str:
            models = [describe_model(judge.model) for judge in judges if judge.is_slow == is_slow]
            return joined(list(dict.fromkeys(models)))

        sentences += [
            f"In a search by {loss} on {splits}, {'; '.join(searches)}.",
            f"A short list of {counted(len(found.shortlist) - 1, 'subset')} was then judged by "
            f"{noun(self.deciding.loss)} on {counted(jury.folds, 'split')} of {judged_rows:,} "
            f"rows, with {names(is_slow=False)}.",
            f"{capitalised(names(is_slow=True))} judged a few of them, and all if one did best.",
            f"The {self.costs.least} subset within two thirds of a standard error of the best pair "
            "of model and subset, or at a negligible distance, was chosen, with the simplest model "
            "that was as close.",
        ]
        return " ".join(sentences)
