"""Draw the hinged bitstring map (HBM), in which each subset is a cell coloured by its energy."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike
from featscape.core.subsets import hinge
from featscape.plots import slots
from featscape.plots.axis_scales import AxisName, nonempty_range, tick_count
from featscape.plots.decorations import add_colour_bar, add_title, style_axes
from featscape.plots.geometry import POINTS_PER_INCH, mark_scale
from featscape.plots.guides import draw_guides, names_margin, strips_margin
from featscape.plots.inputs import LandscapeLike, survey_of, surveys_among
from featscape.plots.layout import PanelSize, axes_for
from featscape.plots.legends import add_legend_below, marker_handle
from featscape.plots.map_markers import mark_optima
from featscape.plots.style import ENERGY_COLOURS, count_label
from featscape.plots.survey_kinds import require, survey_title
from featscape.plots.typography import text_scale

_NO_SOLUTION_COLOUR = "#d5d9dd"
# Up to this many cells are large enough to have lines between them.
_MAX_OUTLINED_CELLS = 2**10
_DIGIT_WIDTH = 0.067  # inches, in a tick label


class MapParts(NamedTuple):
    """A map's parts say which of its optional decorations are drawn."""

    guides: bool
    subtitle: bool
    legend: bool


_ALL_PARTS = MapParts(guides=True, subtitle=True, legend=True)


def choose_map_parts(
    survey: Survey,
    slot: slots.SlotLike,
    guides: bool | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
) -> MapParts:
    """Decide on each part that is None: it is drawn if the map then keeps enough of its slot."""
    parts = MapParts(True, slots.shows_subtitle(subtitle, slot), slots.shows_legend(legend, slot))
    if guides is None:
        size = map_panel(survey, parts)
        margins_across, margins_up = size.left + size.right, size.bottom + size.top
        guides = slots.is_at_least(slot, 1.8 * margins_across, 1.7 * margins_up)
    return parts._replace(guides=guides)


def map_panel(survey: Survey, parts: MapParts = _ALL_PARTS, bar: bool = True) -> PanelSize:
    """Return the size of a panel in which the map has square cells and space for its parts."""
    x_bits, y_bits = hinge(require(survey, "map").n)
    width, height = (5.2, 2.6) if x_bits > y_bits else (4.2, 4.2)
    size = PanelSize(width, height, left=0.3 + _DIGIT_WIDTH * len(str(2**y_bits)))
    size = size.plus(bar=bar, subtitle=parts.subtitle, legend=parts.legend)
    if not parts.guides:
        return size
    x_names, y_names = survey.feature_names[:x_bits], survey.feature_names[x_bits:]
    return size._replace(
        bottom=max(size.bottom, names_margin(y_names)),
        right=max(size.right + strips_margin(y_bits), names_margin(x_names)),
        top=size.top + strips_margin(x_bits),
    )


def hbm(
    source: LandscapeLike,
    epsilon: EpsilonLike | None = None,
    *,
    neighbourhood: str | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    rings: bool = True,
    guides: bool | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
    colour_bar: bool = True,
    cmap: Colormap | str = ENERGY_COLOURS,
    pale: bool = False,
    among: Iterable[LandscapeLike] = (),
) -> Axes:
    """Draw the hinged bitstring map: every subset as a cell, coloured by its energy.

    The data coordinates are the two halves of the bitstring, each read as a number, so anything
    can be drawn on top with the help of `hbm_position`. Where there are more cells than pixels, a
    cell shows the best of several subsets.

    Args:
        source: A `Landscape`, or a `Survey` of one.
        epsilon: The price of one feature, such as `"1/32"`. By default it is 0, or the survey's
            own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it gives the epsilon.
        rings: Whether to mark local optima with rings, and global optima with diamonds.
        guides: Whether to draw a strip for each feature, dark where it is selected. By default,
            where there is space.
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend of the rings. By default, where there is space.
        colour_bar: Whether to draw the colour bar.
        cmap: The colour map of the energies.
        pale: Whether to lighten the colours, so that marks on top stand out.
        among: Other landscapes or surveys whose energies the colour scale must also cover.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `source` is a sample or capped, or a survey at another epsilon.
    """
    survey = require(survey_of(source, epsilon, neighbourhood), "map")
    x_bits, y_bits = hinge(survey.n)
    others = [require(other, "map") for other in surveys_among(among, survey)]
    parts = choose_map_parts(survey, ax, guides, subtitle, legend)
    # Maps on one scale all keep the margin of a bar, so that they have one size.
    ax = axes_for(ax, map_panel(survey, parts, bar=colour_bar or bool(others)))

    energies = [_fit_to_pixels(each.cells["energy"], *ax.bbox.size) for each in (survey, *others)]
    norm = Normalize(*nonempty_range(min(map(np.nanmin, energies)), max(map(np.nanmax, energies))))
    cmap = colormaps.get_cmap(cmap)
    if pale:
        cmap = _lightened(cmap)
    energy = energies[0]
    colours = _draw_cells(ax, energy, 2**x_bits, 2**y_bits, norm, cmap)
    is_outlined = energy.size <= _MAX_OUTLINED_CELLS
    if is_outlined:
        _outline_cells(ax, 2**x_bits, 2**y_bits)
    _label_axes(ax, x_bits, y_bits)
    ax.spines[:].set_visible(not is_outlined)

    if energy.size < 2**survey.n:
        description = f"Each cell is the best of {2**survey.n // energy.size:,} subsets"
    else:
        description = f"All {2**survey.n:,} subsets"
    inches_above = inches_beside = 0.0
    if parts.guides:
        draw_guides(ax, survey.feature_names)
        description += "; a strip is dark where its feature is selected"
        inches_above = text_scale() * strips_margin(x_bits)
        inches_beside = text_scale() * strips_margin(y_bits)
    add_title(
        ax,
        survey_title(survey) if title is None else title,
        description if parts.subtitle else "",
        raised_by=POINTS_PER_INCH * inches_above,
    )
    if colour_bar:
        add_colour_bar(ax, colours, "Energy", gap=inches_beside)
    if rings:
        handles = mark_optima(ax, survey)
        if is_outlined and np.isnan(energy[0, 0]):
            handles.append(marker_handle("No features", "s", 6.5, "none", _NO_SOLUTION_COLOUR))
        if parts.legend:
            add_legend_below(ax, handles)
    return ax


def hbm_position(subsets: NDArray, n: int) -> NDArray:
    """Find where subsets lie on a hinged bitstring map.

    Args:
        subsets: The subsets, as indices.
        n: The number of features of the map.

    Returns:
        An array with a row (x, y) for each subset, in the map's data coordinates.
    """
    _, y_bits = hinge(n)
    return np.stack(np.divmod(subsets, 2**y_bits), axis=-1)


def _fit_to_pixels(energy: NDArray, width: float, height: float) -> NDArray:
    """Merge cells, keeping the best, until each has a pixel: resampling would lose optima."""
    while energy.shape[0] > max(width, 1):
        energy = np.fmin(energy[::2], energy[1::2])
    while energy.shape[1] > max(height, 1):
        energy = np.fmin(energy[:, ::2], energy[:, 1::2])
    return energy


def _lightened(cmap: Colormap) -> Colormap:
    """Mix a colour map with 40% white."""
    return LinearSegmentedColormap.from_list("pale energy", 0.4 + 0.6 * cmap(np.linspace(0, 1, 16)))


def _draw_cells(
    ax: Axes, energy: NDArray, width: int, height: int, norm: Normalize, cmap: Colormap
) -> ScalarMappable:
    """Stretch the energies over a map of `width` by `height` subsets, and return the image."""
    left, right, bottom, top = -0.5, width - 0.5, -0.5, height - 0.5
    image = ax.imshow(
        energy.T,
        cmap.with_extremes(bad=_NO_SOLUTION_COLOUR),
        norm,
        origin="lower",
        extent=(left, right, bottom, top),
        aspect="auto",
        interpolation="nearest",
    )
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.grid(False)
    return image


def _outline_cells(ax: Axes, width: int, height: int) -> None:
    """Draw white lines between the cells of a map of `width` by `height` subsets."""
    xs, ys = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
    lines = [[(x, ys[0]), (x, ys[-1])] for x in xs] + [[(xs[0], y), (xs[-1], y)] for y in ys]
    grid = Path(np.concatenate(lines), [Path.MOVETO, Path.LINETO] * len(lines))
    ax.add_artist(PathPatch(grid, edgecolor="white", lw=0.5 * mark_scale(ax), fill=False))


def _label_axes(ax: Axes, x_bits: int, y_bits: int) -> None:
    """Label and tick the two axes, which hold that many bits of a subset."""
    first = f"First {count_label(x_bits, 'bit', 'bits')}"
    last = f"Last {count_label(y_bits, 'bit', 'bits')}"
    ylabel = (f"{last}, as a number", last) if y_bits else ""
    style_axes(ax, (f"{first}, as a number", first), ylabel)
    # A map of 16 by 8 cells has space for a tick at each.
    ax.set_xticks(*_binary_ticks(ax, "x", x_bits, most=16 if x_bits == 4 else 8))
    ax.set_yticks(*_binary_ticks(ax, "y", y_bits, most=8 if y_bits == 3 else 4))


def _binary_ticks(ax: Axes, axis: AxisName, bits: int, most: int) -> tuple[list[int], list[str]]:
    """Return ticks, and their labels, that divide an axis into halves, quarters and so on."""
    length = 2**bits
    fitting = tick_count(ax, axis, most, characters=len(str(length)))
    count = 2 ** (fitting.bit_length() - 1)  # rounded down to a power of two
    ticks = list(range(0, length, max(length // count, 1)))
    return ticks, [str(tick) for tick in ticks]
