"""Recommend a subset and a model, and say what error to expect of them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike

from featscape.api import scope_in_memory, score, takes_options_of_evaluate, threads_for
from featscape.core.declaring import check_options
from featscape.core.epsilon import PAPER_EPSILONS, SELECTION_EPSILON, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.data.columns import Column
from featscape.fitted.entry import fit
from featscape.leaks.guarding import describe_changed_settings, guard_against_leaks
from featscape.parallel.threads import Threads
from featscape.scoring.arguments import PROGRESS, make_problem
from featscape.scoring.holdout import hold_out
from featscape.scoring.problem import Problem
from featscape.scoring.study_options import AUTO, CHOOSING_OPTIONS, chooses_model, with_one_model
from featscape.selection.auto_model import AutoModel
from featscape.selection.choosing import FeatureCosts
from featscape.selection.effort import (
    landscape_cap,
    landscape_settings,
    with_search_repeats,
)
from featscape.selection.explaining import explain
from featscape.selection.named_model import NamedModel, tuned_if_unset
from featscape.selection.nested_errors import NestedErrors
from featscape.selection.outer_folds import FoldResult, run_fold
from featscape.selection.procedure import Choice, Procedure
from featscape.selection.recommendation import Recommendation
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
    model: Any = AUTO,
    time: ArrayLike | Column | None = None,
    budget: int | None = None,
    holdout: float = 0,
    repeats: int | None = None,
    threads: int = 1,
    progress: bool | None = None,
    **options: Any,
) -> Recommendation:
    """Recommend the smallest subset that is about as good as the best, and a model for it.

    Copies of a row stay on one side of every split, and a column that identifies subjects is
    refused unless `groups` keeps them together or `keep` names it.

    Args:
        X: An array or a DataFrame, as for `evaluate`.
        y: A class or a number for each row.
        groups: A label for each row, such as its patient. No split divides a group.
        costs: What features cost; the others cost 1. The cheapest subset is then chosen, in place
            of the smallest. Give them by name, or list them all in order.
        max_size: The most features in a subset that is scored or chosen.
        seed: Decides the splits, the tie order and the model's own randomness.
        model: By default, featscape chooses the model too, and sizes its search to the table. Or
            name one, as for `evaluate`. With `params` and no name, the model is a tree. A tree
            with no parameters gets the leaf size that suits the data.
        time: A date, time or number for each row, or the column of `X` that holds them, which is
            then no feature. Every split trains on the past, and the error is that on later rows.
            Any other column of dates must be dropped, or listed under `keep`.
        budget: Score only this many subsets, for a table with many features. If featscape chooses
            the model, that limits only the landscape.
        holdout: Keep this share of the rows out of the search, and quote the error on them.
        repeats: How many splits the search has, or how many rounds of folds. By default there are
            up to 8 random splits, 32 for a named model, or one round of `folds` or of a splitter.
        threads: How many threads score. The result is the same for any number.
        progress: Whether to show a progress bar, as for `evaluate`.
        **options: Any other keywords of `evaluate` but `control`, such as `metric`, `task` and
            `sample_weight`.

    Returns:
        The features and the fitted model to use, and the error to expect of them on new rows.

    Raises:
        FeatscapeError: If the table or an argument is unusable. The message names the cause.
    """
    choosing = check_options(CHOOSING_OPTIONS, locals())
    options |= {"model": model, "groups": groups, "time": time, "seed": seed, "repeats": repeats}
    problem = problem_for_choosing(X, y, **options)
    return recommend_for(problem, chooses_model(options), threads, progress, **choosing)


def problem_to_search(X: Any, y: ArrayLike, **options: Any) -> Problem:
    """Make a problem from the keywords of `evaluate`, with the defaults for choosing."""
    problem = make_problem(X, y, **with_one_model(options))
    if problem.settings.control:
        raise FeatscapeError("a control ignores the subset, so it has none to recommend")
    return problem


def problem_for_choosing(X: Any, y: ArrayLike, **options: Any) -> Problem:
    """Make the problem to search, with the checks that an error on new rows calls for."""
    problem = problem_to_search(X, y, **options)
    settings = with_search_repeats(problem.settings, options, len(problem.y))
    problem = replace(problem, settings=settings)
    refuse_undeclared_dates(problem, in_python=True)
    refuse_dated_index(X, problem)
    guarded = guard_against_leaks(problem)
    if changes := describe_changed_settings(problem.settings, guarded.settings):
        warnings.warn(changes, stacklevel=3)
    return guarded


def recommend_for(
    problem: Problem,
    is_auto: bool,
    threads: int,
    progress: bool | None,
    *,
    costs: Mapping[str, float] | Sequence[float] | None,
    max_size: int | None,
    budget: int | None,
    holdout: float,
) -> Recommendation:
    """Score a problem's landscape, and recommend a subset. The keywords are `CHOOSING_OPTIONS`.

    If it `is_auto`, the problem's own model has no part in either.
    """
    if holdout and problem.given_splits:
        raise FeatscapeError("holdout does not go with given splits")
    problem = hold_out(problem, holdout)
    feature_costs = FeatureCosts(problem.feature_names, costs, max_size)
    epsilons = sorted([*PAPER_EPSILONS, SELECTION_EPSILON], key=parse_epsilon)
    scored = problem
    if is_auto:
        scored = replace(problem, settings=landscape_settings(problem.settings))
        max_size = landscape_cap(scored.settings, problem.size, max_size)
    scope = scope_in_memory(scored, max_size, budget, epsilons)
    scored = tuned_if_unset(scored)
    land = score(scored, scope, threads_for(scored, scope, threads, progress))
    procedure: Procedure
    if is_auto:
        procedure = AutoModel(problem, feature_costs)
    else:
        procedure = NamedModel(problem, land, feature_costs)
    return recommend_from(problem, procedure, land, threads, progress)


def recommend_from(
    problem: Problem,
    procedure: Procedure,
    land: "Landscape | Sample",
    threads: int,
    progress: bool | None = False,
) -> Recommendation:
    """Choose with a procedure, test it, and fit its answer. `land` is handed on with that."""
    choice, errors = _choose_and_test(problem, procedure, threads, progress)
    verdict = decide(choice, errors, procedure.deciding)
    point, candidate = verdict.chosen
    estimator = fit(candidate.on(problem), point.subset, threads)
    return explain(problem, procedure, choice, verdict, estimator, land)


def _choose_and_test(
    problem: Problem, procedure: Procedure, threads: int, progress: bool | None
) -> tuple[Choice, NestedErrors]:
    """Run a procedure without each fold of the rows, and with all of them."""
    # Small folds go side by side. Large ones take turns, and share their work among the threads.
    at_once, threads_each = (threads, 1) if procedure.is_small else (1, threads)

    def run(fold: int | None) -> Choice | FoldResult:
        if fold is None:
            return procedure.choose(threads_each)
        return run_fold(problem, procedure, fold, threads_each)

    workers = Threads(at_once, PROGRESS.check(progress), procedure.seconds, "Testing")
    tasks = [*range(procedure.nesting.searches), None]
    *folds, choice = (result for _, result in workers.run_tasks(run, tasks))
    errors = NestedErrors(problem, procedure.nesting, cast(list[FoldResult], folds))
    return cast(Choice, choice), errors
