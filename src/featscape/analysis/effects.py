"""Go once over every one-bit move, and measure the effects: the changes in energy that they make.

The pass leaves one bit for each move, which says whether it strictly improves. Those bits are
exact, and are packed 64 subsets to a *word*, so that squares and paths are followed 64 at a time.

Sizes of effects are floats. Totals are scaled by a power of two, so whole numbers stay exact and
no square overflows. Whatever is no solution is NaN, with which every comparison is false.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.energy import ROUNDING_SLACK, Energy
from featscape.core import lanes, subsets
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDTH, Lanes
from featscape.core.passes import by_block
from featscape.core.subsets import single_features

Result = TypeVar("Result")

WORD_BITS = 6
WORD = 2**WORD_BITS
# Entry b marks the subsets of a word that lack bit b. No entry has the sign bit.
LACKING = np.array(
    [sum(1 << place for place in range(WORD) if not (place >> bit) & 1) for bit in range(WORD_BITS)]
)
# A vector may be loaded from up to this far before or after a subset.
MARGIN = WIDTH
# The floats of this many subsets stay in the cache while they are summed in several ways.
_CACHED_SUBSETS = 2**15
# A variance below this share of the squares that it was computed from is only rounding error.
_NEGLIGIBLE = 1e-12


class Effects:
    """This holds the directions of all one-bit moves at one epsilon, and sums of their effects.

    Attributes:
        energy: The energies of the subsets.
        heights: Each subset's scaled total, after a `MARGIN`.
        price: What one feature adds to a height.
        slack: How far apart two sums of a few heights may be by rounding alone. It is 0 for counts.
        improving: By word and bit, the subsets that a flip of that bit strictly improves.
    """

    def __init__(self, energy: Energy) -> None:
        self.energy = energy
        n, totals = energy.n, energy.totals[energy.first_solution :]
        lowest, highest = float(totals.min()), float(totals.max())
        price = float(energy.epsilon * energy.denominator)
        _, exponent = math.frexp(max(highest - lowest, price))
        self._scale = math.ldexp(1, -exponent)
        self.price = price * self._scale
        self.slack = 0.0
        if energy.has_floats:
            largest = max(abs(lowest), abs(highest), price)
            self.slack = ROUNDING_SLACK * float(np.spacing(largest)) * self._scale

        self.improving = np.empty((max(1, 2**n // WORD), n), np.int64)
        self.heights = self._padded(energy.totals)
        self.heights -= lowest
        self.heights *= self._scale
        first = MARGIN + energy.first_solution
        self._mean_height = float(self.heights[first : first + energy.solutions].mean())
        self._mean_size = n * 2 ** (n - 1) / energy.solutions
        self._mean_energy = lowest * self._scale + self._mean_height + self._mean_size * self.price

        # Counts have the order of their heights. Floats are compared by their exact ranks.
        self._counts, count_unit = self.heights, self._scale
        if energy.has_floats:
            self._counts, count_unit = self._padded(energy.counts), 1.0
        self._price_bounds = (
            math.floor(energy.price) * count_unit,
            math.ceil(energy.price) * count_unit,
        )
        # For each subset, this sums how much higher its neighbours are.
        self._rises = np.zeros_like(self.heights)
        parts = list(self.by_words(self._sum_words))
        self._sums = {name: np.sum([part[name] for part in parts], axis=0) for name in parts[0]}

    def _padded(self, values: NDArray) -> NDArray[np.float64]:
        """Return the values of the solutions as floats, among NaNs that fill words and margins."""
        padded = np.empty(len(self.improving) * WORD + 2 * MARGIN)
        first, stop = self.energy.first_solution, len(values)
        padded[: MARGIN + first] = padded[MARGIN + stop :] = np.nan
        padded[MARGIN + first : MARGIN + stop] = values[first:]
        return padded

    def by_words(self, work: Callable[[slice], Result]) -> Iterator[Result]:
        """Yield what `work` returns for each block of words."""
        words = max(1, min(subsets.BLOCK, _CACHED_SUBSETS) // WORD)
        return by_block(work, len(self.improving), words)

    def _sum_words(self, words: slice) -> dict[str, NDArray]:
        """Make the pass over a block, and return what it adds to each sum."""
        n, offset = self.energy.n, words.start * WORD
        by_subset = np.zeros((2, (words.stop - words.start) * WORD))
        by_feature = np.zeros((2, n))
        arrays = (self.heights, self._counts, self.improving, self._rises)
        sums = (by_subset[0], by_subset[1], by_feature)
        _pass_over_moves(*arrays, *sums, words.start, words.stop, self.price, self._price_bounds)

        start = max(offset, self.energy.first_solution)
        stop = min(words.stop * WORD, 2**n)
        moves, gains = by_subset[:, start - offset : stop - offset]
        here = slice(MARGIN + start, MARGIN + stop)
        sizes = np.bitwise_count(np.arange(start, stop))
        centred = self.heights[here] - self._mean_height + (sizes - self._mean_size) * self.price

        # A subset's size decides how many features its neighbours can add and drop.
        drops = np.arange(n + 1)
        adds = n - drops
        drops[1] = self.energy.with_empty
        neighbours = np.maximum(adds + drops, 1)
        penalties = (adds - drops) * self.price
        around = centred + (self._rises[here] + penalties.take(sizes)) / neighbours.take(sizes)

        squares = centred * centred
        return {
            "powers": np.array([squares.sum(), squares @ centred, squares @ squares]),
            "around": np.array([around.sum(), around @ around, around @ centred]),
            "moves": np.array([moves.sum(), moves @ centred, moves @ squares]),
            "gains": np.array([gains.sum(), gains @ centred]),
            "by_feature": by_feature,
        }

    def measures(self) -> dict[str, float]:
        """Return the measures that follow from single moves, by name."""
        solutions = self.energy.solutions
        variance, third_moment, fourth_moment = self._sums["powers"] / solutions
        if not self.improving.any() or math.sqrt(variance) <= self.slack:  # flat, but for rounding
            variance = math.nan
        around, around_squares, around_products = self._sums["around"] / solutions
        around_variance = _variance(around, around_squares, variance)
        return {
            **self._trends(),
            "idiosyncrasy": self._spread_of_effects() / math.sqrt(2 * variance),
            "evolvability_enhancing": self._share_enhancing(),
            "neighbour_correlation": _correlation(around_products, variance, around_variance),
            "skewness": third_moment / variance**1.5,
            "kurtosis": fourth_moment / variance**2,
        }

    def _edges_by_feature(self) -> int:
        """Count the pairs of neighbouring solutions that differ in any one feature."""
        return 2 ** (self.energy.n - 1) - self.energy.first_solution

    def _spread_of_effects(self) -> float:
        """Return the mean, over the features, of the standard deviation of adding each."""
        if not (edges := self._edges_by_feature()):
            return math.nan
        means, mean_squares = self._sums["by_feature"] / edges
        variances = mean_squares - means**2
        variances[variances <= _NEGLIGIBLE * mean_squares + self.slack**2] = 0
        return float(np.sqrt(variances).mean())

    def _trends(self) -> dict[str, float]:
        """Relate the gain of an improving move to the energies at its two ends."""
        moves = self._sums["moves"][0]
        if not moves:
            names = ("diminishing_returns", "increasing_costs", "gradient_intensity")
            return dict.fromkeys(names, math.nan)
        worse, worse_squares = self._sums["moves"][1:] / moves
        gain, products = self._sums["gains"] / moves
        # A tie adds nothing, so the squared gains sum to the squared effects of adding features.
        gain_squares = self._sums["by_feature"][1].sum() / moves
        # The better end is the worse end less the gain.
        better, better_squares = worse - gain, worse_squares - 2 * products + gain_squares
        yardstick = worse_squares + gain_squares
        gain_variance = _variance(gain, gain_squares, yardstick)
        with_worse = products - worse * gain
        with_better = products - gain_squares - better * gain
        worse_variance = _variance(worse, worse_squares, yardstick)
        better_variance = _variance(better, better_squares, yardstick)
        mean_energy = abs(self._mean_energy)
        return {
            # The field gives these for fitness, which is minus the energy.
            "diminishing_returns": _correlation(-with_worse, worse_variance, gain_variance),
            "increasing_costs": _correlation(-with_better, better_variance, gain_variance),
            "gradient_intensity": gain / mean_energy if mean_energy > self.slack else math.nan,
        }

    def _share_enhancing(self) -> float:
        """Return the share of evolvability-enhancing moves, among the subsets with n neighbours."""
        n = self.energy.n
        moves = n * 2**n
        if not self.energy.with_empty:
            self._rises[MARGIN + single_features(n)] = np.nan
            moves -= 2 * n * n  # those to and from the single features
        if n == 1 or not moves:
            return math.nan
        margin = n * self.slack
        bounds = (-(n - 1) * self.price - margin, (n - 1) * self.price - margin)
        if not self.energy.has_floats:
            # A whole number is below a price if it is below its ceiling.
            price = (n - 1) * self.energy.epsilon * self.energy.denominator
            bounds = (math.ceil(-price) * self._scale, math.ceil(price) * self._scale)

        def count(words: slice) -> int:
            start, stop = words.start * WORD, words.stop * WORD
            return _count_enhancing(self.heights, self._rises, n, start, stop, margin, bounds)

        return sum(self.by_words(count)) / moves


def _variance(mean: float, mean_square: float, yardstick: float) -> float:
    """Return a variance, or NaN if it is no more than rounding beside the `yardstick`."""
    variance = mean_square - mean**2
    return variance if variance > _NEGLIGIBLE * yardstick else math.nan


def _correlation(covariance: float, one_variance: float, other_variance: float) -> float:
    return float(np.clip(covariance / math.sqrt(one_variance * other_variance), -1, 1))


@inline
def _neighbours(values: NDArray, subset: int, flip: int, has_bit: Lanes) -> Lanes:
    """Load the values of the subsets that are one `flip` from a vector of subsets."""
    if flip >= WIDTH:
        return lanes.load(values, MARGIN + (subset ^ flip))
    below = lanes.load(values, MARGIN + subset - flip)
    above = lanes.load(values, MARGIN + subset + flip)
    return lanes.where(has_bit, below, above)


@inline
def _has_bit(like: Lanes, subset: int, flip: int) -> Lanes:
    """Tell which subsets of the vector that starts at `subset` have a bit."""
    return ((lanes.converted(lanes.numbered(like), np.int64) + subset) & flip) != 0


@kernel
def _pass_over_moves(
    heights: NDArray,
    counts: NDArray,
    improving: NDArray,
    rises: NDArray,
    moves: NDArray,
    gains: NDArray,
    by_feature: NDArray,
    first_word: int,
    stop_word: int,
    price: float,
    price_bounds: tuple[float, float],
) -> None:
    """Fill `improving` and `rises` for some words, and add to the other three arrays.

    `moves` counts each subset's improving moves, and `gains` sums the energy that they save.
    `by_feature` sums the effects of adding each feature, and their squares.

        rise = height(neighbour) - height(subset)
        effect = rise + price for a move that adds a feature, and rise - price for one that drops

    Adding improves if it saves a count above the price's floor. Dropping does if it adds a count
    below the price's ceiling.
    """
    price_floor, price_ceiling = price_bounds
    zero = lanes.filled(lanes.load(heights, 0), 0)
    for word in range(first_word, stop_word):
        for bit in range(improving.shape[1]):
            flip = 1 << bit
            marks = 0
            effects = effect_squares = zero
            for place in range(0, WORD, WIDTH):
                subset = word * WORD + place
                here, row = MARGIN + subset, subset - first_word * WORD
                drops = _has_bit(zero, subset, flip)
                added_count = _neighbours(counts, subset, flip, drops) - lanes.load(counts, here)
                improves = added_count < lanes.where(drops, price_ceiling, zero - price_floor)
                marks |= lanes.as_bits(improves) << place

                rise = _neighbours(heights, subset, flip, drops) - lanes.load(heights, here)
                is_move = rise > -np.inf  # false for NaN
                effect = rise + lanes.where(drops, -price, zero + price)
                lanes.store(rises, here, lanes.load(rises, here) + lanes.where(is_move, rise, 0))
                lanes.store(moves, row, lanes.load(moves, row) + lanes.where(improves, zero + 1, 0))
                lanes.store(gains, row, lanes.load(gains, row) - lanes.where(improves, effect, 0))
                of_adding = lanes.where(drops, 0, lanes.where(is_move, effect, 0))
                effects += of_adding
                effect_squares += of_adding * of_adding
            improving[word, bit] = marks
            by_feature[0, bit] += lanes.total(effects)
            by_feature[1, bit] += lanes.total(effect_squares)


@kernel
def _count_enhancing(
    heights: NDArray,
    rises: NDArray,
    n: int,
    start: int,
    stop: int,
    margin: float,
    bounds: tuple[float, float],
) -> int:
    """Count the moves from `start:stop` that improve the other neighbours more than the subset.

    A move also shifts the n - 1 other neighbours. Their mean effect must be below both the move's
    own effect and 0. With `rise` as the move's own, and leaving out the price:

        excess = (n - 1) x (their mean rise - rise) = rises(neighbour) - rises(subset) + 2 x rise

    `bounds` has the value that their summed rises must be below when adding, and when dropping.
    """
    when_adding, when_dropping = bounds
    enhancing = 0
    for subset in range(start, stop, WIDTH):
        height, own_rises = lanes.load(heights, MARGIN + subset), lanes.load(rises, MARGIN + subset)
        adding_bound = lanes.filled(height, when_adding)
        for bit in range(n):
            flip = 1 << bit
            drops = _has_bit(height, subset, flip)
            rise = _neighbours(heights, subset, flip, drops) - height
            excess = _neighbours(rises, subset, flip, drops) - own_rises + rise * 2
            others_gain = excess + rise * (n - 1) < lanes.where(drops, when_dropping, adding_bound)
            enhancing += lanes.bit_count(lanes.as_bits((excess < -margin) & others_gain))
    return enhancing
