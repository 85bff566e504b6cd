"""Draw the pairs among the best features, to show which help only together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.core.errors import FeatscapeError
from featscape.plots.decorations import add_colour_bar, add_title, style_axes
from featscape.plots.geometry import size_in_points
from featscape.plots.inputs import LandscapeLike, loss_of
from featscape.plots.layout import PanelSize, axes_for, labels_margin
from featscape.plots.legends import add_legend_below, marker_handle
from featscape.plots.slots import shows_legend, shows_subtitle
from featscape.plots.style import GLOBAL, LOWERS_ERROR, RAISES_ERROR
from featscape.plots.typography import MAX_NAME_LENGTH, literal
from featscape.scoring.losses import Loss
from featscape.scoring.losses.wording import noun

_GAIN_COLOURS = LinearSegmentedColormap.from_list("gain", [RAISES_ERROR, "#f7f7f7", LOWERS_ERROR])
# These are in inches.
_CELL = 0.19
_MIN_SIDE = 3.0
# More names than this could not be read.
_MAX_FEATURES = 60


def pairs(
    source: LandscapeLike,
    features: int | Iterable[str] | None = None,
    *,
    ax: Axes | None = None,
    title: str = "Pairs among the best features",
    subtitle: bool | None = None,
    legend: bool | None = None,
    colour_bar: bool = True,
    loss: Loss | None = None,
) -> Axes:
    """Draw a cell for each pair of the best features, coloured by what the pair gains.

    The gain is the error of the better of the two alone, less that of the pair. Features come by
    their errors alone, which follow their names. So a dark blue cell far down and to the right is
    a pair that helps only together.

    Args:
        source: A `Landscape`, whole or capped, or the `Survey` of a capped one.
        features: The names of up to 60 features, or how many to choose, as in `Landscape.pairs`.
            By default, 20 are chosen. A survey has its own.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title.
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend. By default, where there is space.
        colour_bar: Whether to draw the colour bar.
        loss: The loss that the errors are. By default it is the landscape's, or for a survey, the
            error rate.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `source` has no pairs, or the features are unknown or too many.
    """
    table, loss = _table_of(source, features), loss_of(source, loss)
    names, row_labels = _labels(table, loss)
    if len(names) > _MAX_FEATURES:
        raise FeatscapeError(
            f"features: the figure has space for {_MAX_FEATURES}, not {len(names):,}; "
            "Landscape.pairs gives a table of more"
        )
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    ax = axes_for(ax, _panel(names, row_labels).plus(subtitle=subtitle, legend=legend))

    # The table lists the pairs in this order. Each goes below the diagonal.
    count = len(names)
    columns, rows = np.triu_indices(count, 1)
    gains = np.full((count, count), np.nan)
    gains[rows, columns] = table["gain"] * (100 if loss.is_rate else 1)
    limit = np.nanmax(np.abs(gains)) or 1
    edges = np.arange(count + 1) - 0.5
    cells = ax.pcolormesh(
        edges, edges, gains, cmap=_GAIN_COLOURS, norm=Normalize(-limit, limit), ec="white", lw=0.4
    )
    ax.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5))
    ax.set_xticks(range(count), names, rotation=90)
    ax.set_yticks(range(count), row_labels)
    style_axes(ax)

    best = table["error"].argmin()
    if legend:
        label = f"Best of these pairs: {loss.format(table['error'][best])}"
        add_legend_below(
            ax, [marker_handle(label, "D", 5, "white", GLOBAL)], gap=labels_margin(names)
        )
    size = min(0.42 * size_in_points(ax).min() / count, 8)
    ax.plot(columns[best], rows[best], "D", ms=size, mfc=GLOBAL, mec="white", mew=0.8)
    if colour_bar:
        unit = ", percentage points" if loss.is_rate else ""
        wordings = (f"Gain over the better one alone{unit}", f"Gain{unit}", "Gain")
        add_colour_bar(ax, cells, wordings)
    description = f"Blue: better together; by each name, its {noun(loss)} alone"
    add_title(ax, title, description if subtitle else "")
    return ax


def pairs_panel(survey: Survey, loss: Loss) -> PanelSize:
    """Return the size of a panel with space for the pairs of a survey, and all its parts."""
    return _panel(*_labels(_table_of(survey, None), loss)).plus(subtitle=True, legend=True)


def _table_of(source: Any, features: int | Iterable[str] | None) -> dict[str, NDArray]:
    """Return the columns of `Landscape.pairs`, from a landscape or from a survey."""
    if hasattr(source, "pairs") and not isinstance(source, Survey):
        frame = source.pairs() if features is None else source.pairs(features)
        return {name: column.to_numpy() for name, column in frame.items()}
    if not isinstance(source, Survey) or not source.pairs:
        raise FeatscapeError(
            "this figure needs every pair: give it a Landscape, or the survey of one with a "
            "max_size of 2 or more; a sample has hexbin, scatter and lon"
        )
    if features is not None:
        raise FeatscapeError("features goes with a Landscape; a survey has its own")
    names = np.array(source.feature_names, object)
    return source.pairs | {side: names[source.pairs[side]] for side in ("first", "second")}


def _labels(table: Mapping[str, NDArray], loss: Loss) -> tuple[list[str], list[str]]:
    """Return the features' names in their order, and the names with their errors alone."""
    # The table starts with the pairs of the first feature, which name all the others.
    is_of_first = table["first"] == table["first"][0]
    features = [table["first"][0], *table["second"][is_of_first]]
    errors = [table["first_error"][0], *table["second_error"][is_of_first]]
    names = [literal(feature, MAX_NAME_LENGTH) for feature in features]
    return names, [f"{name}  {loss.format(e)}" for name, e in zip(names, errors, strict=True)]


def _panel(names: Sequence[str], row_labels: Sequence[str]) -> PanelSize:
    side = max(_CELL * len(names), _MIN_SIDE)
    size = PanelSize(side, side, left=labels_margin(row_labels), bottom=labels_margin(names) + 0.05)
    return size.plus(bar=True)
