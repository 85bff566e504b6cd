"""Plan nested cross-validation, in which the whole search is made again without each fold.

The *outer* split of a fold says which rows are searched and which are tested. The *inner* problem
is the search of those rows, on splits of its own. If the rows have times, each fold searches the
rows before its origin and tests all that follow, and the origins of all rounds are spread evenly.
"""

from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.scoring.problem import Problem, RowPair
from featscape.scoring.settings import Settings
from featscape.scoring.timeline import Timeline, require_every_class

if TYPE_CHECKING:
    from featscape.sampling.scopes import Scope

FOLDS = 5
_MOST_INNER_REPEATS = 8
# If a user gives more splits than this, they are merged into this many folds.
_MOST_GIVEN_FOLDS = 10
# One group is tested, and the search needs two more to split.
_FEWEST_GROUPS = 3
# With times, the first fold searches this share of the rows, and the others more.
_FIRST_ORIGIN = 0.5
# A search needs two times to split, and it takes two more to see how the error varies.
_FEWEST_SEARCHED_TIMES, _FEWEST_TIMES = 2, 4
# With times, a fold lacks about this share of the rows.
_SHARE_LACKED = 1 / 3
# Below this many subsets x rows x splits, a second round of folds takes too little time to notice.
_LITTLE_WORK = 5 * 10**7
# That holds for these models' kernels. A subset takes the others a hundred times as long or more.
_QUICK_MODELS = ("tree", "naive-bayes", "lda", "knn", "linear")
_SLOWER_BY = 200


class Nesting(NamedTuple):
    """A nesting has `rounds` of `folds` each, and every fold's search has so many `repeats`.

    A tall table may need only a part of one round.
    """

    folds: int
    rounds: float
    repeats: int

    @classmethod
    def of_given_splits(cls, splits: int, repeats: int) -> "Nesting":
        """Return the nesting whose folds are a user's own splits."""
        return cls(min(splits, _MOST_GIVEN_FOLDS), 1, repeats)

    @property
    def searches(self) -> int:
        """The number of folds in all the rounds, each of which has a search."""
        return round(self.folds * self.rounds)

    @property
    def inflation(self) -> float:
        """The factor by which common training rows raise the variance (Nadeau and Bengio, 2003)."""
        return 1 + self.folds / max(self.folds - 1, 1)


def plan_nesting(settings: Settings, rows: int, scope: "Scope") -> Nesting:
    """Plan folds that together score no more repeats than the landscape, unless that is little.

    They follow from the table and the settings alone, so no estimate of time can change an error.
    """
    splits, model = settings.scores_per_subset, settings.registered_model
    is_sampled = "sampling" in scope.as_header()
    is_quick = settings.shares_work and model.name in _QUICK_MODELS and not is_sampled
    is_little = scope.size * rows * splits * (1 if is_quick else _SLOWER_BY) < _LITTLE_WORK
    if settings.split == "given":
        return Nesting.of_given_splits(splits, _MOST_INNER_REPEATS if is_little else 1)
    if is_little:
        return Nesting(FOLDS, 1 if is_sampled else 2, repeats=min(splits, _MOST_INNER_REPEATS))
    folds = max(2, min(splits, FOLDS))
    return Nesting(folds, rounds=1, repeats=max(1, min(splits // folds, _MOST_INNER_REPEATS)))


def outer_split(problem: Problem, nesting: Nesting, fold: int) -> RowPair:
    """Return the rows that a fold searches, and those that it tests.

    `fold` counts on through the rounds. If the user gave splits, they are the folds.
    """
    if problem.given_splits:
        return _given_fold(problem.given_splits, len(problem.y), fold)
    rows = np.arange(len(problem.y))
    if problem.held_out is not None:
        rows = rows[~problem.held_out]
    if problem.times is not None:
        return _fold_by_time(problem, rows, nesting.searches, fold)
    if len(np.unique(_groups_of(problem, rows))) < _FEWEST_GROUPS:
        raise FeatscapeError(
            "a recommendation needs three groups or more, beside any that are held out, to test "
            "it on new ones"
        )
    return stratified_fold(problem, rows, nesting.folds, fold)


def fewer_rows(problem: Problem, nesting: Nesting, train: NDArray) -> NDArray:
    """Return the same share of a fold's training rows as those are of the table."""
    if problem.times is not None:
        _, latest = Timeline(problem, train).cut(_SHARE_LACKED)
        return latest
    # The last fold is the smallest, so a lone group stays.
    kept, _ = stratified_fold(problem, train, nesting.folds, nesting.folds - 1)
    return kept


def inner_settings(outer: Settings, nesting: Nesting, fold: int, grouped: bool) -> Settings:
    """Return the settings of a fold's search: repeated splits, with a seed of the fold's own."""
    settings = outer.with_repeated_splits(nesting.repeats, grouped)
    return replace(settings, seed=(outer.seed + 1 + fold) % 2**32)


def inner_problem(problem: Problem, nesting: Nesting, fold: int) -> Problem:
    """Return the problem that a fold searches, in which all but its training rows are held out."""
    train, _ = outer_split(problem, nesting, fold)
    held_out = np.ones(len(problem.y), bool)
    held_out[train] = False
    settings = inner_settings(problem.settings, nesting, fold, problem.row_groups is not None)
    return replace(problem, settings=settings, held_out=held_out, given_splits=None)


def _groups_of(problem: Problem, rows: NDArray) -> NDArray:
    """Label the rows that must stay together. With no groups, each row is a group by itself."""
    return rows if problem.row_groups is None else problem.row_groups[rows]


def stratified_fold(problem: Problem, rows: NDArray, folds: int, fold: int) -> RowPair:
    """Split `rows` into one fold and the rest, with whole groups and each stratum spread evenly."""
    round_number, fold_in_round = divmod(fold, folds)
    _, first_rows, group_of_row = np.unique(
        _groups_of(problem, rows), return_index=True, return_inverse=True
    )
    # Groups are sorted by their first row's stratum, at random within it, and dealt in turn.
    rng = np.random.RandomState([problem.settings.seed, round_number])
    strata = problem.target.take(rows).strata
    order = np.lexsort((rng.permutation(len(first_rows)), strata[first_rows]))
    fold_of_group = np.argsort(order) % folds
    is_tested = fold_of_group[group_of_row] == fold_in_round
    return rows[~is_tested], rows[is_tested]


def _fold_by_time(problem: Problem, rows: NDArray, folds: int, fold: int) -> RowPair:
    """Split `rows` into those before a fold's origin, and those after it."""
    timeline = Timeline(problem, rows)
    if timeline.moments < _FEWEST_TIMES:
        raise FeatscapeError(
            f"a recommendation needs {_FEWEST_TIMES} distinct times or more, beside any that are "
            f"held out, to test it on later ones; there are {timeline.moments}"
        )
    span = max(0, timeline.last_arrival() - _FIRST_ORIGIN)
    origin = _FIRST_ORIGIN + span * fold / folds
    train, test = timeline.split(origin, fewest_past=_FEWEST_SEARCHED_TIMES)
    if fold == 0:  # whose test rows include those of all the others
        require_every_class(problem, test)
    return train, test


def _given_fold(splits: list[RowPair], row_count: int, fold: int) -> RowPair:
    """Return one of a user's splits, or of a few merged ones that still test all their rows."""
    if len(splits) <= _MOST_GIVEN_FOLDS:
        return splits[fold]
    disjoint, overlapping = _separate_disjoint(splits, row_count)
    if len(disjoint) <= _MOST_GIVEN_FOLDS:
        return [*disjoint, *overlapping][fold]

    positions = np.arange(len(disjoint))
    (first_train, _), (last_train, _) = splits[0], splits[-1]
    if np.isin(first_train, last_train).all():
        # Each split trains on the past, so those that follow one another go together.
        fold_of_split = positions * _MOST_GIVEN_FOLDS // len(disjoint)
    else:
        # Splits that follow one another may well test the same class, so they go apart.
        fold_of_split = positions % _MOST_GIVEN_FOLDS
    merged = [disjoint[position] for position in positions[fold_of_split == fold]]
    trains, tests = zip(*merged, strict=True)
    return reduce(np.intersect1d, trains), np.concatenate(tests)


def _separate_disjoint(
    splits: list[RowPair], row_count: int
) -> tuple[list[RowPair], list[RowPair]]:
    """Pick, in order, splits that test no row twice between them. Return those, and the others."""
    disjoint, overlapping = [], []
    is_tested = np.zeros(row_count, bool)
    for train, test in splits:
        if is_tested[test].any():
            overlapping.append((train, test))
        else:
            disjoint.append((train, test))
            is_tested[test] = True
    return disjoint, overlapping
