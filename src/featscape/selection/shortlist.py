"""Narrow the scored subsets down to a front, from which one is then chosen.

With no costs, the front has the best subset of each size. With costs, it has each subset that is
better than all that are no dearer. Either way, it starts with the subset of no features.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.front import best_among, best_among_all, best_up_to_size, is_pareto
from featscape.core.spaces import NO_FEATURE, UpToSize
from featscape.core.subsets import bit_table, blocks
from featscape.landscape import Landscape
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import make_scorer
from featscape.selection.choosing import FeatureCosts, Point
from featscape.selection.tuning import pooled_errors, promising_subsets

if TYPE_CHECKING:
    from featscape.samples import Sample

# A front by cost is found in blocks of 2**this subsets, which are sorted by cost only once.
_BLOCK_BITS = 16
# The most promising subsets that are added to a sample.
_MOST_PROMISING = 100


def find_front(problem: Problem, land: "Landscape | Sample", costs: FeatureCosts) -> list[Point]:
    """Return the front of `land`, which holds the scored subsets of `problem`."""
    if isinstance(land, Landscape):
        return front_of_landscape(land, costs)
    front = front_of_some(_errors_with_small_subsets(problem, land, costs.max_size), costs)
    # Past the best, a sample's subsets are too few to stand for their sizes.
    best = int(np.argmin([point.error for point in front]))
    return front[: best + 1]


def front_of_landscape(land: Landscape, costs: FeatureCosts) -> list[Point]:
    """Return the front of a whole landscape, or of a capped one."""
    if isinstance(land.space, UpToSize):
        return _front_up_to_size(land, land.space, costs)
    return front_of_all(land.totals, land.denominator, costs)


def front_of_all(totals: NDArray, denominator: int, costs: FeatureCosts) -> list[Point]:
    """Return the front of all 2**n subsets, whose errors are `totals` over `denominator`."""

    def points(subsets: NDArray) -> list[Point]:
        return [costs.point(subset, totals[subset] / denominator) for subset in subsets.tolist()]

    if not costs.by_cost:
        return points(best_among_all(totals).first[: costs.max_size + 1])

    # A block's leading bits add the same to every cost, so one order suits all the blocks.
    trailing_bits = min(len(costs.units), _BLOCK_BITS)
    trailing_costs = bit_table(trailing_bits).astype(np.int64) @ costs.units[-trailing_bits:]
    trailing_sizes = np.bitwise_count(np.arange(2**trailing_bits))
    order = np.lexsort((trailing_sizes, trailing_costs))
    front: list[Point] = []
    for block in blocks(len(totals), len(order)):
        allowed = order[trailing_sizes[order] <= costs.max_size - block.start.bit_count()]
        unbeaten = allowed[is_pareto(totals[block][allowed])]
        front = _front_by_cost([*front, *points(block.start + unbeaten)])
    return front


def _front_up_to_size(land: Landscape, space: UpToSize, costs: FeatureCosts) -> list[Point]:
    """Return the front of a capped landscape, whose cap is the `max_size` of the `costs`."""

    def points(ids: NDArray) -> list[Point]:
        errors = land.totals_of(ids) / land.denominator
        return list(map(costs.point, space.subsets(ids).tolist(), errors))

    if not costs.by_cost:
        return points(best_up_to_size(space, land.totals_of).first)
    front: list[Point] = []
    for block in blocks(space.size):
        members = space.members(np.arange(block.start, block.stop))
        block_costs = np.asarray(costs.units)[members].sum(axis=1, where=members != NO_FEATURE)
        order = np.argsort(block_costs, kind="stable")
        unbeaten = order[is_pareto(land.totals_of(block)[order])]
        front = _front_by_cost([*front, *points(block.start + unbeaten)])
    return front


def front_of_some(errors: Mapping[int, float], costs: FeatureCosts) -> list[Point]:
    """Return the front of the subsets in `errors`. Of equals in size and error, the first wins."""
    subsets = [subset for subset in errors if costs.allows(subset)]
    if costs.by_cost:
        return _front_by_cost(costs.point(subset, errors[subset]) for subset in subsets)
    _, error_ranks = np.unique([errors[subset] for subset in subsets], return_inverse=True)
    sizes = np.array([subset.bit_count() for subset in subsets])
    best = best_among(error_ranks, sizes, costs.max_size)
    winners = [subsets[position] for position in best.first[best.ties > 0]]
    return [costs.point(subset, errors[subset]) for subset in winners]


def _front_by_cost(points: Iterable[Point]) -> list[Point]:
    # The empty subset comes first, even where some features cost nothing.
    ordered = sorted(points, key=lambda point: (point.size > 0, point))
    marks = is_pareto(np.array([point.error for point in ordered]))
    return [point for point, is_kept in zip(ordered, marks, strict=True) if is_kept]


def _errors_with_small_subsets(
    problem: Problem, sample: "Sample", max_size: int
) -> dict[int, float]:
    """Return a sample's errors, and those of some small subsets that it may well lack."""
    promising = promising_subsets(problem.without_held_out())
    allowed = [subset for subset in promising if subset.bit_count() <= max_size]
    added = [0, *allowed[:_MOST_PROMISING], min(promising, key=int.bit_count)]
    errors = dict(zip(sample.subsets, sample.errors.sum(axis=0) / sample.denominator, strict=True))
    errors.update(zip(added, pooled_errors(make_scorer(problem), added), strict=True))
    return errors
