"""Draw the optima's energy against their distance to the closest global optimum."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Colormap
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike
from featscape.plots.axis_scales import count_norm, nonempty_range, tick_locator
from featscape.plots.decorations import add_colour_bar, add_grid, add_title, style_axes
from featscape.plots.geometry import mark_scale, size_in_points
from featscape.plots.inputs import LandscapeLike, survey_of, surveys_among
from featscape.plots.layout import PanelSize, axes_for
from featscape.plots.legends import add_legend_below, marker_handle
from featscape.plots.slots import shows_legend, shows_subtitle
from featscape.plots.style import COUNT_COLOURS, GLOBAL, INK, LOCAL, count_label
from featscape.plots.survey_kinds import kind_of, survey_title

HEXBIN_PANEL = PanelSize(3.7, 2.9)
SCATTER_PANEL = PanelSize(4.35, 2.9)
# A scatter plot of more points than this has its energies rounded to so many levels.
_MAX_POINTS = 3000
_ENERGY_LEVELS = 150
_MAX_POINT_AREA = 130  # square points
# A hexagon's corners about its centre, in columns and rows of the grid.
_HEXAGON = np.array([(2, 0), (1, 1), (-1, 1), (-2, 0), (-1, -1), (1, -1)]) / (3, 2)
_SIDE_PADDING = 1.2  # columns


class _Extent(NamedTuple):
    """An extent holds the distances and the energies that a plot must cover."""

    max_distance: int
    min_energy: float
    max_energy: float

    @property
    def energy_range(self) -> float:
        """Return the difference between the highest and the lowest energy."""
        return self.max_energy - self.min_energy


def hexbin(
    source: LandscapeLike,
    epsilon: EpsilonLike | None = None,
    *,
    neighbourhood: str | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
    colour_bar: bool = True,
    cmap: Colormap | str = COUNT_COLOURS,
    among: Iterable[LandscapeLike] = (),
) -> Axes:
    """Draw the local optima in hexagonal bins, by energy and by distance to a global optimum.

    A bin is darker if it holds more optima. Each column of bins holds exactly one distance.

    Args:
        source: A `Landscape`, a `Sample`, or a `Survey` of either.
        epsilon: The price of one feature, such as `"1/32"`. By default it is 0, or the survey's
            own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it gives the epsilon.
        subtitle: Whether to give the count and the correlation under the title. By default, where
            there is space.
        legend: Whether to draw the legend. By default, where there is space.
        colour_bar: Whether to draw the colour bar.
        cmap: The colour map of the counts.
        among: Other landscapes or surveys that the axes and the colour scale must also cover.

    Returns:
        The Axes that were drawn on.
    """
    survey = survey_of(source, epsilon, neighbourhood)
    others = surveys_among(among, survey)
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    # Plots on one scale all keep the margin of a bar, so that they have one size.
    has_bar_margin = colour_bar or bool(others)
    ax = axes_for(ax, HEXBIN_PANEL.plus(bar=has_bar_margin, subtitle=subtitle, legend=legend))
    extent = _extent_of([survey, *others])

    # A column of hexagons stands on each whole distance, so no bin mixes two distances.
    wanted_columns = 20 if others else 14
    columns_per_bit = max(1, round(wanted_columns / extent.max_distance))
    column_width = 1 / columns_per_bit
    row_height = extent.energy_range / _row_count(ax, extent.max_distance * columns_per_bit)
    binned = [
        _bin_optima(each, columns_per_bit, extent.min_energy, row_height)
        for each in (survey, *others)
    ]
    max_count = max(counts.max() for _, counts in binned)
    centres, counts = binned[0]
    hexagons = PolyCollection(
        list(centres[:, np.newaxis] + _HEXAGON * (column_width, row_height)),
        array=counts,
        cmap=cmap,
        norm=count_norm(1, max_count),
        edgecolors="white",
        linewidths=0.5,
    )
    ax.add_collection(hexagons, autolim=False)
    padding = _SIDE_PADDING * column_width
    ax.set_xlim(-padding, extent.max_distance + padding)
    ax.set_ylim(extent.min_energy - 0.8 * row_height, extent.max_energy + 1.2 * row_height)
    if colour_bar:
        add_colour_bar(ax, hexagons, ("Local optima in the bin", "Optima"), integer=True)
    _annotate(ax, survey, title, [], subtitle, legend)
    return ax


def scatter(
    source: LandscapeLike,
    epsilon: EpsilonLike | None = None,
    *,
    neighbourhood: str | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
    among: Iterable[LandscapeLike] = (),
) -> Axes:
    """Draw the local optima as points, by energy and by distance to a global optimum.

    A point is larger where several optima coincide.

    Args:
        source: A `Landscape`, a `Sample`, or a `Survey` of either.
        epsilon: The price of one feature, such as `"1/32"`. By default it is 0, or the survey's
            own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it gives the epsilon.
        subtitle: Whether to give the count and the correlation under the title. By default, where
            there is space.
        legend: Whether to draw the legend. By default, where there is space.
        among: Other landscapes or surveys that the axes and the points' sizes must also cover.

    Returns:
        The Axes that were drawn on.
    """
    survey = survey_of(source, epsilon, neighbourhood)
    others = surveys_among(among, survey)
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    ax = axes_for(ax, SCATTER_PANEL.plus(subtitle=subtitle, legend=legend))
    extent = _extent_of([survey, *others])
    merged = [_scatter_points(each, extent) for each in (survey, *others)]
    max_count = max(counts.max() for _, counts in merged)
    points, counts = merged[0]

    colour = (LOCAL, 0.55)
    areas = _point_areas(counts, max_count, len(points)) * mark_scale(ax) ** 2
    ax.scatter(
        points[:, 0], points[:, 1], s=areas, color=colour, edgecolors="white", linewidths=0.3
    )
    padding = 0.07 * extent.energy_range
    ax.set(
        xlim=(-0.5, extent.max_distance + 0.5),
        ylim=(extent.min_energy - padding, extent.max_energy + padding),
    )
    examples = np.unique([1, max_count])
    handles = [
        marker_handle(count_label(count, "optimum", "optima"), "o", area**0.5, "none", colour)
        for count, area in zip(
            examples, _point_areas(examples, max_count, len(points)), strict=True
        )
    ]
    _annotate(ax, survey, title, handles, subtitle, legend)
    return ax


def _extent_of(surveys: Sequence[Survey]) -> _Extent:
    """Return the extent that covers the optima of all the surveys."""
    energies = np.concatenate([survey.spread["energy"] for survey in surveys])
    max_distance = max(int(survey.spread["distance"].max()) for survey in surveys)
    return _Extent(max(max_distance, 2), *nonempty_range(energies.min(), energies.max()))


def _row_count(ax: Axes, columns: int) -> int:
    """Return the even number of rows with which hexagons in so many columns are about regular."""
    width, height = size_in_points(ax)
    column_width = width / (columns + 2 * _SIDE_PADDING)
    row_height = column_width * 2 / np.sqrt(3)
    pairs = round(height / row_height / 2 - 1)  # one pair of rows is the padding
    return 2 * max(pairs, 2)


def _bin_optima(
    survey: Survey, columns_per_bit: int, min_energy: float, row_height: float
) -> tuple[NDArray, NDArray]:
    """Return the centres of the hexagons that hold optima, and how many each holds."""
    distance = survey.spread["distance"]
    column = distance * columns_per_bit
    shift = (column % 2) / 2  # odd columns lie half a row higher
    row = np.floor((survey.spread["energy"] - min_energy) / row_height - shift + 0.5) + shift
    return _merge_equal_points(distance, min_energy + row * row_height, survey.spread["count"])


def _scatter_points(survey: Survey, extent: _Extent) -> tuple[NDArray, NDArray]:
    """Return the points of a scatter plot, and how many optima each stands for."""
    energy = survey.spread["energy"]
    if len(energy) > _MAX_POINTS:
        step = extent.energy_range / _ENERGY_LEVELS
        energy = extent.min_energy + np.round((energy - extent.min_energy) / step) * step
    return _merge_equal_points(survey.spread["distance"], energy, survey.spread["count"])


def _point_areas(counts: NDArray, max_count: int, point_count: int) -> NDArray:
    """Return the areas of markers for these counts, in a plot of `point_count` points."""
    if point_count >= 80:
        smallest = 5
    elif max_count >= 10:
        smallest = 14
    else:
        smallest = 30
    largest = min(smallest * max_count, _MAX_POINT_AREA)
    return smallest + (largest - smallest) * (counts - 1) / max(max_count - 1, 1)


def _merge_equal_points(x: NDArray, y: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """Return each distinct (x, y) as a row, and the sum of the counts there."""
    # As complex numbers, the pairs sort much faster than as rows.
    points, point_of = np.unique(x + 1j * y, return_inverse=True)
    return np.c_[points.real, points.imag], np.bincount(point_of, counts).astype(np.int64)


def _annotate(
    ax: Axes, survey: Survey, title: str | None, handles: list[Line2D], subtitle: bool, legend: bool
) -> None:
    """Add what both plots have: the global optimum, the linear fit, the labels and the legend."""
    description = count_label(survey.counts["local_optima"], "local optimum", "local optima")
    drawn = int(survey.spread["count"].sum())
    if drawn < survey.counts["local_optima"]:
        description = f"Best {drawn:,} of {description}"
    kind = kind_of(survey)
    description, best = kind.prefix + kind.optima.format(description), kind.best
    best_label = (best if survey.counts["global_optima"] == 1 else kind.several_best).capitalize()
    lowest = survey.spread["energy"].min()
    size = 5.5 * mark_scale(ax)
    ax.plot(0, lowest, marker="D", ms=size, mfc=GLOBAL, mec="white", mew=0.8, zorder=4)
    handles = [*handles, marker_handle(best_label, "D", 5.5, "none", GLOBAL)]

    correlation = survey.correlation
    if np.isnan(correlation):
        description += "; no correlation, as all are equally good"
    else:
        description += f"; correlation r = {correlation:z.2f}".replace("-", "−")
        handles.append(_draw_linear_fit(ax, survey))

    xlabel = (f"Hamming distance to the closest {best}", f"Distance to a {best}", "Distance")
    style_axes(ax, xlabel, "Energy")
    ax.xaxis.set_major_locator(tick_locator(ax, "x", 12, characters=2, integer=True))
    ax.yaxis.set_major_locator(tick_locator(ax, "y", 6))
    add_grid(ax)
    if title is None:
        title = survey_title(survey)
    add_title(ax, title, description if subtitle else "")
    if legend:
        add_legend_below(ax, handles)


def _draw_linear_fit(ax: Axes, survey: Survey) -> Line2D:
    """Draw the least-squares line of energy on distance, dashed over white, and return it."""
    distance, energy, count = (survey.spread[name] for name in ("distance", "energy", "count"))
    ends = np.array([0, distance.max()])
    fit = np.polyval(np.polyfit(distance, energy, 1, w=np.sqrt(count)), ends)
    scale = mark_scale(ax)
    ax.plot(ends, fit, color="white", lw=2 * scale, alpha=0.7)
    return ax.plot(ends, fit, color=INK, lw=0.9 * scale, ls=(0, (4, 2)), label="Linear fit")[0]
