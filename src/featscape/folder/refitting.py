"""Fit a recommended model again from its table, since a run's folder holds no rows and no model."""

import json
from pathlib import Path
from typing import Any

from featscape.core.errors import FeatscapeError
from featscape.data.phrases import listed
from featscape.data.sources import Source
from featscape.fitted.entry import fit
from featscape.fitted.estimators import FittedEstimator
from featscape.folder.data_files import find_table_of
from featscape.pipeline.paths import CaseFolder
from featscape.scoring.problem import Problem
from featscape.scoring.settings import Settings
from featscape.selection.candidates import Candidate
from featscape.store import files
from featscape.store.verify import CannotRescoreError, find_source, problem_that_was_scored


def find_recommendation(folder: Path, study: str | None, dataset: str | None) -> CaseFolder:
    """Return the one case with a recommendation that a run's folder, or a case's own, holds.

    Raises:
        FeatscapeError: If the `study` and the `dataset`, which may be None, fit none or several.
    """
    if not folder.is_dir():
        raise FeatscapeError(f"there is no folder {folder}; DIR is the folder of a run's results")
    candidates = map(CaseFolder, [folder.resolve(), *sorted(folder.glob("[!.]*/*/"))])
    cases = {
        "/".join(case.path.parts[-2:]): case for case in candidates if case.recommendation.is_file()
    }
    if not cases:
        raise FeatscapeError(
            f"{folder} holds no recommendation. `featscape run FILE --target COLUMN` makes one"
        )
    matches = [
        name
        for name, case in cases.items()
        if study in (None, case.path.parent.name) and dataset in (None, case.path.name)
    ]
    if len(matches) == 1:
        return cases[matches[0]]
    found = f"{len(matches)} recommendations" if matches else "no such recommendation, but only"
    raise FeatscapeError(
        f"{folder} holds {found}, by STUDY/DATASET: {listed(matches or list(cases))}. "
        "Pick one with --study and --dataset"
    )


def read_recommendation(case: CaseFolder) -> dict[str, Any]:
    """Read a case's recommendation, if it says all that it takes to fit its model again."""
    try:
        recommendation = json.loads(case.recommendation.read_bytes())
    except ValueError:
        recommendation = None
    if not isinstance(recommendation, dict) or "metric" not in recommendation.get("estimator", {}):
        raise FeatscapeError(
            f"{case.recommendation} is damaged, or from a version of featscape that kept no model. "
            "`featscape run` makes it again"
        )
    return recommendation


def subset_of(recommendation: dict[str, Any], problem: Problem) -> int:
    """Return the index of the recommended features among those of a problem."""
    chosen = set(recommendation["features"])
    return sum(1 << bit for bit, name in enumerate(problem.feature_names[::-1]) if name in chosen)


def fit_recommended(
    problem: Problem, recommendation: dict[str, Any], subset: int, threads: int = 1
) -> FittedEstimator:
    """Fit a recommendation's model to all the rows of its problem, with a subset's features."""
    params, recorded = (
        Settings.params_from_json(recommendation["params"]),
        recommendation["estimator"],
    )
    problem = Candidate(recommendation["model"], params, recorded["metric"]).on(problem)
    if problem.settings.scorer_version != recorded["version"]:
        raise FeatscapeError(
            f"this featscape fits the model {recommendation['model']} in another way than the one "
            "that recommended it. `featscape run` recommends again"
        )
    return fit(problem, subset, threads)


def refit(case: CaseFolder, data: Path | None, threads: int) -> tuple[FittedEstimator, Source]:
    """Return the estimator that a case recommends, with the source of the table that it learns.

    `data` is where that table is now, if it has moved.

    Raises:
        FeatscapeError: If the table is not to be found, or has changed.
    """
    recommendation, table = read_recommendation(case), find_table_of(case.store, data)
    with files.reading(case.store) as file:
        header = files.read_header(file)
        try:
            source = find_source(header, table)
            problem = problem_that_was_scored(file, header, table)
        except CannotRescoreError as reason:
            raise FeatscapeError(
                f"the model is fitted from the run's own table, but {reason}"
            ) from None
    subset = subset_of(recommendation, problem)
    estimator = fit_recommended(problem, recommendation, subset, threads)
    if estimator.coding.digest() != recommendation["estimator"].get("coding"):
        raise FeatscapeError(
            f"the labels or dates in {source.get('path', 'the table')} are not those that the "
            "recommendation was made from. Give the original as --data, or run it again"
        )
    return estimator, source
