"""Decide whether the choice beats guessing, and which tests to quote."""

import math
from typing import NamedTuple

import numpy as np

from featscape.scoring.losses import REGRESSION, Needs
from featscape.scoring.problem import Problem
from featscape.selection.confidence import Estimate, standard_error
from featscape.selection.held_out_errors import predict_held_out
from featscape.selection.jackknife import error_at_random, error_of, standard_error_of
from featscape.selection.nested_errors import NestedErrors
from featscape.selection.predicting import Outcome, estimate_tests, tests_for
from featscape.selection.procedure import Choice, Option

# In standard errors: a one-sided test at 20%. With that against random, under 10% of noise passes.
_MARGIN = 0.8416


class Tests(NamedTuple):
    """These are the predictions for rows that had no part in a choice, and the error they give."""

    outcomes: list[Outcome]
    estimate: Estimate


class Verdict(NamedTuple):
    """A verdict holds the option to recommend, and the tests to report with it.

    Attributes:
        chosen: The option. Its subset is the empty one if nothing beats guessing.
        quoted: The tests that give the error to expect of it.
        baseline: Those with no features.
        all_features: Those with all of them.
        inflation: The factor by which these tests' common training rows raise a variance.
        procedure: The error of the procedure, if it had to choose.
        errors: The folds, with the choices that the recommendation stands on.
        keeps_everything: Whether all the features are kept because only they beat guessing.
    """

    chosen: Option
    quoted: Tests
    baseline: Tests
    all_features: Tests
    inflation: float
    procedure: Estimate
    errors: NestedErrors
    keeps_everything: bool


def decide(choice: Choice, errors: NestedErrors, deciding: Problem) -> Verdict:
    """Recommend the choice if it beats guessing, or else all the features or none.

    `deciding` is the problem with the loss by which that is judged.
    """
    problem, nothing, procedure = errors.problem, choice.front[0], errors.of_procedure()
    may_keep_everything = choice.front[-1].point.size == problem.n
    keeps_everything, of_answer = False, procedure
    if _beats_guessing(deciding, errors):
        chosen = choice.chosen
    elif may_keep_everything and _beats_guessing(deciding, errors.keeping_everything(), 1):
        # Many weak features may beat guessing together, though no choice among them does.
        chosen, errors, keeps_everything = choice.front[-1], errors.keeping_everything(), True
        of_answer = errors.of_procedure()
    else:
        chosen = nothing

    if problem.held_out is None:
        inflation = errors.nesting.inflation
        baseline = Tests(errors.of_nothing, errors.pool(errors.of_nothing))
        all_features = Tests(errors.of_everything, errors.pool(errors.of_everything))
        quoted = Tests(errors.of_choices, of_answer) if chosen.point.subset else baseline
    else:
        # Held-out rows give the errors, and have no say in the decision.
        inflation = 1
        options = chosen, nothing, choice.everything
        tests = {option: _held_out(problem, option) for option in dict.fromkeys(options)}
        quoted, baseline, all_features = (tests[option] for option in options)
    return Verdict(
        chosen, quoted, baseline, all_features, inflation, procedure, errors, keeps_everything
    )


def _held_out(problem: Problem, option: Option) -> Tests:
    outcomes = [predict_held_out(problem, option)]
    return Tests(outcomes, estimate_tests(problem, tests_for(problem, outcomes)))


def _beats_guessing(problem: Problem, errors: NestedErrors, extra_margins: int = 0) -> bool:
    """Say whether the folds' choices beat the baseline by a margin, and random guesses by two."""
    tests, guesses = tests_for(problem, errors.of_choices), tests_for(problem, errors.of_nothing)
    error, baseline = error_of(problem, tests), error_of(problem, guesses)
    if problem.settings.is_exact:
        margin = _MARGIN * standard_error(baseline, estimate_tests(problem, tests).effective_rows)
        at_random = _mistakes_at_random(problem)
    else:
        margin = _MARGIN * standard_error_of(problem, tests, compared_with=guesses)
        if problem.loss.needs == Needs.SCORE:
            # Noise ranks rows no worse than guessing does, so only the margin keeps it out.
            margin *= math.sqrt(errors.nesting.inflation)
        # Numbers drift over time, and to follow that is a gain that no shuffle takes away.
        may_drift = problem.times is not None and problem.target.task == REGRESSION
        at_random = baseline if may_drift else error_at_random(problem, tests)
    return error < min(baseline - margin, at_random - 2 * margin) - extra_margins * margin


def _mistakes_at_random(problem: Problem) -> float:
    """Return the error of guessing classes at random, each as often as it occurs.

    Guessing the commonest class has an edge over noise, but none where the classes are even.
    """
    weights = problem.class_sizes
    if problem.settings.loss.balances_classes:
        weights = np.minimum(weights, 1)  # every class that has rows counts alike
    return 1 - float(np.square(weights / weights.sum()).sum())
