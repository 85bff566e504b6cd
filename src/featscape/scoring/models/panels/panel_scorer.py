"""Drive a model's kernel through a capped space, and keep what each split's pieces have in common.

A piece needs its split's prepared columns, and cross-products of them. Pairs use each product once,
and larger subsets many times. So a split holds all its products if they are few, or if they will be
used again and can be kept. Otherwise a piece makes them as it goes, a few rows at a time.
"""

import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core.interrupts import interruptible, raise_if_stopped
from featscape.core.lanes import WIDE
from featscape.core.spaces import UpToSize
from featscape.scoring.models import MAX_KEPT_BYTES
from featscape.scoring.models.compiled import CompiledScorer
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.panels.panel_table import (
    Factors,
    Panels,
    Products,
    count_row_entries,
    products_of,
)
from featscape.scoring.models.panels.panel_walk import Walk, bits_of, count_positions, make_walk
from featscape.scoring.problem import Problem

# About so many products are made at a time, unless they are kept.
_PRODUCTS_IN_HAND = 2**21

# Such a function fills the errors of a walk. It is given products if its model needs any.
Fill = Callable[[Walk, Any], None]


@dataclass(frozen=True)
class PanelSplit:
    """A panel split is a table that is prepared for one split. Threads only read it.

    Attributes:
        panels: Which column each slot holds.
        entries: What the kernel needs of each column, by [panel, entry, lane].
        filler: Allocates the kernel's memory for so many positions, and returns the kernel.
        own: The `Products.own`, if the model needs products.
        factors: What the other products are made from, unless they all are made.
        products: All the products, if they are made.
    """

    panels: Panels
    entries: NDArray[np.float64]
    filler: Callable[[int], Fill]
    own: NDArray[np.float64] | None = None
    factors: Factors | None = None
    products: Products | None = None

    def count_bytes(self, with_products: bool) -> int:
        """Count the bytes of its large arrays, either with all its products or with its factors."""
        if self.own is None:
            return self.entries.nbytes
        held = self.entries.nbytes + self.own.nbytes
        if with_products or self.factors is None:
            return held + len(self.own) * count_row_entries(self.panels) * self.own.itemsize
        n_arrays = 1 if self.factors.earlier is self.factors.later else 2
        return held + n_arrays * self.factors.later.nbytes

    def products_for(self, bits: NDArray) -> Products:
        """Make the products for prefixes of the features with these rising bits."""
        assert self.factors is not None
        assert self.own is not None
        return products_of(self.panels, self.factors, self.own, bits)


class PanelScorer(CompiledScorer):
    """A panel scorer scores a capped space with sixteen last features side by side."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._panel_splits: dict[int, PanelSplit] = {}
        self._spare_bytes = MAX_KEPT_BYTES
        self._keeping = threading.Lock()

    @abstractmethod
    def prepare_panels(self, repeat: int) -> PanelSplit:
        """Prepare all of the table's columns for a repeat's split."""

    @interruptible
    def score_capped(self, space: UpToSize, ids: range, repeats: range) -> NDArray:
        """Score consecutive subsets of a capped space, and return errors by [repeat, subset]."""
        if self.splits.per_subset or self.problem.settings.control:
            return super().score_capped(space, ids, repeats)
        # A kernel is compiled once for each type of error, so only two types are used.
        errors = np.empty((len(repeats), len(ids)), np.promote_types(self.dtype, np.uint32))
        for row, repeat in zip(errors, repeats, strict=True):
            split, rounding = self._panel_split(space, repeat), self.rounding(repeat)
            fill = split.filler(count_positions(split.panels, space))
            for stretch, products in _stretches(split, space, ids):
                part = row[stretch.start - ids.start : stretch.stop - ids.start]
                fill(make_walk(split.panels, space, stretch.start, rounding, part), products)
                raise_if_stopped()
        return errors.astype(self.dtype, copy=False)

    def rounding(self, repeat: int) -> tuple[float, float]:
        """Return the ratio and the ceiling by which `row_losses.stored` rounds a split's total."""
        if self.units.is_exact:
            return 1.0, math.inf
        return float(self.units.ratios(repeat)[0]), float(self.units.ceilings[repeat])

    def whole_table(self) -> Cubes:
        """Describe the subcube whose one subset has all the columns."""
        return self._cubes_of(np.arange(self.problem.n)[np.newaxis])

    def to_lay_out(self, cubes: Cubes) -> Cubes:
        """Return the subcubes, or the whole table if its one fit serves them all more quickly."""
        if cubes.free or self.splits.per_subset:
            return cubes
        is_quicker = len(self.problem.feature_of) ** 2 < cubes.n_columns @ cubes.n_columns
        return self.whole_table() if is_quicker else cubes

    def _panel_split(self, space: UpToSize, repeat: int) -> PanelSplit:
        """Return a repeat's split, and keep it if there is room."""
        with self._keeping:
            if repeat in self._panel_splits:
                return self._panel_splits[repeat]
            if self._spare_bytes > 0:
                split = self._prepare_with_products(space, repeat, self._spare_bytes)
                self._spare_bytes -= split.count_bytes(with_products=False)
                if self._spare_bytes >= 0:
                    self._panel_splits[repeat] = split
                return split
        return self._prepare_with_products(space, repeat, 0)

    def _prepare_with_products(self, space: UpToSize, repeat: int, spare_bytes: int) -> PanelSplit:
        """Prepare a split, and put all its products in the place of its factors if that pays."""
        split = self.prepare_panels(repeat)
        if split.factors is None or space.max_size < 2:
            return split
        are_few = count_row_entries(split.panels) <= _PRODUCTS_IN_HAND
        if are_few or (space.max_size > 2 and split.count_bytes(with_products=True) <= spare_bytes):
            return replace(split, factors=None, products=split.products_for(np.arange(space.n + 1)))
        return split


def _stretches(
    split: PanelSplit, space: UpToSize, ids: range
) -> Iterator[tuple[range, Products | None]]:
    """Yield stretches of the ids, each with the products that it needs."""
    if split.factors is None:
        if ids:
            yield ids, split.products
        return
    panels, start = split.panels, ids.start
    most_per_feature = int(panels.widths[: space.n].max()) * len(panels.columns) * WIDE
    n_features = max(1, _PRODUCTS_IN_HAND // most_per_feature)
    while start < ids.stop:
        bits = [space.n, *bits_of(space, start)]
        if len(bits) < 3:
            stop, prefix_bits = space.n + 1, [space.n]
        else:
            # Only the last two features change, and C(p, 2) such subsets come before the run of p.
            *fixed, low, last = bits
            first_id = start - last - math.comb(low, 2)
            needed = int(space.binomials[2].searchsorted(ids.stop - first_id))
            high = min(low + n_features, fixed[-1], needed)
            stop, prefix_bits = first_id + math.comb(high, 2), [*range(low, high), *fixed[::-1]]
        yield range(start, min(stop, ids.stop)), split.products_for(np.array(prefix_bits))
        start = stop
