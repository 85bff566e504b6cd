"""Tell how much a suspect's levels look like subjects, and so how far its error must rise."""

import math
from collections.abc import Collection
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from featscape.leaks.suspects import Suspect, chance_of_agreeing, kappa_of, pairs_within
from featscape.leaks.value_codes import Codes, effective_levels, level_codes
from featscape.scoring.problem import Problem

# The share of the error that mixing the rows must hide, with 0, 1, 2, and 3 or more signs.
_NEEDED_RISE = (0.85, 0.5, 0.35, 0.2)
# With fewer effective levels than this, a suspect must show two signs.
_FEW_LEVELS = 8
# A trial seldom has this many treatments.
_LEVELS_OF_A_TRIAL = 15
# These are what the signs call many levels, and few rows for each.
_MANY_LEVELS, _FEW_ROWS = 25, 12
# A level's rows lie together if this share of them follow another of its rows.
_ADJACENT_SHARE = 0.8
# A level has a class of its own if this share of its rows have it. That is a sign if it holds for
# this share of the rows among so many levels, and no one class is that of more than this share.
_OWN_SHARE, _ROWS_WITH_OWN_CLASS, _LEVELS_FOR_OWN_CLASS, _COMMONEST_SHARE = 0.7, 0.85, 15, 0.75
# A column in which two rows agree this often by chance hardly varies at all.
_NEARLY_ONE_VALUE = 0.9
# A constant column has this agreement beyond chance, as Cohen's kappa.
_CONSTANT = 0.95


class Sign(StrEnum):
    """A sign suggests that levels are subjects. Its value is how a message words it."""

    MANY = "there are many of them"
    FEW_ROWS = "each has few rows"
    EQUAL = "they are about equal in size"
    TOGETHER = "the rows of each lie together"
    CONSTANTS = "another column is constant in each"
    SCATTERED = "they are scattered like measurements"
    OWN_CLASS = "nearly each has a class of its own"


def needed_rise(suspect: Suspect, signs: Collection[Sign]) -> float:
    """Return the share of the error that mixing a level's rows must hide to stop a run."""
    count = len(signs)
    is_laid_out = Sign.EQUAL in signs and Sign.TOGETHER in signs
    if suspect.effective_levels < _FEW_LEVELS:
        if count < 2:
            return math.inf
        # So few levels show a sign or two in many an experiment.
        count -= 1 if is_laid_out else 2
    elif is_laid_out and count == 2 and suspect.effective_levels < _LEVELS_OF_A_TRIAL:
        count = 1  # any balanced trial that is sorted has both
    else:
        if Sign.EQUAL in signs and count >= 2:
            count += 1  # such levels are equal only by design
        if Sign.MANY in signs and not suspect.is_single:
            count -= 1  # any few columns together have many levels
    return _NEEDED_RISE[min(count, len(_NEEDED_RISE) - 1)]


def signs_of(problem: Problem, suspect: Suspect) -> list[Sign]:
    """Return the signs that the suspect shows without a look at the other columns."""
    codes = level_codes(suspect.codes[suspect.rows])
    sizes = np.bincount(codes)
    signs = []
    if effective_levels(sizes) >= _MANY_LEVELS:
        signs.append(Sign.MANY)
        if sizes @ sizes / len(codes) <= _FEW_ROWS:
            signs.append(Sign.FEW_ROWS)
    elif _has_scattered_values(problem, suspect):
        signs.append(Sign.SCATTERED)
    signs += layout_signs(codes)
    # Measurements have a class of their own wherever they predict it, so only labels count.
    is_label = suspect.is_single and problem.categorical[suspect.columns[0]]
    if is_label and _have_own_classes(codes, problem.y[suspect.rows]):
        signs.append(Sign.OWN_CLASS)
    return signs


def layout_signs(codes: Codes) -> list[Sign]:
    """Return the signs that levels have the layout of repeated measurements."""
    signs = []
    if _are_equal(np.bincount(codes)):
        signs.append(Sign.EQUAL)
    if _lie_together(codes):
        signs.append(Sign.TOGETHER)
    return signs


def is_calendar(suspect: Suspect) -> bool:
    """Say whether a few levels lie in long runs and then come back, as months do."""
    codes = level_codes(suspect.codes[suspect.rows])
    if suspect.effective_levels >= _MANY_LEVELS or not _lie_together(codes):
        return False
    starts_a_run = np.append(True, codes[1:] != codes[:-1])
    return bool(np.mean(np.bincount(codes[starts_a_run]) > 1) > 1 / 2)


def follows_order(codes: Codes, y: Codes) -> bool:
    """Say whether the levels' commonest class changes under half as often as in a random order."""
    classes, _ = _commonest_classes(codes, y)
    changes_by_chance = (len(classes) - 1) * (1 - chance_of_agreeing(classes))
    changes = np.count_nonzero(np.diff(classes))
    return bool(changes < round(changes_by_chance / 2, 9))


def _commonest_classes(codes: Codes, y: Codes) -> tuple[Codes, NDArray]:
    """Return each level's commonest class, and how many of its rows have that."""
    width = y.max() + 1
    cells, counts = np.unique(codes * width + y, return_counts=True)
    levels, classes = np.divmod(cells, width)
    order = np.lexsort((-counts, levels))
    commonest = order[np.unique(levels[order], return_index=True)[1]]
    return classes[commonest], counts[commonest]


def _have_own_classes(codes: Codes, y: Codes) -> bool:
    """Say whether hardly any level mixes the classes. Among many categories, some would."""
    sizes = np.bincount(codes)
    if effective_levels(sizes) < _LEVELS_FOR_OWN_CLASS:
        return False
    classes, counts = _commonest_classes(codes, y)
    has_own_class = (counts >= _OWN_SHARE * sizes) & (sizes > 1)
    are_varied = np.bincount(classes, sizes).max() <= _COMMONEST_SHARE * len(codes)
    return bool(are_varied and has_own_class[codes].mean() >= _ROWS_WITH_OWN_CLASS)


def _lie_together(codes: Codes) -> bool:
    repeats = len(codes) - (codes.max() + 1)
    return bool(np.sum(codes[1:] == codes[:-1]) >= _ADJACENT_SHARE * repeats)


def _are_equal(sizes: NDArray) -> bool:
    """Say whether levels are more equal in size than if each row's were drawn at random."""
    # The variance of the sizes would then be about their mean.
    is_even = sizes.var() < (sizes.mean() - 1) / 5
    # A few subjects drop out of a study, which leaves most with the planned number of rows.
    planned = np.bincount(sizes).argmax()
    return bool(is_even or (planned > 2 and np.mean(sizes == planned) > 2 / 3))


def has_constants(problem: Problem, suspect: Suspect, rng: np.random.Generator) -> bool:
    """Say whether a column varies between the levels, and hardly ever within one."""
    first, second = pairs_within(suspect.codes, rng.permutation(suspect.rows))
    cells = problem.X[first]
    agrees = (cells == problem.X[second]) | (np.isnan(cells) & np.isnan(problem.X[second]))
    agrees[:, suspect.columns] = False
    for place in np.flatnonzero(agrees.mean(axis=0) >= _CONSTANT):
        by_chance = chance_of_agreeing(cells[:, place])
        if (
            by_chance < _NEARLY_ONE_VALUE
            and kappa_of(agrees[:, place], np.array(by_chance)) >= _CONSTANT
        ):
            return True
    return False


def _has_scattered_values(problem: Problem, suspect: Suspect) -> bool:
    """Say whether a numeric column's values are unevenly spaced, as codes and ratings are not."""
    if not suspect.is_single or problem.categorical[suspect.columns[0]]:
        return False
    gaps = np.diff(np.unique(problem.X[suspect.rows, suspect.columns[0]]))
    is_wider_than_least = gaps > 1.01 * gaps.min()  # beyond what rounding explains
    return bool(is_wider_than_least.mean() > 0.5)
