"""Size the work of `model="auto"` by the shape of the table, and never by a clock."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from featscape.core.spaces import Cube, UpToSize, space_of
from featscape.scoring.losses import ErrorRate, SquaredError
from featscape.scoring.models import Size
from featscape.scoring.problem import Problem, RowPair
from featscape.scoring.settings import Settings
from featscape.scoring.splits import Splits
from featscape.scoring.study_options import chooses_model
from featscape.selection.candidates import linear_model, smooth_metric
from featscape.selection.nesting import FOLDS, Nesting, stratified_fold

# A tall table is thinned to between once and twice so many rows, for each of these steps.
SCREENED_ROWS, SEARCHED_ROWS, JUDGED_ROWS = 2000, 1500, 10_000
# A search has as many splits as make about this many rows in all, and at most so many.
_ROWS_IN_ALL_SPLITS, _MOST_SPLITS = 1800, 8
# Judging takes five folds up to this many rows. Above, it takes as many of three as hold these.
_FEW_ROWS, _ROWS_IN_ALL_FOLDS = 600, 15_000
# The outer folds that are run test about this many rows between them.
_TESTED_ROWS, _FEWEST_SEARCHES = 10_000, 2
# A row of a rare class tells about as much as this many of a table with even classes.
_WORTH_OF_A_RARE_ROW = 50

# The landscape has at most so many errors, and so many predictions of a row's class go into it.
_MOST_ERRORS, _MOST_PREDICTIONS = 2**24, 10**10
# The squared error of least squares touches no row, and costs about as much as this many.
_ROWS_OF_LEAST_SQUARES = 40
# A subset of a capped space shares less work, and costs about this many of a cube's.
_COST_OF_CAPPED = 4
# A searcher takes a capped space over more features, where the user allows no more than so many.
_LARGEST_CAP = 4


def search_repeats(rows: int) -> int:
    """Count the splits of a search. A small table gets more, to make up for its few rows."""
    return min(_MOST_SPLITS, math.ceil(_ROWS_IN_ALL_SPLITS / rows))


def with_search_repeats(settings: Settings, options: Mapping[str, Any], rows: int) -> Settings:
    """Cut the repeats down to those of a search, if the user's `options` leave that to us."""
    if not chooses_model(options) or options.get("repeats") is not None:
        return settings
    if settings.split == "given":
        return settings
    return replace(settings, repeats=min(settings.repeats, search_repeats(rows)))


def landscape_settings(settings: Settings) -> Settings:
    """Return the settings of the landscape that comes with an automatic recommendation."""
    is_ranked_smoothly = settings.loss.is_own or settings.metric == ErrorRate.name
    metric = smooth_metric(settings.task) if is_ranked_smoothly else settings.metric
    return replace(settings, model=linear_model(settings.task), params={}, metric=metric)


def landscape_cap(settings: Settings, size: Size, max_size: int | None) -> int | None:
    """Return the largest size up to which that landscape takes only seconds, or None for all."""
    is_least_squares = settings.metric == SquaredError.name
    predictions = _ROWS_OF_LEAST_SQUARES if is_least_squares else size.rows * size.classes
    affordable = min(_MOST_ERRORS, _MOST_PREDICTIONS // predictions) // settings.scores_per_subset
    largest = min(size.n, max_size or size.n)
    if largest == size.n and size.n < affordable.bit_length():
        return None
    cap = 1
    while cap < largest and space_of(size.n, cap + 1).size * _COST_OF_CAPPED <= affordable:
        cap += 1
    return cap


def search_space(n: int, most_features: int, max_size: int) -> Cube | UpToSize:
    """Return the space of the first few of n features that a searcher scores."""
    if n <= most_features or max_size > _LARGEST_CAP:
        return Cube(min(n, most_features))
    affordable = 2**most_features // _COST_OF_CAPPED
    width = most_features
    while width < n and UpToSize(width + 1, max_size).size <= affordable:
        width += 1
    return UpToSize(width, max_size)


def judging_splits(problem: Problem) -> list[RowPair]:
    """List the splits on which subsets are judged, which are not those of the search."""
    rows = len(problem.y)
    if rows <= _FEW_ROWS:
        folds = used = FOLDS
    else:
        folds, used = 3, min(3, max(1, round(_ROWS_IN_ALL_FOLDS / rows)))
    if problem.times is not None:
        settings = problem.settings.with_repeated_splits(used, grouped=True)
        splits = Splits(replace(problem, settings=settings, given_splits=None))
        return [splits.get(repeat)[:2] for repeat in range(used)]
    pairs = [stratified_fold(problem, np.arange(rows), folds, fold) for fold in range(used)]
    return [(train, test) for train, test in pairs if len(train) and len(test)]


def auto_nesting(problem: Problem) -> Nesting:
    """Plan one round of folds, or only a part of one if that tests rows enough."""
    repeats = min(problem.settings.scores_per_subset, _MOST_SPLITS)
    if problem.given_splits:
        return Nesting.of_given_splits(len(problem.given_splits), search_repeats(len(problem.y)))
    searched = problem.without_held_out()
    groups = searched.row_groups
    independent = len(searched.y) if groups is None else len(np.unique(groups))
    if searched.classes:
        sizes = searched.class_sizes
        independent = min(independent, _WORTH_OF_A_RARE_ROW * int(sizes[sizes > 0].min()))
    searches = min(FOLDS, max(_FEWEST_SEARCHES, math.ceil(FOLDS * _TESTED_ROWS / independent)))
    return Nesting(FOLDS, searches / FOLDS, repeats)
