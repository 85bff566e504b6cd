"""Count the mistakes of naive Bayes on lone subsets, with a test row in each lane."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, Lanes
from featscape.scoring.draws import Splitting
from featscape.scoring.models.arithmetic import aligned
from featscape.scoring.models.bayes.gaussians import (
    SCORE_UNITS,
    Gaussians,
    deviance_in,
    fit,
    min_column_score,
    smooth,
    whole_scores,
)
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, Shape, lay_out, places_to_test
from featscape.scoring.models.picking import pick_columns


class LoneWork(NamedTuple):
    """The workspace holds a subset's columns, and the scores of one wide vector of test rows."""

    min_column_score: float
    picks: NDArray[np.int64]
    deviances: NDArray[np.float64]  # [label, lane]: of the latest column
    scores: NDArray[np.int64]  # [label, lane]
    predicted: NDArray[np.int32]  # [lane]


def make_lone_work(design: Design, n_classes: int) -> LoneWork:
    """Allocate the workspace for any subset that a design can hold."""
    deviances, scores = aligned(2, n_classes, WIDE)
    picks, predicted = np.zeros(len(design.Z), np.int64), np.zeros(WIDE, np.int32)
    return LoneWork(min_column_score(design), picks, deviances, scores.view(np.int64), predicted)


@kernel
def count_lone_mistakes(
    design: Design,
    gaussians: Gaussians,
    work: LoneWork,
    splitting: Splitting,
    cubes: Cubes,
    laid_out: Cubes,
    errors: NDArray,
) -> None:
    """Fill `errors[cube, 0]` with the weighted mistakes of one split."""
    whole = Shape(0, 0, 0, 0, 0)
    for cube in range(len(errors)):
        if cube < len(laid_out.keys):
            whole = lay_out(design, splitting, laid_out, cube)
            if not cubes.stopped[0]:
                fit(design, gaussians, whole)
        if cubes.stopped[0]:
            return
        picks = work.picks[: pick_columns(design, whole, cubes, cube, work.picks).n_columns]
        max_variance = 0.0
        for column in picks:
            max_variance = max(max_variance, design.variances[column])
        smooth(gaussians, whole, max_variance)
        begin, end = places_to_test(whole, cubes)
        for place in range(begin, end, WIDE):
            predicted = _predict(design, gaussians, work, whole.n_classes, picks, place)
            is_tested = lanes.numbered(predicted) < end - place
            is_wrong = (predicted != lanes.load_wide(design.labels, place)) & is_tested
            weights = lanes.load_wide(design.mistake_weights, place)
            errors[cube, 0] += lanes.total(lanes.where(is_wrong, weights, 0))
            if len(cubes.predictions):
                lanes.store(work.predicted, 0, predicted)
                for lane, row in enumerate(design.rows[place : min(place + WIDE, end)]):
                    cubes.predictions[row] = design.class_of[work.predicted[lane]]


@inline
def _predict(
    design: Design, gaussians: Gaussians, work: LoneWork, n_classes: int, picks: NDArray, place: int
) -> Lanes:
    """Return the labels that the picked columns give the wide vector of rows at `place`."""
    scores, deviances = work.scores, work.deviances
    for label in range(n_classes):
        prior = np.int64(design.log_priors[label] * SCORE_UNITS)
        lanes.store(scores, label * WIDE, lanes.filled(lanes.load_wide(scores, 0), prior))
    for column in picks:
        values = lanes.load_wide(design.Z, column * design.Z.shape[1] + place)
        lowest = lanes.filled(values, np.inf)
        for label in range(n_classes):
            found = deviance_in(gaussians, column * n_classes + label, values)
            lanes.store(deviances, label * WIDE, found)
            lowest = lanes.minimum(lowest, found)
        for label in range(n_classes):
            found = lanes.load_wide(deviances, label * WIDE)
            added = whole_scores(found, lowest, work.min_column_score)
            lanes.store(scores, label * WIDE, lanes.load_wide(scores, label * WIDE) + added)
    best = lanes.load_wide(scores, 0)
    predicted = lanes.filled(lanes.numbered(best), 0)
    for label in range(1, n_classes):
        score = lanes.load_wide(scores, label * WIDE)
        predicted = lanes.where(score > best, label, predicted)
        best = lanes.maximum(score, best)
    return predicted
