"""Divide a subcube's columns into terms, and walk through the choices of terms depth first.

A walk counts its *steps* from 0. Each free term that it decides has a bit in that count, and the
last term has the lowest. So a step changes only the last few terms of the step before it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.linear.cross_products import Regression


class Terms(NamedTuple):
    """These arrays describe the terms of one subcube, in the order of their elimination.

    Term 0 is the fixed columns that come before all free ones. It may be empty.
    """

    ends: NDArray[np.int64]  # term t is the positions from ends[t] - 1 down to ends[t + 1]
    bits: NDArray[np.int64]  # [term]: its bit in a subset's number, or 0 if it is fixed
    step_bits: NDArray[np.int64]  # [term]: its bit in a step, or 0 if the walk does not decide it
    changed: NDArray[np.int64]  # [k]: the term whose bit in a step is 2**k
    starts: NDArray[np.int64]  # [term]: where its result is kept, which the kernel decides
    # These two describe the walk as it comes to a term.
    sources: NDArray[np.int64]  # [term]: the latest term that was taken, whose result it reads
    subsets: NDArray[np.int64]  # [term]: the sum of the bits of the terms that were taken


def max_terms(n_free: int) -> int:
    """Return the most terms of a subcube: the free ones, with fixed ones around and between."""
    return 2 * n_free + 1


def make_terms(n_free: int) -> Terms:
    """Allocate the terms of a subcube with so many free features."""
    return Terms(*np.zeros((len(Terms._fields), max_terms(n_free) + 1), np.int64))


@inline
def list_terms(
    regression: Regression, cubes: Cubes, cube: int, n_positions: int, n_skipped: int, terms: Terms
) -> tuple[int, int, int]:
    """Fill `terms`, for a walk that decides all the free terms but the first `n_skipped`.

    Returns:
        The number of terms, and the steps at which this part of the work begins and ends.
    """
    terms.ends[0] = terms.ends[1] = n_positions
    terms.bits[0] = terms.step_bits[0] = 0
    n_step_bits = max(cubes.free - n_skipped, 0)
    term, n_free_left = 0, cubes.free
    for listed in range(cubes.n_columns[cube] - 1, -1, -1):
        column, bit = cubes.columns[cube, listed], cubes.bits[cube, listed]
        if bit != terms.bits[term]:
            term += 1
            terms.ends[term + 1] = terms.ends[term]
            terms.bits[term], terms.step_bits[term] = bit, 0
            if bit:
                n_free_left -= 1
                if n_free_left < n_step_bits:
                    terms.step_bits[term] = 1 << n_free_left
                    terms.changed[n_free_left] = term
        terms.ends[term + 1] -= regression.table.widths[column]
    terms.sources[1] = terms.subsets[1] = 0
    n_steps = 1 << n_step_bits
    begin = n_steps * cubes.part // cubes.parts
    end = n_steps * (cubes.part + 1) // cubes.parts
    return term + 1, begin, end


@inline
def first_changed(terms: Terms, step: int, begin: int) -> int:
    """Return the first term that a step must decide anew, in a walk that starts at `begin`."""
    return 1 if step == begin else terms.changed[np.uint64(lanes.lowest_bit(step))]


@inline
def decide(terms: Terms, term: int, step: int) -> bool:
    """Tell whether a step takes a term, and note what follows from that for the next term."""
    this, following = np.uint64(term), np.uint64(term + 1)
    step_bit = terms.step_bits[this]
    is_taken = (step & step_bit) == step_bit
    terms.sources[following] = term if is_taken else terms.sources[this]
    subset_bit = terms.bits[this] if step & step_bit else 0
    terms.subsets[following] = terms.subsets[this] + subset_bit
    return is_taken
