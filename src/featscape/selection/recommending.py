"""Recommend one subset, and say what error to expect of it."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from featscape.api import scope_in_memory, takes_options_of_evaluate
from featscape.core.declaring import check_options
from featscape.core.epsilon import PAPER_EPSILONS, SELECTION_EPSILON, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.data.columns import Column
from featscape.leaks.guarding import describe_changed_settings, guard_against_leaks
from featscape.sampling.scopes import scope_of
from featscape.scoring.arguments import make_problem
from featscape.scoring.holdout import hold_out
from featscape.scoring.problem import Problem
from featscape.scoring.study_options import CHOOSING_OPTIONS, default_repeats
from featscape.selection.choosing import FeatureCosts
from featscape.selection.explaining import explain
from featscape.selection.nested_errors import NestedErrors
from featscape.selection.nesting import plan_nesting
from featscape.selection.outer_folds import ScoredFold, run_folds
from featscape.selection.recommendation import Recommendation
from featscape.selection.shortlist import find_front
from featscape.selection.tuned_search import tune_and_score
from featscape.selection.tuning import as_scored
from featscape.selection.undeclared_dates import refuse_dated_index, refuse_undeclared_dates
from featscape.selection.verdict import decide

if TYPE_CHECKING:
    from featscape.landscape import Landscape
    from featscape.samples import Sample


@takes_options_of_evaluate(but=["control", "keep_repeats"])
def recommend(
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    costs: Mapping[str, float] | Sequence[float] | None = None,
    max_size: int | None = None,
    seed: int = 0,
    *,
    time: ArrayLike | Column | None = None,
    budget: int | None = None,
    holdout: float = 0,
    repeats: int | None = None,
    threads: int = 1,
    progress: bool | None = None,
    **options: Any,
) -> Recommendation:
    """Recommend the smallest subset that the data cannot tell from the best, or none.

    A tree with no parameters gets the leaf size that suits the data. Copies of a row stay on
    one side of every split, and a column that identifies subjects is refused unless `groups` keeps
    them together or `keep` names it.

    Args:
        X: An array or a DataFrame, as for `evaluate`.
        y: A class or a number for each row.
        groups: A label for each row, such as its patient. No split divides a group.
        costs: What features cost; the others cost 1. The cheapest subset is then chosen, in place
            of the smallest. Give them by name, or list them all in order.
        max_size: The most features that may be chosen.
        seed: Decides the splits, the tie order and the model's own randomness.
        time: A date, time or number for each row, or the column of `X` that holds them, which is
            then no feature. Every split trains on the past, and the error is that on later rows.
            Any other column of dates must be dropped, or listed under `keep`.
        budget: Score only this many subsets, for a table with many features.
        holdout: Keep this share of the rows out of the search, and quote the error on them.
        repeats: How many splits, or how many rounds of folds. By default there are 32 random
            splits, or one round of `folds` or of a splitter.
        threads: How many threads score. The result is the same for any number.
        progress: Whether to show a progress bar, as for `evaluate`.
        **options: Any other keywords of `evaluate` but `control`, such as `model`, `metric`,
            `task` and `sample_weight`.

    Returns:
        The features to use, and the error to expect of them on new rows.

    Raises:
        FeatscapeError: If the table or an argument is unusable. The message names the cause.
    """
    choosing = check_options(CHOOSING_OPTIONS, locals())
    problem = problem_for_choosing(
        X, y, groups=groups, time=time, seed=seed, repeats=repeats, **options
    )
    return recommend_for(problem, threads, progress, **choosing)


def problem_to_search(X: Any, y: ArrayLike, repeats: int | None, **options: Any) -> Problem:
    """Make a problem from the keywords of `evaluate`, with the defaults for choosing."""
    if repeats is None:
        repeats = default_repeats(options.get("split", "shared"), options.get("folds"))
    problem = make_problem(X, y, repeats=repeats, **options)
    if problem.settings.control:
        raise FeatscapeError("a control ignores the subset, so it has none to recommend")
    return problem


def problem_for_choosing(X: Any, y: ArrayLike, **options: Any) -> Problem:
    """Make the problem to search, with the checks that an error on new rows calls for."""
    problem = problem_to_search(X, y, **options)
    refuse_undeclared_dates(problem, in_python=True)
    refuse_dated_index(X, problem)
    guarded = guard_against_leaks(problem)
    if changes := describe_changed_settings(problem.settings, guarded.settings):
        warnings.warn(changes, stacklevel=3)
    return guarded


def recommend_for(
    problem: Problem,
    threads: int,
    progress: bool | None,
    *,
    costs: Mapping[str, float] | Sequence[float] | None,
    max_size: int | None,
    budget: int | None,
    holdout: float,
) -> Recommendation:
    """Search the subsets of a problem, and recommend one. The keywords are `CHOOSING_OPTIONS`."""
    if holdout and problem.given_splits:
        raise FeatscapeError("holdout does not go with given splits")
    problem = hold_out(problem, holdout)
    feature_costs = FeatureCosts(problem.feature_names, costs, max_size)
    epsilons = sorted([*PAPER_EPSILONS, SELECTION_EPSILON], key=parse_epsilon)
    scope = scope_in_memory(problem, max_size, budget, epsilons)
    land = tune_and_score(problem, scope, threads, progress)
    return recommend_from(problem, land, feature_costs, threads, progress=progress)


def recommend_from(
    problem: Problem,
    land: "Landscape | Sample",
    costs: FeatureCosts,
    threads: int,
    scored_fold: ScoredFold | None = None,
    progress: bool | None = False,
) -> Recommendation:
    """Recommend one of the subsets in `land`, which holds the search of `problem`.

    The problem is as it was before tuning, since each fold tunes for itself. `scored_fold` gives
    a fold's search, if the folds have been scored already.
    """
    size = problem.size._replace(max_size=land.info.get("max_size"))
    nesting = plan_nesting(problem.settings, size, land.info.get("sampling", {}).get("budget"))
    folds = run_folds(problem, nesting, costs, scope_of(land.info), threads, scored_fold, progress)

    tuned = as_scored(problem, land)
    errors = NestedErrors(tuned, nesting, folds)
    front = find_front(tuned, land, costs)
    verdict = decide(tuned, front, errors)
    return explain(tuned, land, front, errors, verdict, costs.by_cost)
