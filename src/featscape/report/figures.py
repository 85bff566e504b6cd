"""The figure files of a run."""

from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.axes import Axes

from featscape import plots
from featscape.analysis.survey import Survey
from featscape.layout import EDGE_KINDS, CaseFolder, RunFolder
from featscape.plots.distances import HEXBIN_FRAME, SCATTER_FRAME
from featscape.plots.frames import Frame, figure_of, panels
from featscape.plots.juxtapose import titled
from featscape.plots.maps import guide_room, hbm_frame
from featscape.plots.networks import LON_FRAME
from featscape.plots.sources import surveys_of
from featscape.plots.style import save_figure
from featscape.plots.trends import COUNTS_FRAME
from featscape.report.results import Case, Results

_MOST_IN_OVERVIEW = 12


def save_epsilon_figures(survey: Survey, folder: Path, title: str) -> None:
    """Write `EPSILON_FIGURES` into `folder`, or of a sample those that need no map."""
    kinds: dict[str, tuple[Callable[..., Axes], Frame]] = {
        "hexbin": (plots.hexbin, HEXBIN_FRAME),
        "scatter": (plots.scatter, SCATTER_FRAME),
        "lon": (plots.lon, LON_FRAME),
    }
    if not survey.sampled:
        kinds["hbm"] = plots.hbm, hbm_frame(survey)
        kinds["lon-hbm"] = plots.lon_on_hbm, hbm_frame(survey, overlay=True)
    for name, (draw, frame) in kinds.items():
        ax = draw(survey, ax=panels(frame)[0], title=titled(title, survey))
        save_figure(figure_of(ax), folder / name)


def save_comparisons(surveys: Sequence[Survey], case_folder: CaseFolder | Path, title: str) -> None:
    """Write `COMPARISON_FIGURES`: across the surveys, and across the first one's kinds of edge."""
    folder = case_folder.path if isinstance(case_folder, CaseFolder) else case_folder
    surveys = list(surveys_of(surveys))
    save_hbm_hbm(surveys, folder / "hbm-hbm", title)
    save_hexbin_hexbin(surveys, folder / "hexbin-hexbin", title)
    save_lon_lon(surveys[0], EDGE_KINDS, folder / "lon-lon", title)


def save_hbm_hbm(surveys: Sequence[Survey], stem: Path, title: str) -> None:
    axes = panels(hbm_frame(surveys[0]), len(surveys), inner_right=guide_room(surveys[0]))
    plots.juxtapose_hbm(surveys, axes=axes, title=title)
    save_figure(figure_of(axes[0]), stem)


def save_hexbin_hexbin(surveys: Sequence[Survey], stem: Path, title: str) -> None:
    axes = panels(HEXBIN_FRAME, len(surveys), inner_right=0.15)
    plots.juxtapose_hexbin(surveys, axes=axes, title=title)
    save_figure(figure_of(axes[0]), stem)


def save_lon_lon(survey: Survey, edges: Sequence[str], stem: Path, title: str) -> None:
    axes = panels(LON_FRAME, len(edges), inner_right=0.15)
    plots.juxtapose_lon(survey, edges=edges, axes=axes, title=title)
    save_figure(figure_of(axes[0]), stem)


def save_overview(run: RunFolder) -> None:
    """Write `OVERVIEW_FIGURES` into the run's figures folder."""
    cases = overview_cases(Results(run))
    axes = panels(COUNTS_FRAME, 2, inner_right=0.1)
    for ax, kind in zip(axes, ("local", "global"), strict=True):
        sweeps = {name: case.surveys() for name, case in cases.items()}
        plots.optima_counts(sweeps, kind=kind, ax=ax, legend=kind == "global")
    axes[1].set_ylim(axes[0].get_ylim())
    axes[1].yaxis.set_major_locator(axes[0].yaxis.get_major_locator())
    save_figure(figure_of(axes[0]), run.figures / "optima-counts")

    frame = Frame(2.5, 2.0, bottom=0.55, right=0.15, top=0.35)
    axes = panels(frame, len(cases), columns=4 if len(cases) > 9 else None)
    for ax, (name, case) in zip(axes, cases.items(), strict=True):
        plots.best_energies(case.surveys(), ax=ax, title=name)
    save_figure(figure_of(axes[0]), run.figures / "best-energies")


def overview_cases(results: Results) -> dict[str, Case]:
    """By label: every case if there are few, or else the first of the first study."""
    cases = results.cases
    if len(cases) > _MOST_IN_OVERVIEW:
        cases = results.studies[cases[0].study][:_MOST_IN_OVERVIEW]
    if len({case.study for case in cases}) == 1:
        return {case.dataset: case for case in cases}
    return {f"{case.dataset} ({case.study})": case for case in cases}
