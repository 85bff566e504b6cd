"""Draw the nodes, the edges and the labels of a network whose nodes have been placed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Colormap, Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.path import Path
from numpy.typing import NDArray

from featscape.analysis.network import Network
from featscape.core.subsets import bitstring
from featscape.plots.axis_scales import count_norm, nonempty_range
from featscape.plots.forces import strongest_edges
from featscape.plots.geometry import mark_scale, size_in_points
from featscape.plots.inputs import check_choice
from featscape.plots.legends import marker_handle
from featscape.plots.style import BASIN_COLOURS, ENERGY_COLOURS, GLOBAL, INK
from featscape.plots.typography import small_size

_EDGE_COLOUR = "#39434d"
_THINNEST_EDGE = 0.25  # points
# How far an arc's control point lies to the side, as a share of the distance between its nodes.
_BEND = 0.13
# Weights are rounded to this many levels. The edges of a level are one shape, which a PDF takes
# far less time to write.
_WEIGHT_LEVELS = 24


class EdgeScale(NamedTuple):
    """An edge scale holds the heaviest weight that is drawn, and the width in points it gets."""

    max_weight: float
    max_width: float


def edge_scale(networks: Sequence[Network], max_edges: int) -> EdgeScale:
    """Choose one scale of widths for these networks, which is thinner if many edges are heavy."""
    weights = [network.weight[strongest_edges(network, max_edges)] for network in networks]
    max_weight = max(weight.max(initial=0) for weight in weights)
    total_weight = max(weight.sum() for weight in weights)
    # The widths of a network's edges should add up to about 85 points.
    return EdgeScale(max_weight, np.clip(85 * max_weight / (total_weight or 1), 0.5, 2.4))


def node_colour_scale(
    network: Network, colour: str, cmap: Colormap | str | None = None
) -> tuple[ScalarMappable, NDArray]:
    """Return the scale that colours nodes by `"basin"` or `"energy"`, and each node's value."""
    check_choice("colour", colour, ("basin", "energy"))
    if colour == "energy":
        energy = network.nodes["energy"]
        norm = Normalize(*nonempty_range(energy.min(), energy.max()))
        return ScalarMappable(norm, cmap or ENERGY_COLOURS), energy
    basins = network.nodes["basin_size"]
    return ScalarMappable(count_norm(basins.min(), basins.max()), cmap or BASIN_COLOURS), basins


def node_diameters(network: Network, side: float) -> NDArray:
    """Return each node's diameter in points, in a square panel whose `side` is given in points.

    A node's area grows with its basin, and together the nodes leave space for the edges.
    """
    relative_size = network.nodes["basin_size"] / network.nodes["basin_size"].max()
    largest = min(0.085 * side, 0.24 * side / np.sqrt(relative_size.sum()))
    smallest = min(max(side / 70, 2), largest)
    return np.sqrt(smallest**2 + (largest**2 - smallest**2) * relative_size)


def draw_nodes(
    ax: Axes, network: Network, positions: NDArray, diameters: NDArray, colours: NDArray, best: str
) -> list[Line2D]:
    """Draw local optima as circles and the `best` as diamonds, and return their legend entries.

    In a capped space, those at the cap have a dot, whose entry comes last.
    """
    largest_first = np.argsort(-diameters, kind="stable")
    is_global = network.nodes["is_global"][largest_first]
    circles, diamonds = largest_first[~is_global], largest_first[is_global]
    diamond_sizes = diameters[diamonds] * np.sqrt(np.pi / 4)  # of the same area as a circle
    rim_width = (1.2 if len(diamonds) < 30 else 0.7) * mark_scale(ax)
    for gid, nodes, marker, sizes, face, edge, line_width in (
        ("local-nodes", circles, "o", diameters[circles], colours[circles], INK, 0.4),
        ("global-rims", diamonds, "D", diamond_sizes + 2.4 * rim_width, "white", GLOBAL, rim_width),
        ("global-nodes", diamonds, "D", diamond_sizes, colours[diamonds], "none", 0),
    ):
        markers = ax.scatter(
            positions[nodes, 0],
            positions[nodes, 1],
            s=sizes**2,
            marker=marker,
            facecolors=face,
            edgecolors=edge,
            linewidths=line_width,
            zorder=4,
            clip_on=False,
            gid=gid,
        )
        markers.set_in_layout(False)
    local_handle = marker_handle("Local optimum", "o", 6, INK)
    local_handle.set_markeredgewidth(0.5)
    handles = [local_handle, marker_handle(best.capitalize(), "D", 5.5, GLOBAL)]
    at_cap = np.flatnonzero(network.nodes.get("at_cap", []))
    if len(at_cap):
        ax.scatter(
            positions[at_cap, 0],
            positions[at_cap, 1],
            s=np.minimum(0.45 * diameters[at_cap], 3.5 * mark_scale(ax)) ** 2,
            facecolors=INK,
            edgecolors="white",
            linewidths=0.4,
            zorder=4,
            gid="at-cap",
        )
        handles.append(marker_handle("At the cap", "o", 3, "none", INK))
    return handles


def draw_edges(
    ax: Axes,
    network: Network,
    edges: NDArray,
    positions: NDArray,
    diameters: NDArray,
    scale: EdgeScale,
) -> list[Line2D]:
    """Draw the `edges`, given by index, as arrows. Return a legend entry if there are any."""
    if not len(edges):
        return []
    edges = edges[np.argsort(network.weight[edges], kind="stable")]
    level = np.round(network.weight[edges] / scale.max_weight * _WEIGHT_LEVELS) / _WEIGHT_LEVELS
    _, level_starts = np.unique(level, return_index=True)
    widths = (_THINNEST_EDGE + (scale.max_width - _THINNEST_EDGE) * level) * mark_scale(ax)
    colours = np.tile(to_rgba(_EDGE_COLOUR), (len(level_starts), 1))
    colours[:, 3] = 0.2 + 0.55 * level[level_starts]  # heavier edges are more opaque

    def path_per_level(vertices: NDArray, codes: list[np.uint8]) -> list[Path]:
        groups = np.split(vertices, level_starts[1:])
        return [Path(group.reshape(-1, 2), codes * len(group)) for group in groups]

    arcs, heads = _arrow_vertices(ax, network, edges, positions, diameters, widths)
    for collection in (
        PathCollection(
            path_per_level(arcs, [Path.MOVETO, Path.CURVE3, Path.CURVE3]),
            facecolors="none",
            edgecolors=colours,
            linewidths=widths[level_starts],
            gid="edges",
        ),
        PathCollection(
            path_per_level(heads, [Path.MOVETO, Path.LINETO, Path.LINETO]),
            facecolors=colours,
            linewidths=0,
        ),
    ):
        collection.set(zorder=3, clip_on=False, in_layout=False, transform=ax.transData)
        ax.add_collection(collection, autolim=False)
    label = f"Weight {scale.max_weight:.2g}"
    line_width = scale.max_width * mark_scale(ax)
    return [Line2D([], [], color=_EDGE_COLOUR, alpha=0.75, lw=line_width, label=label)]


def _arrow_vertices(
    ax: Axes,
    network: Network,
    edges: NDArray,
    positions: NDArray,
    diameters: NDArray,
    widths: NDArray,
) -> tuple[NDArray, NDArray]:
    """Return the three vertices of each edge's Bézier arc, and the three of its arrowhead.

    Both arrays are indexed [edge, vertex, x or y], in data coordinates. Arcs bend to their left,
    so that the two directions between two nodes stay apart.
    """
    # The geometry is in points, because data units need not be square. Vectors are complex
    # numbers, so that multiplying by 1j turns one to the left.
    points_per_unit = size_in_points(ax) / ax.viewLim.size
    centres = (positions * points_per_unit) @ (1, 1j)
    targets = network.target[edges]
    start, end = centres[network.source[edges]], centres[targets]
    control = (start + end) / 2 + _BEND * 1j * (end - start)
    (left, bottom), (right, top) = ax.viewLim.get_points() * points_per_unit
    control = control.real.clip(left, right) + 1j * control.imag.clip(bottom, top)

    # The arrowhead lies on the line from the control point to the target, just short of its rim.
    last_leg = np.abs(end - control)
    direction = (end - control) / last_leg
    clearance = diameters / 2 + np.where(network.nodes["is_global"], 3, 1)
    tip = end - direction * np.minimum(clearance[targets], 0.6 * last_leg)
    head = direction * np.minimum(2.2 * mark_scale(ax) + 1.7 * widths, 0.35 * last_leg)
    base = tip - head

    def in_data_units(*vertices: NDArray) -> NDArray:
        points = np.stack(vertices, axis=1)
        return np.stack((points.real, points.imag), axis=-1) / points_per_unit

    arcs = in_data_units(start, control, base)
    heads = in_data_units(tip, base + 0.4j * head, base - 0.4j * head)
    return arcs, heads


def label_nodes(ax: Axes, network: Network, positions: NDArray, diameters: NDArray) -> None:
    """Write each node's bitstring under it."""
    # A diamond's corner and rim lie further from its centre than a circle's edge.
    offsets = np.where(network.nodes["is_global"], 0.63 * diameters + 5, diameters / 2 + 2.5)
    for subset, position, offset in zip(network.nodes["subset"], positions, offsets, strict=True):
        ax.annotate(
            bitstring(subset, network.n),
            position,
            (0, -offset),
            textcoords="offset points",
            ha="center",
            va="top",
            size=0.8 * small_size(),
            color=INK,
            zorder=5,
            bbox={"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 0.8},
        )
