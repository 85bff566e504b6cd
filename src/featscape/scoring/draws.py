"""Draw random splits and tie orders, each a pure function of (seed, subset, repeat).

The generator is SplitMix64. It has no state to share between ranks, takes no time to start, and
does not change with a library's version. A *state* is one 64-bit word, and its hash is one draw.

Here and in the models, `np.uint64(index)` tells Numba that an index is not negative, which spares
a test in each turn of a loop.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline, kernel

# SplitMix64 steps from one state to the next by 2**64 over the golden ratio.
_STEP = np.uint64(0x9E3779B97F4A7C15)
# A table with more features is *wide*. Its orders of the columns are not shuffled but hashed, so
# that the place of one column is known without those of the others.
MAX_SHUFFLED_FEATURES = 1000
_LOW_HALF = np.uint64(2**32 - 1)


class Strata(NamedTuple):
    """The strata are groups of rows, each of which gives a split a fixed number of test rows.

    Stratum s is `rows[starts[s] : starts[s + 1]]`, and gives `quotas[s]` test rows.
    """

    rows: NDArray[np.int64]
    starts: NDArray[np.int64]
    quotas: NDArray[np.int64]
    skipped_draws: int  # how many draws before those of the rows are kept for the tie order


class Splitting(NamedTuple):
    """A splitting holds the split to score on, and all that it takes to draw one for a subset."""

    train: NDArray[np.int64]  # rows of the table, sorted by class
    test: NDArray[np.int64]  # likewise
    tie_ranks: NDArray[np.int64]  # [column]: its position in a shuffled tie order; or empty
    redraw: bool  # whether each subset draws its own split into the three arrays above
    shuffle_ties: bool  # whether the tie order is random, and not the order of the columns
    seed: int
    repeat: int
    strata: Strata
    rows_by_class: NDArray[np.int64]  # all rows of the table, sorted by class
    is_test: NDArray[np.bool_]  # [row]: scratch space for a draw


@inline
def _mix(word: np.uint64) -> np.uint64:
    """Return SplitMix64's hash of a word."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def random_below(state: np.uint64, bound: int) -> int:
    """Return the whole number from 0 to `bound - 1` that a state draws."""
    # The top 53 bits of the hash make a float64 that is uniform in [0, 1).
    uniform = (_mix(state) >> np.uint64(11)) * 2.0**-53
    return int(uniform * bound)


@inline
def child_state(state: np.uint64, number: int) -> np.uint64:
    """Derive a new state from `state`. Each `number` gives one that is unrelated to the others."""
    return _mix(state + _STEP * np.uint64(number + 1))


@inline
def _first_state(seed: int, subset: np.uint64, repeat: int) -> np.uint64:
    """Return the state from which a subset's split is drawn in one repeat."""
    return _mix(_mix(_mix(np.uint64(seed) + _STEP) + subset) + np.uint64(repeat))


@inline
def hashed_rank(state: np.uint64, column: int) -> int:
    """Return a column's rank, of 32 bits, in the random order that a state draws.

    Each step maps 32-bit words one to one, so no two columns get the same rank.
    """
    word = np.uint64(column)
    for salt in (state, state >> np.uint64(32), _mix(state)):
        word = ((word ^ salt) * np.uint64(0x85EBCA6B)) & _LOW_HALF
        word ^= word >> np.uint64(15)
    return int(np.int64(word))


@inline
def tie_rank(splitting: Splitting, subset: np.uint64, column: int) -> int:
    """Return a column's rank in the tie order, once the subset's split has been begun."""
    if not splitting.shuffle_ties:
        return column
    if len(splitting.tie_ranks):
        return int(splitting.tie_ranks[column])
    key = subset if splitting.redraw else np.uint64(0)
    return hashed_rank(_first_state(splitting.seed, key, splitting.repeat), column)


@inline
def _shuffle_columns(seed: int, subset: np.uint64, repeat: int, tie_ranks: NDArray) -> None:
    """Fill `tie_ranks` with a permutation, by the inside-out Fisher-Yates shuffle."""
    state = _first_state(seed, subset, repeat)
    for column in range(len(tie_ranks)):
        state += _STEP
        other = random_below(state, column + 1)
        tie_ranks[column] = tie_ranks[other]
        tie_ranks[other] = column


@kernel
def draw_tie_ranks(
    seed: int, subset: np.uint64, repeat: int, is_wide: bool, tie_ranks: NDArray
) -> None:
    """Fill in each column's rank in a split's tie order."""
    if is_wide:
        for column in range(len(tie_ranks)):
            tie_ranks[column] = hashed_rank(_first_state(seed, subset, repeat), column)
    else:
        _shuffle_columns(seed, subset, repeat, tie_ranks)


@inline
def _mark_test_rows(
    seed: int, subset: np.uint64, repeat: int, strata: Strata, is_test: NDArray, scratch: NDArray
) -> None:
    """Do the work of `draw_test_rows`, for compiled callers."""
    state = _first_state(seed, subset, repeat) + _STEP * np.uint64(strata.skipped_draws)
    # Floyd's sampling draws from the rows up to `last`, and takes `last` if that row is taken.
    is_test[:] = False
    for stratum, quota in enumerate(strata.quotas):
        rows = strata.rows[strata.starts[stratum] : strata.starts[stratum + 1]]
        n_train, drawn = len(rows) - quota, scratch[:quota]
        # In loops of their own, the draws do not wait for the marks of those before them.
        for turn in range(quota):
            drawn[turn] = random_below(state + _STEP * np.uint64(turn + 1), n_train + turn + 1)
        for turn in range(quota):
            drawn[turn] = rows[np.uint64(drawn[turn])]
        for turn, last in enumerate(rows[n_train:]):
            row = np.uint64(drawn[turn])
            # No earlier draw can have taken `last`, so this needs no branch.
            is_test[np.uint64(last)] = is_test[row]
            is_test[row] = True
        state += _STEP * np.uint64(quota)


@kernel
def draw_test_rows(
    seed: int, subset: np.uint64, repeat: int, strata: Strata, is_test: NDArray, scratch: NDArray
) -> None:
    """Draw a split, and mark its test rows in `is_test`. `scratch` has room for that many rows."""
    _mark_test_rows(seed, subset, repeat, strata, is_test, scratch)


@kernel
def sum_test_rows(
    seed: int,
    subsets: NDArray,
    repeat: int,
    strata: Strata,
    is_test: NDArray,
    scratch: NDArray,
    values: NDArray,
    sums: NDArray,
) -> None:
    """Draw each subset's split, and add its test rows of `values` to its row of `sums`."""
    for index, subset in enumerate(subsets):
        _mark_test_rows(seed, subset, repeat, strata, is_test, scratch)
        for column in range(values.shape[1]):
            total = 0
            for row in range(len(is_test)):
                total += values[row, column] * is_test[row]
            sums[index, column] = total


@inline
def model_state(seed: int, subset: np.uint64, repeat: int) -> np.uint64:
    """Return the state of a model's own draws on a subset's split. A shared one is subset 0's."""
    return _mix(_first_state(seed, subset, repeat))


@inline
def begin_split(splitting: Splitting, subset: np.uint64) -> np.uint64:
    """Draw the subset's own split, if it has one, and return a state for the model's own draws."""
    seed, repeat, is_test = splitting.seed, splitting.repeat, splitting.is_test
    if not splitting.redraw:
        return model_state(seed, np.uint64(0), repeat)
    _shuffle_columns(seed, subset, repeat, splitting.tie_ranks)
    # The list of test rows is free until they are listed.
    _mark_test_rows(seed, subset, repeat, splitting.strata, is_test, splitting.test)
    _list_rows(splitting.rows_by_class, is_test, splitting.train, splitting.test)
    return model_state(seed, subset, repeat)


@inline
def _list_rows(rows: NDArray, is_test: NDArray, train: NDArray, test: NDArray) -> None:
    """Divide `rows` between `train` and `test`, which they fill, and keep their order."""
    while len(train) and len(test):
        # Neither list can overflow within so many rows.
        n_safe, n_test = min(len(train), len(test)), np.uint64(0)
        for index in range(n_safe):
            # Write to both lists and advance one, as a branch would often be mispredicted.
            row = rows[index]
            train[np.uint64(index) - n_test] = test[n_test] = row
            n_test += np.uint64(is_test[np.uint64(row)])
        rows, train, test = rows[n_safe:], train[n_safe - np.int64(n_test) :], test[n_test:]
    unfilled = train if len(train) else test
    for index in range(len(rows)):
        unfilled[index] = rows[index]


@inline
def end_of_class(rows: NDArray, labels: NDArray, begin: int) -> int:
    """Return where the class of `rows[begin]` ends, by bisection. The rows are sorted by class."""
    label, last, end = labels[rows[begin]], begin, len(rows)
    while last + 1 < end:
        middle = (last + end) // 2
        if labels[rows[middle]] == label:
            last = middle
        else:
            end = middle
    return end


@inline
def order_classes(state: np.uint64, train: NDArray, labels: NDArray, runs: NDArray) -> int:
    """Put the classes of the training rows in a random order, and return how many there are.

    `train` is sorted by class. The k-th class of the order is `train[runs[k, 0] : runs[k, 1]]`.
    A class's sort key is drawn from its first row, so the order does not depend on its name.
    """
    n_classes = begin = 0
    while begin < len(train):
        end = end_of_class(train, labels, begin)
        runs[n_classes, 0], runs[n_classes, 1] = begin, end
        n_classes, begin = n_classes + 1, end
    # Shell's sort inserts each class among those a gap apart, for gaps that fall to 1.
    gap = n_classes
    while gap > 1:
        gap = gap // 3 + 1
        for index in range(gap, n_classes):
            begin, end = runs[index, 0], runs[index, 1]
            key, position = child_state(state, train[begin]), index
            while position >= gap and child_state(state, train[runs[position - gap, 0]]) > key:
                runs[position, 0] = runs[position - gap, 0]
                runs[position, 1] = runs[position - gap, 1]
                position -= gap
            runs[position, 0], runs[position, 1] = begin, end
    return n_classes
