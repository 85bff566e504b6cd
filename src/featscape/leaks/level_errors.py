"""Measure how much worse a row's class is guessed once its level is kept on one side.

Every error here is that of copying the class of one other row, so they can be compared.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.leaks.value_codes import Codes, level_codes
from featscape.scoring.problem import Problem

_MOST_TESTED, _MOST_SEARCHED, _MOST_COLUMNS = 1000, 4000, 30
_BINS, _MOST_CATEGORIES = 8, 32


class LevelErrors(NamedTuple):
    """The errors of copying the class of a row of the same level, the next level or any other."""

    same: float
    adjacent: float
    other: float


def level_errors(codes: Codes, y: Codes) -> LevelErrors:
    """Return the errors, as means over the rows whose level has another row."""
    sizes, class_sizes = np.bincount(codes), np.bincount(y)
    width = len(class_sizes)
    # A cell holds the rows of one level and one class.
    cells, counts = np.unique(codes * width + y, return_counts=True)
    levels, classes = np.divmod(cells, width)
    level_sizes = sizes[levels]
    same = (counts - 1) / np.maximum(level_sizes - 1, 1)
    other = (class_sizes[classes] - counts) / (len(y) - level_sizes)

    adjacent, sides = np.zeros(len(cells)), np.zeros(len(cells))
    for step in (-1, 1):
        places = np.minimum(np.searchsorted(cells, cells + step * width), len(cells) - 1)
        exists = cells[places] == cells + step * width
        adjacent += np.where(exists, counts[places] / level_sizes[places], 0)
        sides += (levels + step >= 0) & (levels + step < len(sizes))
    weights = np.where(level_sizes > 1, counts, 0)
    agreements = (same, adjacent / sides, other)
    return LevelErrors(*(1 - float(weights @ share) / weights.sum() for share in agreements))


class NearestErrors(NamedTuple):
    """The errors of copying the class of the most similar row, of any level or of another."""

    mixed: float
    apart: float
    tested: int


def nearest_errors(
    problem: Problem, codes: Codes, columns: list[int], rng: np.random.Generator
) -> NearestErrors | None:
    """Return the errors when rows are compared by `columns`, or None if none of them can serve."""
    rows = rng.permutation(sample_levels(codes, _MOST_SEARCHED, rng))
    y, codes = problem.y[rows], codes[rows]
    points = _coordinates(problem, rows, columns)
    tested = np.flatnonzero(np.bincount(codes)[codes] > 1)[:_MOST_TESTED]
    if points is None or len(tested) == 0:
        return None
    # |a - b|^2 = |a|^2 - 2 a.b + |b|^2, and the first term is the same for all of a row's rivals.
    distances = np.square(points).sum(axis=1) - 2 * points[tested] @ points.T
    groups = rows if problem.row_groups is None else problem.row_groups[rows]
    errors = []
    for kept_apart in (groups, codes):
        distances[kept_apart[tested, np.newaxis] == kept_apart] = np.inf
        errors.append(float(np.mean(y[distances.argmin(axis=1)] != y[tested])))
    return NearestErrors(errors[0], errors[1], len(tested))


def sample_levels(codes: Codes, most_rows: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Return up to `most_rows` rows. Small levels are taken whole, and large ones in part."""
    if len(codes) <= most_rows:
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    rows_each = max(40, most_rows // len(sizes))
    rows = np.flatnonzero(rng.random(len(codes)) < rows_each / sizes[codes])
    place_of_level = rng.permutation(len(sizes))
    return rows[np.argsort(place_of_level[codes[rows]], kind="stable")[:most_rows]]


def _coordinates(problem: Problem, rows: NDArray, columns: list[int]) -> NDArray | None:
    """Place the rows in a space where a column counts by what it says of the class."""
    y = problem.y[rows]
    weighted = []
    for place in columns:
        codes = level_codes(problem.X[rows, place])
        sizes = np.bincount(codes)
        if len(sizes) == 1 or (problem.categorical[place] and len(sizes) > _MOST_CATEGORIES):
            continue
        ranks = ((sizes.cumsum() - sizes / 2) / len(rows))[codes]
        bins = codes if problem.categorical[place] else level_codes(np.floor(ranks * _BINS))
        if 0 < bins.max() < len(bins) - 1:
            errors = level_errors(bins, y)
            weighted.append((max(errors.other - errors.same, 1e-3), place, codes, ranks))
    blocks = []
    for weight, place, codes, ranks in sorted(weighted, key=lambda entry: -entry[0])[
        :_MOST_COLUMNS
    ]:
        block = np.eye(codes.max() + 1)[codes] if problem.categorical[place] else ranks[:, None]
        blocks.append((block - block.mean(axis=0)) * np.sqrt(weight / block.var(axis=0).sum()))
    return np.hstack(blocks) if blocks else None
