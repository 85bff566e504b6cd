"""Divide a budget of subsets between uniform probes and searches."""

import math
from dataclasses import dataclass

from featscape.core.errors import FeatscapeError, require_whole
from featscape.core.limits import MAX_BUDGET, MAX_SAMPLED_FEATURES, advise_fewer_subsets

PROBES_PER_TASK = 32
# A search gets at least this many neighbourhoods before the budget goes to starting another.
_MIN_SEARCH_NEIGHBOURHOODS = 60
_MAX_SEARCHES_PER_EPSILON = 64


@dataclass(frozen=True)
class Budget:
    """A budget counts the probes, the searches, and the subsets that a search may score."""

    probes: int
    searches: int
    per_search: int

    @property
    def tasks(self) -> int:
        """Count the tasks: one for each search, and one for each batch of probes."""
        return self.searches + math.ceil(self.probes / PROBES_PER_TASK)


def divide_budget(budget: int, n: int, epsilons: int) -> Budget:
    """Give half a budget to probes, each a subset and its n neighbours, and half to searches.

    Args:
        budget: The most subsets to score.
        n: The number of features.
        epsilons: How many epsilons to search at. Each gets the same number of searches.

    Raises:
        FeatscapeError: The budget is too small or too large, or there are too many features.
    """
    require_whole("budget", budget, 1, MAX_BUDGET)
    if n > MAX_SAMPLED_FEATURES:
        raise FeatscapeError(
            f"there are {n} features; sampling is limited to {MAX_SAMPLED_FEATURES}. Leave the "
            f"budget out. {advise_fewer_subsets(n)}"
        )
    per_probe = n + 1
    least = 2 * epsilons * per_probe
    if budget < least:
        raise FeatscapeError(
            f"a budget of {budget} is too small for {n} features; give {least} or more"
        )
    budget = int(budget)
    probes = budget // 2 // per_probe
    search_budget = budget - probes * per_probe
    searches_per_epsilon = search_budget // (epsilons * _MIN_SEARCH_NEIGHBOURHOODS * n)
    searches = epsilons * min(max(1, searches_per_epsilon), _MAX_SEARCHES_PER_EPSILON)
    return Budget(probes, searches, per_search=search_budget // searches)
