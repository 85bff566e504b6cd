"""Read the *cohort* of a case: the rows of the file that its recommendation is tested on."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, blaming
from featscape.data.new_rows import Outcomes, options_for_new_rows, read_outcomes
from featscape.data.phrases import counted, listed
from featscape.data.sources import digest_source
from featscape.leaks.value_codes import level_codes, pattern_codes
from featscape.pipeline.cases import Case
from featscape.scoring.problem import ALWAYS, Problem

if TYPE_CHECKING:
    from featscape.data.dataset import Dataset


class Cohort(NamedTuple):
    """A cohort holds outside rows, coded as the table was.

    Attributes:
        problem: The rows, with those of the table's features that their file has. Its loss has the
            table's scale.
        absent: The features that the file lacks.
        notes: What to know of a test on these rows, in sentences that quote no cell.
    """

    problem: Problem
    absent: list[str]
    notes: list[str]


def read_cohort(case: Case, data: "Dataset", table: Problem) -> Cohort:
    """Read a case's test file, given its table as it was read and as a problem.

    Raises:
        FeatscapeError: If the file cannot test any recommendation. The message names the cause.
    """
    assert case.test is not None and table.coding is not None
    path, options = Path(case.test["path"]), options_for_new_rows(case.source)
    with blaming(path.name):
        cells = table.coding.read_cells(path, options, known_name=data.target)
        if digest_source(case.source | {"path": str(path)}) != case.test["digest"]:
            raise FeatscapeError("It has changed since the run began; run it again.")
        outcomes = read_outcomes(cells, data, table.classes, options)
        narrowed = table.take_features(_features_in(cells, table))
        assert narrowed.coding is not None
        X = narrowed.coding.code(narrowed.coding.typed_cells(cells, options))
        problem = _as_problem(narrowed, X[outcomes.is_used], outcomes)
        _require_every_class(problem)
    notes = [*outcomes.notes, *_describe_copies(narrowed, problem)]
    absent = [name for name in table.feature_names if name not in set(narrowed.feature_names)]
    return Cohort(problem, absent, notes)


def _features_in(cells: Cells, table: Problem) -> NDArray[np.int64]:
    """Return the positions of the features all of whose columns a file has."""
    assert table.coding is not None
    is_absent = np.isin(table.column_names, table.coding.absent_from(cells.names))
    features = np.setdiff1d(table.feature_of, [ALWAYS, *table.feature_of[is_absent]])
    if len(features) == 0:
        raise FeatscapeError(
            f"It has none of the features {listed(table.feature_names)}. "
            f"Its columns are {listed(cells.names)}."
        )
    return features


def _as_problem(table: Problem, X: NDArray, outcomes: Outcomes) -> Problem:
    """Put outside rows in the place of a table's own."""
    return replace(
        table,
        X=X,
        y=outcomes.y,
        weights=outcomes.weights,
        settings=replace(table.settings, weighted=outcomes.weights is not None),
        row_groups=None if outcomes.groups is None else level_codes(outcomes.groups),
        times=None if outcomes.times is None else level_codes(outcomes.times),
        held_out=None,
        copies=0,
        whole_target=table.target,
    )


def _require_every_class(cohort: Problem) -> None:
    """Refuse rows that lack a class, if the loss is one that weighs or ranks the classes."""
    absent = np.setdiff1d(range(len(cohort.classes)), cohort.y)
    if len(absent) and cohort.loss.stratifies:
        raise FeatscapeError(
            f"No row has the class {cohort.classes[absent[0]]!r}, and {cohort.loss.label} must "
            "test every class."
        )


def _describe_copies(table: Problem, cohort: Problem) -> list[str]:
    """Say how many outside rows equal a row of the table, and whether that may be chance."""
    patterns = pattern_codes(np.vstack([table.X, cohort.X]), np.append(table.y, cohort.y))
    own, outside = np.split(patterns, [len(table.y)])
    copies = int(np.isin(outside, own).sum())
    if copies == 0:
        return []
    note = (
        f"The table has a copy of {copies:,} of these {counted(len(outside), 'row')}. If they are "
        "the same cases, the test flatters the model."
    )
    if repeated := float(np.mean(np.bincount(own)[own] > 1)):
        note += f" It may be chance: {repeated:.0%} of the table's own rows have a copy in it too."
    return [note]
