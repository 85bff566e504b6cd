"""Score a landscape or a sample of it in this process."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from numpy.typing import ArrayLike

from featscape.core.epsilon import PAPER_EPSILONS, EpsilonLike
from featscape.core.errors import require_whole
from featscape.core.interrupts import in_this_thread_if_brief
from featscape.core.limits import MAX_BUDGET, fits_in_memory
from featscape.core.spaces import Cube, UpToSize
from featscape.data.columns import Column
from featscape.landscape import Landscape
from featscape.parallel.divisions import division_of, table_bytes
from featscape.parallel.threads import Threads
from featscape.parallel.workers import Workers
from featscape.sampling.findings import Findings
from featscape.sampling.scopes import Scope, choose_scope
from featscape.scoring.arguments import PROGRESS, make_problem
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.store.header import describe

if TYPE_CHECKING:
    from featscape.samples import Sample

Function = TypeVar("Function", bound=Callable[..., Any])


def evaluate(
    X: Any,
    y: ArrayLike,
    *,
    max_size: int | None = None,
    task: str | None = None,
    model: Any = "tree",
    params: Mapping[str, Any] | None = None,
    max_depth: int | None = None,
    min_samples_leaf: int | None = None,
    split: Any = "shared",
    repeats: int = 1,
    test_size: float = 0.3,
    folds: int | None = None,
    stratify: bool = False,
    groups: ArrayLike | None = None,
    time: ArrayLike | Column | None = None,
    sample_weight: ArrayLike | None = None,
    metric: str | Callable[..., float] | None = None,
    ties: str = "random",
    seed: int = 0,
    control: bool = False,
    always: Sequence[Column] = (),
    feature_groups: Mapping[str, Sequence[Column]] | None = None,
    feature_names: Sequence[str] | None = None,
    keep: Sequence[Column] = (),
    keep_repeats: bool | None = None,
    threads: int = 1,
    progress: bool | None = None,
) -> Landscape:
    """Train and test a model on every subset of the columns of `X`, or those up to a size.

    Args:
        X: An array or a DataFrame, whose column names are kept. Text columns are categories,
            and NaN is a missing cell.
        y: A class or a number for each row.
        max_size: The most features in a subset that is scored or chosen. With it, the table may
            have up to 50,000 features.
        task: Whether the target holds classes or numbers: classification or regression. By
            default, a plainly continuous target is regression.
        model: The model: tree, naive-bayes, lda, knn, logistic, linear, random-forest, kernel,
            svm, or an import path. It may also be a scikit-learn estimator or pipeline.
        params: The model's parameters.
        max_depth: Short for the parameter of that name in `params`.
        min_samples_leaf: Short for the parameter of that name in `params`.
        split: Whether all subsets are scored on the same splits: shared or per-subset. It may
            also be a scikit-learn splitter, or a list of (training rows, test rows).
        repeats: How many splits, or how many rounds of folds.
        test_size: The share of the rows that a split tests.
        folds: Use k-fold splits with this many folds. `test_size` is then not used.
        stratify: Keep each class's share the same in every test set.
        groups: A label for each row, such as its patient. No split divides a group.
        time: A date, time or number for each row, or the column of `X` that holds them, which is
            then no feature. Every split trains on the past and tests on what follows.
        sample_weight: A weight for each row, in training and in testing. Rows of weight 0 are left
            out.
        metric: What is minimised: error, balanced, brier, log-loss or auc for classes, squared or
            absolute for numbers, or the import path of a loss function. It may also be the
            function itself. The default is error, or squared for numbers.
        ties: Which column wins among a tree's equally good cuts: random or first.
        seed: Decides the splits, the tie order and the model's own randomness.
        control: Ignore the subset, and fit all the features on its split. This shows what
            per-subset splits make of a landscape by themselves.
        always: Columns that are in every subset and take no bit. Here and below, give a column by
            its name or by its position from 0.
        feature_groups: For each name, the columns that count as that one feature.
        feature_names: Names for the columns of an array.
        keep: Columns to use although they look like IDs, are empty or are dates.
        keep_repeats: Whether to keep each repeat's errors, which stability and contenders need, or
            only their sum. By default they are kept, unless a fine loss would have over 2**27
            values.
        threads: How many threads score. The result is the same for any number.
        progress: Whether to show a progress bar. By default, long jobs show one in a terminal or
            a notebook.

    Returns:
        The landscape, which holds the error of each of those subsets.

    Raises:
        FeatscapeError: If the table or an argument is unusable, or there are too many subsets
            to score. The message names the cause, and the largest `max_size` that fits.
    """
    arguments = dict(locals())
    for name in ("max_size", "keep_repeats", "threads", "progress"):
        del arguments[name]
    problem = make_problem(**arguments)
    scope = scope_in_memory(problem, max_size, keep_repeats=keep_repeats)
    workers = threads_for(problem, scope, threads, progress)
    return cast(Landscape, score(problem, scope, workers, keep_repeats))


def takes_options_of_evaluate(*, but: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Make `help` list the keywords of `evaluate` in place of a function's `**options`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        inherited = [
            parameter
            for name, parameter in inspect.signature(evaluate).parameters.items()
            if name not in signature.parameters and name not in but
        ]
        listed = signature.replace(parameters=[*own, *inherited])
        function.__signature__ = listed  # type: ignore[attr-defined]
        return function

    return decorate


@takes_options_of_evaluate(but=["max_size"])
def sample(
    X: Any,
    y: ArrayLike,
    *,
    budget: int,
    epsilons: Sequence[EpsilonLike] = PAPER_EPSILONS,
    keep_repeats: bool | None = None,
    threads: int = 1,
    progress: bool | None = None,
    **options: Any,
) -> "Sample":
    """Score at most `budget` subsets, for a table with too many features to score them all.

    Half the budget goes to uniform draws with their neighbours, which estimate the number of
    local optima at any epsilon. Half goes to iterated local search at each of `epsilons`.

    Args:
        X: An array or a DataFrame, as for `evaluate`.
        y: A class or a number for each row.
        budget: The most subsets to score.
        epsilons: The prices of a feature at which to search.
        keep_repeats: Whether to keep each repeat's errors or only their sum, as for `evaluate`.
        threads: How many threads score. The result is the same for any number.
        progress: Whether to show a progress bar, as for `evaluate`.
        **options: Any other keywords of `evaluate` but `max_size`, such as `model` and `seed`.

    Returns:
        The sample, which holds the subsets that were scored and their errors.

    Raises:
        FeatscapeError: If the table or an argument is unusable, or the budget is too small for
            so many features. The message names the cause.
    """
    problem = make_problem(X, y, **options)
    require_whole("budget", budget, 1, MAX_BUDGET)
    scope = choose_scope(problem.n, budget=budget, epsilons=epsilons)
    workers = threads_for(problem, scope, threads, progress)
    return cast("Sample", score(problem, scope, workers, keep_repeats))


@overload
def score(
    problem: Problem,
    scope: Cube | UpToSize,
    workers: Workers | None = None,
    keep_repeats: bool | None = None,
) -> Landscape: ...


@overload
def score(
    problem: Problem,
    scope: Scope,
    workers: Workers | None = None,
    keep_repeats: bool | None = None,
) -> "Landscape | Sample": ...


def score(
    problem: Problem,
    scope: Scope,
    workers: Workers | None = None,
    keep_repeats: bool | None = None,
) -> "Landscape | Sample":
    """Score all the subsets of a problem, those up to a size, or a sample of them.

    Args:
        problem: The problem, with its model tuned if it is to be.
        scope: What to score. `choose_scope` makes one from a user's options.
        workers: Who scores. By default it is one thread, which shows no progress.
        keep_repeats: Whether to keep each repeat's errors or only their sum, as for `evaluate`.
    """
    division = division_of(scope, problem.size, problem.settings)
    with in_this_thread_if_brief(division.seconds):
        scorer = make_scorer(problem)
        scored = division.score(scorer, workers or Threads(), keep_repeats)
    header = describe(problem, scorer.splits) | scope.as_header()
    if isinstance(scored, Findings):
        from featscape.samples import Sample

        return Sample(scored, header)
    return Landscape.from_header(scored, header)


def threads_for(problem: Problem, scope: Scope, threads: int, progress: bool | None) -> Threads:
    """Return the threads that a user asks for, which show progress if the scope takes long."""
    seconds = division_of(scope, problem.size, problem.settings).seconds
    return Threads(threads, PROGRESS.check(progress), seconds)


def scope_in_memory(
    problem: Problem,
    max_size: int | None = None,
    budget: int | None = None,
    epsilons: Sequence[EpsilonLike] = PAPER_EPSILONS,
    keep_repeats: bool | None = None,
) -> Scope:
    """Return what a user's options say to score. A refusal advises a cap that fits in memory."""
    scorer = cache(partial(make_scorer, problem))

    def fits(size: int) -> bool:
        return fits_in_memory(table_bytes(scorer(), keep_repeats, size))

    return choose_scope(problem.n, max_size, budget, epsilons, fits=fits)
