"""One Walsh transform of the errors gives the spectrum and the interactions.

Write error(b) as the sum over sets T of w[T] x (-1)**|T & b|. Shapley's interaction index is
linear, and for one such term it is known: each pair in an even T gets 4 w[T] / (|T| - 1), and
everything else gets nothing. The *order* of a coefficient w[T] is |T|.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.moves import compact
from featscape.core import subsets
from featscape.core.compiling import kernel
from featscape.core.passes import in_parallel
from featscape.core.subsets import bit_table, blocks, count_features, hinge, single_features

_BITS_PER_PASS = 5
# A large space is transformed in parts, a few at a time, so that few floats are held.
_MAX_PARTS = 32
_MIN_BLOCKS_PER_PART = 4
_PARTS_AT_ONCE = 4
# The parts are combined this many subsets at a time, to stay in the cache.
_COMBINED_AT_ONCE = 2**12
# Power below this share of the squares that it was computed from is only rounding error.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A decomposition holds sums of Walsh coefficients, with the features in their own order.

    Attributes:
        unit: The error that the other values are multiples of, so that squares cannot overflow.
        rounding: The size of the rounding errors in the errors that were transformed.
        linear: The coefficient of each single feature.
        power: The sum of the squared coefficients of each order from 2 to n.
        interactions: The Shapley interaction of each two features.
    """

    unit: float
    rounding: float
    linear: NDArray[np.float64]
    power: NDArray[np.float64]
    interactions: NDArray[np.float64]

    def spectrum(self, epsilon: Fraction) -> NDArray[np.float64]:
        """Return the share of the energy's variance in each order from 1 to n, or NaN if flat."""
        # The penalty is additive, so it changes the first order alone.
        linear = self.linear - float(epsilon) / 2 / self.unit
        power = np.r_[linear @ linear, self.power]
        if np.sqrt(power.sum()) <= self.rounding:
            return np.full(len(power), np.nan)
        return power / power.sum()


def decompose(totals: NDArray, denominator: int, with_empty: bool) -> Decomposition:
    """Transform the errors, and sum the coefficients by order and by pair of features.

    The interactions start from subset 0 whether or not it is a solution. The spectrum is of the
    solutions alone. If subset 0 is none, it takes the value that the best additive fit to the
    others gives it, so that its baseline adds no ruggedness.
    """
    n = count_features(len(totals))
    lowest, highest = float(totals.min()), float(totals.max())
    # The span is rounded to a power of two, which leaves the transform of counts exact.
    _, exponent = np.frexp(highest - lowest)
    span = float(np.ldexp(0.5, exponent))
    parts = min(_MAX_PARTS, max(1, len(totals) // (_MIN_BLOCKS_PER_PART * subsets.BLOCK)))
    values = totals if totals.dtype.kind == "f" else compact(totals)

    def summarise_part(part: int) -> tuple[NDArray, ...]:
        coefficients = _transform_part(values.reshape(parts, -1), part, lowest, span)
        return _summarise(coefficients, part * len(coefficients), n)

    summaries = list(in_parallel(summarise_part, range(parts), _PARTS_AT_ONCE))
    low_orders, sums, squares, by_pair = (
        np.sum(of_each_part, axis=0) for of_each_part in zip(*summaries, strict=True)
    )
    mean, linear = low_orders[0], low_orders[1:]
    shift = 0.0
    if not with_empty and n == 1:  # a lone solution has no slope
        linear = np.array([np.nan])
    elif not with_empty:
        # A change to subset 0 shifts all coefficients alike. This one leaves it no residual.
        residual = (float(totals[0]) - lowest) / span - mean - linear.sum()
        shift = residual / (len(totals) - n - 1)
    # For each order, this is the sum of (w - shift)**2.
    sets_by_order = np.array([math.comb(n, order) for order in range(n + 1)])
    power = squares - 2 * shift * sums + sets_by_order * shift**2
    power[power < _NEGLIGIBLE * squares] = 0
    above_diagonal = np.triu(by_pair, 1)
    return Decomposition(
        unit=span / denominator,
        rounding=n * float(np.spacing(max(abs(lowest), abs(highest)))) / span,
        linear=linear - shift,
        power=power[2:],
        interactions=above_diagonal + above_diagonal.T,
    )


def _transform_part(by_part: NDArray, part: int, lowest: float, span: float) -> NDArray[np.float64]:
    """Return the coefficients of (total - lowest) / span whose sets start with the bits of `part`.

    `by_part` holds the totals, with a row for each setting of those leading bits.
    """
    signs = (-1.0) ** np.bitwise_count(np.arange(len(by_part)) & part)
    values = np.zeros(by_part.shape[1])
    _combine(by_part, signs, lowest, values)
    values /= span * by_part.size
    return _transform(values)


@kernel
def _combine(by_part: NDArray, signs: NDArray, lowest: float, values: NDArray) -> None:
    """Add signs[part] x (by_part[part] - lowest) to `values`, for every part."""
    for start in range(0, len(values), _COMBINED_AT_ONCE):
        sums = values[start : start + _COMBINED_AT_ONCE]
        for part in range(len(by_part)):
            totals, sign = by_part[part, start:], signs[part]
            for i in range(len(sums)):
                sums[i] += (totals[i] - lowest) * sign


def _transform(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the Walsh transform of the values, not divided by their number, and overwrite them."""
    spare = np.empty_like(values)
    # Each pass transforms the leading bits and moves them to the back.
    for bits in blocks(count_features(len(values)), _BITS_PER_PASS):
        sets = np.arange(2 ** (bits.stop - bits.start))
        signs = (-1.0) ** np.bitwise_count(sets[:, np.newaxis] & sets)
        np.matmul(values.reshape(len(sets), -1).T, signs, out=spare.reshape(-1, len(sets)))
        values, spare = spare, values
    return values


def _summarise(coefficients: NDArray, first_set: int, n: int) -> tuple[NDArray, ...]:
    """Return what the coefficients of the sets from `first_set` on add to four totals.

    Those are the coefficients of the empty set and of each single feature, the sums by order, the
    sums of squares by order, and the interactions.
    """
    offsets = np.r_[0, single_features(n)[::-1]] - first_set
    is_here = (offsets >= 0) & (offsets < len(coefficients))
    low_orders = np.zeros(n + 1)
    low_orders[is_here] = coefficients[offsets[is_here]]

    all_orders = np.arange(n + 1)
    pair_weights = np.where(all_orders % 2 == 0, 4 / np.maximum(all_orders - 1, 1), 0)
    # In a table of leading bits by trailing bits, sums over sets are matrix products.
    leading, trailing = map(bit_table, hinge(n))
    table = coefficients.reshape(-1, len(trailing))
    trailing_orders = np.bitwise_count(np.arange(len(trailing)))
    sums, squares, by_pair = np.zeros(n + 1), np.zeros(n + 1), np.zeros((n, n))
    for rows in blocks(len(table), max(1, subsets.BLOCK // len(trailing))):
        terms = table[rows]
        first_row = first_set // len(trailing) + rows.start
        last_row = first_row + len(terms)
        orders = np.bitwise_count(np.arange(first_row, last_row))[:, np.newaxis] + trailing_orders
        sums += np.bincount(orders.ravel(), terms.ravel(), n + 1)
        squares += np.bincount(orders.ravel(), terms.ravel() ** 2, n + 1)
        by_pair += _sum_by_pair(terms * pair_weights[orders], leading[first_row:last_row], trailing)
    return low_orders, sums, squares, by_pair


def _sum_by_pair(terms: NDArray, leading: NDArray, trailing: NDArray) -> NDArray[np.float64]:
    """Sum, for each two features, the terms whose set holds both."""
    both_leading = (leading.T * terms.sum(axis=1)) @ leading
    both_trailing = (trailing.T * terms.sum(axis=0)) @ trailing
    one_of_each = leading.T @ (terms @ trailing)
    return np.block([[both_leading, one_of_each], [one_of_each.T, both_trailing]])
