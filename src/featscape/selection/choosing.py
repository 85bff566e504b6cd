"""Give each subset a cost, and choose the cheapest that is about as good as the best."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from featscape.core.declaring import check_options
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import positions_of
from featscape.scoring.study_options import CHOOSING_OPTIONS

# A subset is as good as the best if it is within this many standard errors of it.
_TOLERANCE = 0.25
# Costs are added as whole millionths, so that equal sums tie.
_UNITS_PER_COST = 10**6
_HIGHEST_COST = 10**9


class Point(NamedTuple):
    """A point is a subset with its cost, error and size. Points sort in that order."""

    cost: float
    error: float
    size: int
    subset: int


class FeatureCosts:
    """This holds what each feature costs, and how many may be chosen.

    Attributes:
        costs: Each feature's cost, by its name. A feature that was given none costs 1.
        units: The same costs in order, as whole millionths.
        by_cost: Whether any costs were given.
        max_size: The most features that may be chosen.
    """

    def __init__(self, names: Sequence[str], costs: Any = None, max_size: int | None = None):
        check_options(CHOOSING_OPTIONS, {"costs": costs, "max_size": max_size})
        self.max_size = len(names) if max_size is None else int(max_size)
        self.by_cost = costs is not None
        self.costs = dict.fromkeys(names, 1.0) | _named_costs(names, costs)
        self.units = np.array([round(cost * _UNITS_PER_COST) for cost in self.costs.values()])

    @property
    def least(self) -> str:
        """The word for the subset that is preferred."""
        return "cheapest" if self.by_cost else "smallest"

    def allows(self, subset: int) -> bool:
        """Tell whether a subset is small enough to be chosen."""
        return subset.bit_count() <= self.max_size

    def of_features(self, positions: Sequence[int]) -> "FeatureCosts":
        """Return the costs of only the features at these positions."""
        names = list(self.costs)
        costs = {names[position]: self.costs[names[position]] for position in positions}
        return FeatureCosts(list(costs), costs if self.by_cost else None, self.max_size)

    def point(self, subset: int, error: float = math.nan) -> Point:
        """Add up the cost of a subset, and return it as a point."""
        total = int(self.units[positions_of(subset, len(self.units))].sum())
        return Point(total / _UNITS_PER_COST, error, subset.bit_count(), subset)


def _named_costs(names: Sequence[str], costs: Any) -> dict[str, float]:
    """Check the costs that a user gave, and return them by the features' exact names."""
    if costs is None:
        return {}
    from featscape.data.columns import find_name  # planning a run need not load pandas otherwise

    if not hasattr(costs, "items"):
        if len(costs) != len(names):
            raise FeatscapeError(f"costs must name features, or list all {len(names)} in order")
        costs = dict(zip(names, costs, strict=True))
    named: dict[str, float] = {}
    for given, cost in costs.items():
        name = find_name(names, str(given), "`costs`", first_position=None, noun="feature")
        if name in named:
            raise FeatscapeError(f"costs names {name!r} twice")
        if not (isinstance(cost, Real) and 0 <= float(cost) <= _HIGHEST_COST):
            raise FeatscapeError(f"the cost of {name!r} must be from 0 to 1e9, not {cost!r}")
        named[name] = float(cost)
    return named


def choose(front: Sequence[Point], best_error: float, standard_error: float) -> Point:
    """Return the cheapest point whose error is about as low as the best."""
    limit = best_error + _TOLERANCE * standard_error
    return next(point for point in front if point.error <= limit)
