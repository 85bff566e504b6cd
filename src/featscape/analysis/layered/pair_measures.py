"""Measure a layered terrain by all its pairs of neighbours, one face at a time.

A flip joins a face to one of its extensions, and a swap joins two of them. Sorting a face's
extensions settles all their swaps at once. docs/difficulty.md defines the numbers.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.layered.neighbours import exchanges
from featscape.analysis.terrain import BIT_COUNT_LIMIT
from featscape.core import subsets
from featscape.core.errors import FeatscapeError
from featscape.core.passes import by_block

# Every subset's energy and distance are in memory, so the space may be no larger than this.
MAX_MEASURED = 2**26
# Two extensions of one face are two bits apart, so their distances to anything differ by no more.
_SWAP_BITS = 2


class PairMeasures(NamedTuple):
    """These measures compare each solution with its neighbours and with the best."""

    fdc: float
    autocorrelation: float
    neutrality: float
    deception: float


def refuse_too_many_to_measure(size: int) -> None:
    """Raise if a space has too many subsets for `measure_pairs`."""
    if size > MAX_MEASURED:
        raise FeatscapeError(
            f"with swaps or a max_size, metrics takes up to {MAX_MEASURED:,} subsets, and this "
            f"landscape has {size:,}"
        )


def measure_pairs(terrain: LayeredTerrain, energies: NDArray[np.float64]) -> PairMeasures:
    """Compute the measures, given each id's energy as a float."""
    layers, space = terrain.layers, terrain.layers.space
    first = layers.first_solution
    keys, distances = np.zeros(space.size, np.int64), np.zeros(space.size, np.int8)
    for around in layers.around_all("flip"):
        is_solution = around.ids >= first
        ids = around.ids[is_solution]
        keys[ids] = terrain.keys(ids, around.own[is_solution])
        distances[ids] = terrain.distances(ids, keys[ids])
    # Centred and scaled, their squares neither cancel nor overflow.
    energies = (energies - energies[first:].mean()) / (np.ptp(energies[first:]) or 1)

    def sum_over(size: int) -> NDArray:
        """Return the sums of `_sum_flips` and `_sum_swaps` over the faces of one size."""
        start, stop = space.starts[size : size + 2]

        def sum_block(block: slice) -> NDArray:
            faces = np.arange(start + block.start, start + block.stop)
            extensions = exchanges(space, faces, dropped=0, added=1)
            sums = np.zeros(len(_Sums._fields))
            if size >= first:
                sums += _sum_flips(faces[:, np.newaxis], extensions, energies, keys, distances)
            if terrain.neighbourhood == "swap":
                sums += _sum_swaps(energies[extensions], keys[extensions], distances[extensions])
            return sums

        faces_at_once = max(1, subsets.BLOCK // space.n)
        return np.sum(list(by_block(sum_block, stop - start, faces_at_once)), axis=0)

    sums = _Sums(*np.sum([sum_over(size) for size in range(space.max_size)], axis=0))
    mean = ratio(sums.energies, 2 * sums.pairs)
    covariance = ratio(sums.products, sums.pairs) - mean**2
    variance = ratio(sums.squares, 2 * sums.pairs) - mean**2
    energy, distance = energies[first:], distances[first:] - distances[first:].mean()
    fdc = ratio(energy @ distance, math.sqrt((energy @ energy) * (distance @ distance)))
    return PairMeasures(
        fdc=float(np.clip(fdc, -1, 1)),
        autocorrelation=float(np.clip(ratio(covariance, variance), -1, 1)),
        neutrality=ratio(sums.level, sums.pairs),
        deception=ratio(sums.deceptive, sums.pairs - sums.level),
    )


class _Sums(NamedTuple):
    """These are sums over unordered pairs of neighbours.

    Attributes:
        pairs: Their number.
        energies: The sum of both their energies.
        squares: The sum of the squares of both.
        products: The sum of the products of the two.
        level: How many have equal energies.
        deceptive: In how many the better subset is further from a global optimum.
    """

    pairs: float
    energies: float
    squares: float
    products: float
    level: float
    deceptive: float


def _sum_flips(
    faces: NDArray, extensions: NDArray, energies: NDArray, keys: NDArray, distances: NDArray
) -> _Sums:
    """Sum over the pairs of a face, from a column of them, and an extension from its row."""
    smaller, larger = energies[faces], energies[extensions]
    rises = np.sign(keys[extensions] - keys[faces])
    recedes = np.sign(distances[extensions] - distances[faces])
    return _Sums(
        pairs=extensions.size,
        energies=(smaller + larger).sum(),
        squares=(smaller**2 + larger**2).sum(),
        products=(smaller * larger).sum(),
        level=int(np.count_nonzero(rises == 0)),
        deceptive=int(np.count_nonzero(rises * recedes < 0)),
    )


def _sum_swaps(energies: NDArray, keys: NDArray, distances: NDArray) -> _Sums:
    """Sum over the pairs within each row, which holds the extensions of one face."""
    faces, width = keys.shape
    # Sorted by key and then by distance, a pair is deceptive just if its distances fall.
    codes = np.sort(keys * BIT_COUNT_LIMIT + distances - distances.min(axis=1, keepdims=True))
    keys, excess = np.divmod(codes, BIT_COUNT_LIMIT)
    deceptive = sum(
        np.cumsum(excess > bits, axis=1)[excess == bits].sum() for bits in range(_SWAP_BITS)
    )
    places = np.arange(width)
    starts_a_tie = np.diff(keys, prepend=keys[:, :1] - 1) != 0
    first_of_tie = np.maximum.accumulate(np.where(starts_a_tie, places, 0), axis=1)
    squares = (energies**2).sum()
    return _Sums(
        pairs=faces * math.comb(width, 2),
        energies=(width - 1) * energies.sum(),
        squares=(width - 1) * squares,
        products=((energies.sum(axis=1) ** 2).sum() - squares) / 2,
        level=(places - first_of_tie).sum(),
        deceptive=deceptive,
    )


def ratio(part: float, whole: float) -> float:
    """Divide, giving NaN where `whole` is 0."""
    return part / whole if whole else math.nan
