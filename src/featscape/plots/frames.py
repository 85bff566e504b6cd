"""Panels with fixed margins, and the colour bars and legends that sit in those margins."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation, Transform, blended_transform_factory
from numpy.typing import NDArray

from featscape.plots.style import INK, LABEL_SIZE, RULE, SMALL_SIZE, blank_figure, place_axes

BAR_ROOM = 0.85
# What Matplotlib's default subplots leave free around an Axes: left, bottom, right, top.
_USUAL_MARGINS = (0.7, 0.45, 0.2, 0.3)


class Frame(NamedTuple):
    """The size of an Axes and of the margins around it, in inches."""

    width: float
    height: float
    left: float = 0.65
    bottom: float = 0.5
    right: float = 0.2
    top: float = 0.5


def panels(
    frame: Frame,
    count: int = 1,
    columns: int | None = None,
    *,
    managed: bool = False,
    inner_right: float | None = None,
    **options: Any,
) -> list[Axes]:
    """A new figure of `count` frames. `inner_right` is the right margin between columns."""
    columns = min(count, columns or (2 if count in (2, 4) else 3))
    rows = ceil(count / columns)
    across = frame.left + frame.width + (frame.right if inner_right is None else inner_right)
    up = frame.bottom + frame.height + frame.top
    width = across * (columns - 1) + frame.left + frame.width + frame.right
    figure = blank_figure(width, up * rows, managed)
    corners = (
        (frame.left + across * (at % columns), frame.bottom + up * (rows - 1 - at // columns))
        for at in range(count)
    )
    return [place_axes(figure, *at, frame.width, frame.height, **options) for at in corners]


def axes_for(ax: Axes | None, frame: Frame) -> Axes:
    """New Axes in `frame`, or `ax`, shrunk if nothing else will make room for the margins."""
    if ax is None:
        return panels(frame, managed=True)[0]
    figure = figure_of(ax)
    engine = figure.get_layout_engine()
    if ax.get_subplotspec() is not None and engine is None and not ax.has_data():
        box = ax.get_position()
        extra = np.maximum(np.subtract(frame[2:], _USUAL_MARGINS), 0).reshape(2, 2)
        before, after = np.minimum(extra / figure.get_size_inches(), np.multiply(box.size, 0.35))
        ax.set_position((*(box.p0 + before), *(box.size - before - after)))
        ax.set_in_layout(True)
    return ax


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def size_in_points(ax: Axes) -> NDArray[np.float64]:
    return np.array(ax.bbox.size) * 72 / figure_of(ax).dpi


def inches_from(ax: Axes, x: float, y: float) -> Transform:
    """Coordinates in inches from the point (x, y) of the Axes, wherever that later moves."""
    return figure_of(ax).dpi_scale_trans + ScaledTranslation(x, y, cast(Any, ax.transAxes))


def span(low: float, high: float) -> tuple[float, float]:
    """The range from `low` to `high`, widened if it is a single value."""
    room = 0 if high > low else abs(low) / 10 or 0.1
    return float(low - room), float(high + room)


def count_scale(least: int, most: int) -> Normalize:
    """A scale for counts, logarithmic when they are far apart."""
    return LogNorm(least, most) if most > 100 * least else Normalize(least, max(most, least + 1))


def short_count(count: float, _position: int | None = None) -> str:
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count:,.0f}"


def colour_bar(
    ax: Axes, colours: ScalarMappable, label: str, gap: float = 0.14, whole: bool = False
) -> None:
    """A bar `gap` inches to the right of `ax`. `whole` keeps its ticks to whole numbers."""
    beside = blended_transform_factory(inches_from(ax, 1, 0), ax.transAxes)
    # Each shade is a shape of its own in a PDF, and the eye cannot tell 256 from this many.
    shades = ScalarMappable(colours.norm, colours.get_cmap().resampled(64))
    bar = figure_of(ax).colorbar(shades, cax=ax.inset_axes((gap, 0, 0.1, 1), transform=beside))
    if isinstance(colours.norm, LogNorm):
        bar.locator = FixedLocator([10**power for power in range(12)])
        bar.ax.yaxis.set_minor_locator(NullLocator())
    else:
        bar.locator = MaxNLocator(7, steps=[1, 2, 5, 10], integer=whole)
    if whole:
        bar.formatter = FuncFormatter(short_count)
    bar.ax.spines[:].set(color=RULE, linewidth=0.4)
    bar.ax.tick_params(color=RULE, labelcolor=INK, labelsize=SMALL_SIZE, length=2, width=0.6, pad=2)
    bar.set_label(label, size=LABEL_SIZE, color=INK)
    if bar.solids is not None:
        bar.solids.set(rasterized=False, edgecolor="face", linewidth=0.2)


def marker_key(label: str, marker: str, size: float, edge: str, face: Any = "none") -> Line2D:
    return Line2D([], [], ls="", label=label, marker=marker, ms=size, mec=edge, mfc=face, mew=1.1)


def add_legend(ax: Axes, keys: Sequence[Artist], **options: Any) -> None:
    options = {"borderpad": 0, "handlelength": 1.5, "handletextpad": 0.45} | options
    labels = [str(key.get_label()) for key in keys]
    ax.legend(keys, labels, fontsize=SMALL_SIZE, labelcolor=INK, frameon=False, **options)


def legend_below(ax: Axes, keys: Sequence[Artist], drop: float, columns: int) -> None:
    """A legend `drop` inches under the Axes, in as many of `columns` as there is room for."""
    lengths = [len(str(key.get_label())) for key in keys]
    room = size_in_points(ax)[0] + 10
    while columns > 1:
        widths = (22 + 4.1 * part.max(initial=0) for part in np.array_split(lengths, columns))
        if sum(widths) <= room:
            break
        columns -= 1
    add_legend(
        ax,
        keys,
        loc="upper left",
        bbox_to_anchor=(0, -drop),
        bbox_transform=inches_from(ax, 0, 0),
        ncols=columns,
        borderaxespad=0,
        columnspacing=1.1,
        labelspacing=0.7,
    )
