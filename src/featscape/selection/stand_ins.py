"""Find the features that can take the place of a chosen one."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from featscape.core.subsets import features_of
from featscape.landscape import Landscape
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.selection.choosing import Point
from featscape.selection.trials import standard_error_in_search
from featscape.selection.tuning import pooled_errors

if TYPE_CHECKING:
    from featscape.samples import Sample

# A sample lacks the swapped subsets. They are scored only if they add less than this to its budget.
_SHARE_OF_BUDGET = 1 / 4


def find_stand_ins(
    problem: Problem, land: "Landscape | Sample", chosen: Point
) -> dict[str, tuple[str, ...]]:
    """List the stand-ins of each chosen feature that has any, the best first.

    A stand-in wins back half of what dropping the feature loses, and leaves the error within a
    standard error of the choice's.
    """
    names = problem.feature_names
    bit_of = {name: 1 << (problem.n - 1 - position) for position, name in enumerate(names)}
    others = [name for name in names if not chosen.subset & bit_of[name]]
    errors_of = _error_source(problem, land, swaps=chosen.size * len(others))
    if errors_of is None:
        return {}
    tolerance = standard_error_in_search(problem, chosen)

    stand_ins = {}
    for name in features_of(chosen.subset, names):
        without = chosen.subset ^ bit_of[name]
        swapped = [without | bit_of[other] for other in others]
        error_without, *errors_swapped = errors_of([without, *swapped])
        limit = chosen.error + min((error_without - chosen.error) / 2, tolerance)
        ranked = sorted(zip(errors_swapped, others, strict=True))
        if good_enough := tuple(other for error, other in ranked if error <= limit):
            stand_ins[name] = good_enough
    return stand_ins


def _error_source(
    problem: Problem, land: "Landscape | Sample", swaps: int
) -> Callable[[list[int]], NDArray] | None:
    """Return a function that gives subsets' errors, or None if so many `swaps` take too long."""
    if isinstance(land, Landscape):
        return lambda subsets: land.totals_of(land.space.ids(subsets)) / land.denominator
    if swaps < _SHARE_OF_BUDGET * land.info["sampling"]["budget"]:
        return partial(pooled_errors, make_scorer(problem))
    return None
