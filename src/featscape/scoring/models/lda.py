"""Linear discriminant analysis on a whole subcube at once.

Each column has a row in one matrix: its covariances, its class means and its test values. Adding a
column is one step of Gaussian elimination. It adds a term to each class's score, and is then taken
out of the later columns. A subset starts from itself less its last feature, and half of all
subsets have no later column, so the mean cost hardly grows with the features.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline, kernel
from featscape.core.lanes import WIDE, WIDTH
from featscape.scoring.draws import Splitting
from featscape.scoring.models.arithmetic import aligned, dot
from featscape.scoring.models.compiled import Count, Cubes
from featscape.scoring.models.design import (
    Design,
    DesignScorer,
    Shape,
    class_mean,
    lay_out,
    tests_of_part,
)

# The share of a column's variance that is added to its variance within the classes.
RIDGE = 1e-9
# A score must beat that of a class earlier in the tie order by this much.
_TIE = 1e-9
# So few that the scores of a subset and of its parent stay in the fastest cache.
_SCORES_AT_ONCE = 1280


class _Work(NamedTuple):
    """A *level* holds the state of the latest subset with that many free features."""

    means_at: int  # in a row of a matrix
    tests_at: int
    model: NDArray[np.float64]  # [column, covariances and means]
    origins: NDArray[np.float64]  # [column]: the first class's mean, which all are measured from
    matrices: NDArray[np.float64]  # [level, column, entry]
    scores: NDArray[np.float64]  # [level, class, test row], above the first class's
    truths: NDArray[np.float64]  # [test row]
    costs: NDArray[np.float64]
    guesses: NDArray[np.float64]
    slopes: NDArray[np.float64]  # [class]: of its score in the column that is being added
    halves: NDArray[np.float64]  # [class]: half its mean there


class DiscriminantScorer(DesignScorer):
    def counter(self, cubes: Cubes, trains: int, tests: int) -> Count:
        design, classes = self.make_design(cubes, trains + tests), len(self.problem.classes)
        width = len(design.Z)
        at_once = min(tests, max(_SCORES_AT_ONCE // classes, WIDE, width))
        tests_at, at_once = (size + -size % WIDE for size in (width + classes, at_once))
        work = _Work(
            means_at=width,
            tests_at=tests_at,
            model=np.zeros((width, tests_at)),
            origins=np.zeros(width),
            matrices=aligned(cubes.free + 1, width, tests_at + at_once),
            scores=aligned(cubes.free + 1, classes, at_once),
            truths=np.zeros(at_once),
            costs=np.zeros(at_once),
            guesses=np.zeros(at_once),
            slopes=np.zeros(classes),
            halves=np.zeros(classes),
        )
        return lambda splitting, errors: _score(design, work, splitting, cubes, errors)


@kernel
def _score(
    design: Design, work: _Work, splitting: Splitting, cubes: Cubes, errors: NDArray
) -> None:
    for cube in range(len(errors)):
        shape = lay_out(design, splitting, cubes, cube)
        _fit(design, work, shape)
        begin, end = tests_of_part(shape, cubes)
        fixed = shape.terms - cubes.free
        for first in range(begin, end, len(work.costs)):
            tests = min(len(work.costs), end - first)
            _load_tests(design, work, shape, first, tests)
            for subset in range(errors.shape[1]):
                if cubes.stopped[0]:
                    return
                level = lanes.bit_count(subset)
                term = np.uint64(shape.terms - lanes.lowest_bit(subset) if subset else fixed)
                start = design.term_starts[term - np.uint64(1)] if subset else 0
                wrong = _add(
                    work,
                    shape,
                    max(level - 1, 0),
                    level,
                    start,
                    design.term_starts[term],
                    tests,
                    subset & 1 == 1,
                )
                errors[cube, subset] += np.int64(wrong)
            for test in range(tests if len(cubes.predictions) else 0):
                cubes.predictions[design.rows[first + test]] = design.classes[
                    int(work.guesses[test])
                ]


@inline
def _fit(design: Design, work: _Work, shape: Shape) -> None:
    """This centres the training rows on their classes, and uses the spare column."""
    Z, room, spare = design.Z, design.Z.shape[1], len(design.Z) - 1
    Z[spare, shape.trains : shape.trains + WIDE] = 0
    for column in range(shape.columns):
        for label in range(shape.classes):
            mean = class_mean(design, column, label)
            work.origins[column] = work.origins[column] if label else mean
            work.model[column, work.means_at + label] = mean - work.origins[column]
            for place in range(design.starts[label], design.starts[label + 1]):
                Z[spare, place] = Z[column, place] = Z[column, place] - mean
        for other in range(column + 1):
            products = dot(Z, spare * room, Z, other * room, shape.trains)
            work.model[other, column] = products / shape.trains
        work.model[column, column] += RIDGE * design.variances[column]


@inline
def _load_tests(design: Design, work: _Work, shape: Shape, first: int, tests: int) -> None:
    for column in range(shape.columns):
        row = work.matrices[0, column]
        for entry in range(work.tests_at):
            row[entry] = work.model[column, entry]
        for test in range(tests):
            row[work.tests_at + test] = design.Z[column, first + test] - work.origins[column]
    for label in range(1, shape.classes):
        work.scores[0, label] = design.log_priors[label] - design.log_priors[0] - _TIE * label
    work.costs[:] = 0
    for test in range(tests):
        work.truths[test] = design.labels[first + test]
        work.costs[test] = design.costs[first + test]


@inline
def _add(
    work: _Work,
    shape: Shape,
    source: int,
    level: int,
    start: int,
    stop: int,
    tests: int,
    is_last: bool,
) -> float:
    """Add the columns from `start` to `stop` to a level's subset, and count the mistakes."""
    matrices, width, entries = work.matrices, work.matrices.shape[1], work.matrices.shape[2]
    if start == stop:
        for at in range(0, width * entries, WIDTH):
            lanes.store(matrices[level], at, lanes.load(matrices[source], at))
        work.slopes[:] = 0
        return _add_terms(work, shape.classes, source, level, 0, tests, True)
    wrong = 0.0
    for column in range(start, stop):
        row, own = (
            matrices[np.uint64(source), np.uint64(column)],
            (source * width + column) * entries,
        )
        inverse = 1 / max(row[np.uint64(column)], 1e-15)
        for label in range(1, shape.classes):
            mean = row[np.uint64(work.means_at + label)]
            work.slopes[label], work.halves[label] = mean * inverse, mean / 2
        # A later feature whose columns are all constant needs the scores too.
        rest = (source, level, own + work.tests_at, tests, column + 1 < stop or not is_last)
        # Two classes get code of their own, with no loop over them.
        wrong = (
            _add_terms(work, 2, *rest)
            if shape.classes == 2
            else _add_terms(work, shape.classes, *rest)
        )
        for later in range(column + 1, shape.columns):
            share = row[np.uint64(later)] * inverse
            old_row, new_row = (source * width + later) * entries, (level * width + later) * entries
            for at in range(later & -WIDTH, work.tests_at + tests, WIDTH):
                left = lanes.load(matrices, old_row + at) - lanes.load(matrices, own + at) * share
                lanes.store(matrices, new_row + at, left)
        source = level
    return wrong


@inline
def _add_terms(
    work: _Work, classes: int, source: int, level: int, column_at: int, tests: int, keeps: bool
) -> float:
    scores, room = work.scores, work.scores.shape[2]
    old, new = source * scores.shape[1] * room, level * scores.shape[1] * room
    wrong = zero = lanes.filled(lanes.load_wide(work.costs, 0), 0)
    for at in range(0, tests, WIDE):
        values = lanes.load_wide(work.matrices, column_at + at)
        best = guesses = zero
        for label in range(1, classes):
            term = (values - work.halves[label]) * work.slopes[label]
            score = lanes.load_wide(scores, old + label * room + at) + term
            if keeps:
                lanes.store(scores, new + label * room + at, score)
            guesses, best = lanes.where(score > best, label, guesses), lanes.maximum(score, best)
        lanes.store(work.guesses, at, guesses)
        is_wrong = guesses != lanes.load_wide(work.truths, at)
        wrong += lanes.where(is_wrong, lanes.load_wide(work.costs, at), 0)
    return lanes.total(wrong)
