"""Draw a landscape in the plane of size and error: its Pareto network, and all its subsets."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from featscape.analysis.objectives import DRAWN_OPTIMA
from featscape.core.errors import FeatscapeError, require_whole
from featscape.plots import style
from featscape.plots.axis_scales import count_norm, tick_locator
from featscape.plots.decorations import add_colour_bar, add_title, style_axes
from featscape.plots.geometry import mark_scale
from featscape.plots.layout import SUBTITLED_PANEL, axes_for
from featscape.plots.legends import add_legend_below, marker_handle
from featscape.scoring.losses import Loss
from featscape.scoring.losses.wording import capitalised, noun

if TYPE_CHECKING:
    import pandas as pd

    from featscape.landscape import Landscape

_MAX_DRAWN_OPTIMA = 2000
# Optima of one size and error lie this far apart, or closer if they would pass the widest spread.
_TIE_GAP, _WIDEST_SPREAD = 0.12, 0.7
_COLUMN_WIDTH = 0.9
_PANEL = SUBTITLED_PANEL.plus(legend=True)
_NETWORK_TITLE = "Pareto local optima"
_DENSITY_TITLE = "All subsets"


def pareto_network(
    land: "Landscape",
    neighbourhood: str = "flip",
    *,
    max_nodes: int = DRAWN_OPTIMA,
    ax: Axes | None = None,
    title: str = _NETWORK_TITLE,
) -> Axes:
    """Draw the network of the Pareto local optima, with each at its size and its error.

    Optima that tie are spread sideways. A dark edge joins two of equal rank, which the compressed
    network merges. The marks say what holds in the whole network, however few optima are drawn.

    Args:
        land: A whole or capped `Landscape`.
        neighbourhood: `flip` to add or drop one feature, or `swap` to exchange one as well.
        max_nodes: Draw only this many optima, those of the best ranks. The most is 2,000.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `land` is no landscape, or `Landscape.pareto_optima` refuses it.
    """
    _require_landscape(land)
    require_whole("max_nodes", max_nodes, 1, _MAX_DRAWN_OPTIMA)
    optima = land.pareto_optima(neighbourhood, max_nodes, with_network=True)
    return draw_network(optima, optima.attrs["total"], neighbourhood, land.loss, ax, title)


def pareto_density(
    land: "Landscape", *, ax: Axes | None = None, title: str = _DENSITY_TITLE
) -> Axes:
    """Draw how many subsets lie at each size and error, with the Pareto front over them.

    Args:
        land: A whole or capped `Landscape`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `land` is no landscape.
    """
    _require_landscape(land)
    return draw_density(land.density(), land.pareto_front(), land.loss, ax, title)


def draw_network(
    optima: "pd.DataFrame",
    total: int,
    neighbourhood: str,
    loss: Loss,
    ax: Axes | None = None,
    title: str = _NETWORK_TITLE,
) -> Axes:
    """Draw the first rows of `pareto_optima`, out of a `total`. Network columns are optional."""
    ax = axes_for(ax, _PANEL)
    scale = mark_scale(ax)
    ties = optima.groupby(["size", "error"])["size"]
    tied = ties.transform("size")
    gap = np.minimum(_TIE_GAP, _WIDEST_SPREAD / tied)
    points = np.c_[optima["size"] + gap * (ties.cumcount() - (tied - 1) / 2), optima["error"]]

    edges = _find_neighbours(optima["subset"].tolist(), neighbourhood)
    source_ranks, target_ranks = optima["rank"].to_numpy()[edges.T]
    is_level = source_ranks == target_ranks
    ax.add_collection(
        LineCollection(list(points[edges[~is_level]]), colors=style.RULE, lw=0.5 * scale, alpha=0.7)
    )
    ax.add_collection(
        LineCollection(list(points[edges[is_level]]), colors=style.INK, lw=0.7 * scale, alpha=0.7)
    )
    handles = []
    for label, (is_of_kind, marker, size, edge, face) in _kinds_of_optima(optima).items():
        if is_of_kind.any():
            (marks,) = ax.plot(*points[is_of_kind].T, marker, label=label, zorder=3 + size)
            marks.set(ms=size * scale, mec=edge, mfc=face, mew=0.7 * scale)
            handles.append(marker_handle(label, marker, size, edge, face))
    if is_level.any():
        handles.append(Line2D([], [], color=style.INK, lw=0.7, label="Equal rank"))
    add_legend_below(ax, handles)

    subtitle = style.count_label(total, "optimum", "optima")
    if len(optima) < total:
        subtitle = f"The best {len(optima):,} of {subtitle}"
    _style_plane(ax, optima["size"], loss)
    add_title(ax, title, f"{subtitle}; under {neighbourhood}s")
    return ax


def _kinds_of_optima(optima: "pd.DataFrame") -> dict[str, tuple[NDArray, str, float, str, str]]:
    """Return, by its label, each kind's members and its marker, size, edge colour and fill."""
    is_pareto = optima["is_pareto"].to_numpy()
    front = {"Pareto front": (is_pareto, "D", 5.0, "white", style.GLOBAL)}
    if "reaches_front" not in optima:
        return front | {"Other optima": (~is_pareto, "o", 3.0, style.LOCAL, style.LOCAL)}
    reaches_front, is_sink = optima["reaches_front"].to_numpy(), optima["is_sink"].to_numpy()
    return front | {
        "Reaches the front": (reaches_front & ~is_pareto, "o", 3.0, style.LOCAL, style.LOCAL),
        "Cannot reach it": (~reaches_front & ~is_sink, "o", 3.0, style.MUTED, "white"),
        "In another sink": (is_sink & ~is_pareto, "s", 3.5, style.INK, style.SERIES[5]),
    }


def _find_neighbours(subsets: list[int], neighbourhood: str) -> NDArray[np.int64]:
    """Return a row for each two of a few subsets that are neighbours, with their positions."""
    pairs = []
    for (first, one), (second, other) in combinations(enumerate(subsets), 2):
        bits_apart = (one ^ other).bit_count()
        is_swap = bits_apart == 2 and one.bit_count() == other.bit_count()
        if bits_apart == 1 or (is_swap and neighbourhood == "swap"):
            pairs.append((first, second))
    return np.array(pairs, np.int64).reshape(-1, 2)


def draw_density(
    density: "pd.DataFrame",
    front: "pd.DataFrame",
    loss: Loss,
    ax: Axes | None = None,
    title: str = _DENSITY_TITLE,
) -> Axes:
    """Draw the tables that `Landscape.density` and `Landscape.pareto_front` return."""
    ax = axes_for(ax, _PANEL.plus(bar=True))
    left, right = density["size"] - _COLUMN_WIDTH / 2, density["size"] + _COLUMN_WIDTH / 2
    low, high, subsets = density["low"], density["high"], density["subsets"]
    corners = np.array([[left, low], [right, low], [right, high], [left, high]])
    cells = PolyCollection(
        list(corners.transpose(2, 0, 1)),
        array=subsets,
        cmap=style.COUNT_COLOURS,
        norm=count_norm(1, subsets.max()),
        edgecolors="face",
        linewidths=0.2,
    )
    ax.add_collection(cells)
    # The steps bound the area that the front dominates, up to the largest size.
    sizes, errors = front["size"].tolist(), front["error"].tolist()
    ax.step([*sizes, right.max()], [*errors, errors[-1]], where="post", c=style.GLOBAL, lw=0.9)
    ax.plot(sizes, errors, "D", ms=5 * mark_scale(ax), mec="white", mfc=style.GLOBAL, mew=0.7)
    add_legend_below(ax, [marker_handle("Pareto front", "D", 5, "white", style.GLOBAL)])
    _style_plane(ax, density["size"], loss)
    add_colour_bar(ax, cells, "Subsets", integer=True)
    add_title(ax, title, style.count_label(subsets.sum(), "subset", "subsets"))
    return ax


def _style_plane(ax: Axes, sizes: "pd.Series", loss: Loss) -> None:
    """Set the range and the labels of the axes of size and error."""
    ax.set_xlim(sizes.min() - 0.6, sizes.max() + 0.6)
    size_locator = tick_locator(ax, "x", 10, characters=2, integer=True)
    size_locator.set_params(min_n_ticks=1)  # so that a single size gets no fractions
    ax.xaxis.set_major_locator(size_locator)
    ax.yaxis.set_major_locator(tick_locator(ax, "y", 6))
    style_axes(ax, "Features", (capitalised(noun(loss)), "Error"))


def _require_landscape(land: object) -> None:
    if not hasattr(land, "pareto_optima"):
        raise FeatscapeError(
            f"this figure needs a whole or capped Landscape, not {type(land).__name__}"
        )
