"""Test a recommended subset on rows that are new in ways that its own splits did not try.

No evidence tells every subject from a category, or every time from a measurement. So the model is
tested again with a column's values kept apart, or with whole stretches of rows, and where it then
does clearly worse, the answer says so.
"""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.leaks.numeric_targets import with_two_classes
from featscape.leaks.signs import Sign, follows_order, signs_of
from featscape.leaks.suspects import chance_of_agreeing, single_suspects
from featscape.leaks.value_codes import Codes, level_codes, surprise
from featscape.scoring.problem import Problem
from featscape.selection.confidence import Estimate
from featscape.selection.jackknife import error_of
from featscape.selection.predicting import estimate_tests, fit_and_test, guess
from featscape.selection.procedure import Option

_FOLDS, _FOLDS_IF_SLOW = 10, 4
# The error must pass the quoted interval, and lose this share of what it gained over the baseline.
# Along an order it must lose more, since any model does worse where it has a gap to bridge.
_LOST, _LOST_ALONG_AN_ORDER = 0.25, 0.5
# The class comes in runs if neighbours differ at most this share as often as any two rows do.
_RUNS_SHARE, _LEAST_SURPRISE = 0.75, 7
# With no more runs than this for each class, the table was only sorted by class, in a part or two.
_RUNS_IF_SORTED = 2


class Apart(StrEnum):
    """This says what a further test keeps on one side of each split."""

    VALUES = "values"
    STRETCHES = "stretches"


class BlindSpot(NamedTuple):
    """A blind spot is a kind of new rows on which the error is clearly above the quoted one.

    Attributes:
        apart: Whether the rows have new values of the column, or lie in a new stretch of it.
        column: The column, or None for the order of the rows.
        error: The error on such rows.
    """

    apart: Apart
    column: str | None
    error: float


class _Division(NamedTuple):
    """A division puts each row in a fold, by a column or by the order of the rows."""

    column: str | None
    fold_of_row: Codes
    is_ordered: bool


def find_blind_spots(
    problem: Problem, chosen: Option, quoted: Estimate, baseline: float
) -> list[BlindSpot]:
    """Return the columns whose new values raise a subset's error, or else an order that does."""
    subset = chosen.point.subset
    if subset == 0 and not problem.with_empty:
        return []
    used = np.flatnonzero(problem.columns_of(np.array([subset], object))[0]).tolist()
    if problem.with_empty:
        # The columns that are always included may be the blind spot, so their gain counts too.
        rows = np.arange(len(problem.y))
        baseline = error_of(problem, [guess(problem, rows, rows)[problem.loss.needs]])

    def rising(apart: Apart, divisions: Iterator[_Division]) -> Iterator[BlindSpot]:
        for column, fold_of_row, is_ordered in divisions:
            lost = _LOST_ALONG_AN_ORDER if is_ordered else _LOST
            bound = max(quoted.high, quoted.error + lost * (baseline - quoted.error))
            error = _error_across(_without_labels(problem, column), chosen, fold_of_row)
            if error is not None and error > bound:
                yield BlindSpot(apart, column, error)

    folds = _FOLDS_IF_SLOW if chosen.candidate.is_slow else _FOLDS
    found = list(rising(Apart.VALUES, _folds_by_value(problem, used, folds)))
    if found or problem.times is not None:
        return found
    first = next(rising(Apart.STRETCHES, _folds_by_stretch(problem, used)), None)
    return [] if first is None else [first]


def _folds_by_value(problem: Problem, used: list[int], folds: int) -> Iterator[_Division]:
    """Yield each used column whose values repeat, with folds that divide none of its values."""
    rng = np.random.default_rng(problem.settings.seed)
    y = with_two_classes(problem).y
    for suspect in single_suspects(problem, used):
        place, codes = suspect.columns[0], level_codes(suspect.codes)
        fold_of_level = rng.permutation(codes.max() + 1) % folds
        is_scale = not problem.categorical[place] and Sign.SCATTERED not in signs_of(
            problem, suspect
        )
        is_ordered = is_scale and follows_order(codes, y)
        yield _Division(problem.column_names[place], fold_of_level[codes], is_ordered)


def _folds_by_stretch(problem: Problem, used: list[int]) -> Iterator[_Division]:
    """Yield each order along which the class comes in runs, with folds that are its stretches."""
    y = with_two_classes(problem).y
    # Ties are put in random order, since the rows themselves may be sorted by class.
    shuffled = np.random.default_rng(problem.settings.seed).permutation(len(y))
    orders: dict[str | None, NDArray] = {
        problem.column_names[place]: shuffled[np.argsort(problem.X[shuffled, place], kind="stable")]
        for place in used
        if not problem.categorical[place] and len(np.unique(problem.X[:, place])) > 2 * _FOLDS
    }
    orders[None] = np.arange(len(y))
    for column, order in orders.items():
        if _comes_in_runs(y[order]):
            yield _Division(column, np.argsort(order) * _FOLDS // len(y), is_ordered=True)


def _comes_in_runs(y: Codes) -> bool:
    """Say whether neighbours have one class far more often than by chance, without being sorted."""
    runs = np.count_nonzero(np.diff(y)) + 1
    changing, by_chance = (runs - 1) / (len(y) - 1), 1 - chance_of_agreeing(y)
    is_clear = surprise(len(y) - 1, changing, by_chance) >= _LEAST_SURPRISE
    is_sorted = runs <= _RUNS_IF_SORTED * len(np.unique(y))
    return bool(is_clear and changing <= _RUNS_SHARE * by_chance and not is_sorted)


def _without_labels(problem: Problem, column: str | None) -> Problem:
    """Blank a column if it is a category. A tree would place a new label by its spelling."""
    if column is None or not problem.categorical[problem.column_names.index(column)]:
        return problem
    X = problem.X.copy()
    X[:, problem.column_names.index(column)] = 0
    return replace(problem, X=X)


def _error_across(problem: Problem, chosen: Option, fold_of_row: Codes) -> float | None:
    """Return an option's error over these folds, or None if the groups leave too few rows."""
    groups, needs, tests = problem.row_groups, problem.loss.needs, []
    for fold in np.unique(fold_of_row):
        is_tested = fold_of_row == fold
        is_unseen = is_tested if groups is None else np.isin(groups, groups[is_tested])
        train, test = np.flatnonzero(~is_unseen), np.flatnonzero(is_tested)
        # A fold that takes most rows, or the only other class, shows nothing of the column.
        if 2 * len(train) >= len(is_tested) and np.ptp(problem.y[train]) > 0:
            tests.append(fit_and_test(problem, chosen, train, test, [needs], quickly=True)[needs])
    if 2 * sum(len(test.rows) for test in tests) < len(fold_of_row):
        return None
    return estimate_tests(problem, tests).error
