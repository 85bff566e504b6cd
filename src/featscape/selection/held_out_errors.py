"""Test subsets on rows that played no part in choosing them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import pandas as pd

from featscape.core.subsets import bitstring, features_of
from featscape.scoring.holdout import held_out_split
from featscape.scoring.problem import Problem
from featscape.selection.candidates import candidate_for
from featscape.selection.choosing import FeatureCosts
from featscape.selection.confidence import Estimate
from featscape.selection.predicting import (
    Outcome,
    all_needs,
    estimate_tests,
    fit_and_test,
    guess,
    tests_for,
)
from featscape.selection.procedure import Option

if TYPE_CHECKING:
    from featscape.analysis.scored_subsets import ScoredSubsets


def predict_held_out(problem: Problem, option: Option) -> Outcome:
    """Train an option on all the rows of the search, and predict the held-out rows."""
    train, test = held_out_split(problem)
    if option.point.subset == 0 and not problem.with_empty:
        return guess(problem, train, test)
    return fit_and_test(problem, option, train, test, all_needs(problem))


def score_held_out(problem: Problem, subsets: Sequence[int]) -> list[Estimate]:
    """Estimate the error of each subset on the held-out rows, with the problem's own model."""
    costs = FeatureCosts(problem.feature_names)
    options = [Option(costs.point(subset), candidate_for(problem, subset)) for subset in subsets]
    outcomes = [predict_held_out(problem, option) for option in options]
    return [estimate_tests(problem, [test]) for test in tests_for(problem, outcomes)]


def score_best_subsets(
    problem: Problem, land: "ScoredSubsets", epsilons: Sequence[Fraction]
) -> pd.DataFrame:
    """Tabulate the held-out errors of each epsilon's best subset, and of all features and none."""
    best_label = "best found" if "sampling" in land.info else "best"
    choices = [(best_label, str(epsilon), land.best_subset(epsilon)) for epsilon in epsilons]
    choices += [("all features", "", 2**problem.n - 1), ("no features", "", 0)]
    estimates = score_held_out(problem, [subset for _, _, subset in choices])
    _, tested = held_out_split(problem)
    return pd.DataFrame(
        {
            "choice": label,
            "epsilon": epsilon,
            "bits": bitstring(subset, problem.n),
            "features": features_of(subset, problem.feature_names),
            "size": subset.bit_count(),
            "search_error": land.error(subset) if epsilon else None,
            "error": held_out.error,
            "low": held_out.low,
            "high": held_out.high,
            "rows": len(tested),
        }
        for (label, epsilon, subset), held_out in zip(choices, estimates, strict=True)
    )
