"""Draw what each feature is worth, which pairs interact, and the variance of each order."""

from itertools import cycle
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from featscape.core.epsilon import parse_epsilon
from featscape.plots import style
from featscape.plots.axis_scales import tick_count, tick_locator
from featscape.plots.decorations import add_title, style_axes
from featscape.plots.layout import SUBTITLED_PANEL, axes_for, panel_with_row_labels
from featscape.plots.typography import MAX_NAME_LENGTH, literal
from featscape.scoring.losses import ErrorRate, Loss

_EFFECT_COLOURS = LinearSegmentedColormap.from_list(
    "effect", [style.LOWERS_ERROR, "#f7f7f7", style.RAISES_ERROR]
).with_extremes(bad=style.RULE)


def shapley(values: pd.Series, ax: Axes | None = None, *, loss: Loss | None = None) -> Axes:
    """Draw each feature's Shapley value as a bar, in the features' order.

    Args:
        values: What `Landscape.shapley` returns.
        ax: The Axes to draw on. By default, a new figure is made.
        loss: The landscape's `loss`, for the axis's words and units. By default, the error rate.

    Returns:
        The Axes that were drawn on.
    """
    loss = loss or ErrorRate()
    labels = _numbered_names(values.index)
    ax = axes_for(ax, panel_with_row_labels(labels))
    rows = range(len(values))
    colours = [style.LOWERS_ERROR if value < 0 else style.RAISES_ERROR for value in values]
    ax.barh(rows, 100 * values if loss.is_rate else values, height=0.7, color=colours)
    ax.axvline(0, color=style.RULE, lw=0.6)
    ax.set_yticks(rows, labels)
    ax.set_ylim(len(values) - 0.5, -0.5)
    ax.xaxis.set_major_locator(tick_locator(ax, "x", 5, characters=4 if loss.is_rate else 6))
    if loss.is_rate:
        style_axes(ax, ("Change in error, percentage points", "Percentage points"))
    else:
        style_axes(ax, (f"Change in {loss.label}", "Change"))
    add_title(ax, "Shapley values", "A negative value helps")
    return ax


def interactions(matrix: pd.DataFrame, ax: Axes | None = None, names: bool = True) -> Axes:
    """Draw the interaction of each pair of features as a heat map.

    Args:
        matrix: What `Landscape.interactions` returns.
        ax: The Axes to draw on. By default, a new figure is made.
        names: Whether rows are labelled with the features' names as well as their numbers.

    Returns:
        The Axes that were drawn on.
    """
    n = len(matrix)
    numbers = [str(number) for number in range(1, n + 1)]
    row_labels = _numbered_names(matrix.index) if names else numbers
    # Numbers alone get the margin of two digits, however many there are.
    ax = axes_for(ax, panel_with_row_labels(row_labels if names else ["00"]).plus(bar=True))
    limit = np.nanmax(np.abs(matrix.to_numpy())) or 1
    off_diagonal = np.ma.array(matrix.to_numpy(), mask=np.eye(n, dtype=bool))
    image = ax.imshow(off_diagonal, _EFFECT_COLOURS, vmin=-limit, vmax=limit, interpolation="none")
    step = ceil(n / tick_count(ax, "x", n, characters=len(str(n))))
    ax.set_xticks(range(0, n, step), numbers[::step])
    ax.set_yticks(range(n), row_labels)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), ticks=MaxNLocator(5))
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(color=style.RULE, labelcolor=style.INK)
    style_axes(ax, "Feature")
    add_title(ax, "Pairwise interactions", "Negative: better together; positive: redundant")
    return ax


def walsh_spectrum(spectra: pd.Series | pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the share of the energy's variance that each order of interaction holds.

    Args:
        spectra: What `Landscape.walsh_spectrum` returns, or a table of several such spectra with
            their epsilons as column names.
        ax: The Axes to draw on. By default, a new figure is made.

    Returns:
        The Axes that were drawn on.
    """
    ax = axes_for(ax, SUBTITLED_PANEL)
    table = pd.DataFrame(spectra)
    for (epsilon, shares), colour, marker in zip(
        table.items(), cycle(style.SERIES), cycle(style.MARKERS)
    ):
        (line,) = ax.plot(shares.index, shares, marker=marker, c=colour, ms=4, lw=1, clip_on=False)
        if isinstance(spectra, pd.DataFrame):
            line.set_label(style.epsilon_label(parse_epsilon(str(epsilon))))
    handles, _ = ax.get_legend_handles_labels()
    if handles:
        ax.legend(frameon=False, loc="upper right")
    ax.set(xlim=(0.5, len(table) + 0.5), ylim=(0, 1.03))
    ax.xaxis.set_major_locator(tick_locator(ax, "x", 9, characters=2, integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    style_axes(
        ax,
        ("Order (features that act together)", "Order"),
        ("Share of the energy's variance", "Share"),
    )
    add_title(ax, "Walsh spectrum", "An additive landscape is all order 1")
    return ax


def _numbered_names(names: pd.Index) -> list[str]:
    """Label each feature with its name and then its number, counted from 1."""
    return [
        f"{literal(str(name), MAX_NAME_LENGTH)}  {number}" for number, name in enumerate(names, 1)
    ]
