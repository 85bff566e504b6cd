"""Choose again without each fold of the rows, and test the choice on that fold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.core.interrupts import in_workers
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.selection.nesting import Nesting, fewer_rows, inner_problem, outer_split
from featscape.selection.predicting import Outcome, all_needs, fit_and_test, guess
from featscape.selection.procedure import Choice, Option, Procedure


class FoldResult(NamedTuple):
    """This holds what was chosen without one fold, and what that predicts for the fold's rows.

    Attributes:
        choice: What the procedure made of the other rows.
        outcomes: The predictions of each option of that choice.
        with_fewer_rows: Those of the chosen option, when it is trained on fewer rows still.
    """

    choice: Choice
    outcomes: dict[Option, Outcome]
    with_fewer_rows: Outcome


def run_fold(problem: Problem, procedure: Procedure, fold: int, threads: int) -> FoldResult:
    """Run a procedure without one fold, and test each option of its choice on that fold."""
    nesting = procedure.nesting
    inner = inner_problem(problem, nesting, fold)
    with _blaming_the_fold():
        choice = procedure.choose_in_fold(inner, fold, threads)
    train, test = outer_split(problem, nesting, fold)
    # The others are only points of a curve, and need no more than the problem's own loss does.
    in_full = {choice.front[0], choice.chosen, choice.everything}

    def predict(option: Option, rows: NDArray) -> Outcome:
        if option.point.subset == 0 and not problem.with_empty:
            return guess(procedure.deciding, _rows_to_guess_from(problem, train), test)
        needs = all_needs(problem) if option in in_full else [problem.loss.needs]
        return fit_and_test(inner, option, rows, test, needs)

    # The front may end with all the features too, but under a simpler model than the best.
    options = list(dict.fromkeys([*choice.front, choice.everything]))
    predicted = in_workers(lambda option: predict(option, train), options, threads)
    outcomes = dict(zip(options, predicted, strict=True))
    # Only an error from featscape's own folds is adjusted for the rows that they lack.
    if choice.chosen.point.subset and not problem.given_splits and problem.held_out is None:
        with_fewer_rows = predict(choice.chosen, fewer_rows(problem, nesting, train))
    else:
        with_fewer_rows = outcomes[choice.chosen]
    return FoldResult(choice, outcomes, with_fewer_rows)


def try_folds(problem: Problem, nesting: Nesting) -> None:
    """Raise at once any error that the search of a fold would raise later."""
    for fold in range(nesting.folds):
        inner = inner_problem(problem, nesting, fold)
        with _blaming_the_fold():
            make_scorer(inner).score(np.array([1]), range(1))


def _rows_to_guess_from(problem: Problem, train: NDArray) -> NDArray:
    """Return the rows whose target a fold knows when it has no features."""
    # Only the past is known. But where classes count alike, any one guess is as good as another.
    if problem.times is not None and not problem.loss.balances_classes:
        return train
    # Otherwise it is all the rows of the search. A guess that is learnt from the other folds would
    # be worse than chance where classes are even, and then noise would beat it.
    rows = np.arange(len(problem.y))
    return rows if problem.held_out is None else rows[~problem.held_out]


@contextmanager
def _blaming_the_fold() -> Iterator[None]:
    """Add to an error that it arose in a fold, which has fewer rows than the user's table."""
    try:
        yield
    except FeatscapeError as error:
        raise FeatscapeError(
            "a recommendation is tested by searching again on splits of part of the rows, and "
            f"there {error}"
        ) from None
