"""Draw the local optima network (LON), in a force layout or on a hinged bitstring map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from featscape.analysis import EDGE_KINDS
from featscape.analysis.network import Network
from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike
from featscape.core.errors import FeatscapeError
from featscape.core.limits import MAX_FEATURES
from featscape.core.subsets import hinge
from featscape.plots.decorations import add_colour_bar, add_title
from featscape.plots.forces import force_layout, strongest_edges
from featscape.plots.geometry import inches_from, size_in_points
from featscape.plots.inputs import LandscapeLike, check_choice, survey_of
from featscape.plots.layout import LEGEND_ROW_HEIGHT, PanelSize, axes_for, widen_bottom_margin
from featscape.plots.legends import X_AXIS_HEIGHT, add_legend_below, marker_handle
from featscape.plots.maps import MapParts, choose_map_parts, hbm, hbm_position
from featscape.plots.network_marks import (
    draw_edges,
    draw_nodes,
    edge_scale,
    label_nodes,
    node_colour_scale,
    node_diameters,
)
from featscape.plots.slots import shows_legend, shows_subtitle, width_for_text
from featscape.plots.style import INK, count_label
from featscape.plots.survey_kinds import kind_of, require, survey_title
from featscape.plots.typography import first_to_fit, small_size, text_scale

LON_PANEL = PanelSize(4.3, 4.1, left=0.15, bottom=0.12)
MAX_EDGES = 250
MAX_EDGES_ON_MAP = 100
# Nodes are labelled only if they are few, their bitstrings short and the panel large.
_MAX_LABELLED_NODES = 20
_MAX_LABELLED_BITS = 10
_MIN_LABELLED_SIDE = 230  # points
_DESCRIPTION_HEIGHT = 0.18  # inches


def lon(
    source: LandscapeLike,
    epsilon: EpsilonLike | None = None,
    *,
    neighbourhood: str | None = None,
    edges: str = "basin",
    colour: str = "basin",
    ax: Axes | None = None,
    title: str | None = None,
    max_edges: int = MAX_EDGES,
    subtitle: bool | None = None,
    legend: bool | None = None,
    colour_bar: bool = True,
    cmap: Colormap | str | None = None,
    layout_edges: str | None = None,
    among_edges: Sequence[str] = (),
) -> Axes:
    """Draw the network of the best local optima in a force layout, with nodes sized by basin.

    For another distance or number of nodes, pass a survey such as
    `land.survey(0, near=2, max_nodes=30)`. A sample has one kind of edge, whatever `edges` says.

    Args:
        source: A `Landscape`, a `Sample`, or a `Survey` of either.
        epsilon: The price of one feature, such as `"1/32"`. By default it is 0, or the survey's
            own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        edges: The kind of edge: `"basin"`, `"near"` or `"escape"`.
        colour: What a node's colour shows: the size of its `"basin"`, or its `"energy"`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it gives the epsilon.
        max_edges: The most edges to draw. Each node's heaviest comes first, then its second.
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend. By default, where there is space.
        colour_bar: Whether to draw the colour bar.
        cmap: The colour map of the nodes. By default, it depends on `colour`.
        layout_edges: The kind of edge that places the nodes. By default, the kind that is drawn.
        among_edges: Other kinds of edge whose weights the scale of widths must also cover.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `edges` or `colour` is unknown, the survey has no such edges, or
            `max_edges` is negative.
    """
    survey = survey_of(source, epsilon, neighbourhood)
    network = _network_of(survey, edges)
    colour_scale, values = node_colour_scale(network, colour, cmap)
    shown = _edges_to_draw(network, max_edges)
    positions = force_layout(_network_of(survey, layout_edges or edges))
    widths = edge_scale([_network_of(survey, each) for each in (edges, *among_edges)], max_edges)

    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    # Networks on one scale all keep the margin of a bar, so that they have one size.
    has_bar_margin = colour_bar or bool(among_edges)
    ax = axes_for(ax, LON_PANEL.plus(bar=has_bar_margin, subtitle=subtitle, legend=legend))
    ax.set(xlim=(-1.14, 1.14), ylim=(-1.17, 1.12))  # more below, for the labels
    ax.set_axis_off()
    side = size_in_points(ax).min()
    diameters = node_diameters(network, side)
    colours, kind = colour_scale.to_rgba(values), kind_of(survey)
    node_handles = draw_nodes(ax, network, positions, diameters, colours, kind.best)
    edge_handles = draw_edges(ax, network, shown, positions, diameters, widths)
    if (
        side > _MIN_LABELLED_SIDE * text_scale()
        and len(positions) <= _MAX_LABELLED_NODES
        and survey.n <= _MAX_LABELLED_BITS
    ):
        label_nodes(ax, network, positions, diameters)

    if title is None:
        title = survey_title(survey)
    add_title(ax, title, _describe(survey, network, len(shown)) if subtitle else "")
    if colour_bar:
        is_basin = colour == "basin"
        add_colour_bar(ax, colour_scale, kind.basin if is_basin else "Energy", integer=is_basin)
    if legend:
        add_legend_below(ax, [*node_handles, *edge_handles], gap=0.08)
    return ax


def lon_on_hbm(
    source: LandscapeLike,
    epsilon: EpsilonLike | None = None,
    *,
    neighbourhood: str | None = None,
    edges: str = "basin",
    ax: Axes | None = None,
    title: str | None = None,
    max_edges: int = MAX_EDGES_ON_MAP,
    colour: str = "basin",
    **options: Any,
) -> Axes:
    """Draw the local optima network on a pale map, with each optimum on its own cell.

    Args:
        source: A `Landscape`, or a `Survey` of one.
        epsilon: The price of one feature, such as `"1/32"`. By default it is 0, or the survey's
            own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        edges: The kind of edge: `"basin"`, `"near"` or `"escape"`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it gives the epsilon.
        max_edges: The most edges to draw. Each node's heaviest comes first, then its second.
        colour: What a node's colour shows: the size of its `"basin"`, or its `"energy"`.
        **options: Arguments of `hbm`, such as `guides`, `legend` or `among`.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `source` is a sample or capped, `edges` or `colour` is unknown, or
            `max_edges` is negative.
    """
    survey = require(survey_of(source, epsilon, neighbourhood), "map")
    _edges_to_draw(_network_of(survey, edges), max_edges)  # refuse before anything is drawn
    wanted = {part: options.pop(part, None) for part in MapParts._fields}
    parts = choose_map_parts(survey, ax, **wanted)
    ax = hbm(survey, ax=ax, title=title, rings=False, pale=True, **parts._asdict(), **options)
    return overlay_lon(
        survey, ax=ax, edges=edges, max_edges=max_edges, colour=colour, legend=parts.legend
    )


def overlay_lon(
    source: LandscapeLike,
    epsilon: EpsilonLike | None = None,
    *,
    neighbourhood: str | None = None,
    ax: Axes,
    edges: str = "basin",
    max_edges: int = MAX_EDGES_ON_MAP,
    colour: str = "basin",
    legend: bool | None = None,
) -> Axes:
    """Draw the local optima network on a map that is already there.

    Args:
        source: A `Landscape`, a `Sample`, or a `Survey` of either.
        epsilon: The price of one feature, such as `"1/32"`. By default it is 0, or the survey's
            own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        ax: Axes on which `hbm` has drawn a map of as many features. It may be of another epsilon
            or another model.
        edges: The kind of edge: `"basin"`, `"near"` or `"escape"`.
        max_edges: The most edges to draw. Each node's heaviest comes first, then its second.
        colour: What a node's colour shows: the size of its `"basin"`, or its `"energy"` on the
            map's scale.
        legend: Whether to add the network to the legend. By default, where there is space.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `ax` holds no such map, `edges` or `colour` is unknown, or `max_edges`
            is negative.
    """
    survey = survey_of(source, epsilon, neighbourhood)
    network = _network_of(survey, edges)
    shown = _edges_to_draw(network, max_edges)
    if (
        survey.n > MAX_FEATURES
        or not ax.has_data()
        or not np.allclose(ax.dataLim.size, 2 ** np.array(hinge(survey.n)))
    ):
        raise FeatscapeError(
            f"ax must hold a map of {survey.n} features; draw one with hbm first, or use "
            "plots.lon, which needs none"
        )
    positions = hbm_position(network.nodes["subset"], survey.n)
    diameters = node_diameters(network, 0.8 * np.sqrt(size_in_points(ax).prod()))
    colour_scale, values = node_colour_scale(network, colour)
    if colour == "energy":
        colour_scale.set_norm(ax.images[0].norm)
    colours = colour_scale.to_rgba(values)

    legend = shows_legend(legend, ax)
    if legend:
        # The arrows are shaped for the size of the Axes, so that is settled first.
        widen_bottom_margin(ax, (X_AXIS_HEIGHT + 2 * LEGEND_ROW_HEIGHT) * text_scale())
    _, global_handle, *_ = draw_nodes(
        ax, network, positions, diameters, colours, kind_of(survey).best
    )
    widths = edge_scale([network], max_edges)
    edge_handles = draw_edges(ax, network, shown, positions, diameters, widths)
    if legend:
        handles = [*_basin_handles(network, diameters, colours), global_handle, *edge_handles]
        _extend_map_legend(ax, handles, _describe(survey, network, len(shown)))
    return ax


def _network_of(survey: Survey, edges: str) -> Network:
    """Return the survey's network with this kind of edge, or a sample's only network."""
    check_choice("edges", edges, EDGE_KINDS)
    edges = kind_of(survey).only_edges or edges
    if edges not in survey.networks:
        raise FeatscapeError(
            f"the survey has no {edges} edges, as too many subsets lie within their reach; "
            f"use edges={' or '.join(map(repr, survey.networks))}"
        )
    return survey.networks[edges]


def _edges_to_draw(network: Network, max_edges: int) -> NDArray:
    """Return the indices of the strongest edges, and refuse a negative `max_edges`."""
    if max_edges < 0:
        raise FeatscapeError(f"max_edges must be 0 or more, not {max_edges}")
    return strongest_edges(network, max_edges)


def _describe(survey: Survey, network: Network, edges_shown: int) -> str:
    """Say how many of the network's optima and edges are drawn."""
    kind = f"{network.edges.capitalize()} edges"
    if network.distance is not None:
        kind += f", D = {network.distance}"
    node_count = len(network.nodes["subset"])
    optima = count_label(network.total_optima, "optimum", "optima")
    if node_count < network.total_optima:
        optima = f"best {node_count:,} of {optima}"
    optima = kind_of(survey).optima.format(optima)
    edge_count = int(np.sum(network.source != network.target))
    edges = count_label(edge_count, "edge", "edges")
    if edges_shown < edge_count:
        edges = f"strongest {edges_shown:,} of {edges}"
    prefix = kind_of(survey).prefix or f"{kind}: "
    return f"{prefix}{optima}; {edges}; no loops"


def _basin_handles(network: Network, diameters: NDArray, colours: NDArray) -> list[Line2D]:
    """Make legend entries that show the nodes of the smallest and of the largest basin."""
    basins = network.nodes["basin_size"]
    # These are one node if all the basins have one size.
    nodes = dict.fromkeys([basins.argmin(), basins.argmax()])
    return [
        marker_handle(
            f"Basin of {basins[node]:,}", "o", min(diameters[node], 9), "none", colours[node]
        )
        for node in nodes
    ]


def _extend_map_legend(ax: Axes, handles: Sequence[Artist], description: str) -> None:
    """Put `handles` before the entries of the map's own legend, with a description above them."""
    map_legend = ax.get_legend()
    if map_legend is not None:
        handles = [*handles, *(each for each in map_legend.legend_handles if each is not None)]
    add_legend_below(ax, handles, gap=X_AXIS_HEIGHT + _DESCRIPTION_HEIGHT)
    first_clause = description.split("; ")[0]
    ax.text(
        0,
        -X_AXIS_HEIGHT * text_scale(),
        first_to_fit([description, first_clause], small_size(), width_for_text(ax)),
        transform=inches_from(ax, 0, 0),
        va="top",
        size=small_size(),
        color=INK,
    )
