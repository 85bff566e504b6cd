"""Find the column, or the set of columns, whose values identify subjects.

The evidence is that the error rises when the rows of each value stay on one side of the split.
It rises for an honest category too, so the less the values look like subjects, the more it must.
A suspect goes through three steps:

1. `_gather` measures its own errors and counts its signs, which is cheap.
2. `_shortlist` keeps the few that may leak.
3. `_examine` compares rows by their other columns, and decides.
"""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from featscape.leaks.level_errors import LevelErrors, level_errors, nearest_errors
from featscape.leaks.numeric_targets import with_two_classes
from featscape.leaks.signs import (
    Sign,
    follows_order,
    has_constants,
    is_calendar,
    layout_signs,
    needed_rise,
    signs_of,
)
from featscape.leaks.suspects import Suspect, joint_suspects, single_suspects
from featscape.leaks.value_codes import joint_codes, level_codes, surprise
from featscape.scoring.problem import Problem
from featscape.scoring.timeline import Timeline

# With times, levels leak only if this share of the later rows has a level from the past.
_LEAST_RETURNING = 0.25
# With so many signs, the values' order is no defence: IDs are often given out class by class.
_SURE_OF_NUMBERS, _SURE_OF_LABELS = 4, 2
# A level is pure if its own rows leave at most this share of the error on new levels.
_LEFT_IF_PURE = 0.15
# Where other columns predict the class well, mixing must still hide this share of guessing's error.
_LEAST_RISE, _LEAST_RISE_OF_A_SET = 0.1, 0.25
_LEAST_SURPRISE = 5
# Comparing rows by their other columns is the costly step.
_MOST_EXAMINED = 8
# One column is constant within another's levels if it adds at most this share of further levels.
_EXCEPTIONS = 0.05


class Subjects(NamedTuple):
    """The columns that identify subjects, and the evidence that they do.

    Attributes:
        columns: One column, or several that do so together.
        levels: The number of subjects.
        mixed_error: The error when a subject's rows may lie on both sides of a split.
        apart_error: The error when they stay on one side.
        signs: What else makes them look like subjects.
    """

    columns: tuple[str, ...]
    levels: int
    mixed_error: float
    apart_error: float
    signs: tuple[Sign, ...]


class _Comparison(NamedTuple):
    """This holds an error with a level's rows mixed and apart, over so many rows."""

    mixed: float
    apart: float
    rows: int

    @property
    def rise(self) -> float:
        """The share of the error apart that mixing hides."""
        return max(0, 1 - self.mixed / self.apart) if self.apart else 0


class _Evidence(NamedTuple):
    """This holds what is known of a suspect without comparing rows by their other columns."""

    suspect: Suspect
    errors: LevelErrors
    levels: int
    signs: tuple[Sign, ...]
    is_category: bool
    follows_order: bool
    needed_surprise: float

    @property
    def is_laid_out(self) -> bool:
        """Whether one column's levels have the layout of repeated measurements."""
        return self.suspect.is_single and (Sign.EQUAL in self.signs or Sign.TOGETHER in self.signs)

    @property
    def alone(self) -> _Comparison:
        """The errors when only the suspect is known."""
        same, adjacent, other = self.errors
        sure = _SURE_OF_LABELS if self.is_category else _SURE_OF_NUMBERS
        if not self.suspect.is_single or len(self.signs) >= sure:
            apart = other
        elif self.follows_order:
            apart = same  # a model places a new value by its order
        else:
            apart = min(adjacent, other)
        return _Comparison(same, apart, len(self.suspect.rows) - self.levels)

    @property
    def is_plain(self) -> bool:
        """Whether the column's own errors decide, whatever the other columns explain.

        They do if its levels were plainly designed, or are so pure that a search would take this
        one column in place of the others.
        """
        is_designed = Sign.EQUAL in self.signs and len(self.signs) >= 2
        is_pure = bool(self.signs) and self.alone.mixed <= _LEFT_IF_PURE * self.alone.apart
        return self.suspect.is_single and (is_designed or is_pure) and self.convicts(self.alone)

    @property
    def promise(self) -> float:
        """By how much the rise in error exceeds what the signs call for."""
        return self.alone.rise - needed_rise(self.suspect, self.signs)

    def convicts(self, errors: _Comparison) -> bool:
        """Say whether an error rises by as much as the signs call for, and by more than luck."""
        is_large = errors.rise >= needed_rise(self.suspect, self.signs)
        is_sure = surprise(errors.rows, errors.mixed, errors.apart) >= self.needed_surprise
        return is_large and is_sure

    def with_constants(self) -> "_Evidence":
        """Return the evidence with the one sign that is costly to look for."""
        return self._replace(signs=(*self.signs, Sign.CONSTANTS))


def find_subjects(problem: Problem, kept: Collection[str] = ()) -> list[Subjects]:
    """Return the columns that identify subjects, the likeliest first, or else one such set.

    The user vouches for the `kept` columns, and so for any other that marks the same subjects.
    """
    problem = with_two_classes(problem)
    rng = np.random.default_rng(problem.settings.seed)
    found = _examine_all(problem, single_suspects(problem), kept, rng)
    if not found:
        found = _examine_all(problem, joint_suspects(problem, rng), kept, rng)
        found.sort(key=lambda pair: (pair[1].mixed_error / pair[1].apart_error, pair[1].levels))
        found = found[:1]
    vouched = [suspect for suspect, subjects in found if set(subjects.columns) & set(kept)]
    return [
        subjects
        for suspect, subjects in found
        if not any(_is_constant_within(suspect, other) for other in vouched)
    ]


def _examine_all(
    problem: Problem, suspects: Iterable[Suspect], kept: Collection[str], rng: np.random.Generator
) -> list[tuple[Suspect, Subjects]]:
    """Return those of the most promising suspects that prove to be subjects."""
    found = []
    for evidence in _shortlist(problem, suspects, kept):
        suspect = evidence.suspect
        if has_constants(problem, suspect, rng):
            evidence = evidence.with_constants()
        if errors := _examine(problem, evidence, rng):
            names = tuple(problem.column_names[place] for place in suspect.columns)
            subjects = Subjects(names, evidence.levels, errors.mixed, errors.apart, evidence.signs)
            found.append((suspect, subjects))
    return sorted(found, key=lambda pair: (-len(pair[1].signs), -pair[1].levels))


def _shortlist(
    problem: Problem, suspects: Iterable[Suspect], kept: Collection[str]
) -> list[_Evidence]:
    """Return the most promising of the suspects that may leak."""
    kept_places = {place for place, name in enumerate(problem.column_names) if name in kept}
    # Kept columns have a list of their own, so that they cannot crowd the others out.
    vouched: list[_Evidence] = []
    others: list[_Evidence] = []
    for suspect in suspects:
        evidence = _gather(problem, suspect)
        if evidence is None:
            continue
        at_most = evidence.with_constants()
        may_leak = at_most.convicts(at_most.alone) or evidence.is_laid_out
        if may_leak and not is_calendar(suspect) and _is_divided(problem, suspect):
            best = vouched if kept_places.intersection(suspect.columns) else others
            best.append(evidence)
            best.sort(key=lambda entry: -entry.promise)
            del best[_MOST_EXAMINED:]
    return vouched + others


def _gather(problem: Problem, suspect: Suspect) -> _Evidence | None:
    """Return the evidence on a suspect, or None if no sign could make it leak."""
    codes, y = level_codes(suspect.codes[suspect.rows]), problem.y[suspect.rows]
    # Among many columns, and still more sets of them, luck alone gives some a surprising rise.
    picks = len(suspect.columns)
    needed_surprise = picks * (_LEAST_SURPRISE + math.log(len(problem.column_names)))
    errors, levels = level_errors(codes, y), int(codes.max()) + 1
    is_surprising = surprise(len(codes) - levels, errors.same, errors.other) >= needed_surprise
    if not is_surprising and not (suspect.is_single and layout_signs(codes)):
        return None
    return _Evidence(
        suspect=suspect,
        errors=errors,
        levels=levels,
        signs=tuple(signs_of(problem, suspect)),
        is_category=bool(problem.categorical[suspect.columns[0]]),
        follows_order=follows_order(codes, y),
        needed_surprise=needed_surprise,
    )


def _examine(problem: Problem, evidence: _Evidence, rng: np.random.Generator) -> _Comparison | None:
    """Return the errors that show a suspect's levels to be subjects, or None if none do."""
    if evidence.is_plain:
        return evidence.alone
    least_share = _LEAST_RISE if evidence.suspect.is_single else _LEAST_RISE_OF_A_SET
    for errors in _compare_by_other_columns(problem, evidence, rng):
        matters = errors.apart - errors.mixed >= least_share * evidence.errors.other
        if matters and evidence.convicts(errors):
            return errors
    return None


def _compare_by_other_columns(
    problem: Problem, evidence: _Evidence, rng: np.random.Generator
) -> list[_Comparison]:
    """List the errors once the other columns may help, as they explain why a region is alike."""
    suspect, alone = evidence.suspect, evidence.alone
    if not evidence.convicts(alone) and not evidence.is_laid_out:
        return []
    others = list(range(len(problem.column_names)))
    if suspect.is_single:
        others.remove(suspect.columns[0])
    nearest = nearest_errors(problem, suspect.codes, others, rng)
    if nearest is None:
        return [alone]
    apart = min(alone.apart, nearest.apart)
    comparisons = [alone._replace(apart=apart)]
    if evidence.is_laid_out:
        # Subjects who each have every class still leak, if the other columns tell them apart.
        comparisons.append(_Comparison(nearest.mixed, apart, nearest.tested))
    return comparisons


def _is_divided(problem: Problem, suspect: Suspect) -> bool:
    """Say whether a split puts a level on both sides. The user's own splits may never do so."""
    codes = suspect.codes
    if problem.times is not None:
        # Splits by time keep apart the levels that come and go, such as each day's weather.
        past, later = Timeline(problem).cut(1 / 2)
        return bool(np.isin(codes[later], codes[past]).mean() >= _LEAST_RETURNING)
    if not problem.given_splits:
        return True
    return any(np.isin(codes[test], codes[train]).any() for train, test in problem.given_splits)


def _is_constant_within(suspect: Suspect, other: Suspect) -> bool:
    """Say whether each level of `other` has one level of `suspect`, with few exceptions."""
    rows = np.intersect1d(suspect.rows, other.rows)
    if len(rows) == 0:
        return False
    both = joint_codes(suspect.codes[rows], other.codes[rows])
    return bool(both.max() + 1 <= (1 + _EXCEPTIONS) * len(np.unique(other.codes[rows])))
