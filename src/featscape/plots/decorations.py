"""Draw a plot's axis labels, title and colour bar, each fitted to the space that it has."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from matplotlib.transforms import blended_transform_factory

from featscape.plots.axis_scales import short_count, tick_count, tick_locator
from featscape.plots.geometry import figure_of, inches_from, size_in_inches
from featscape.plots.slots import fits_label_beside_bar, width_for_text
from featscape.plots.style import FAINT, INK, MUTED, RULE
from featscape.plots.typography import (
    Wordings,
    cut_to_width,
    first_to_fit,
    font_size,
    small_size,
    text_scale,
    text_width,
)

_TITLE_PAD = 6  # points
_MIN_TITLE_SHRINK = 0.8
_BAR_WIDTH = _BAR_PAD = 0.08  # inches
_LABEL_WIDTH_UNDER_BAR = 0.42  # inches
# Each shade is a shape of its own in a PDF, and the eye cannot tell 256 from this many.
_BAR_SHADES = 64


def style_axes(ax: Axes, xlabel: Wordings = "", ylabel: Wordings = "") -> None:
    """Give `ax` light spines and ticks, and label each axis with the first wording that fits."""
    scale = text_scale()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set(color=RULE, linewidth=0.6 * scale)
    ax.tick_params(color=RULE, labelcolor=INK, length=2.5 * scale, width=0.6 * scale, pad=2 * scale)
    # A label may be a little longer than its axis.
    max_width, max_height = size_in_inches(ax) + 0.25 * scale
    for axis, label, max_length in ((ax.xaxis, xlabel, max_width), (ax.yaxis, ylabel, max_height)):
        axis.set_label_text(first_to_fit(label, font_size("axes.labelsize"), max_length), color=INK)
        axis.labelpad = 3 * scale


def add_grid(ax: Axes) -> None:
    """Draw faint horizontal grid lines behind the data."""
    ax.grid(axis="y", color=FAINT, lw=0.5)
    ax.set_axisbelow(True)


def add_title(ax: Axes, title: str, subtitle: str = "", raised_by: float = 0) -> None:
    """Put a title and a subtitle above `ax`, both `raised_by` that many points.

    A title that is too long is set smaller, and then cut. A subtitle that is too long loses its
    last clauses, which semicolons separate, or is left out.
    """
    max_width = width_for_text(ax)
    size = font_size("axes.titlesize")
    width = text_width(title, size)
    if width:
        size = np.clip(size * max_width / width, _MIN_TITLE_SHRINK * size, size)
    pad = raised_by + _TITLE_PAD * text_scale()
    subtitle_height = 1.45 * small_size() if subtitle else 0
    # The tolerance keeps rounding from cutting a title that was shrunk to fit exactly.
    title = cut_to_width(title, size, 1.001 * max_width)
    ax.set_title(title, loc="left", y=1, pad=pad + subtitle_height, size=size, color=INK)
    if subtitle:
        clauses = subtitle.split("; ")
        wordings = ["; ".join(clauses[:kept]) for kept in range(len(clauses), 0, -1)]
        ax.annotate(
            first_to_fit([*wordings, ""], small_size(), max_width),
            (0, 1),
            (0, pad),
            xycoords="axes fraction",
            textcoords="offset points",
            size=small_size(),
            color=MUTED,
        )


def add_colour_bar(
    ax: Axes, colours: ScalarMappable, label: Wordings, gap: float = 0, integer: bool = False
) -> None:
    """Put a colour bar to the right of `ax`, past a `gap` in inches. Counts are `integer`."""
    scale = text_scale()
    beside = blended_transform_factory(inches_from(ax, 1, 0), ax.transAxes)
    shades = ScalarMappable(colours.norm, colours.get_cmap().resampled(_BAR_SHADES))
    bar_axes = ax.inset_axes((gap + _BAR_PAD * scale, 0, _BAR_WIDTH * scale, 1), transform=beside)
    bar = figure_of(ax).colorbar(shades, cax=bar_axes)
    if isinstance(colours.norm, LogNorm):
        powers_of_ten = [10**power for power in range(12)]
        bar.locator = FixedLocator(powers_of_ten, 3 * tick_count(ax, "y", len(powers_of_ten)))
        bar.ax.yaxis.set_minor_locator(NullLocator())
    else:
        bar.locator = tick_locator(ax, "y", 7, integer=integer)
    if integer:
        bar.formatter = FuncFormatter(short_count)
    bar.ax.spines[:].set(color=RULE, linewidth=0.4)
    bar.ax.tick_params(color=RULE, labelcolor=INK, length=2 * scale, width=0.6, pad=2 * scale)
    if fits_label_beside_bar(ax):
        max_length = size_in_inches(ax)[1] + 0.1 * scale  # a subtitle may be above it
        wording = first_to_fit(label, font_size("axes.labelsize"), max_length)
        bar.set_label(wording, color=INK, labelpad=2 * scale)
    else:
        # The corner under the bar and its ticks is free, so the label takes nothing from the plot.
        wording = first_to_fit(label, small_size(), _LABEL_WIDTH_UNDER_BAR * scale)
        bar.ax.set_xlabel(wording, loc="left", size=small_size(), color=INK, labelpad=5 * scale)
    if bar.solids is not None:
        bar.solids.set(rasterized=False, edgecolor="face", linewidth=0.2)
