"""Measure a recommendation in the field's usual ways, from predictions for rows it did not see."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from featscape.scoring.losses import Needs, SquaredError
from featscape.scoring.problem import Problem
from featscape.selection.confidence import INFLATION_OVER_TIME, critical_value, dependent_rows
from featscape.selection.jackknife import (
    Tested,
    most_unseen_mistakes,
    standard_error_of,
    tested_rows,
)
from featscape.selection.predicting import Outcome, estimate_tests, tests_for
from featscape.selection.verdict import Tests, Verdict

# With more classes than this, no measure is worked out for each against the rest.
_MOST_CLASSES = 30


class Interval(NamedTuple):
    """An interval holds a value, and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def complement(self) -> "Interval":
        """Return the interval of 1 less the value."""
        return Interval(1 - self.value, 1 - self.high, 1 - self.low)


def measure_scores(problem: Problem, verdict: Verdict) -> pd.DataFrame:
    """Return the measures of the tests that a verdict quotes."""
    return measure_tests(problem, verdict.quoted, verdict.inflation)


def measure_tests(problem: Problem, quoted: Tests, inflation: float = 1) -> pd.DataFrame:
    """Return the `value`, `low` and `high` of each measure that suits the target."""
    outcomes = quoted.outcomes

    def error_by(metric: str) -> Interval:
        if metric == problem.settings.metric:
            return Interval(*quoted.estimate[:3])  # so that it is quoted only one way
        measured = _with_metric(problem, metric)
        return _estimate(measured, tests_for(measured, outcomes), inflation)

    def in_units(metric: str) -> Interval:
        return Interval(*map(_with_metric(problem, metric).loss.in_units, error_by(metric)))

    if problem.classes:
        scores = {"error": error_by("error")}
        if all(Needs.PROBABILITY in outcome for outcome in outcomes):
            scores["brier"] = error_by("brier")
        if len(problem.classes) <= _MOST_CLASSES:
            scores |= _against_the_rest(problem, outcomes, inflation)
        if problem.loss.needs == Needs.SCORE:
            scores["auc"] = error_by("auc").complement()
    else:
        scores = {"rmse": in_units("squared"), "mae": in_units("absolute")}
        # R^2 is over the variance of the tested rows, which with a trend is far below the table's.
        tested = problem.target.take(tested_rows(tests_for(problem, outcomes)))
        if np.ptp(tested.values) > 0:
            variance = SquaredError().for_target(tested).scale
            scores["r2"] = Interval(*(rmse**2 / variance for rmse in scores["rmse"])).complement()
    return pd.DataFrame(scores.values(), pd.Index(list(scores), name="measure"))


def _against_the_rest(
    problem: Problem, outcomes: Sequence[Outcome], inflation: float
) -> dict[str, Interval]:
    """Measure how well the second of two classes is told apart, or else each class on average."""
    tested = np.unique(problem.y[tested_rows([outcome[Needs.LABEL] for outcome in outcomes])])
    if len(tested) < 2:
        return {}
    errors: dict[str, list[Interval]] = {"auc": [], "sensitivity": [], "specificity": []}
    for label in [1] if len(problem.classes) == 2 else tested:
        y = (problem.y == label).astype(np.int64)
        binary = _with_metric(replace(problem, y=y, classes=[False, True]), "error")
        labels = [outcome[Needs.LABEL] for outcome in outcomes]
        for measure, truth in ("sensitivity", 1), ("specificity", 0):
            tests = [
                Tested(rows[y[rows] == truth], (predicted == label)[y[rows] == truth])
                for rows, predicted in labels
            ]
            errors[measure].append(_estimate(binary, tests, inflation))
        if all(Needs.PROBABILITY in outcome for outcome in outcomes):
            shares = [outcome[Needs.PROBABILITY] for outcome in outcomes]
            tests = [Tested(rows, probabilities[:, label]) for rows, probabilities in shares]
            errors["auc"].append(_estimate(_with_metric(binary, "auc"), tests, inflation))
    return {
        measure: Interval(*np.mean(intervals, axis=0).tolist()).complement()
        for measure, intervals in errors.items()
        if intervals
    }


def _with_metric(problem: Problem, metric: str) -> Problem:
    whole_target = None if problem.classes else problem.whole_target
    settings = replace(problem.settings, metric=metric)
    return replace(problem, settings=settings, whole_target=whole_target)


def _estimate(problem: Problem, tests: Sequence[Tested], inflation: float) -> Interval:
    return Interval(*estimate_tests(problem, tests, inflation)[:3])


def gap_to_all_features(problem: Problem, verdict: Verdict) -> Interval:
    """Estimate how much higher the quoted error is than that of all features, on the same rows."""
    ours, theirs = verdict.quoted, verdict.all_features
    tests, others = tests_for(problem, ours.outcomes), tests_for(problem, theirs.outcomes)
    inflation = verdict.inflation if problem.times is None else INFLATION_OVER_TIME
    parts = [codes.max() + 1 for codes, _ in dependent_rows(problem, tested_rows(tests))]
    deviations = critical_value(min(parts, default=math.inf)) * math.sqrt(inflation)
    reach = deviations * standard_error_of(problem, tests, compared_with=others)
    are_same_models = all(map(operator.is_, ours.outcomes, theirs.outcomes))
    if problem.loss.is_rate and not are_same_models:
        # Two models that agree on every tested row may still differ on a few others.
        reach = max(reach, most_unseen_mistakes(ours.estimate.effective_rows))
    gap, ceiling = ours.estimate.error - theirs.estimate.error, problem.loss.ceiling
    return Interval(gap, max(-ceiling, gap - reach), min(ceiling, gap + reach))


def tabulate_predictions(problem: Problem, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """List each tested row with its fold, its weight, the truth and what was predicted."""
    tables, classes = [], problem.own_classes
    for fold, outcome in enumerate(outcomes):
        rows, predicted = outcome[Needs.LABEL if problem.classes else Needs.VALUE]
        truth, weights = problem.y[rows], 1.0 if problem.weights is None else problem.weights[rows]
        if problem.classes:
            truth, predicted = (pd.Index(classes)[codes] for codes in (truth, predicted))
        positions = rows if problem.own_rows is None else problem.own_rows[rows]
        columns = {"row": positions, "fold": fold, "weight": weights}
        columns |= {"truth": truth, "predicted": predicted}
        if Needs.PROBABILITY in outcome and len(problem.classes) <= _MOST_CLASSES:
            shares = outcome[Needs.PROBABILITY].predictions
            names = [f"probability_{label}" for label in classes]
            columns |= dict(zip(names, shares.T, strict=True))
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_values(["row", "fold"], ignore_index=True)
