"""Measure the plane of size and error: the area that a front dominates, and where subsets lie."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.core.passes import by_block
from featscape.core.spaces import Space

# The range of the errors is divided into at most this many bands.
_BANDS = 60


def dominated_area(lowest_errors: Mapping[int, Fraction], n: int, worst_error: Fraction) -> float:
    """Return the area that some points dominate, up to `worst_error` and all n features.

    `lowest_errors` has the error at each size, in rising order of size. A size counts as its share
    of n.
    """
    area, ceiling = Fraction(0), worst_error
    for size, error in lowest_errors.items():
        if error < ceiling:
            area += (ceiling - error) * (1 - Fraction(size, n))
            ceiling = error
    return float(area)


def count_by_size_and_error(
    space: Space, read: Callable[[slice], NDArray], denominator: int, with_empty: bool
) -> pd.DataFrame:
    """Count the solutions of each size in each band of error. `read` gives a block's totals."""

    def solutions_in(block: slice) -> slice:
        return block if with_empty else slice(max(block.start, 1), block.stop)

    def extremes(block: slice) -> tuple[np.number, np.number]:
        totals = read(solutions_in(block))
        return totals.min(), totals.max()

    ends = np.array(list(by_block(extremes, space.size)))
    start, width, bands = _divide_range(ends.min(), ends.max())
    cells = (space.max_size + 1) * bands

    def count(block: slice) -> NDArray:
        block = solutions_in(block)
        band = ((read(block) - start) / width).astype(np.int64).clip(0, bands - 1)
        sizes = space.sizes(np.arange(block.start, block.stop))
        return np.bincount(sizes * bands + band, minlength=cells)

    subsets = np.zeros(cells, np.int64)
    for of_block in by_block(count, space.size):
        subsets += of_block
    filled = np.flatnonzero(subsets)
    size, band = np.divmod(filled, bands)
    return pd.DataFrame(
        {
            "size": size,
            "low": (start + band * width) / denominator,
            "high": (start + (band + 1) * width) / denominator,
            "subsets": subsets[filled],
        }
    )


def _divide_range(lowest: np.number, highest: np.number) -> tuple[float, float, int]:
    """Return the start, the width and the number of the bands that cover a range of totals."""
    if isinstance(lowest, np.integer):
        # Every band holds equally many whole numbers, or else the density would show stripes.
        values = int(highest) - int(lowest) + 1
        width = math.ceil(values / _BANDS)
        return int(lowest) - 0.5, width, math.ceil(values / width)
    if lowest == highest:
        return float(lowest) - 0.5, 1, 1
    return float(lowest), (float(highest) - float(lowest)) / _BANDS, _BANDS
