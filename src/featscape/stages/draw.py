"""Say how each figure of a job is drawn. `report.figures.save_all` then draws and saves them."""

import json
from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from matplotlib.figure import Figure

from featscape.analysis.survey import Survey
from featscape.execution.tasks import Drawing, Overview
from featscape.pipeline.cases import Case, Run
from featscape.pipeline.paths import CaseFolder, RunFolder
from featscape.plots import run_figures
from featscape.plots.survey_kinds import with_moves
from featscape.report.figures import Drawings, draw_comparison, draw_overview
from featscape.report.results import Results
from featscape.scoring.losses import loss_of_header
from featscape.store.files import header_of


def case_drawings(
    case: Case,
    task: Drawing,
    epsilons: Sequence[Fraction],
    title: str,
    max_nodes: int,
    out: CaseFolder,
) -> Drawings:
    """Return the figures of a case's task, the slowest first.

    Args:
        case: The case, which is analysed.
        task: Which figures to draw.
        epsilons: All the run's epsilons.
        title: What the figures call the case.
        max_nodes: The most optima in a sample's network.
        out: The folder that the figures go in.
    """
    surveys, drawings = _surveys(case, task.surveyed(list(epsilons)), max_nodes), Drawings()
    loss = loss_of_header(header_of(case.folder.store))
    for name in task.insights:
        from featscape.report.insight_figures import draw_insight

        heading, optimum = with_moves(title, case.neighbourhood), case.products.optimum_label
        drawings[out.insights / name] = partial(
            draw_insight, name, case.folder, epsilons, heading, optimum
        )
    for name in task.comparisons:
        drawings[out.path / name] = partial(
            run_figures.across_epsilons, name, [*surveys.values()], title, loss
        )
    for epsilon in task.epsilons:
        for name in task.at_each_epsilon:
            survey = surveys.get(epsilon)
            drawings[out.at(epsilon) / name] = partial(
                run_figures.at_epsilon, name, survey, title, loss
            )
    for name in task.recommendation:
        drawings[out.path / name] = partial(_draw_recommendation, name, case, title)
    return drawings


def _surveys(case: Case, epsilons: list[Fraction], max_nodes: int) -> dict[Fraction, Survey]:
    """Return a case's survey at each epsilon. A sample has none where it found no optimum."""
    if not case.products.has_estimates:
        return {epsilon: Survey.load(case.folder.survey(epsilon)) for epsilon in epsilons}
    from featscape.opening import open as open_store

    sample = open_store(case.folder.store)
    with_optima = [epsilon for epsilon in epsilons if len(sample.optima(epsilon))]
    return {epsilon: sample.survey(epsilon, max_nodes=max_nodes) for epsilon in with_optima}


def _draw_recommendation(name: str, case: Case, title: str) -> Figure:
    choice = json.loads(case.folder.recommendation.read_bytes())
    return run_figures.of_recommendation(name, choice, title)


def overview_drawings(run: Run, task: Overview, out: RunFolder) -> Drawings:
    """Return the figures that span a run's cases, and write the table of the figure of noise."""
    from featscape.paper.agreement_figure import draw_agreement
    from featscape.paper.posters import draw_poster

    results, drawings = Results(run), Drawings()
    for name in task.trends:
        drawings[out.figures / name] = partial(draw_overview, name, results)
    for name in task.posters:
        by_name = {found.case.name: found for found in results.cases}
        drawings[out.posters / name] = partial(draw_poster, name, by_name)
    for name in task.agreement:
        drawings[out.figures / name] = partial(draw_agreement, results.agreements)
    for name, dataset in task.comparisons.items():
        drawings[out.figures / name] = partial(draw_comparison, results.comparisons[dataset])
    for name in task.noise:
        from featscape.plots.repeats_figure import noise_figure
        from featscape.report.case_tables import save_noise

        summary = save_noise([case.folder.noise for case in run.cases if case.noise], out.noise)
        drawings[out.figures / name] = partial(noise_figure, summary)
    return drawings
