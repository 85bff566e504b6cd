"""Draw figures side by side, with a panel for each landscape, epsilon or kind of edge."""

from collections.abc import Callable, Iterable, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from featscape.analysis import EDGE_KINDS
from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike
from featscape.core.errors import FeatscapeError
from featscape.plots.fitness_distance import HEXBIN_PANEL, hexbin
from featscape.plots.inputs import (
    Landscapes,
    check_choice,
    listed_axes,
    named_surveys,
    survey_of,
)
from featscape.plots.layout import PanelSize, column_count, panels
from featscape.plots.maps import MapParts, choose_map_parts, hbm, map_panel
from featscape.plots.networks import LON_PANEL, lon, lon_on_hbm
from featscape.plots.slots import SlotLike, shows_legend, shows_subtitle, slot_of
from featscape.plots.survey_kinds import require, survey_title


def juxtapose_hbm(
    source: Landscapes,
    epsilons: Iterable[EpsilonLike] | None = None,
    *,
    neighbourhood: str | None = None,
    axes: Iterable[Axes] | None = None,
    title: str = "",
    width: float | None = None,
    columns: int | None = None,
    shared: bool | None = None,
    networks: bool = False,
    managed: bool = True,
    **options: Any,
) -> list[Axes]:
    """Draw hinged bitstring maps side by side, one for each landscape at each epsilon.

    Args:
        source: A landscape, a list of landscapes or surveys, or a mapping from names to them.
        epsilons: The epsilons at which to draw each landscape. By default, one landscape is drawn
            at 0, 1/32, 1/16 and 1/8, and each of several at 0. Surveys have their own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        axes: The Axes to draw on, one for each panel. By default, a new figure is made.
        title: The words with which each panel's title starts.
        width: The width of a new figure, in inches. By default, its panels have their usual size.
        columns: The number of columns of a new figure. By default, it suits the panels and the
            width.
        shared: Whether all panels have one colour scale. By default, only those of one epsilon
            do, since a scale for several epsilons would flatten the maps of the lower ones.
        networks: Whether to draw the local optima network on each map.
        managed: Whether pyplot keeps track of a new figure, so that `plt.show()` shows it.
        **options: Arguments of `hbm`, or with `networks`, of `lon_on_hbm`.

    Returns:
        The Axes of the panels, row by row.

    Raises:
        FeatscapeError: If there is nothing to draw, a source is a sample or capped, or the panels
            do not fit `axes` or `width`.
    """
    named = named_surveys(source, epsilons, neighbourhood)
    for _, survey in named:
        require(survey, "map")
    if axes is None:
        largest = max((survey for _, survey in named), key=lambda survey: survey.n)
        wanted = {part: options.get(part) for part in MapParts._fields}
        parts = choose_map_parts(largest, _planned_slot(len(named), columns, width), **wanted)
        options |= parts._asdict()
        # A network needs a second row of legend.
        size = map_panel(largest, parts).plus(legend=networks and parts.legend)
        axes = panels(size, len(named), columns, width=width, managed=managed)
    draw = lon_on_hbm if networks else hbm
    return _draw_panels(draw, named, listed_axes(axes, len(named)), title, shared, options)


def juxtapose_hexbin(
    source: Landscapes,
    epsilons: Iterable[EpsilonLike] | None = None,
    *,
    neighbourhood: str | None = None,
    axes: Iterable[Axes] | None = None,
    title: str = "",
    width: float | None = None,
    columns: int | None = None,
    shared: bool | None = None,
    managed: bool = True,
    **options: Any,
) -> list[Axes]:
    """Draw hexbin plots side by side, one for each landscape at each epsilon.

    Args:
        source: A landscape, a list of landscapes or surveys, or a mapping from names to them.
        epsilons: The epsilons at which to draw each landscape. By default, one landscape is drawn
            at 0, 1/32, 1/16 and 1/8, and each of several at 0. Surveys have their own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        axes: The Axes to draw on, one for each panel. By default, a new figure is made.
        title: The words with which each panel's title starts.
        width: The width of a new figure, in inches. By default, its panels have their usual size.
        columns: The number of columns of a new figure. By default, it suits the panels and the
            width.
        shared: Whether all panels have the same limits, bins and colour scale. By default, only
            those of one epsilon do.
        managed: Whether pyplot keeps track of a new figure, so that `plt.show()` shows it.
        **options: Arguments of `hexbin`.

    Returns:
        The Axes of the panels, row by row.

    Raises:
        FeatscapeError: If there is nothing to draw, or the panels do not fit `axes` or `width`.
    """
    named = named_surveys(source, epsilons, neighbourhood)
    if axes is None:
        axes, options = _new_panels(HEXBIN_PANEL, len(named), columns, width, managed, options)
    return _draw_panels(hexbin, named, listed_axes(axes, len(named)), title, shared, options)


def juxtapose_lon(
    source: Landscapes,
    epsilon: EpsilonLike | Iterable[EpsilonLike] | None = None,
    *,
    neighbourhood: str | None = None,
    edges: Sequence[str] | None = None,
    axes: Iterable[Axes] | None = None,
    title: str = "",
    width: float | None = None,
    columns: int | None = None,
    managed: bool = True,
    **options: Any,
) -> list[Axes]:
    """Draw a local optima network side by side with each kind of edge.

    Each landscape at each epsilon gets a row. Within it, the nodes are in the same places and the
    edges have one scale of widths.

    Args:
        source: A landscape, a list of landscapes or surveys, or a mapping from names to them.
        epsilon: The price of one feature, or a list of them. By default it is 0, or a survey's own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        edges: The kinds of edge, of `"basin"`, `"near"` and `"escape"`. The first places the nodes.
            By default they are all three, less any that a capped space is too wide for.
        axes: The Axes to draw on, one for each panel. By default, a new figure is made.
        title: The words with which each panel's title starts.
        width: The width of a new figure, in inches. By default, its panels have their usual size.
        columns: The number of columns of a new figure. By default, it suits the panels and the
            width.
        managed: Whether pyplot keeps track of a new figure, so that `plt.show()` shows it.
        **options: Arguments of `lon`.

    Returns:
        The Axes of the panels, row by row.

    Raises:
        FeatscapeError: If `source` is a sample, `edges` is no list of known kinds, or the panels
            do not fit `axes` or `width`.
    """
    if edges is not None and (isinstance(edges, str) or not edges):
        raise FeatscapeError(f"edges must be a list such as ['basin', 'near'], not {edges!r}")
    for kind in edges or ():
        check_choice("edges", kind, EDGE_KINDS)
    if isinstance(epsilon, Iterable) and not isinstance(epsilon, str):
        named = named_surveys(source, epsilon, neighbourhood)
    elif isinstance(source, Iterable):
        named = named_surveys(source, None if epsilon is None else [epsilon], neighbourhood)
    else:
        named = [("", survey_of(source, epsilon, neighbourhood))]
    networks = [require(survey, "counts").networks for _, survey in named]
    if edges is None:
        edges = [kind for kind in EDGE_KINDS if all(kind in each for each in networks)]
    shown = [(name, survey, kind) for name, survey in named for kind in edges]
    if axes is None:
        row_length = len(edges) if len(edges) > 1 else None
        columns = column_count(len(shown), columns, width, preferred=row_length)
        axes, options = _new_panels(LON_PANEL, len(shown), columns, width, managed, options)
    axes = listed_axes(axes, len(shown))

    for index, (ax, (name, survey, kind)) in enumerate(zip(axes, shown, strict=True)):
        if shows_subtitle(options.get("subtitle"), ax):  # which names the kind
            heading = survey_title(survey, title, name)
        else:
            heading = survey_title(survey, title, name, kind)
        defaults: dict[str, Any] = {
            "colour_bar": kind == edges[-1],
            "layout_edges": edges[0],
            "among_edges": edges,
        }
        lon(survey, ax=ax, edges=kind, title=_lettered(index, heading), **(defaults | options))
    return axes


def _draw_panels(
    draw: Callable[..., Axes],
    named: list[tuple[str, Survey]],
    axes: list[Axes],
    title: str,
    shared: bool | None,
    options: dict[str, Any],
) -> list[Axes]:
    """Draw each survey on its Axes, on one scale with the others as `shared` says."""
    surveys = [survey for _, survey in named]
    left_edges = [slot_of(ax).x0 for ax in axes]
    ends_row = np.diff(left_edges, append=-1) <= 0
    for index, (ax, (name, survey)) in enumerate(zip(axes, named, strict=True)):
        heading = survey_title(survey, title, name)
        if len(axes) > 1:
            heading = _lettered(index, heading)
        if shared is None:
            same_scale = [other for other in surveys if other.epsilon == survey.epsilon]
        else:
            same_scale = surveys if shared else []
        defaults = {
            # If all panels have one scale, a bar at the end of each row is enough.
            "colour_bar": len(same_scale) < len(surveys) or bool(ends_row[index]),
            "among": same_scale if len(same_scale) > 1 else [],
        }
        draw(survey, ax=ax, title=heading, **(defaults | options))
    return axes


def _lettered(index: int, title: str) -> str:
    """Start a panel's title with "(a)", "(b)" and so on, or with its number past "(z)"."""
    tag = ascii_lowercase[index] if index < len(ascii_lowercase) else index + 1
    return f"({tag}) {title}"


def _planned_slot(count: int, columns: int | None, width: float | None) -> SlotLike:
    """Return the size that each slot of a new figure will have. It is as tall as it needs to be."""
    if width is None:
        return None
    return width / column_count(count, columns, width), np.inf


def _new_panels(
    size: PanelSize,
    count: int,
    columns: int | None,
    width: float | None,
    managed: bool,
    options: dict[str, Any],
) -> tuple[list[Axes], dict[str, Any]]:
    """Make panels with colour bars. Return them, and `options` with subtitle and legend decided."""
    slot = _planned_slot(count, columns, width)
    subtitle = shows_subtitle(options.get("subtitle"), slot)
    legend = shows_legend(options.get("legend"), slot)
    size = size.plus(bar=True, subtitle=subtitle, legend=legend)
    axes = panels(size, count, columns, width=width, managed=managed)
    return axes, options | {"subtitle": subtitle, "legend": legend}
