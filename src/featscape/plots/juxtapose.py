"""Figures side by side, on shared scales."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes

from featscape.analysis import EDGE_KINDS
from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike
from featscape.core.errors import FeatscapeError
from featscape.plots.distances import HEXBIN_FRAME, hexbin
from featscape.plots.frames import Frame, panels
from featscape.plots.maps import hbm, hbm_frame
from featscape.plots.networks import LON_FRAME, lon
from featscape.plots.sources import Source, Sweep, check_choice, exhaustive, survey_of, surveys_of
from featscape.plots.style import epsilon_label


def juxtapose_hbm(
    source: Sweep,
    epsilons: Iterable[EpsilonLike] | None = None,
    *,
    axes: Iterable[Axes] | None = None,
    title: str = "",
) -> list[Axes]:
    """A map per epsilon, or per survey, all on one colour scale."""
    surveys = list(surveys_of(source, epsilons))
    return _across_surveys(hbm, surveys, _axes(axes, hbm_frame(surveys[0]), len(surveys)), title)


def juxtapose_hexbin(
    source: Sweep,
    epsilons: Iterable[EpsilonLike] | None = None,
    *,
    axes: Iterable[Axes] | None = None,
    title: str = "",
) -> list[Axes]:
    """A hexbin per epsilon, or per survey, with the same axes, bins and shades."""
    surveys = list(surveys_of(source, epsilons))
    return _across_surveys(hexbin, surveys, _axes(axes, HEXBIN_FRAME, len(surveys)), title)


def juxtapose_lon(
    source: Source,
    epsilon: EpsilonLike | None = None,
    *,
    edges: Sequence[str] = EDGE_KINDS,
    colour: str = "basin",
    axes: Iterable[Axes] | None = None,
    title: str = "",
) -> list[Axes]:
    """A network per kind of edge, with the nodes in the same places and one scale of widths."""
    if isinstance(edges, str) or not edges:
        raise FeatscapeError(f"edges must be a list such as ['basin', 'near'], not {edges!r}")
    for kind in edges:
        check_choice("edges", kind, EDGE_KINDS)
    survey = exhaustive(survey_of(source, epsilon))
    chosen = _axes(axes, LON_FRAME, len(edges))
    for at, (ax, kind) in enumerate(zip(chosen, edges, strict=True)):
        lon(
            survey,
            ax=ax,
            edges=kind,
            colour=colour,
            title=_panel_title(at, title, survey),
            colour_bar=_ends_row(chosen, at),
            layout_edges=edges[0],
            among_edges=edges,
        )
    return chosen


def _across_surveys(
    draw: Callable[..., Axes], surveys: list[Survey], axes: list[Axes], title: str
) -> list[Axes]:
    for at, (ax, survey) in enumerate(zip(axes, surveys, strict=True)):
        heading = _panel_title(at, title, survey) if len(axes) > 1 else titled(title, survey)
        draw(survey, ax=ax, title=heading, colour_bar=_ends_row(axes, at), among=surveys)
    return axes


def titled(title: str, survey: Survey) -> str:
    return ", ".join(filter(None, (title, epsilon_label(survey.epsilon))))


def _panel_title(at: int, title: str, survey: Survey) -> str:
    return f"({chr(ord('a') + at) if at < 26 else at + 1}) {titled(title, survey)}"


def _axes(given: Iterable[Axes] | None, frame: Frame, count: int) -> list[Axes]:
    if given is None:
        return panels(frame, count, managed=True)
    axes = list(np.ravel(np.array(given, dtype=object)))
    if len(axes) != count:
        raise FeatscapeError(f"axes must hold {count} Axes, one per panel, not {len(axes)}")
    return axes


def _ends_row(axes: list[Axes], at: int) -> bool:
    left = [ax.get_position().x0 for ax in axes[at : at + 2]]
    return len(left) == 1 or left[1] <= left[0]
