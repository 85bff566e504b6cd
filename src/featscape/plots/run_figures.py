"""Draw the whole figures that a run saves for a case, each chosen by the name of its file."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from featscape.analysis.survey import Survey
from featscape.plots import style
from featscape.plots.choice import recommendation
from featscape.plots.fitness_distance import HEXBIN_PANEL, SCATTER_PANEL, hexbin, scatter
from featscape.plots.geometry import figure_of
from featscape.plots.juxtapose import (
    juxtapose_hbm,
    juxtapose_hexbin,
    juxtapose_lon,
)
from featscape.plots.layout import PanelSize, panels
from featscape.plots.maps import hbm, map_panel
from featscape.plots.membership import best_subsets, best_subsets_panel
from featscape.plots.networks import LON_PANEL, lon, lon_on_hbm
from featscape.plots.pair_map import pairs, pairs_panel
from featscape.plots.predictions import calibration, predicted_against_true, roc
from featscape.plots.survey_kinds import survey_title
from featscape.plots.typography import literal
from featscape.scoring.losses import ErrorRate, Loss


def at_epsilon(name: str, survey: Survey | None, title: str, loss: Loss | None = None) -> Figure:
    """Draw the figure `hbm`, `lon-hbm`, `hexbin`, `scatter`, `lon` or `best-subsets` of a survey.

    A sample in which no optimum was found has no survey, and gets a figure that says so.
    """
    if survey is None:
        return _notice(f"{title}: no local optimum was found at this ε")
    kinds: dict[str, tuple[Callable[..., Axes], Callable[[], PanelSize]]] = {
        "hexbin": (hexbin, lambda: HEXBIN_PANEL.plus(bar=True, subtitle=True, legend=True)),
        "scatter": (scatter, lambda: SCATTER_PANEL.plus(subtitle=True, legend=True)),
        "lon": (lon, lambda: LON_PANEL.plus(bar=True, subtitle=True, legend=True)),
        "hbm": (hbm, lambda: map_panel(survey)),
        "lon-hbm": (lon_on_hbm, lambda: map_panel(survey).plus(legend=True)),
        "best-subsets": (partial(best_subsets, loss=loss), lambda: best_subsets_panel(survey)),
    }
    draw, size = kinds[name]
    return figure_of(draw(survey, ax=panels(size())[0], title=survey_title(survey, title)))


def across_epsilons(
    name: str, surveys: Sequence[Survey], title: str, loss: Loss | None = None
) -> Figure:
    """Draw `hbm-hbm` or `hexbin-hexbin` of all surveys, or `lon-lon` or `pairs` of the first."""
    if name == "pairs":
        (ax,) = panels(pairs_panel(surveys[0], loss or ErrorRate()))
        heading = f"{title}: pairs among the best features"
        return figure_of(pairs(surveys[0], ax=ax, title=heading, loss=loss))
    if name == "lon-lon":
        return figure_of(juxtapose_lon(surveys[0], title=title, managed=False)[0])
    draw = juxtapose_hbm if name == "hbm-hbm" else juxtapose_hexbin
    return figure_of(draw(surveys, title=title, managed=False)[0])


def of_recommendation(name: str, record: dict[str, Any], title: str) -> Figure:
    """Draw `recommendation`, `roc`, `calibration` or `predicted` from a recommendation's file."""
    if name == "recommendation":
        return figure_of(recommendation(record, title=title))
    if not record["curves"][name]:
        return _notice(f"{title}: there is no curve to draw")
    draw, kind = {
        "roc": (roc, "ROC curve"),
        "calibration": (calibration, "calibration"),
        "predicted": (predicted_against_true, "predicted against true"),
    }[name]
    return figure_of(draw(record, title=f"{title}: {kind}"))


def _notice(text: str) -> Figure:
    """Make a figure that only says why there is nothing to draw."""
    figure = style.blank_figure(5, 1)
    figure.text(0.5, 0.5, literal(text), ha="center", va="center", color=style.MUTED)
    return figure
