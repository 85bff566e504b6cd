"""Hand a model's class scores to a loss that needs probabilities, or that ranks the test rows.

Naive Bayes, LDA and logistic regression each give a test row a *score* for each class, which is
the log of its probability up to a constant:

    p(class) = exp(score(class)) / sum over the classes of exp(score)

A kernel holds them as `scores[depth, label, test row]`, for a batch of test rows. Of two classes
the first scores 0, and its entries are not read. Each row has a lane and is rounded to whole units
on its own, so a total does not depend on how the rows fall into batches.

Probabilities are worked out in float32, whose rounding is below the millionth to which a loss is
stored. The work is divided into short loops, since the CPU can overlap more turns of those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.losses.fixed_point import CompiledLoss
from featscape.scoring.losses.ranking import BLOCK, Ranking, add_misranked, make_ranking
from featscape.scoring.losses.row_losses import LABEL, SCORE, probability_losses
from featscape.scoring.models.arithmetic import aligned, aligned_float32, round_up, short_exp
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design

# With so few, the scores of a subset and of its parent stay in the fastest cache.
_SCORES_PER_BATCH = 1280


class Batch(NamedTuple):
    """A batch is some test rows that follow one another in a design, in the form of floats."""

    first_place: int
    n_test: int
    n_classes: int  # among the training rows
    truths: NDArray[np.float64]  # [test row]: its label
    units: NDArray[np.float64]  # [test row]: what it adds at a loss of 1; 0 after the last


class Grader(NamedTuple):
    """A grader is the memory in which the scores of a batch become its loss."""

    # These are for a loss that needs probabilities.
    exponentials: NDArray[np.float32]  # [label, test row]: exp(score - the row's highest score)
    p_true: NDArray[np.float32]  # [test row]: the probability of its class
    sums_of_squares: NDArray[np.float32]  # [test row]: of the probabilities of all classes

    # Subsets wait here to be ranked, since a block of them takes no longer than one.
    waiting_scores: NDArray[np.float64]  # [slot, test row]: the log odds of class 1
    waiting_subsets: NDArray[np.int64]  # [slot]
    n_waiting: NDArray[np.int64]  # its one entry counts the slots in use
    misranked: NDArray[np.int64]  # [slot]
    ranking: Ranking


def batch_size_for(cubes: Cubes, n_test: int, n_classes: int, at_least: int = WIDE) -> int:
    """Return how many test rows a batch holds. A loss that ranks them needs all at once."""
    if cubes.loss.needs != SCORE:
        n_test = min(n_test, max(_SCORES_PER_BATCH // n_classes, at_least))
    return round_up(n_test, WIDE)


def make_grader(cubes: Cubes, n_classes: int, batch_size: int, copies: int = 1) -> Grader | None:
    """Allocate a grader, or return None if the loss needs only labels.

    A kernel is compiled apart for None, so that counting wrong labels loses no speed. With
    `copies`, a batch holds each row so many times, once for each of several subsets.
    """
    if cubes.loss.needs == LABEL:
        return None
    n_ranked = batch_size if cubes.loss.needs == SCORE else 0
    n_others = (batch_size - n_ranked) * copies
    return Grader(
        exponentials=aligned_float32(n_classes, n_others),
        p_true=aligned_float32(n_others),
        sums_of_squares=aligned_float32(n_others),
        waiting_scores=aligned(BLOCK, n_ranked),
        waiting_subsets=np.zeros(BLOCK, np.int64),
        n_waiting=np.zeros(1, np.int64),
        misranked=np.zeros(max(BLOCK, copies), np.int64),
        ranking=make_ranking(n_ranked),
    )


@inline
def load_batch(design: Design, n_classes: int, first_place: int, end: int, space: NDArray) -> Batch:
    """Return the batch that starts at `first_place`, and stops at `end` or when it is full.

    It is written into `space`, which has the shape (2, batch size).
    """
    truths, units = space[0], space[1]
    n_test = min(len(truths), end - first_place)
    units[n_test:] = 0
    labels, mistake_weights = design.labels[first_place:], design.mistake_weights[first_place:]
    for test in range(n_test):
        truths[test] = labels[test]
        units[test] = mistake_weights[test]
    return Batch(first_place, n_test, n_classes, truths, units)


@inline
def grade(
    grader: Grader,
    design: Design,
    cubes: Cubes,
    batch: Batch,
    scores: NDArray,
    depth: int,
    subset: int,
    totals: NDArray,
) -> None:
    """Add to `totals[subset]` what the batch loses with the scores at `depth`.

    The subset may have to wait for others, so a kernel ends each batch with `finish_grading`.
    """
    start = depth * scores.shape[1] * scores.shape[2]
    if cubes.loss.needs == SCORE:
        _join_waiting(grader, design, batch, scores, start, subset)
        if grader.n_waiting[0] == BLOCK:
            _rank_waiting(grader, design, cubes, batch, totals)
        return
    lost = sum_probability_losses(grader, cubes.loss, batch, scores, start)
    totals[np.uint64(subset)] += np.int64(lanes.total(lost))


@inline
def sum_probability_losses(
    grader: Grader, loss: CompiledLoss, batch: Batch, scores: NDArray, start: int
) -> Lanes:
    """Return what the batch loses with the scores at the flat offset `start`, summed by lane."""
    if batch.n_classes == 2:
        _exponentiate_log_odds(grader, batch, scores, start)
        # The constant gives two classes machine code of their own, with no loop over them.
        _normalise(grader, batch, 2)
    else:
        _exponentiate(grader, batch, scores, start)
        _normalise(grader, batch, batch.n_classes)
    lost = lanes.filled(lanes.load_wide(batch.units, 0), 0)
    for test in range(0, batch.n_test, WIDE):
        p_true = lanes.converted(lanes.load_wide(grader.p_true, test), np.float64)
        squares = lanes.converted(lanes.load_wide(grader.sums_of_squares, test), np.float64)
        lost += probability_losses(loss, p_true, squares, lanes.load_wide(batch.units, test))
    return lost


@inline
def finish_grading(
    grader: Grader, design: Design, cubes: Cubes, batch: Batch, totals: NDArray
) -> None:
    """Rank the subsets that still wait, and write a lone subset's outputs if they are asked for."""
    if grader.n_waiting[0] > 0:
        _rank_waiting(grader, design, cubes, batch, totals)
    if len(cubes.outputs) == 0:
        return
    for test in range(batch.n_test):
        outputs = cubes.outputs[design.rows[batch.first_place + test]]
        if cubes.loss.needs == SCORE:
            outputs[0] = grader.waiting_scores[0, test]
            continue
        normaliser = 0.0
        for label in range(batch.n_classes):
            normaliser += grader.exponentials[label, test]
        for label in range(batch.n_classes):
            outputs[design.class_of[label]] = grader.exponentials[label, test] / normaliser


@inline
def _exponentiate(grader: Grader, batch: Batch, scores: NDArray, start: int) -> None:
    """Fill `grader.exponentials` from the scores at the flat offset `start`."""
    exponentials, stride = grader.exponentials, scores.shape[2]
    for test in range(0, batch.n_test, WIDE):
        highest = lanes.load_wide(scores, start + test)
        for label in range(1, batch.n_classes):
            highest = lanes.maximum(highest, lanes.load_wide(scores, start + label * stride + test))
        for label in range(batch.n_classes):
            offset = label * stride + test
            lanes.store(exponentials, offset, lanes.load_wide(scores, start + offset) - highest)
    for test in range(0, batch.n_test, WIDE):
        for label in range(batch.n_classes):
            offset = label * stride + test
            lanes.store(exponentials, offset, short_exp(lanes.load_wide(exponentials, offset)))


@inline
def _exponentiate_log_odds(grader: Grader, batch: Batch, scores: NDArray, start: int) -> None:
    """Do the same for two classes: the likelier gets 1, and the other exp(-|log odds|)."""
    stride = scores.shape[2]
    for test in range(0, batch.n_test, WIDE):
        log_odds = lanes.converted(lanes.load_wide(scores, start + stride + test), np.float32)
        less_likely = short_exp(lanes.minimum(log_odds, log_odds * -1.0))
        lanes.store(grader.exponentials, test, lanes.where(log_odds > 0, less_likely, 1))
        lanes.store(grader.exponentials, stride + test, lanes.where(log_odds > 0, 1, less_likely))


@inline
def _normalise(grader: Grader, batch: Batch, n_classes: int) -> None:
    """Fill `p_true` and `sums_of_squares` from the exponentials. An unseen class gets 0."""
    stride = grader.exponentials.shape[1]
    for test in range(0, batch.n_test, WIDE):
        truths = lanes.converted(lanes.load_wide(batch.truths, test), np.float32)
        normaliser = lanes.load_wide(grader.exponentials, test)
        of_truth = lanes.where(truths == 0, normaliser, 0)
        squares = normaliser * normaliser
        for label in range(1, n_classes):
            exponential = lanes.load_wide(grader.exponentials, label * stride + test)
            of_truth = lanes.where(truths == label, exponential, of_truth)
            normaliser += exponential
            squares += exponential * exponential
        inverse = lanes.filled(normaliser, 1) / normaliser
        lanes.store(grader.p_true, test, of_truth * inverse)
        lanes.store(grader.sums_of_squares, test, squares * (inverse * inverse))


@inline
def _join_waiting(
    grader: Grader, design: Design, batch: Batch, scores: NDArray, start: int, subset: int
) -> None:
    """Copy the log odds of class 1 into the next free slot."""
    slot = grader.n_waiting[0]
    grader.n_waiting[0] = slot + 1
    grader.waiting_subsets[slot] = subset
    if batch.n_classes < 2:
        grader.waiting_scores[slot] = 0  # with one class in training, all rows tie
        return
    sign = 1.0 if design.class_of[1] == 1 else -1.0
    for test in range(0, batch.n_test, WIDE):
        log_odds = lanes.load_wide(scores, start + scores.shape[2] + test) * sign
        lanes.store(grader.waiting_scores, slot * grader.waiting_scores.shape[1] + test, log_odds)


@inline
def _rank_waiting(
    grader: Grader, design: Design, cubes: Cubes, batch: Batch, totals: NDArray
) -> None:
    """Add the misranked pairs of each waiting subset to its total, and free the slots."""
    n_waiting = grader.n_waiting[0]
    rows = design.rows[batch.first_place : batch.first_place + batch.n_test]
    grader.misranked[:] = 0
    scores = grader.waiting_scores[:n_waiting]
    add_misranked(cubes.loss, grader.ranking, rows, scores, grader.misranked)
    for slot in range(n_waiting):
        totals[grader.waiting_subsets[slot]] += grader.misranked[slot]
    grader.n_waiting[0] = 0
