"""Find the optima and the networks of a store, and write the tables that are made from it."""

import json
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path

from featscape.analysis.scored_subsets import ScoredSubsets
from featscape.core.atomic import write_text
from featscape.core.csvtext import write_frame
from featscape.execution.tasks import Analysis
from featscape.landscape import Landscape
from featscape.opening import open as open_store
from featscape.pipeline.cases import Case
from featscape.pipeline.paths import CaseFolder
from featscape.report import case_tables, optima, sample_tables


def analyse(
    case: Case,
    task: Analysis,
    epsilons: Sequence[Fraction],
    bounds: Mapping[str, int],
    out: CaseFolder,
) -> None:
    """Make the files of a task from a case's store.

    Args:
        case: The case, which is scored.
        task: Which files to make.
        epsilons: All the run's epsilons.
        bounds: The `analysis` part of the config.
        out: The folder to write to.
    """
    land = open_store(case.folder.store)
    if isinstance(land, Landscape):
        _analyse_landscape(case, land, task, epsilons, bounds, out)
    else:
        for epsilon in task.epsilons:
            sample_tables.save_found(land, epsilon, bounds["max_nodes"], out)
        if task.estimates:
            sample_tables.save_estimates(land, epsilons, out.estimates)
    if task.held_out:
        _save_held_out(case, land, epsilons, out.held_out)
    if task.about:
        write_text(out.about, json.dumps(land.info, indent=1))


def _analyse_landscape(
    case: Case,
    land: Landscape,
    task: Analysis,
    epsilons: Sequence[Fraction],
    bounds: Mapping[str, int],
    out: CaseFolder,
) -> None:
    """Write the insights and the surveys an epsilon at a time, so that they use the same basins."""
    surveys = land.surveys(task.epsilons, case.neighbourhood, **bounds)

    def save_survey(epsilon: Fraction) -> None:
        if epsilon in task.epsilons:
            optima.save_survey(next(surveys), out)

    if task.noise:
        case_tables.save_optima_by_repeats(case, land, epsilons, out.noise)
    tables = {name: out.insight(name) for name in task.insights}
    case_tables.save_insights(land, epsilons, tables, case.name, case.neighbourhood, save_survey)


def _save_held_out(
    case: Case, land: ScoredSubsets, epsilons: Sequence[Fraction], path: Path
) -> None:
    """Test the best subset at each epsilon on the rows that were held out."""
    from featscape.pipeline.problems import read_problem
    from featscape.selection.held_out_errors import score_best_subsets
    from featscape.selection.tuning import as_scored

    problem, _ = read_problem(case)
    write_frame(path, score_best_subsets(as_scored(problem, land), land, epsilons))
