"""List the columns, alone and together, whose values could stand for subjects.

Nothing here looks at the class.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.data.repeated_values import count_repeats
from featscape.leaks.value_codes import (
    Codes,
    effective_levels,
    first_rows,
    joint_codes,
    level_codes,
)
from featscape.scoring.problem import Problem

# With fewer effective levels than this, a column is a category, whatever it predicts.
_FEWEST_LEVELS = 4.5
# At least this share of the rows must have their level in common with another.
_LEAST_REPEATED = 0.2
# Agreement between rows is measured on this many pairs of them.
_FEWEST_PAIRS, _MOST_PAIRS = 8, 2000
# These bound the search for sets of columns: the columns that it looks at, those that it starts a
# set from, the size of a set, and the columns that it adds on trial to rank the starts.
_MOST_COLUMNS, _MOST_STARTS, _MOST_JOINED, _TRIAL_STEPS = 128, 5, 8, 2
# This is the least agreement beyond chance that counts, as Cohen's kappa.
_LINKED = 0.03
# Rows must agree in all the columns of a set this many times as often as independent ones would.
_TIMES_CHANCE = 2


class Suspect(NamedTuple):
    """A suspect is a set of columns that may mark subjects, with the level of each row in them.

    `rows` leaves out those with a missing value, and all but one of a level's rows in each
    group, since no split divides them. `effective_levels` counts the levels that repeat in them.
    """

    columns: tuple[int, ...]
    codes: Codes
    rows: NDArray[np.int64]
    effective_levels: float

    @property
    def is_single(self) -> bool:
        """Whether the suspect is one column."""
        return len(self.columns) == 1


def single_suspects(problem: Problem, places: Iterable[int] | None = None) -> Iterator[Suspect]:
    """Yield each column, or each at `places`, that has enough levels with enough repeats."""
    for place, cells in _repeating_columns(problem, places):
        codes, is_missing = level_codes(cells), np.isnan(cells)
        codes = np.where(is_missing, codes.max() + np.cumsum(is_missing), codes)
        yield from _if_plausible(problem, (place,), codes, np.flatnonzero(~is_missing))


def joint_suspects(problem: Problem, rng: np.random.Generator) -> Iterator[Suspect]:
    """Yield the sets of linked columns that have enough levels with enough repeats."""
    repeating = islice(_repeating_columns(problem), _MOST_COLUMNS)
    columns = {place: level_codes(cells) for place, cells in repeating}
    for places, codes in _linked_columns(columns, problem.row_groups, rng):
        yield from _if_plausible(problem, places, codes, np.arange(len(codes)))


def _repeating_columns(
    problem: Problem, places: Iterable[int] | None = None
) -> Iterator[tuple[int, NDArray]]:
    """Yield the place and the cells of each column whose values often recur."""
    columns = np.arange(problem.X.shape[1]) if places is None else np.fromiter(places, np.int64)
    # Counting repeats is quicker than coding, and rules out most measurements.
    share_repeating = count_repeats(problem.X, columns) / max(len(problem.X) - 1, 1)
    for place in columns[(share_repeating >= _LEAST_REPEATED / 2) & (share_repeating < 1)].tolist():
        yield place, np.ascontiguousarray(problem.X[:, place])


def _if_plausible(
    problem: Problem, columns: tuple[int, ...], codes: Codes, rows: NDArray
) -> Iterator[Suspect]:
    """Yield these columns as a suspect, if splits could divide enough of their levels."""
    if codes.max() + 1 < _FEWEST_LEVELS:
        return
    share_present = len(rows) / len(codes)
    if problem.row_groups is not None:
        rows = rows[first_rows(joint_codes(codes[rows], problem.row_groups[rows]))]
    sizes = np.bincount(codes[rows])
    repeated = sizes[sizes > 1]
    share_repeated = share_present * repeated.sum() / len(rows)
    if share_repeated >= _LEAST_REPEATED and effective_levels(repeated) >= _FEWEST_LEVELS:
        yield Suspect(columns, codes, rows, effective_levels(repeated))


def _linked_columns(
    columns: dict[int, Codes], groups: Codes | None, rng: np.random.Generator
) -> Iterator[tuple[tuple[int, ...], Codes]]:
    """Yield sets of columns whose values come together more often than chance would have it.

    Rows that agree in one constant of a subject are often that subject's, and so agree in its
    other constants too. A set grows by the column in which its rows agree most.
    """
    if len(columns) < 2:
        return
    places = list(columns)
    table = np.column_stack(list(columns.values()))
    rows = np.arange(len(table)) if groups is None else first_rows(groups)
    rows = rng.permutation(rows)
    by_chance = np.array([chance_of_agreeing(codes[rows]) for codes in columns.values()])

    def agreements(codes: Codes) -> NDArray[np.bool_]:
        first, second = pairs_within(codes, rows)
        return table[first] == table[second]

    # A column of few levels says little of the subject, so the sets start from the others.
    many_levelled = np.flatnonzero(by_chance < 1 / 4).tolist()
    kappa_gains = {
        start: _kappa_gain(agreements(table[:, start]), by_chance) for start in many_levelled
    }
    seen = set()
    for start in sorted(many_levelled, key=lambda start: -kappa_gains[start])[:_MOST_STARTS]:
        chosen, codes = [start], table[:, start]
        while len(chosen) < _MOST_JOINED:
            links = _links(agreements(codes), by_chance)
            links[chosen] = 0
            if not links.any():
                break
            added = int(links.argmax())
            chosen.append(added)
            finer = joint_codes(codes, table[:, added])
            key = tuple(sorted(places[column] for column in chosen))
            is_linked = chance_of_agreeing(finer[rows]) > _TIMES_CHANCE * by_chance[chosen].prod()
            if is_linked and finer.max() > codes.max() and key not in seen:
                seen.add(key)
                yield key, finer
            codes = finer


def _links(agrees: NDArray[np.bool_], by_chance: NDArray) -> NDArray[np.float64]:
    """Return each column's kappa over some pairs of rows, or 0 where luck could explain it."""
    if len(agrees) < _FEWEST_PAIRS:
        return np.zeros(len(by_chance))
    kappa = kappa_of(agrees, by_chance)
    standard_error = np.sqrt(by_chance / np.maximum(1 - by_chance, 1e-9) / len(agrees))
    return np.where(kappa >= np.maximum(3 * standard_error, _LINKED), kappa, 0)


def _kappa_gain(agrees: NDArray[np.bool_], by_chance: NDArray) -> float:
    """Return the most that a column's kappa gains, once the pairs agree in a few more columns.

    A subject's constants soon agree always. Measurements that are merely correlated never do.
    """
    at_first = links = _links(agrees, by_chance)
    gain = 0.0
    for _ in range(_TRIAL_STEPS):
        # A column in which all the pairs agree would rule none of them out.
        links = np.where(agrees.all(axis=0), 0, links)
        if not links.any():
            break
        agrees = agrees[agrees[:, links.argmax()]]
        could_disagree = ~agrees.all(axis=0)
        links = _links(agrees, by_chance)
        gain = max(gain, float(np.max(np.where(could_disagree, links - at_first, 0))))
    return gain


def pairs_within(codes: Codes, shuffled_rows: NDArray) -> tuple[NDArray, NDArray]:
    """Return a sample of the pairs of rows that have the same code."""
    order = np.argsort(codes[shuffled_rows], kind="stable")
    rows = shuffled_rows[order]
    paired = np.flatnonzero(codes[rows[1:]] == codes[rows[:-1]])
    paired = paired[:: len(paired) // _MOST_PAIRS + 1]
    return rows[paired], rows[paired + 1]


def chance_of_agreeing(values: NDArray) -> float:
    """Return the probability that two different rows have the same value."""
    sizes = np.unique(values, return_counts=True)[1]
    return float(sizes @ (sizes - 1)) / max(len(values) * (len(values) - 1), 1)


def kappa_of(agrees: NDArray[np.bool_], by_chance: NDArray) -> NDArray[np.float64]:
    """Return each column's agreement over some pairs of rows: 0 by chance, and 1 if they all do."""
    return (agrees.mean(axis=0) - by_chance) / np.maximum(1 - by_chance, 1e-9)
