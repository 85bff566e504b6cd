"""Find the best cut of a node whose rows are the words of few_levels.py.

Every cut of every column has a lane of one byte, once for the whole tree. The lanes follow the tie
order of the columns, and then the ranks, so of cuts that tie, the first lane wins. A row is counted
by giving each lane the byte that holds its column, and comparing that with the lane's rank.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.lane_blocks import BLOCK, HALF_BLOCK, load_block, load_half_block, picked_bytes
from featscape.core.lanes import Lanes
from featscape.core.short_loops import inline, number_if, one_to_count_with
from featscape.scoring.models.tree import gini
from featscape.scoring.models.tree.workspace import as_int

# A word's highest byte is the row's class.
CLASS_SHIFT = 56
NO_LANE = -1
_NO_SCORE = -1
# A byte can count so many rows, and the pairs among so many.
_MAX_ROWS_IN_BYTE, _MAX_ROWS_PAIRED_IN_BYTE = 255, 23

Load = Callable[..., Lanes]


class WordCuts(NamedTuple):
    """WordCuts holds the cuts of one tree, and their counts in the current node, by [lane]."""

    bytes: NDArray[np.uint8]  # which byte of a word holds the cut's column
    masks: NDArray[np.uint8]  # the column's bits in that byte; none in a spare lane
    limits: NDArray[np.uint8]  # the most that those bits can be in a row that goes left
    fields: NDArray[np.int64]  # the column's field in a word
    ranks: NDArray[np.int64]  # the highest rank that goes left
    scores: NDArray[np.float32]
    left_sizes: NDArray[np.uint16]
    left_squares: NDArray[np.uint32]  # the sum of the squared class counts on the left
    right_squares: NDArray[np.uint32]


@inline
def best_lane(cuts: WordCuts, n_lanes: int, words: NDArray, min_leaf: int) -> int:
    """Return the lane of a node's best cut, or NO_LANE, and fill `cuts.left_sizes`."""
    top_score, offset = np.float32(_NO_SCORE), 0
    while n_lanes - offset > HALF_BLOCK:
        top_score = max(top_score, _score(cuts, offset, words, min_leaf, load_block))
        offset += BLOCK
    if offset < n_lanes:
        top_score = max(top_score, _score(cuts, offset, words, min_leaf, load_half_block))
    if top_score == _NO_SCORE:
        return NO_LANE

    best = NO_LANE
    if len(words) <= gini.MAX_ROWS_EXACT_IN_FLOAT32:
        for offset in range((n_lanes - 1) & -HALF_BLOCK, -1, -HALF_BLOCK):
            top_lanes = lanes.as_bits(load_half_block(cuts.scores, offset) == top_score)
            best += number_if(top_lanes != 0, offset + lanes.lowest_bit(top_lanes) - best)
        return best

    best_cut = gini.no_cut(0)
    for offset in range(0, n_lanes, HALF_BLOCK):
        close_lanes = lanes.as_bits(load_half_block(cuts.scores, offset) >= top_score * gini.CLOSE)
        while close_lanes:
            lane = np.uint64(offset + lanes.lowest_bit(close_lanes))
            close_lanes &= close_lanes - 1  # clears the lowest bit
            left_size = as_int(cuts.left_sizes[lane])
            left_squares = as_int(cuts.left_squares[lane])
            right_squares = as_int(cuts.right_squares[lane])
            right_size = len(words) - left_size
            cut = gini.make_cut(0, 0, left_size, right_size, left_squares, right_squares)
            if gini.beats(cut, best_cut, None):
                best, best_cut = as_int(lane), cut
    return best


@inline
def _score(cuts: WordCuts, offset: int, words: NDArray, min_leaf: int, load: Load) -> np.float32:
    """Score the lanes that `load` reads, in the narrowest counts that fit, and return the top."""
    if len(words) <= _MAX_ROWS_PAIRED_IN_BYTE:
        scores = _score_by_pairs(cuts, offset, words, min_leaf, load)
    elif len(words) <= _MAX_ROWS_IN_BYTE:
        scores = _score_by_classes(cuts, offset, words, min_leaf, load, np.uint16)
    else:
        scores = _score_by_classes(cuts, offset, words, min_leaf, load, np.uint32)
    lanes.store(cuts.scores, offset, scores)
    return lanes.greatest(scores)


@inline
def _score_by_classes(
    cuts: WordCuts,
    offset: int,
    words: NDArray,
    min_leaf: int,
    load: Load,
    count_type: type[np.integer],
) -> Lanes:
    """Store the exact counts of some lanes, and return the scores of gini.py."""
    picks, masks = load(cuts.bytes, offset), load(cuts.masks, offset)
    limits, one = load(cuts.limits, offset), one_to_count_with()
    zero = lanes.converted(lanes.filled(limits, 0), count_type)
    left_sizes = left_squares = right_squares = zero
    place = 0
    while place < len(words):
        begin, class_left = place, zero
        last_word_of_class = words[np.uint64(place)] | ((1 << CLASS_SHIFT) - 1)
        while place < len(words) and words[np.uint64(place)] <= last_word_of_class:
            counts, stop = lanes.filled(limits, 0), min(place + _MAX_ROWS_IN_BYTE, len(words))
            while place < stop and words[np.uint64(place)] <= last_word_of_class:
                goes_left = (picked_bytes(words[np.uint64(place)], picks) & masks) <= limits
                counts = lanes.where(goes_left, counts + one, counts)
                place += 1
            class_left += lanes.converted(counts, count_type)
        class_right = lanes.filled(zero, place - begin) - class_left
        left_sizes += class_left
        left_squares += class_left * class_left
        right_squares += class_right * class_right
    lanes.store(cuts.left_sizes, offset, left_sizes)
    lanes.store(cuts.left_squares, offset, left_squares)
    lanes.store(cuts.right_squares, offset, right_squares)
    return gini.rough_scores(
        left_sizes, left_squares, right_squares, len(words), min_leaf, _NO_SCORE
    )


@inline
def _score_by_pairs(
    cuts: WordCuts, offset: int, words: NDArray, min_leaf: int, load: Load
) -> Lanes:
    """Store the left sizes of some lanes and return their scores, with no jump between classes.

    A side's sum of squared class counts is its size, plus twice its *pairs* of rows of one class.
    So the score of gini.py rises with (left pairs x R + right pairs x L) / (L x R).
    """
    picks, masks = load(cuts.bytes, offset), load(cuts.masks, offset)
    limits, one = load(cuts.limits, offset), one_to_count_with()
    left_sizes = left_pairs = right_pairs = class_left = class_right = lanes.filled(limits, 0)
    previous_label = 0
    for word in words:
        label = word >> CLASS_SHIFT
        kept_bits = lanes.filled(limits, number_if(label == previous_label, -1))
        class_left, class_right = class_left & kept_bits, class_right & kept_bits
        goes_left = (picked_bytes(word, picks) & masks) <= limits
        left_pairs = lanes.where(goes_left, left_pairs + class_left, left_pairs)
        right_pairs = lanes.where(goes_left, right_pairs, right_pairs + class_right)
        class_left = lanes.where(goes_left, class_left + one, class_left)
        class_right = lanes.where(goes_left, class_right, class_right + one)
        left_sizes = lanes.where(goes_left, left_sizes + one, left_sizes)
        previous_label = label

    left = lanes.converted(left_sizes, np.uint16)
    right = lanes.filled(left, len(words)) - left
    lanes.store(cuts.left_sizes, offset, left)
    left_term = lanes.converted(left_pairs, np.uint16) * right
    right_term = lanes.converted(right_pairs, np.uint16) * left
    numerators = lanes.converted(left_term + right_term, np.float32)
    scores = numerators / lanes.converted(left * right, np.float32)
    return lanes.where(lanes.minimum(left, right) >= min_leaf, scores, _NO_SCORE)
