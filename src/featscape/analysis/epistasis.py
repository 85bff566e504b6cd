"""Classify every *square*: the four solutions that differ only in two features.

Its corners are `neither`, `one`, `other` and `both`. Each feature has two parallel sides in it,
and so two effects. Epistasis is the ways in which those differ. The directions of the sides come
from `Effects.improving`, so one operation on words classifies up to 64 squares.
"""

import math

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.effects import LACKING, MARGIN, WORD, WORD_BITS, Effects
from featscape.analysis.layered.pair_measures import ratio
from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDTH

# These marks stand for every subset of a word, and of a vector.
_WHOLE_WORD = -1
_WHOLE_VECTOR = 2**WIDTH - 1


def measure_epistasis(effects: Effects) -> dict[str, float]:
    """Return the shares of each kind of square, gamma and gamma*, by name."""
    n, first = effects.energy.n, effects.energy.first_solution
    # The first word may have an empty subset that is no solution, or reach beyond a tiny space.
    in_first_word = np.zeros(WORD, bool)
    in_first_word[first : 2**n] = True
    first_solutions = int(np.packbits(in_first_word, bitorder="little").view("<i8")[0])

    def sum_words(words: slice) -> tuple[float, ...]:
        heights, improving = effects.heights, effects.improving
        return _sum_over_squares(
            heights,
            improving,
            words.start,
            words.stop,
            first_solutions,
            effects.price,
            effects.slack,
        )

    sums = np.sum(list(effects.by_words(sum_words)), axis=0)
    squares, untied, sign, reciprocal, positive, negative = sums[:6]
    sign_products, sloping_sides, effect_products, effect_squares = sums[6:]
    gamma = ratio(2 * effect_products, effect_squares) if sloping_sides else math.nan
    return {
        "magnitude_epistasis": ratio(untied - sign - reciprocal, untied),
        "sign_epistasis": ratio(sign, untied),
        "reciprocal_sign_epistasis": ratio(reciprocal, untied),
        "positive_epistasis": ratio(positive, untied),
        "negative_epistasis": ratio(negative, untied),
        "tied_squares": ratio(squares - untied, squares),
        "gamma": float(np.clip(gamma, -1, 1)),
        "gamma_star": ratio(2 * sign_products, sloping_sides),
    }


@inline
def _lacking(word: int, bit: int) -> int:
    """Mark the subsets of a word that lack a bit."""
    if bit < WORD_BITS:
        return LACKING[bit]
    return 0 if (word >> (bit - WORD_BITS)) & 1 else _WHOLE_WORD


@inline
def _side(improving: NDArray, word: int, corners: int, bit: int, beside: int) -> tuple[int, int]:
    """Mark the `corners` for which adding a bit helps, and those for which it harms.

    The bits in `beside` are added first.
    """
    larger = beside | (1 << bit)
    helps = improving[word | (beside >> WORD_BITS), bit] >> (beside & (WORD - 1))
    harms = improving[word | (larger >> WORD_BITS), bit] >> (larger & (WORD - 1))
    return helps & corners, harms & corners


@inline
def _sum_sizes(
    heights: NDArray, word: int, corners: int, one: int, other: int, price: float, slack: float
) -> tuple[int, int, lanes.Lanes, lanes.Lanes]:
    """Compare the sizes of the parallel effects in the squares of a word's `corners`.

    It returns marks for the squares whose `interaction` is below 0 and for those above, the
    products of parallel effects, and the squared effects.

        interaction = both - one - other + neither
    """
    products = squares = zero = lanes.filled(lanes.load(heights, 0), 0)
    lane_marks = lanes.filled(lanes.numbered(zero), 1) << lanes.numbered(zero)
    below = above = 0
    for place in range(0, WORD, WIDTH):
        marks = (corners >> place) & _WHOLE_VECTOR
        if not marks:
            continue
        here = MARGIN + word * WORD + place
        neither, both = lanes.load(heights, here), lanes.load(heights, here + one + other)
        with_one, with_other = lanes.load(heights, here + one), lanes.load(heights, here + other)
        one_first, one_second = with_one - neither, both - with_other
        interaction = one_second - one_first
        below |= lanes.as_bits(interaction < -slack) << place
        above |= lanes.as_bits(interaction > slack) << place

        # Two parallel effects a and b have a**2 + b**2 = 2ab + interaction**2.
        product = (one_first + price) * (one_second + price)
        product += (with_other - neither + price) * (both - with_one + price)
        is_corner = (lane_marks & marks) != 0
        products += lanes.where(is_corner, product, 0)
        squares += lanes.where(is_corner, (product + interaction * interaction) * 2, 0)
    return below, above, products, squares


@kernel
def _sum_over_squares(
    heights: NDArray,
    improving: NDArray,
    first_word: int,
    stop_word: int,
    first_solutions: int,
    price: float,
    slack: float,
) -> tuple[float, ...]:
    """Return the sums that `measure_epistasis` names, over the squares that start in some words.

    A square with no tied side has sign epistasis if one feature's two effects differ in sign, and
    reciprocal sign epistasis if both features' do. It has positive epistasis if its best corner
    and the opposite one sum to less energy than the other two, and negative if to more.
    """
    count = lanes.bit_count
    squares = untied = sign = reciprocal = positive = negative = sign_products = sloping_sides = 0
    effect_products = effect_squares = lanes.filled(lanes.load(heights, 0), 0)
    for word in range(first_word, stop_word):
        solutions = first_solutions if word == 0 else _WHOLE_WORD
        for one in range(improving.shape[1]):
            lacking_one = solutions & _lacking(word, one)
            if not lacking_one:
                continue
            for other in range(one):
                corners = lacking_one & _lacking(word, other)
                if not corners:
                    continue
                # Sides a and b add one feature, before and after the other. Sides c and d add
                # the other.
                a_helps, a_harms = _side(improving, word, corners, one, 0)
                b_helps, b_harms = _side(improving, word, corners, one, 1 << other)
                c_helps, c_harms = _side(improving, word, corners, other, 0)
                d_helps, d_harms = _side(improving, word, corners, other, 1 << one)
                a_slopes, b_slopes = a_helps | a_harms, b_helps | b_harms
                c_slopes, d_slopes = c_helps | c_harms, d_helps | d_harms
                one_slopes, other_slopes = a_slopes & b_slopes, c_slopes & d_slopes
                one_turns = one_slopes & (a_helps ^ b_helps)
                other_turns = other_slopes & (c_helps ^ d_helps)
                has_no_tie = one_slopes & other_slopes

                squares += count(corners)
                untied += count(has_no_tie)
                sign += count(has_no_tie & (one_turns ^ other_turns))
                reciprocal += count(one_turns & other_turns)
                sign_products += count(one_slopes) - 2 * count(one_turns)
                sign_products += count(other_slopes) - 2 * count(other_turns)
                sloping_sides += count(a_slopes) + count(b_slopes)
                sloping_sides += count(c_slopes) + count(d_slopes)

                below, above, products, squared = _sum_sizes(
                    heights, word, corners, 1 << one, 1 << other, price, slack
                )
                effect_products += products
                effect_squares += squared
                best_at_an_end = has_no_tie & ((a_harms & c_harms) | (b_helps & d_helps))
                best_between = has_no_tie & ~best_at_an_end
                positive += count((best_at_an_end & below) | (best_between & above))
                negative += count((best_at_an_end & above) | (best_between & below))
    return (
        float(squares),
        float(untied),
        float(sign),
        float(reciprocal),
        float(positive),
        float(negative),
        float(sign_products),
        float(sloping_sides),
        lanes.total(effect_products),
        lanes.total(effect_squares),
    )
