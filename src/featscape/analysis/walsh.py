"""One Walsh transform of the errors gives the spectrum and the interactions.

Write error(b) as the sum over sets T of w[T] x (-1)**|T & b|. Shapley's interaction index is
linear, and for one such term it is known: each pair in an even T gets 4 w[T] / (|T| - 1), and
everything else gets nothing.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from featscape.core import subsets
from featscape.core.passes import in_parallel
from featscape.core.subsets import bit_table, blocks, hinge

_BITS_PER_PASS = 5
# A space of many blocks is transformed in up to this many parts, so that few floats are held.
_MOST_PARTS = 32


@dataclass(frozen=True, eq=False)
class Decomposition:
    """All in features' order, and in multiples of `unit`, so that squares cannot overflow."""

    unit: float
    # The size of the rounding errors in the values given.
    rounding: float
    # The coefficient of each single feature.
    linear: NDArray[np.float64]
    # The sum of the squared coefficients of each order from 2 to n.
    power: NDArray[np.float64]
    interactions: NDArray[np.float64]

    def spectrum(self, epsilon: Fraction) -> NDArray[np.float64]:
        """The share of the energy's variance in each order from 1 to n; NaN if there is none."""
        # The penalty is additive, so it changes the first order alone.
        linear = self.linear - float(epsilon) / 2 / self.unit
        power = np.r_[linear @ linear, self.power]
        if np.sqrt(power.sum()) <= self.rounding:
            return np.full(len(power), np.nan)
        return power / power.sum()


def decompose(totals: NDArray, denominator: int, with_empty: bool) -> Decomposition:
    """The interactions start from subset 0 whether or not it is a solution.

    The spectrum is of the solutions alone. If subset 0 is none, it takes the value that the best
    additive fit to the others gives it, so that its baseline adds no ruggedness.
    """
    n = len(totals).bit_length() - 1
    lowest, highest = float(totals.min()), float(totals.max())
    # A power of two, which leaves the transform of counts exact.
    span = float(np.ldexp(0.5, np.frexp(highest - lowest)[1]))
    parts = min(_MOST_PARTS, max(1, len(totals) // (4 * subsets.BLOCK)))
    slices, orders = totals.reshape(parts, -1), np.arange(n + 1)
    to_pairs = np.where(orders % 2 == 0, 4 / np.maximum(orders - 1, 1), 0)
    singles = np.r_[0, 1 << np.arange(n)[::-1]]
    # As a table of leading bits by trailing bits, sums over sets are matrix products.
    leading, trailing = map(bit_table, hinge(n))

    def sum_up(part: int) -> tuple[NDArray, ...]:
        """Of the coefficients whose sets start with the bits of `part`."""
        signs, values = (
            (-1.0) ** np.bitwise_count(np.arange(parts) & part),
            np.empty(slices.shape[1]),
        )
        for block in blocks(len(values), 2**12):
            values[block] = signs @ ((slices[:, block] - np.float64(lowest)) / (span * len(totals)))
        values, start = _transform(values), part * len(values)
        sums, squares, pairs = np.zeros(n + 1), np.zeros(n + 1), np.zeros((n, n))
        table = values.reshape(-1, len(trailing))
        for rows in blocks(len(table), max(1, subsets.BLOCK // len(trailing))):
            some, first = table[rows], start // len(trailing) + rows.start
            order = np.bitwise_count(np.r_[first : first + len(some)])[
                :, np.newaxis
            ] + np.bitwise_count(np.arange(len(trailing)))
            sums += np.bincount(order.ravel(), some.ravel(), n + 1)
            squares += np.bincount(order.ravel(), some.ravel() ** 2, n + 1)
            pairs += _sum_by_pair(
                some * to_pairs[order], leading[first : first + len(some)], trailing
            )
        return (
            values[singles % len(values)] * (singles // len(values) == part),
            sums,
            squares,
            pairs,
        )

    found = zip(*in_parallel(sum_up, range(parts), most=4), strict=True)
    (mean, *terms), sums, squares, interactions = (np.sum(each, axis=0) for each in found)
    # A change to subset 0 shifts all coefficients alike. This one leaves it no residual.
    linear = np.array(terms)
    residual = (float(totals[0]) - lowest) / span - mean - linear.sum()
    shift = 0 if with_empty or n == 1 else residual / (len(totals) - n - 1)
    sets = np.array([math.comb(n, k) for k in orders])
    power = squares - 2 * shift * sums + sets * shift**2
    power[power < 1e-12 * squares] = 0
    interactions = np.triu(interactions, 1)
    return Decomposition(
        unit=span / denominator,
        rounding=n * float(np.spacing(max(abs(lowest), abs(highest)))) / span,
        linear=linear - shift if with_empty or n > 1 else np.array([np.nan]),
        power=power[2:],
        interactions=interactions + interactions.T,
    )


def _transform(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each pass transforms the leading bits and moves them to the back."""
    n = len(values).bit_length() - 1
    for bits in blocks(n, _BITS_PER_PASS):
        sets = np.arange(2 ** (bits.stop - bits.start))
        signs = (-1.0) ** np.bitwise_count(sets[:, np.newaxis] & sets)
        values = (values.reshape(len(sets), -1).T @ signs).ravel()
    return values


def _sum_by_pair(terms: NDArray, leading: NDArray, trailing: NDArray) -> NDArray[np.float64]:
    """For each two features, the sum of the terms whose set holds both."""
    across = leading.T @ (terms @ trailing)
    return np.block(
        [
            [leading.T * terms.sum(axis=1) @ leading, across],
            [across.T, trailing.T * terms.sum(axis=0) @ trailing],
        ]
    )
