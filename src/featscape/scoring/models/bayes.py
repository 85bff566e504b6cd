"""Gaussian naive Bayes on a whole subcube at once.

For a test row, a rival class's margin over the true one is a sum over the features. Its terms are
whole numbers, so the sum is exact in any order. The sums of the last few features are sorted once.
For any choice of the other features, a binary search then finds all the subsets in which that
rival wins, as a row of bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDTH
from featscape.scoring.draws import Splitting
from featscape.scoring.models.arithmetic import take_logs
from featscape.scoring.models.compiled import Count, Cubes
from featscape.scoring.models.design import (
    Design,
    DesignScorer,
    Shape,
    class_mean,
    lay_out,
    tests_of_part,
)

# Of a log-likelihood, in a term.
_UNITS = 2.0**20
# The subsets of this many features are the bits of one vector of 32-bit words.
_LOW_BITS = 8
_LONE_BITS = np.packbits(np.eye(2**_LOW_BITS, dtype=bool), bitorder="little").view(np.int32)


class _Work(NamedTuple):
    smoothing: float
    floor: float  # of one column's term, so that no sum overflows
    means: NDArray[np.float64]  # [column x classes + class]
    variances: NDArray[np.float64]
    precisions: NDArray[np.float64]
    logs: NDArray[np.float64]
    likelihoods: NDArray[np.float64]  # [class]
    spreads: NDArray[np.float64]  # [term]: the largest variance of its columns
    terms: NDArray[np.int64]  # [free feature from the last, then all fixed ones; class]
    sums: NDArray[np.int64]  # [2, low subset], falling
    subsets: NDArray[np.int64]  # whose sums those are
    lone_bits: NDArray[np.int32]
    leaders: NDArray[np.int32]  # for each k, the bits of the k low subsets with the highest sums
    highs: NDArray[np.int64]  # [high subset]
    searched: NDArray[np.int64]  # the high subsets in which a rival wins at all, and how often
    wrong: NDArray[np.int32]  # for each high subset, the bits of the low ones
    tallies: NDArray[np.uint8]  # [subset]: mistakes not yet added to the errors


class BayesScorer(DesignScorer):
    def counter(self, cubes: Cubes, trains: int, tests: int) -> Count:
        design, classes = self.make_design(cubes, trains + tests), len(self.problem.classes)
        highs = 2 ** max(cubes.free // 2, cubes.free - _LOW_BITS)
        work = _Work(
            smoothing=float(self.params["var_smoothing"]),
            floor=-(2.0**61) / self._columns.widths.sum(),
            means=np.ones(len(design.Z) * classes + WIDTH),
            variances=np.ones(len(design.Z) * classes + WIDTH),
            precisions=np.ones(len(design.Z) * classes + WIDTH),
            logs=np.ones(len(design.Z) * classes + WIDTH),
            likelihoods=np.zeros(classes),
            spreads=np.zeros(self.problem.n + 1),
            terms=np.zeros((cubes.free + 1, classes), np.int64),
            sums=np.zeros((2, 2**_LOW_BITS + 1), np.int64),
            subsets=np.zeros((2, 2**_LOW_BITS + 1), np.int64),
            lone_bits=_LONE_BITS,
            leaders=np.zeros((2**_LOW_BITS + 1) * WIDTH, np.int32),
            highs=np.zeros(highs, np.int64),
            searched=np.zeros((2, highs), np.int64),
            wrong=np.zeros(highs * WIDTH, np.int32),
            tallies=np.zeros(2**cubes.free + 32, np.uint8),
        )
        return lambda splitting, errors: _score(design, work, splitting, cubes, errors)


@kernel
def _score(
    design: Design, work: _Work, splitting: Splitting, cubes: Cubes, errors: NDArray
) -> None:
    for cube in range(len(errors)):
        if cubes.stopped[0]:
            return
        shape = lay_out(design, splitting, cubes, cube)
        fixed = _measure(design, work, shape)
        # Smoothing follows the largest variance in a subset. So the subsets that lack the columns
        # with the largest are counted again, and so on down.
        spread = np.inf
        while spread > fixed:
            above, spread = spread, fixed
            for each in work.spreads[: shape.terms]:
                spread = max(spread, each if each < above else 0)
            _count(design, work, shape, cubes, spread, errors[cube])


@inline
def _measure(design: Design, work: _Work, shape: Shape) -> float:
    """Gives the largest variance among the fixed columns."""
    fixed = 0.0
    for term in range(shape.terms):
        work.spreads[term] = 0
        for column in range(design.term_starts[term], design.term_starts[term + 1]):
            work.spreads[term] = max(work.spreads[term], design.variances[column])
            for label in range(shape.classes):
                mean, squares = class_mean(design, column, label), 0.0
                numbers = design.Z[column, design.starts[label] : design.starts[label + 1]]
                for number in numbers:
                    squares += (number - mean) * (number - mean)
                at = column * shape.classes + label
                work.means[at], work.variances[at] = mean, squares / len(numbers)
        fixed = max(fixed, 0 if design.term_bits[term] else work.spreads[term])
    return fixed


@inline
def _count(
    design: Design, work: _Work, shape: Shape, cubes: Cubes, spread: float, errors: NDArray
) -> None:
    """Set the errors of the subsets that have no column with a variance above `spread`."""
    for at in range(shape.columns * shape.classes):
        work.logs[at] = work.variances[at] + work.smoothing * spread
        work.precisions[at] = 1 / work.logs[at]
    take_logs(work.logs, shape.columns * shape.classes)
    mask = 0
    for term in range(shape.terms):
        mask |= design.term_bits[term] if work.spreads[term] <= spread else 0
    free = lanes.bit_count(mask)
    low = min(free, max(5, min(free - free // 2, _LOW_BITS)))
    first, last = tests_of_part(shape, cubes)
    everywhere = pending = kept = 0
    for place in range(first, last + 1):
        if (
            place == last
            or pending == 255
            or (pending and design.costs[place] != design.costs[place - 1])
        ):
            _add_tallies(work.tallies, design.costs[place - 1], mask, everywhere, kept, errors)
            everywhere, pending, kept = 0, 0, 1
        if place == last or cubes.stopped[0]:
            break
        _find_terms(design, work, shape, place, spread, free)
        if len(cubes.predictions):
            cubes.predictions[design.rows[place]] = design.classes[
                work.terms[0, : shape.classes].argmax()
            ]
        if _find_mistakes(work, shape.classes, design.labels[place], free, low):
            everywhere += design.costs[place]
        elif free:
            for high in range(1 << free - low):
                for word in range(max(1, 1 << low >> 5)):
                    at, bits = (high << low) + 32 * word, work.wrong[np.uint64(high * WIDTH + word)]
                    ones = lanes.converted(lanes.from_bits(bits), np.uint8)
                    lanes.store(work.tallies, at, lanes.load_tile(work.tallies, at) + ones)
            pending += 1


@inline
def _add_tallies(
    tallies: NDArray, cost: int, mask: int, everywhere: int, kept: int, errors: NDArray
) -> None:
    count, subset = 1 << lanes.bit_count(mask), 0
    if count == len(errors):
        for at in range(count):
            errors[at] += cost * tallies[at] + everywhere
    else:
        for at in range(count):
            errors[subset] = kept * np.int64(errors[subset]) + cost * tallies[at] + everywhere
            subset = (subset - mask) & mask
    tallies[:count] = 0


@inline
def _find_terms(
    design: Design, work: _Work, shape: Shape, place: int, spread: float, free: int
) -> None:
    classes, left = shape.classes, free
    for label in range(classes):
        work.terms[free, label] = np.int64(design.log_priors[label] * _UNITS)
    for term in range(shape.terms):
        if work.spreads[term] > spread:
            continue
        sums = work.terms[free]
        if design.term_bits[term]:
            left -= 1
            sums = work.terms[left]
            sums[:] = 0
        for column in range(design.term_starts[term], design.term_starts[term + 1]):
            best, number = -np.inf, design.Z[np.uint64(column), np.uint64(place)]
            for label in range(classes):
                at = np.uint64(column * classes + label)
                gap = number - work.means[at]
                work.likelihoods[label] = -(gap * gap * work.precisions[at] + work.logs[at])
                best = max(best, work.likelihoods[label])
            for label in range(classes):
                sums[label] += np.int64(
                    max((work.likelihoods[label] - best) * (_UNITS / 2), work.floor)
                )


@inline
def _find_mistakes(work: _Work, classes: int, truth: int, free: int, low: int) -> bool:
    """Fill `work.wrong`, or give True if every subset is wrong."""
    if truth < 0:
        return True
    terms, highs = work.terms, work.highs
    work.wrong[: WIDTH << free - low] = 0
    for rival in range(classes):
        highs[0] = least = most = terms[free, rival] - terms[free, truth] + (rival < truth)
        for bit in range(free):
            step = terms[bit, rival] - terms[bit, truth]
            least, most = least + min(step, 0), most + max(step, 0)
        if least > 0:
            return True
        if most <= 0:
            continue
        _sort_low_sums(work, rival, truth, low)
        sums = work.sums[low & 1]
        for bit in range(free - low):
            step, later = terms[low + bit, rival] - terms[low + bit, truth], highs[1 << bit :]
            for high in range(1 << bit):
                later[high] = highs[high] + step
        count, places, wins = 0, work.searched[0], work.searched[1]
        for high in range(1 << free - low):
            places[np.uint64(count)], wins[np.uint64(count)] = high, 0
            highs[np.uint64(count)], count = -highs[high], count + (sums[0] + highs[high] > 0)
        # All searches take a step together, since one step must wait for the last.
        for bit in range(low - 1, -1, -1):
            for at in range(count):
                wins[at] += int(sums[np.uint64(wins[at] + (1 << bit))] > highs[at]) << bit
        for at in range(count):
            bits = lanes.load(work.leaders, (wins[at] + 1) * WIDTH)
            lanes.store(
                work.wrong, places[at] * WIDTH, lanes.load(work.wrong, places[at] * WIDTH) | bits
            )
    return False


@inline
def _sort_low_sums(work: _Work, rival: int, truth: int, low: int) -> None:
    """Each feature doubles the list, by merging it with a shifted copy of itself."""
    base = 0
    for bit in range(low):
        base += max(work.terms[bit, rival] - work.terms[bit, truth], 0)
    work.sums[0, 0], work.subsets[0, 0] = base, 0
    flipped = 0
    for bit in range(low):
        step, count = work.terms[bit, rival] - work.terms[bit, truth], 1 << bit
        flipped |= count if step > 0 else 0
        sums, subsets = work.sums[bit & 1], work.subsets[bit & 1]
        new_sums, new_subsets = work.sums[~bit & 1], work.subsets[~bit & 1]
        # The list mirrors itself: the k-th lowest subset is the complement of the k-th highest.
        kept, shifted, mirror = 0, 0, sums[0] + sums[count - 1] - abs(step)
        for place in range(count):
            one, other = sums[np.uint64(kept)], sums[np.uint64(shifted)] - abs(step)
            shifts = int(other > one)
            subset = subsets[np.uint64(shifted if shifts else kept)] | shifts << bit
            new_sums[place], new_subsets[place] = max(one, other), subset
            back = np.uint64(2 * count - 1 - place)
            new_sums[back], new_subsets[back] = mirror - max(one, other), subset ^ 2 * count - 1
            kept, shifted = kept + 1 - shifts, shifted + shifts
    leaders = lanes.load(work.leaders, 0)
    for place in range(1 << low):
        leaders |= lanes.load(work.lone_bits, (work.subsets[low & 1, place] ^ flipped) * WIDTH)
        lanes.store(work.leaders, (place + 1) * WIDTH, leaders)
