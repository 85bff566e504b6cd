"""Test a case's recommendation on the rows of another file, which had no part in any choice."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from featscape.core.atomic import write_text
from featscape.core.errors import FeatscapeError
from featscape.data.new_rows import describe_gaps
from featscape.data.phrases import listed
from featscape.data.sources import load_source
from featscape.folder.refitting import fit_recommended, read_recommendation, subset_of
from featscape.pipeline.cases import Case
from featscape.pipeline.cohort import read_cohort
from featscape.pipeline.problems import as_asked, problem_of_case, require_unchanged
from featscape.scoring.losses import Needs
from featscape.scoring.problem import Problem
from featscape.selection.jackknife import Tested, error_of
from featscape.selection.predicting import all_needs, estimate_tests, guess, tests_for
from featscape.selection.scores import measure_tests
from featscape.selection.verdict import Tests


def save_test(case: Case, threads: int, path: Path) -> None:
    """Write as JSON how well a case's recommendation predicts its test file. It holds no rows."""
    assert case.test is not None
    data, name = load_source(case.source), Path(case.test["path"]).name
    require_unchanged(case)
    table = as_asked(case, problem_of_case(case, data))
    cohort, absent, notes = read_cohort(case, data, table)
    recommendation = read_recommendation(case.folder)
    if needed := [feature for feature in recommendation["features"] if feature in absent]:
        raise FeatscapeError(
            f"{name} cannot test the recommended {listed(recommendation['features'])}, as it lacks "
            f"{listed(needed)}. Add that to it, leave it out of the table with `ignore` "
            "(--ignore), or run without `test` (--test)"
        )
    subset = subset_of(recommendation, table)
    quoted, baseline = (_test(table, cohort, recommendation, each, threads) for each in (subset, 0))
    assert cohort.coding is not None
    used = np.flatnonzero(cohort.columns_of(np.array([subset_of(recommendation, cohort)], object)))
    notes += describe_gaps(cohort.coding.take(used), cohort.X[:, used])
    error, low, high, _ = quoted.estimate
    if _is_cut_off(cohort, quoted):
        notes.append(
            "The errors are too large to measure, and may be larger than these. Check that the "
            "file has the table's units."
        )
    result = {
        "file": name,
        "rows": len(cohort.y),
        "error": error,
        "low": low,
        "high": high,
        "baseline": baseline.estimate.error,
        "scores": measure_tests(cohort, quoted).to_dict("index"),
        "notes": notes,
    }
    write_text(path, json.dumps(result, indent=1))


def _test(
    table: Problem, cohort: Problem, recommendation: dict[str, Any], subset: int, threads: int
) -> Tests:
    """Fit the recommended model to the table with a subset, and test it on the cohort."""
    rows = np.arange(len(cohort.y))
    if subset == 0 and not table.with_empty:
        outcome = guess(table, np.arange(len(table.y)), rows)
    else:
        estimator = fit_recommended(table, recommendation, subset, threads)
        outcome = {
            need: Tested(rows, estimator.predict_coded(cohort, need))
            for need in all_needs(cohort)
            if need != Needs.PROBABILITY or estimator.predictor.gives_probabilities
        }
    return Tests([outcome], estimate_tests(cohort, tests_for(cohort, [outcome])))


def _is_cut_off(cohort: Problem, tests: Tests) -> bool:
    """Tell whether the error, or a regression's RMSE, has reached the most that can be measured."""
    metrics = [cohort.settings.metric] if cohort.classes else [cohort.settings.metric, "squared"]
    for metric in metrics:
        measured = replace(cohort, settings=replace(cohort.settings, metric=metric))
        error = error_of(measured, tests_for(measured, tests.outcomes))
        if measured.loss.is_capped and error >= measured.loss.ceiling:
            return True
    return False
