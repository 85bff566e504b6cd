"""Save a job's figures, and draw those that span the cases."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from featscape import plots
from featscape.plots.fonts import use_light_font
from featscape.plots.geometry import figure_of
from featscape.plots.layout import PanelSize, column_count, panels
from featscape.plots.trends import COUNTS_PANEL
from featscape.plots.typography import RUN_SIZES
from featscape.report.results import CaseResults, Results

_MOST_IN_OVERVIEW = 12
# A run's PNG files are for its pages. The PDF files are for print.
_SCREEN_DPI = 150

# For the path of each figure, without a suffix, this holds the function that draws it.
Drawings = dict[Path, Callable[[], Figure]]

# Forked workers find their drawings here, so that nothing is pickled or imported again.
_drawings = Drawings()


def save_all(drawings: Drawings, processes: int, scratch: Path) -> None:
    """Draw each figure once, and save it as PNG and PDF. Jobs share a font in `scratch`."""
    use_light_font(scratch)
    mpl.rcParams.update(RUN_SIZES)
    _drawings.update(drawings)
    if processes == 1:
        for stem in drawings:
            _save(stem)
        return
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
        list(pool.map(_save, drawings))


def _save(stem: Path) -> None:
    plots.save_figure(_drawings[stem](), stem, _SCREEN_DPI, palette=True)


def draw_overview(name: str, results: Results) -> Figure:
    """Draw `best-energies` or `optima-counts`, which show how the cases change with epsilon."""
    cases = _overview_cases(results)
    if name == "best-energies":
        size = PanelSize(2.5, 2.0)
        axes = panels(size, len(cases), columns=4 if len(cases) > 9 else None)
        for ax, (label, case) in zip(axes, cases.items(), strict=True):
            plots.best_energies(case.surveys(brief=True), ax=ax, title=label)
        return figure_of(axes[0])
    axes = panels(COUNTS_PANEL, 2)
    for ax, kind in zip(axes, ("local", "global"), strict=True):
        sweeps = {label: case.surveys(brief=True) for label, case in cases.items()}
        plots.optima_counts(sweeps, kind=kind, ax=ax)
    axes[1].set_ylim(axes[0].get_ylim())
    axes[1].yaxis.set_major_locator(axes[0].yaxis.get_major_locator())
    return figure_of(axes[0])


def draw_comparison(cases: list[CaseResults]) -> Figure:
    """Draw the maps of one dataset's studies, on one scale."""
    surveys = {case.study: case.survey(case.epsilons[0]) for case in cases[:_MOST_IN_OVERVIEW]}
    width = 4.6 * column_count(len(surveys))
    return figure_of(plots.juxtapose_hbm(surveys, width=width, guides=False, managed=False)[0])


def _overview_cases(results: Results) -> dict[str, CaseResults]:
    """Label the cases to show: all if there are few, or else the first of the first study."""
    cases = results.cases
    if len(cases) > _MOST_IN_OVERVIEW:
        cases = results.studies[cases[0].study][:_MOST_IN_OVERVIEW]
    if len({case.study for case in cases}) == 1:
        return {case.dataset: case for case in cases}
    return {f"{case.dataset} ({case.study})": case for case in cases}
