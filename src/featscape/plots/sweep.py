"""Draw what changes with epsilon: the optima, the global optimum and the best of each size."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.core.limits import MAX_FEATURES
from featscape.core.subsets import positions_of
from featscape.plots import style
from featscape.plots.axis_scales import tick_count, tick_locator
from featscape.plots.decorations import add_title, style_axes
from featscape.plots.layout import SUBTITLED_PANEL, axes_for, panel_with_row_labels
from featscape.plots.legends import add_legend_below
from featscape.plots.loss_axes import add_units_axis
from featscape.plots.typography import MAX_NAME_LENGTH, literal
from featscape.scoring.losses import ErrorRate, Loss
from featscape.scoring.losses.wording import capitalised, noun

# The dots of more breakpoints than this would merge into a band.
_MAX_DOTS = 300


def optima_by_epsilon(
    steps: pd.DataFrame, epsilons: Iterable[EpsilonLike] = (), ax: Axes | None = None
) -> Axes:
    """Draw the number of local optima as a step function of epsilon.

    Args:
        steps: What `Landscape.optima_by_epsilon` returns.
        epsilons: The epsilons to mark on the curve. The legend gives their counts.
        ax: The Axes to draw on. By default, a new figure is made.

    Returns:
        The Axes that were drawn on.
    """
    ax = axes_for(ax, SUBTITLED_PANEL.plus(legend=True))
    marked = sorted(set(map(parse_epsilon, epsilons)))
    breakpoints, counts = steps["epsilon"].to_numpy(float), steps["optima_after"].to_numpy()
    last = max([breakpoints[-1], *map(float, marked)])
    end = 1.15 * last if last else 1.0
    ax.step(np.r_[breakpoints, end], np.r_[counts, counts[-1]], where="post", c=style.INK, lw=1)
    if len(steps) <= _MAX_DOTS:
        ax.plot(breakpoints, steps["optima_at"], ".", c=style.RULE, ms=3, label="Breakpoint")
    for epsilon, colour, marker in zip(marked, cycle(style.SERIES), cycle(style.MARKERS)):
        step = steps[steps["epsilon"] <= epsilon].iloc[-1]
        count = step["optima_at" if step["epsilon"] == epsilon else "optima_after"]
        label = f"{style.epsilon_label(epsilon)}: {count:,}"
        ax.plot(float(epsilon), count, marker, c=colour, ms=6, clip_on=False, zorder=3, label=label)

    # Most of the change comes at small epsilons, and a log scale has no place for 0.
    ax.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    root_locator = MaxNLocator(tick_count(ax, "x", 6, characters=7), steps=[1, 2, 5])
    ax.set_xticks(np.square(root_locator.tick_values(0, np.sqrt(end))))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.set_xlim(0, end)
    highest = steps["optima_at"].max()
    ax.set_yscale("log")
    ax.set_ylim(0.8, max(1.5 * highest, 5))
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if highest < 1000 else (1,)))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_minor_locator(NullLocator())
    handles, _ = ax.get_legend_handles_labels()
    if handles:
        add_legend_below(ax, handles)
    style_axes(ax, "ε (square-root scale)", "Local optima")
    add_title(ax, "Local optima at every ε", "Ties lift the count at a breakpoint itself")
    return ax


def global_path(
    path: pd.DataFrame,
    feature_names: Sequence[str],
    ax: Axes | None = None,
    *,
    title: str = "Path of the global optimum",
) -> Axes:
    """Draw which features the global optimum holds, with a column for each interval of epsilon.

    Past 36 features, only those that it ever holds get a row.

    Args:
        path: What `Landscape.global_path` returns.
        feature_names: The names of the landscape's features.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title.

    Returns:
        The Axes that were drawn on.
    """
    intervals = path[path["low"] < path["high"]]
    members = [positions_of(subset, len(feature_names)) for subset in intervals["subset"]]
    features: Sequence[int] = range(len(feature_names))
    if len(features) > MAX_FEATURES:
        features = sorted({feature for held in members for feature in held}) or [0]
    labels, n = [literal(feature_names[each], MAX_NAME_LENGTH) for each in features], len(features)
    ax = axes_for(ax, panel_with_row_labels(labels)._replace(bottom=0.75))
    interval, feature = np.nonzero([np.isin(features, held) for held in members])
    ax.hlines(range(n), 0, len(intervals), color=style.FAINT, lw=0.6, zorder=0)
    ax.vlines(range(1, len(intervals) + 1), -0.5, n - 0.5, color=style.RULE, lw=0.5)
    ax.barh(feature, width=1, height=0.6, left=interval, color=style.SERIES[0], lw=0)
    ax.set(xlim=(0, len(intervals)), ylim=(n - 0.5, -0.5))
    bounds = [*(f"{float(low):.2g}" for low in intervals["low"]), "∞"]
    ax.set_xticks(range(len(bounds)), bounds, rotation=90 if len(intervals) > 5 else 0)
    ax.set_yticks(range(n), labels)
    style_axes(ax, ("ε (a column per interval)", "ε"))
    subtitle = "Its features"
    if (intervals["ties"] > 1).any():
        subtitle += "; the first of tied subsets"
    add_title(ax, title, subtitle)
    return ax


def best_by_size(best: pd.DataFrame, ax: Axes | None = None, *, loss: Loss | None = None) -> Axes:
    """Draw the lowest error at each size of subset, and pick out the Pareto front.

    Args:
        best: What `Landscape.best_by_size` returns.
        ax: The Axes to draw on. By default, a new figure is made.
        loss: The landscape's `loss`, for the axes' words and units. By default, the error rate.

    Returns:
        The Axes that were drawn on.
    """
    loss = loss or ErrorRate()
    ax = axes_for(ax, SUBTITLED_PANEL.plus(bar=bool(loss.unit_label)))
    front = best[best["is_pareto"]]
    ax.plot(best["size"], best["error"], "o-", c=style.RULE, mfc="white", ms=4, lw=0.8)
    ax.plot(front["size"], front["error"], "o", c=style.SERIES[0], ms=5.5, label="Pareto front")
    if len(best) == 1:  # a narrower range would have no two whole numbers to tick
        ax.set_xlim(best["size"].iloc[0] - 1, best["size"].iloc[0] + 1)
    ax.xaxis.set_major_locator(tick_locator(ax, "x", 9, characters=2, integer=True))
    ax.legend(edgecolor=style.RULE).get_frame().set_linewidth(0.5)
    style_axes(ax, "Features", (f"Lowest {noun(loss)}", capitalised(noun(loss)), "Error"))
    add_units_axis(ax, loss)
    add_title(ax, "Best subset of each size", "On the front, no smaller subset is as good")
    return ax
