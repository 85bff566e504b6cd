"""Write the HTML report: a front page and a page per case, which open from disk with no network.

Each page is a list of sections. To add one, write a template and name it in that list: a case's
is `Products.sections`.
"""

import json
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from featscape import __version__
from featscape.analysis.survey import Survey
from featscape.core.atomic import write_text
from featscape.core.colours import ENERGY_RAMP
from featscape.data.catalog import BUNDLED
from featscape.paper import figures_of
from featscape.paper.published import OptimaCounts, transcribed
from featscape.pipeline.paths import ASSETS, RunFolder
from featscape.report.mapdata import map_script
from featscape.report.noise_rows import noise_rows, noise_studies
from featscape.report.rendering import PACKAGE, render
from featscape.report.results import CaseResults, Results, SurveySummary, best_optima
from featscape.report.rows import SubsetRow, counts_rows, has_transcribed, subset_rows
from featscape.scoring.losses import Loss

RUN_SECTIONS = (
    *("answers", "differences", "noise", "counts", "samples"),
    *("posters", "overview", "studies", "comparisons", "cases", "record"),
)
_BEST_LISTED = 10
_PAIRS_LISTED = 5
_MAP_SHADES = 128
# The way from a case's page, which is in <study>/<dataset>, to the run's folder.
_ROOT_FROM_CASE = "../../"


@dataclass(frozen=True)
class EpsilonView:
    """An epsilon's view holds what a case's page shows at that epsilon.

    Attributes:
        folder: The name of the folder that holds the epsilon's files.
        transcribed: The paper's counts, if they apply.
        network_nodes: How many optima the networks hold.
        listed_optima: How many optima optima.csv lists.
        best: The rows of the best optima.
        shares: Each feature's name, and the shares of the local and global optima that hold it.
    """

    epsilon: Fraction
    folder: str
    counts: dict[str, int]
    summary: SurveySummary
    transcribed: OptimaCounts | None
    shuffled_optima: int | None
    network_nodes: int
    listed_optima: int
    best: list[SubsetRow]
    shares: list[tuple[str, float, float]]


def save_report(results: Results, run: RunFolder) -> None:
    """Write index.html, a page for each case that asks for one, and the assets folder."""
    for name in ASSETS:
        write_text(run.assets / name, (PACKAGE / "assets" / name).read_text("utf-8"))
    for result in results.all_cases:
        if result.case.page:
            _save_case_page(result, run)
    write_text(run.report, _front_page(results))


def _front_page(results: Results) -> str:
    """Return the HTML of the run's index.html."""
    studies = counts_rows(results)
    versions: dict[str, set[str]] = {}
    for result in results.all_cases:
        for library, version in result.about["versions"].items():
            versions.setdefault(library, set()).add(str(version))
    config = results.run.as_json()["config"]
    return render(
        "run.html",
        root="",
        version=__version__,
        sections=RUN_SECTIONS,
        results=results,
        studies=studies,
        main_studies=results.main_studies,
        has_transcribed=has_transcribed(studies),
        has_shuffled=any(
            each.shuffled_optima for result in results.cases for each in result.summaries.values()
        ),
        agreements=results.agreements,
        posters=figures_of(results.run),
        cases_with_difficulty=[result for result in results.cases if result.case.has_difficulty],
        noise=noise_rows(results),
        noise_studies=noise_studies(results),
        versions=versions,
        config=json.dumps(config, indent=2, default=str, ensure_ascii=False),
    )


def _save_case_page(result: CaseResults, run: RunFolder) -> None:
    """Write a case's page and, if that has a map, the scripts that hold it."""
    case, products = result.case, result.case.products
    views, pairs = [], []
    for survey in result.surveys() if products.sections else ():
        if "map" in products.sections:
            write_text(run.map(result.name, survey.epsilon), map_script(survey))
        views.append(_view_of(result, survey))
        pairs = _best_pairs(survey)
    page = render(
        products.template,
        root=_ROOT_FROM_CASE,
        version=__version__,
        result=result,
        credit=BUNDLED[result.dataset].credit if case.is_bundled else None,
        sections=products.sections,
        figures=products.epsilon_figures(case.figures) + products.comparison_figures(case.scope),
        views=views,
        pairs=pairs,
        map_folder=f"assets/maps/{result.name}",
        map_units=_map_units(result.loss),
        energy_colours=_energy_colours(),
        edge_kinds=products.edges,
    )
    write_text(run.case(result.study, result.dataset).page, page)


def _best_pairs(survey: Survey) -> list[dict[str, Any]]:
    """Return the rows of a survey's pairs that gain the most, if it has any."""
    rows = np.argsort(-survey.pairs.get("gain", np.empty(0)), kind="stable")[:_PAIRS_LISTED]
    return [{name: column[row].item() for name, column in survey.pairs.items()} for row in rows]


def _view_of(result: CaseResults, survey: Survey) -> EpsilonView:
    """Take from a survey what the page shows, so that the survey need not stay in memory."""
    names = survey.feature_names
    local_shares, global_shares = survey.shares["local"].tolist(), survey.shares["global"].tolist()
    return EpsilonView(
        epsilon=survey.epsilon,
        folder=result.case.folder.at(survey.epsilon).name,
        counts=survey.counts,
        summary=result.summaries[survey.epsilon],
        transcribed=transcribed(result.case, survey.epsilon),
        shuffled_optima=survey.shuffled_optima,
        network_nodes=len(survey.networks["basin"].nodes["subset"]),
        listed_optima=len(survey.best["subset"]),
        best=subset_rows(best_optima(survey, _BEST_LISTED), names),
        shares=list(zip(names, local_shares, global_shares, strict=True)),
    )


def _map_units(loss: Loss) -> dict[str, Any] | None:
    """Tell the map how to put an error in the target's units: as factor x error^power."""
    if loss.unit_label is None:
        return None
    factor = loss.in_units(1)
    return {
        "label": loss.unit_label,
        "factor": factor,
        "power": math.log2(loss.in_units(2) / factor),
    }


def _energy_colours() -> list[list[int]]:
    """Return the figures' scale of energy as RGBA bytes, without the time to import Matplotlib."""
    stops = np.array([[*bytes.fromhex(colour.removeprefix("#")), 255] for colour in ENERGY_RAMP])
    positions = np.linspace(0, len(stops) - 1, _MAP_SHADES)
    channels = [np.interp(positions, range(len(stops)), channel) for channel in stops.T]
    return np.column_stack(channels).astype(int).tolist()
