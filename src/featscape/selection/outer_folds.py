"""Search and choose again without each fold of the rows, and test the choice on that fold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.parallel.divisions import division_of
from featscape.parallel.threads import Threads
from featscape.sampling.scopes import Scope
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.selection.choosing import FeatureCosts, Point
from featscape.selection.jackknife import Tested
from featscape.selection.nesting import Nesting, fewer_rows, inner_problem, outer_split
from featscape.selection.predicting import fit_and_test, guess
from featscape.selection.shortlist import find_front
from featscape.selection.trials import choose_from
from featscape.selection.tuned_search import tune_and_score
from featscape.selection.tuning import as_scored

if TYPE_CHECKING:
    from featscape.landscape import Landscape
    from featscape.samples import Sample

# Given a fold's number, this returns the subsets that were scored without that fold.
ScoredFold = Callable[[int], "Landscape | Sample"]


class FoldResult(NamedTuple):
    """This holds what a search without one fold chose, and how subsets do on that fold.

    Attributes:
        front: The front of that search.
        chosen: The subset that it chose.
        test: Predicts the fold's rows with any subset's model.
        test_with_fewer_rows: The test of the choice, when it is trained on fewer rows still.
    """

    front: list[Point]
    chosen: int
    test: Callable[[int], Tested]
    test_with_fewer_rows: Tested


def run_folds(
    problem: Problem,
    nesting: Nesting,
    costs: FeatureCosts,
    scope: Scope,
    threads: int,
    scored_fold: ScoredFold | None,
    progress: bool | None,
) -> list[FoldResult]:
    """Run every fold of every round. Each is scored here, unless `scored_fold` has it already."""
    # Small folds go side by side. Large ones take turns, so that one is in memory at a time.
    folds_at_once, threads_per_fold = (threads, 1) if nesting.rounds > 1 else (1, threads)

    def run_fold(fold: int) -> FoldResult:
        inner = inner_problem(problem, nesting, fold)
        with _blaming_the_fold():
            if scored_fold:
                land = scored_fold(fold)
            else:
                land = tune_and_score(inner, scope, threads_per_fold, progress=False)
        inner = as_scored(inner, land)
        return _test_fold(problem, nesting, fold, inner, find_front(inner, land, costs))

    seconds = division_of(scope, problem.size, problem.settings).seconds
    workers = Threads(folds_at_once, progress, seconds, "Testing")
    return [result for _, result in workers.run_tasks(run_fold, range(nesting.searches))]


def try_folds(problem: Problem, nesting: Nesting) -> None:
    """Raise at once any error that the search of a fold would raise later."""
    for fold in range(nesting.folds):
        inner = inner_problem(problem, nesting, fold)
        with _blaming_the_fold():
            make_scorer(inner).score(np.array([1]), range(1))


def _test_fold(
    problem: Problem, nesting: Nesting, fold: int, inner: Problem, front: list[Point]
) -> FoldResult:
    """Choose from the `front` of a fold's `inner` problem, and test the choice on the fold."""
    train, test = outer_split(problem, nesting, fold)
    chosen = choose_from(inner, front).subset
    test_model = cache(fit_and_test(inner, train, test))
    guessed = guess(problem, _rows_to_guess_from(problem, train), test)

    def test_subset(subset: int) -> Tested:
        has_columns = subset != 0 or problem.with_empty
        return test_model(subset) if has_columns else guessed

    # Only an error from featscape's own folds is adjusted for the rows that they lack.
    is_adjusted = not problem.given_splits and problem.held_out is None
    if chosen and is_adjusted:
        with_fewer_rows = fit_and_test(inner, fewer_rows(problem, nesting, train), test)(chosen)
    else:
        with_fewer_rows = test_subset(chosen)
    return FoldResult(front, chosen, test_subset, with_fewer_rows)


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
