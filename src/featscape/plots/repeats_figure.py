"""Draw the number of local optima against repeats: those that more repeats remove were noise."""

from itertools import cycle

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from featscape.core.epsilon import parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.plots import style
from featscape.plots.decorations import style_axes
from featscape.plots.typography import MAX_NAME_LENGTH, font_size, literal, small_size

# These come first, so that each has the same colour in every panel.
_USUAL_SPLITS = ("shared", "per-subset")
# In inches.
_PANEL_WIDTH = 2.0
_PANEL_HEIGHT = 1.3
_PANEL_GAP = 0.6
_LEFT_MARGIN = 0.8
_BOTTOM_MARGIN = 0.5
_MIN_FIGURE_WIDTH = 4.8


def optima_by_repeats(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the number of local optima against the repeats pooled, a line for each split rule.

    A line is the mean over the seeds, and its band spans the lowest count to the highest. At an
    epsilon of 0, a dashed line marks the count that pure noise gives.

    Args:
        summary: The rows of `summarise_noise` for one dataset at one epsilon.
        ax: The Axes to draw on. By default, a new figure is made.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If the rows are not of exactly one dataset and one epsilon.
    """
    if len(summary[["dataset", "epsilon"]].drop_duplicates()) != 1:
        raise FeatscapeError("a noise panel shows one dataset at one epsilon; select their rows")
    if ax is None:
        ax = style.blank_figure(6, 4.5, managed=True).add_subplot()
    splits = dict.fromkeys([*_USUAL_SPLITS, *summary["split"]])
    for split, colour, marker in zip(splits, cycle(style.SERIES), cycle(style.MARKERS)):
        rows = summary[summary["split"] == split].sort_values("repeats")
        if len(rows):
            repeats, label = rows["repeats"], literal(f"{split} splits")
            ax.fill_between(repeats, rows["lowest"], rows["highest"], color=colour, alpha=0.2, lw=0)
            ax.vlines(repeats, rows["lowest"], rows["highest"], color=colour, lw=0.7)
            ax.plot(repeats, rows["mean"], marker=marker, c=colour, ms=3.5, lw=1.1, label=label)
    dataset, epsilon, pure_noise = summary.iloc[0][["dataset", "epsilon", "pure_noise"]]
    if parse_epsilon(epsilon) == 0:  # with a price on features, energies are not independent
        ax.axhline(pure_noise, c=style.MUTED, ls="--", lw=0.9, label="pure noise, 2ⁿ/(n + 1)")

    ax.set_xscale("log", base=2)
    ax.set_yscale("log")
    repeat_counts = sorted(set(summary["repeats"]))
    ax.set_xticks(repeat_counts, map(str, repeat_counts))
    top = 1.6 * max(summary["highest"].max(), pure_noise)
    ax.set_ylim(0.8, top)
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 3) if top < 300 else (1,), numticks=12))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_locator(NullLocator())
    style_axes(ax, "Repeats", "Local optima")
    title = f"{literal(str(dataset), MAX_NAME_LENGTH)}, {style.epsilon_label(epsilon)}"
    ax.set_title(title, loc="left", y=1, pad=4, size=font_size("axes.labelsize"), color=style.INK)
    return ax


def noise_figure(summary: pd.DataFrame) -> Figure:
    """Draw a grid of `optima_by_repeats` panels: a row per dataset, and a column per epsilon.

    Args:
        summary: What `summarise_noise` returns.

    Returns:
        A new figure, which pyplot does not keep track of.
    """
    datasets, epsilons = list(summary["dataset"].unique()), sorted(set(summary["epsilon"]))
    width = max(_MIN_FIGURE_WIDTH, 0.35 + len(epsilons) * (_PANEL_WIDTH + _PANEL_GAP))
    height = 0.95 + len(datasets) * (_PANEL_HEIGHT + _PANEL_GAP)
    figure = style.blank_figure(width, height)
    lines: dict[str, Artist] = {}
    for (dataset, epsilon), rows in summary.groupby(["dataset", "epsilon"]):
        column, rows_below = epsilons.index(epsilon), datasets[::-1].index(dataset)
        left = _LEFT_MARGIN + column * (_PANEL_WIDTH + _PANEL_GAP)
        bottom = _BOTTOM_MARGIN + rows_below * (_PANEL_HEIGHT + _PANEL_GAP)
        ax = style.place_axes(figure, left, bottom, _PANEL_WIDTH, _PANEL_HEIGHT)
        optima_by_repeats(rows, ax)
        ax.xaxis.label.set_visible(rows_below == 0)
        ax.yaxis.label.set_visible(column == 0)
        handles, labels = ax.get_legend_handles_labels()
        lines.update(zip(labels, handles, strict=True))

    def from_top_left(right: float, down: float) -> tuple[float, float]:
        return right / width, 1 - down / height

    figure.text(
        *from_top_left(_LEFT_MARGIN, 0.25),
        "Local optima as the repeats grow",
        size=font_size("axes.titlesize"),
        color=style.INK,
    )
    if summary["seeds"].max() > 1:
        subtitle = "The mean over seeds; a band spans the lowest to the highest"
    else:
        subtitle = "From one seed"
    figure.text(*from_top_left(_LEFT_MARGIN, 0.42), subtitle, size=small_size(), color=style.MUTED)
    figure.legend(
        lines.values(),
        lines.keys(),
        loc="upper left",
        bbox_to_anchor=from_top_left(0.7, 0.45),
        ncols=3,
        frameon=False,
    )
    return figure
