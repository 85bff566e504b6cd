"""Draw how the number of optima, and the energy of the best subsets, change with epsilon."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from featscape.core.epsilon import EpsilonLike
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import features_of
from featscape.plots import slots
from featscape.plots.axis_scales import nonempty_range, short_count, tick_locator
from featscape.plots.decorations import add_grid, add_title, style_axes
from featscape.plots.geometry import mark_scale, size_in_points
from featscape.plots.inputs import Sweep, check_choice, surveys_of
from featscape.plots.layout import PanelSize, axes_for
from featscape.plots.legends import add_legend, add_legend_below
from featscape.plots.style import MARKERS, RULE, SERIES, count_label
from featscape.plots.survey_kinds import require, with_moves
from featscape.plots.typography import Wordings, font_size, literal

_COUNTS_PANEL_WITHOUT_LEGEND = PanelSize(3.6, 3.1)
COUNTS_PANEL = _COUNTS_PANEL_WITHOUT_LEGEND._replace(right=1.7)
_ENERGIES_PANEL = PanelSize(3.9, 2.9)
# This many of the best optima at each epsilon get a line.
_LINES_PER_EPSILON = 3
# A subset whose names take more characters than this is labelled with its size.
_MAX_SUBSET_LABEL = 18


def optima_counts(
    sources: Mapping[str, Sweep] | Sweep,
    epsilons: Iterable[EpsilonLike] | None = None,
    *,
    neighbourhood: str | None = None,
    kind: str = "local",
    ax: Axes | None = None,
    title: str | None = None,
    legend: bool = True,
) -> Axes:
    """Draw the number of optima against epsilon on a logarithmic scale, a line per landscape.

    Args:
        sources: A `Landscape` or a list of its surveys, or a mapping from names to either.
        epsilons: The epsilons at which to count. By default, they are 0, 1/32, 1/16 and 1/8.
            Surveys have their own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        kind: Which optima to count: `"local"` or `"global"`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it names the kind of optima.
        legend: Whether to name the lines in a legend, if they have names.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `kind` is unknown, there is nothing to draw, or a source is a sample.
    """
    check_choice("kind", kind, ("local", "global"))
    named = sources if isinstance(sources, Mapping) else {"": sources}
    if not named:
        raise FeatscapeError("sources is empty: give at least one landscape")
    if isinstance(epsilons, Iterable) and not isinstance(epsilons, str):
        epsilons = list(epsilons)  # an iterator would serve only the first landscape
    series: dict[str, list[tuple[Fraction, int]]] = {}
    for name, sweep in named.items():
        points = []
        for survey in surveys_of(sweep, epsilons, neighbourhood):
            points.append((survey.epsilon, require(survey, "counts").counts[f"{kind}_optima"]))
        series[with_moves(literal(name, 24), survey.neighbourhood)] = sorted(points)

    legend = legend and any(series)
    legend_is_beside = legend and slots.is_at_least(ax, 4.5, 0.2 * len(named))
    ax = axes_for(ax, COUNTS_PANEL if legend_is_beside else _COUNTS_PANEL_WITHOUT_LEGEND)
    lines: list[Line2D] = []
    for (name, points), colour, marker in zip(series.items(), cycle(SERIES), cycle(MARKERS)):
        lines += ax.plot(
            *np.array(points, float).T,
            color=colour,
            marker=marker,
            ls="-" if len(lines) < len(SERIES) else "--",  # once the colours repeat
            lw=1.3,
            ms=5 * mark_scale(ax),
            mec="white",
            mew=0.5,
            label=name.replace(", with", ",\nwith") if legend_is_beside else name,
        )
    highest = max(count for points in series.values() for _, count in points)
    ax.set(yscale="log", ylim=(0.75, max(1.6 * highest, 6)))
    ax.yaxis.set_major_locator(LogLocator(subs=(1,) if highest > 300 else (1, 2, 5)))
    ax.yaxis.set_major_formatter(FuncFormatter(short_count))
    ax.yaxis.set_minor_locator(NullLocator())
    all_epsilons = {epsilon for points in series.values() for epsilon, _ in points}
    _style_epsilon_axes(ax, all_epsilons, (f"Number of {kind} optima", "Optima"))
    add_title(ax, f"{kind.capitalize()} optima" if title is None else title)
    if legend_is_beside:
        add_legend(ax, lines, loc="upper left", bbox_to_anchor=(1.02, 1), labelspacing=0.8)
    elif legend:
        add_legend_below(ax, lines)
    return ax


def best_energies(
    source: Sweep,
    epsilons: Iterable[EpsilonLike] | None = None,
    *,
    neighbourhood: str | None = None,
    ax: Axes | None = None,
    title: str = "Energy of the best subsets",
) -> Axes:
    """Draw the energy of the best subsets against epsilon, a line per subset.

    A line's slope is the subset's number of features. It is coloured if the subset is the best at
    one of the epsilons, and marked there. Grey lines are the second and third best optima.

    Args:
        source: A `Landscape`, or a list of its surveys.
        epsilons: The epsilons at which to find the best subsets. By default, they are 0, 1/32,
            1/16 and 1/8. Surveys have their own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. Any swaps are named after it.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If there is nothing to draw, or `source` is a sample.
    """
    # For each winning subset, the (epsilon, energy) at which it is the best.
    wins: dict[int, list[tuple[Fraction, float]]] = {}
    error_and_size: dict[int, tuple[float, int]] = {}
    all_epsilons = set()
    for survey in surveys_of(source, epsilons, neighbourhood):
        best, names = require(survey, "counts").best, survey.feature_names
        all_epsilons.add(survey.epsilon)
        for row, subset in enumerate(best["subset"][:_LINES_PER_EPSILON].tolist()):
            error_and_size[subset] = best["error"][row], int(best["size"][row])
        wins.setdefault(int(best["subset"][0]), []).append((survey.epsilon, best["energy"][0]))

    ax = axes_for(ax, _ENERGIES_PANEL)
    ends = np.array([min(all_epsilons), max(all_epsilons)], float)
    segments = {
        subset: np.c_[ends, error + size * ends] for subset, (error, size) in error_and_size.items()
    }
    runners_up = [segment for subset, segment in segments.items() if subset not in wins]
    ax.add_collection(LineCollection(runners_up, colors=RULE, linewidths=0.6, alpha=0.7))
    handles = []
    for (subset, points), colour, marker in zip(wins.items(), cycle(SERIES), cycle(MARKERS)):
        marker_style: dict[str, Any] = {
            "color": colour,
            "marker": marker,
            "ms": 5.5 * mark_scale(ax),
            "mec": "white",
            "mew": 0.5,
        }
        ax.plot(*segments[subset].T, color=colour, lw=1.3)
        ax.plot(*np.array(points, float).T, ls="", zorder=3, **marker_style)
        handles.append(Line2D([], [], lw=1.3, label=_subset_label(subset, names), **marker_style))
    if runners_up:
        handles.append(Line2D([], [], color=RULE, lw=0.6, label="Runners-up"))

    energies = [energy for points in wins.values() for _, energy in points]
    low, high = nonempty_range(min(energies), max(energies))
    ax.set_ylim(low - 0.22 * (high - low), high + 0.35 * (high - low))
    ax.yaxis.set_major_locator(tick_locator(ax, "y", 5))
    _style_epsilon_axes(ax, all_epsilons, "Energy")
    add_title(ax, with_moves(title, survey.neighbourhood))
    add_legend(ax, handles, loc="lower right", labelspacing=0.3)
    return ax


def _subset_label(subset: int, names: Sequence[str]) -> str:
    """Label a subset with its features' names if they are short, and otherwise with its size."""
    label = ", ".join(features_of(subset, names))
    if 0 < len(label) <= _MAX_SUBSET_LABEL:
        return literal(label)
    return count_label(subset.bit_count(), "feature", "features")


def _style_epsilon_axes(ax: Axes, epsilons: set[Fraction], ylabel: Wordings) -> None:
    """Label the axes, and tick each epsilon whose fraction would not touch the one before it."""
    points_per_unit = size_in_points(ax)[0] / float(max(epsilons) - min(epsilons) or 1)
    ticks = [min(epsilons)]
    for epsilon in sorted(epsilons)[1:]:
        # Half of each of the two labels, and a space, must fit between their ticks.
        characters = len(str(epsilon)) + len(str(ticks[-1]))
        min_gap = font_size("xtick.labelsize") * (0.35 * characters + 0.5)
        if (epsilon - ticks[-1]) * points_per_unit > min_gap:
            ticks.append(epsilon)
    ax.set_xticks([float(tick) for tick in ticks], [str(tick) for tick in ticks])
    style_axes(ax, ("ε, the price of a feature", "ε"), ylabel)
    add_grid(ax)
