"""Have cheap models search the subsets, and list those that are worth judging."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featscape.api import score
from featscape.core.spaces import Cube, UpToSize
from featscape.core.subsets import positions_of, subset_at
from featscape.scoring.problem import Problem
from featscape.selection.candidates import Searcher, searchers_for
from featscape.selection.choosing import FeatureCosts
from featscape.selection.effort import SCREENED_ROWS, SEARCHED_ROWS, search_repeats, search_space
from featscape.selection.judging import ranking_problem
from featscape.selection.screening import Screening, screen
from featscape.selection.shortlist import front_of_landscape
from featscape.selection.thinning import thin_keeping_rare_classes

# Up to this many features, one that fails the screening is still searched if there is room. The
# best of so few owes little to chance.
_FEW_FEATURES = 32
# Screening holds at most about this many cells.
_MOST_SCREENED_CELLS, _FEWEST_SCREENED_ROWS = 10**7, 250
# Past the sizes that are searched, each larger subset has this many times the features.
_GROWTH = 1.5
# A front by cost may be long, and so many of its subsets are judged.
_MOST_PER_SEARCH = 16


class Search(NamedTuple):
    """A search holds the subsets that are worth judging, and says how they were found.

    Attributes:
        shortlist: The best of each size or cost under the linear searcher and under the better of
            the others, and larger subsets of the screening's best features.
        favourites: The best of all under each of those two.
        spaces: The space that each searcher scored, by its model's name.
        screening: The ranking of the features, if there were too many to search them all.
        searched: The problem that they scored, with its rows and its splits.
    """

    shortlist: list[int]
    favourites: list[int]
    spaces: dict[str, Cube | UpToSize]
    screening: Screening | None
    searched: Problem


def search(problem: Problem, costs: FeatureCosts) -> Search:
    """Search the subsets of a problem that has no held-out rows."""
    searched = thin_keeping_rare_classes(problem, SEARCHED_ROWS)
    if problem.given_splits:
        grouped = problem.row_groups is not None
        settings = problem.settings.with_repeated_splits(search_repeats(len(problem.y)), grouped)
        searched = replace(searched, settings=settings, given_splits=None)
    searched = ranking_problem(searched)
    searchers = searchers_for(searched)

    order, screening = list(range(problem.n)), None
    if any(_space(problem.n, searcher, costs).n < problem.n for searcher in searchers):
        rows = max(_FEWEST_SCREENED_ROWS, _MOST_SCREENED_CELLS // problem.X.shape[1])
        screening = screen(thin_keeping_rare_classes(problem, min(SCREENED_ROWS, rows)))
        is_few = problem.n <= _FEW_FEATURES
        order = screening.order[: problem.n if is_few else screening.passed]
    if not order:
        return Search([0], [0], {}, screening, searched)

    fronts, spaces = [], {}
    for searcher in searchers:
        space = spaces[searcher.candidate.model] = _space(len(order), searcher, costs)
        features = sorted(order[: space.n])
        narrow = searcher.candidate.on(searched.take_features(features))
        front = front_of_landscape(score(narrow, space), costs.of_features(features))
        fronts.append({_widened(p.subset, features, problem.n): p.error for p in front})

    shortlist, favourites = [], []
    linear, *others = fronts
    for errors in linear, min(others, key=lambda errors: min(errors.values())):
        subsets = list(errors)
        shortlist += subsets[:: math.ceil((len(subsets) - 1) / _MOST_PER_SEARCH) or 1]
        favourites.append(min(subsets, key=errors.__getitem__))
    widest = max(space.n for space in spaces.values())
    for size in _growing_sizes(widest, min(len(order), costs.max_size)):
        shortlist.append(subset_at(order[:size], problem.n))
    shortlist = list(dict.fromkeys(shortlist + favourites))
    return Search(shortlist, favourites, spaces, screening, searched)


def _space(n: int, searcher: Searcher, costs: FeatureCosts) -> Cube | UpToSize:
    return search_space(n, searcher.most_features, costs.max_size)


def _widened(subset: int, features: list[int], n: int) -> int:
    """Return the index among all n features of a subset of only some."""
    return subset_at((features[place] for place in positions_of(subset, len(features))), n)


def _growing_sizes(above: int, largest: int) -> list[int]:
    """List sizes that grow by equal factors from one that is left out, up to the `largest`."""
    if largest <= above:
        return []
    steps = math.ceil(math.log(largest / above, _GROWTH))
    return np.geomspace(above, largest, steps + 1)[1:].round().astype(int).tolist()
