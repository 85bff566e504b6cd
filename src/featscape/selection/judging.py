"""Judge pairs of a model and a subset on the same folds, and compare them row by row."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import positions_of
from featscape.scoring.losses import Needs
from featscape.scoring.problem import ALWAYS, Problem
from featscape.scoring.scorer import Scorer, make_scorer
from featscape.selection.candidates import Candidate, prepared_widths, smooth_metric
from featscape.selection.effort import judging_splits
from featscape.selection.jackknife import Tested, error_of, standard_error_of

Pair = tuple[Candidate, int]


def ranking_problem(problem: Problem) -> Problem:
    """Return the problem with the loss that ranks its subsets.

    That is its own loss, unless it counts mistakes. The Brier score then stands in for it, with
    weights that make the classes count alike if they must.
    """
    if not problem.loss.is_rate:
        return problem
    weights = problem.weights
    if problem.loss.balances_classes:
        weights = np.ones(len(problem.y)) if weights is None else weights
        weights = weights / np.bincount(problem.y, weights)[problem.y]
    metric, weighted = smooth_metric(problem.settings.task), weights is not None
    settings = replace(problem.settings, metric=metric, weighted=weighted)
    return replace(problem, settings=settings, weights=weights)


def as_needed(tests: list[Tested], needs: Needs) -> list[Tested]:
    """Turn predicted probabilities into labels or scores, if a loss `needs` those."""
    if needs == Needs.LABEL:
        return [Tested(rows, shares.argmax(axis=1)) for rows, shares in tests]
    if needs == Needs.SCORE:
        return [Tested(rows, shares[:, 1]) for rows, shares in tests]
    return tests


class Jury:
    """A jury holds the predictions of each pair that it has judged, for rows it did not train on.

    Each candidate may judge in a thread of its own.

    Attributes:
        errors: The ranking loss of each pair that has been judged.
    """

    def __init__(self, problem: Problem) -> None:
        self._splits = judging_splits(problem)
        settings = replace(problem.settings, split="given", repeats=len(self._splits), folds=None)
        self._problem = replace(problem, settings=settings, given_splits=self._splits)
        self._ranking = ranking_problem(self._problem)
        self._scorers: dict[Candidate, Scorer] = {}
        self._tests: dict[Pair, list[Tested]] = {}
        self.errors: dict[Pair, float] = {}

    @property
    def folds(self) -> int:
        """The number of splits on which each pair is tested."""
        return len(self._splits)

    @property
    def tested_rows(self) -> int:
        """The number of predictions that each pair is judged by."""
        return sum(len(test) for _, test in self._splits)

    @cached_property
    def _columns_of_features(self) -> NDArray[np.int64]:
        """Each feature's prepared columns, and last those that are always included."""
        problem = self._problem
        features = problem.feature_of % (problem.n + 1)
        return np.bincount(features, prepared_widths(problem), problem.n + 1)

    def judge_all(self, candidate: Candidate, subsets: list[int]) -> dict[int, float]:
        """Return the ranking loss of each subset that has few enough columns for a candidate."""
        errors = {}
        for subset in subsets:
            features = [*positions_of(subset, self._problem.n), ALWAYS]
            if self._columns_of_features[features].sum() <= candidate.most_columns:
                errors[subset] = self.judge(candidate, subset)
        return errors

    def judge(self, candidate: Candidate, subset: int) -> float:
        """Return the ranking loss of a candidate with a subset."""
        pair = candidate, subset
        if pair not in self.errors:
            if candidate not in self._scorers:
                self._scorers[candidate] = make_scorer(candidate.on(self._problem, quickly=True))
            predict = self._scorers[candidate].predict
            self._tests[pair] = [
                Tested(test, predict(subset, fold)) for fold, (_, test) in enumerate(self._splits)
            ]
            self.errors[pair] = error_of(self._ranking, self._ranked(pair))
        return self.errors[pair]

    def dismiss(self, candidate: Candidate) -> None:
        """Free a candidate's copy of the table. Its verdicts stay, and it may judge again."""
        self._scorers.pop(candidate, None)

    def error(self, pair: Pair) -> float:
        """Return a judged pair's ranking loss."""
        return self.errors[pair]

    def quoted_error(self, pair: Pair) -> float:
        """Return a judged pair's error by the problem's own loss."""
        return error_of(self._problem, as_needed(self._tests[pair], self._problem.loss.needs))

    def standard_error(self, pair: Pair, compared_with: Pair | None = None) -> float:
        """Return the standard error of a judged pair's ranking loss, or of its gap to another's."""
        others = None if compared_with is None else self._ranked(compared_with)
        return standard_error_of(self._ranking, self._ranked(pair), others)

    def _ranked(self, pair: Pair) -> list[Tested]:
        return as_needed(self._tests[pair], self._ranking.loss.needs)
