"""Predict test rows with a subset's model or with no feature, and estimate the error of that."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from featscape.fitted.entry import fit
from featscape.scoring.losses import Needs
from featscape.scoring.problem import Problem
from featscape.scoring.targets import Numbers
from featscape.selection.confidence import Estimate, estimate
from featscape.selection.jackknife import Tested, estimate_loss
from featscape.selection.procedure import Option

# An outcome holds what one model predicts for some rows, in each of the forms that were asked for.
Outcome = dict[Needs, Tested]


def all_needs(problem: Problem) -> set[Needs]:
    """Return the kinds of prediction that a problem's loss and its scores take."""
    if not problem.classes:
        return {Needs.VALUE}
    return {Needs.LABEL, Needs.PROBABILITY, problem.loss.needs}


def fit_and_test(
    problem: Problem,
    option: Option,
    train: NDArray,
    test: NDArray,
    needs: Collection[Needs],
    quickly: bool = False,
) -> Outcome:
    """Fit an option as its estimator is fitted, but to `train` alone, and predict `test`.

    Probabilities are left out for a model that has none.
    """
    problem = option.candidate.on(problem, quickly)
    estimator, tested = fit(problem.take(train), option.point.subset), problem.take(test)
    return {
        need: Tested(test, estimator.predict_coded(tested, need))
        for need in needs
        if need != Needs.PROBABILITY or estimator.predictor.gives_probabilities
    }


def guess(problem: Problem, known: NDArray, test: NDArray) -> Outcome:
    """Predict the `test` rows with no feature, from the target of the `known` rows."""
    target, loss = problem.target.take(known), problem.loss
    if not isinstance(target, Numbers):
        return {need: Tested(test, target.baseline(need, len(test))) for need in all_needs(problem)}
    # The loss says which is better. Against the mean, a median would pass for a finding.
    best = min(
        (target.mean, target.median),
        key=lambda number: loss.value(target, np.full(len(known), number)),
    )
    return {Needs.VALUE: Tested(test, np.full(len(test), best))}


def tests_for(problem: Problem, outcomes: Sequence[Outcome]) -> list[Tested]:
    """Return the predictions that a problem's loss takes."""
    return [outcome[problem.loss.needs] for outcome in outcomes]


def estimate_tests(problem: Problem, tests: Sequence[Tested], inflation: float = 1) -> Estimate:
    """Estimate an error from the tests of one or more models, with its variance x `inflation`."""
    if not problem.settings.is_exact:
        return estimate_loss(problem, tests, inflation)
    tested, predictions = map(np.concatenate, zip(*tests, strict=True))
    # A row that several models test counts once.
    rows, row_of_test = np.unique(tested, return_inverse=True)
    losses = np.bincount(row_of_test, predictions != problem.y[tested]) / np.bincount(row_of_test)
    return estimate(problem, rows, losses, inflation)
