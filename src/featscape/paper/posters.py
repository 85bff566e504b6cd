"""Draw the figures of the paper and of the three posters from the results of a run."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from featscape import plots
from featscape.paper import PAPER_CASE, POSTER_CASES, POSTER_EPSILONS
from featscape.plots import run_figures
from featscape.plots.continuous import FUNCTIONS, SURFACE_PANEL
from featscape.plots.geometry import figure_of
from featscape.plots.layout import PanelSize, panels
from featscape.plots.maps import map_panel

if TYPE_CHECKING:
    from featscape.report.results import CaseResults

_EPSILONS = tuple(Fraction(epsilon) for epsilon in POSTER_EPSILONS)


def draw_poster(name: str, results: Mapping[str, "CaseResults"]) -> Figure:
    """Draw one of `POSTER_FIGURES` or `PAPER_FIGURES`, given a run's results by case name."""
    glass, e_coli, credit = (results[case] for case in POSTER_CASES)
    match name:
        case "glass-hbm-hbm" | "1-glass-maps":
            return _at_poster_epsilons("hbm-hbm", glass)
        case "glass-hexbin-hexbin":
            return _at_poster_epsilons("hexbin-hexbin", glass)
        case "e-coli-lon-lon":
            axes = plots.juxtapose_lon(
                e_coli.survey(Fraction(0)), edges=("basin", "near"), title="e-coli", managed=False
            )
            return figure_of(axes[0])
        case "credit-a-hbm":
            title = f"credit-a, mean of {credit.case.settings.repeats} trees"
            return run_figures.at_epsilon("hbm", credit.survey(Fraction(0)), title)
        case "toy-lon-hbm":
            return _toy_network()
        case "test-functions":
            axes = panels(SURFACE_PANEL, len(FUNCTIONS), projection="3d")
            return figure_of(plots.continuous_functions(axes=axes)[0])
        case "2-heart-c-maps":
            return _at_poster_epsilons("hbm-hbm", results[PAPER_CASE])
        case "3-energies":
            return _energies(glass, results[PAPER_CASE])
        case "4-hexbins":
            return _hexbins(glass, results[PAPER_CASE])
        case "5-glass-networks":
            return _networks_on_maps(glass)
        case "6-heart-c-networks":
            return _networks_on_maps(results[PAPER_CASE])
    raise ValueError(f"neither the paper nor a poster has a figure called {name!r}")


def _at_poster_epsilons(name: str, result: "CaseResults") -> Figure:
    """Draw a case's `hbm-hbm` or `hexbin-hexbin` figure at the posters' two epsilons."""
    surveys = [result.survey(epsilon) for epsilon in _EPSILONS]
    return run_figures.across_epsilons(name, surveys, result.dataset)


def _toy_network() -> Figure:
    """Draw the network of a toy landscape of six bits on its map."""
    from featscape.landscape import Landscape  # only this figure needs Numba

    names = [f"b{position}" for position in range(1, 7)]
    toy = Landscape.from_values(np.sin(2 * np.arange(64)), names).survey()
    (ax,) = panels(map_panel(toy).plus(legend=True))
    return figure_of(plots.lon_on_hbm(toy, ax=ax, title="sin(2 × index) on six bits"))


def _energies(*results: "CaseResults") -> Figure:
    """Draw the energies of the best subsets, with a panel for each case."""
    axes = panels(PanelSize(3.6, 2.8), len(results))
    for ax, result in zip(axes, results, strict=True):
        plots.best_energies(result.surveys(brief=True), ax=ax, title=result.dataset)
    return figure_of(axes[0])


def _hexbins(*results: "CaseResults") -> Figure:
    """Draw a hexbin plot of each case at each of the posters' epsilons."""
    size = PanelSize(3.4, 2.6).plus(bar=True, subtitle=True, legend=True)
    axes = panels(size, len(results) * len(_EPSILONS))
    for ax, (result, epsilon) in zip(axes, product(results, _EPSILONS), strict=True):
        plots.hexbin(result.survey(epsilon), ax=ax, title=f"{result.dataset}, ε = {epsilon}")
    return figure_of(axes[0])


def _networks_on_maps(result: "CaseResults") -> Figure:
    """Draw a case's network on its map at each of the run's epsilons."""
    axes = plots.juxtapose_hbm(
        list(result.surveys()), title=result.dataset, networks=True, colour="energy", managed=False
    )
    return figure_of(axes[0])
