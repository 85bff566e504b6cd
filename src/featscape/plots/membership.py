"""Draw the best subsets against their features, with the error of each beside it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike
from featscape.core.errors import require_whole
from featscape.core.subsets import positions_of
from featscape.plots.decorations import add_title, style_axes
from featscape.plots.geometry import POINTS_PER_INCH, size_in_points
from featscape.plots.inputs import LandscapeLike, loss_of, survey_of
from featscape.plots.layout import PanelSize, axes_for, labels_margin
from featscape.plots.legends import add_legend_below, marker_handle
from featscape.plots.slots import shows_legend, shows_subtitle
from featscape.plots.style import FAINT, GLOBAL, INK, LOCAL, MUTED, count_label
from featscape.plots.survey_kinds import kind_of, require, survey_title
from featscape.plots.typography import (
    MAX_NAME_LENGTH,
    font_size,
    literal,
    text_scale,
)
from featscape.scoring.losses import Loss
from featscape.scoring.losses.wording import capitalised, noun

LISTED = 15
_MAX_LISTED = 100
# Past this many columns, the features that the fewest subsets hold share the last one.
_MAX_COLUMNS = 30
# These are in inches.
_CELL = 0.2
_MIN_WIDTH = 3.4
_NUMBERS_MARGIN = 1.35
_ERROR_OFFSET, _ENERGY_OFFSET = 0.62, 1.22
_MIN_ROWS = 5
_MAX_DOT = 7.5  # points


def best_subsets(
    source: LandscapeLike,
    epsilon: EpsilonLike | None = None,
    *,
    neighbourhood: str | None = None,
    limit: int = LISTED,
    ax: Axes | None = None,
    title: str | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
    loss: Loss | None = None,
) -> Axes:
    """Draw a row for each of the best local optima, with a mark under each feature that it holds.

    Only the features of those subsets get a column, so it suits a table of any width. In a capped
    space, the marks of a subset at the cap are hollow.

    Args:
        source: A `Landscape`, whole or capped, or a `Survey` of one.
        epsilon: The price of one feature, such as `"1/32"`. By default it is 0, or the survey's
            own.
        neighbourhood: `"flip"` or `"swap"`. By default it is `"flip"`, or the survey's own.
        limit: The most subsets to draw, up to 100.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it gives the epsilon.
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend. By default, where there is space.
        loss: The loss that the errors are. By default it is the landscape's, or for a survey, the
            error rate.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If `source` is a sample, or `limit` is out of range.
    """
    require_whole("limit", limit, 1, _MAX_LISTED)
    survey = require(survey_of(source, epsilon, neighbourhood), "counts")
    best = {name: column[:limit] for name, column in survey.best.items()}
    labels, columns_by_row = _columns(survey, limit)
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    ax = axes_for(ax, best_subsets_panel(survey, limit, subtitle, legend))

    rows = len(columns_by_row)
    ax.set(xlim=(-0.5, len(labels) - 0.5), ylim=(max(rows, _MIN_ROWS) - 0.5, -0.5))
    ax.set_xticks(range(len(labels)), labels, rotation=90)
    ax.set_yticks(range(rows), [str(row + 1) for row in range(rows)])
    ax.grid(color=FAINT, lw=0.6)
    ax.set_axisbelow(True)
    style_axes(ax, ylabel="Rank")
    if legend:
        add_legend_below(ax, _legend_handles(survey, best), gap=labels_margin(labels))
    _draw_rows(ax, best, columns_by_row, len(labels))

    loss = loss_of(source, loss)
    _write_column(ax, _ERROR_OFFSET, "Error", [loss.format(error) for error in best["error"]])
    _write_column(ax, _ENERGY_OFFSET, "Energy", [f"{energy:.4f}" for energy in best["energy"]])
    optima = count_label(survey.counts["local_optima"], "local optimum", "local optima")
    if rows < survey.counts["local_optima"]:
        optima = f"Best {rows} of {optima}"
    description = f"{kind_of(survey).optima.format(optima)}; {noun(loss)} in the search"
    add_title(
        ax,
        survey_title(survey) if title is None else title,
        description if subtitle else "",
        raised_by=font_size("xtick.labelsize"),  # above the headings of the numbers
    )
    return ax


def best_subsets_panel(
    survey: Survey, limit: int = LISTED, subtitle: bool = True, legend: bool = True
) -> PanelSize:
    """Return the size of a panel with space for the subsets, their names and their errors."""
    labels, columns_by_row = _columns(survey, limit)
    size = PanelSize(
        width=max(_CELL * len(labels), _MIN_WIDTH),
        height=_CELL * max(len(columns_by_row), _MIN_ROWS),
        left=0.5,
        bottom=labels_margin(labels) + 0.05,
        right=_NUMBERS_MARGIN,
        top=0.42,
    )
    return size.plus(subtitle=subtitle, legend=legend)


def _columns(survey: Survey, limit: int) -> tuple[list[str], list[list[int]]]:
    """Return the labels of the columns, and the columns in which each subset has a mark.

    The features that most subsets hold come first, and among equals, those of a better subset.
    """
    members = [positions_of(subset, survey.n) for subset in survey.best["subset"][:limit]]
    holders = Counter(feature for features in members for feature in features)
    features = [feature for feature, _ in holders.most_common()]
    labels = [literal(survey.feature_names[feature], MAX_NAME_LENGTH) for feature in features]
    last = _MAX_COLUMNS - 1
    if len(features) > _MAX_COLUMNS:
        labels[last:] = [f"any of {len(features) - last} others"]
    column_of = {feature: min(place, last) for place, feature in enumerate(features)}
    return labels or ["no features"], [sorted({column_of[f] for f in row}) for row in members]


def _draw_rows(
    ax: Axes, best: dict[str, NDArray], columns_by_row: list[list[int]], columns: int
) -> None:
    """Draw each subset as marks on a line: red if it is the best, and hollow if at the cap."""
    cell = size_in_points(ax) / (columns, max(len(columns_by_row), _MIN_ROWS))
    size = min(0.55 * cell.min(), _MAX_DOT * text_scale())
    at_cap = best.get("at_cap", np.zeros(len(columns_by_row), bool))
    for row, held in enumerate(columns_by_row):
        colour, marker = (GLOBAL, "D") if best["is_global"][row] else (LOCAL, "o")
        ax.plot(
            held,
            [row] * len(held),
            color=colour,
            lw=0.1 * size,
            marker=marker,
            ms=0.85 * size if marker == "D" else size,
            mfc="white" if at_cap[row] else colour,
            mew=0.17 * size,
        )


def _legend_handles(survey: Survey, best: dict[str, NDArray]) -> list[Line2D]:
    """Make a legend entry for each kind of mark that is drawn."""
    handles = [marker_handle(capitalised(kind_of(survey).best), "D", 5, GLOBAL, GLOBAL)]
    if not best["is_global"].all():
        handles.append(marker_handle("Local optimum", "o", 5.5, LOCAL, LOCAL))
    if np.any(best.get("at_cap", False)):
        handles.append(marker_handle("Hollow: at the cap", "o", 5.5, MUTED))
    return handles


def _write_column(ax: Axes, inches: float, heading: str, cells: Sequence[str]) -> None:
    """Write a headed column of numbers, whose right edge is so many inches past the Axes."""
    offset = inches * POINTS_PER_INCH * text_scale()
    size = font_size("ytick.labelsize")
    places = [(heading, -0.5, "bottom", MUTED)]
    places += [(cell, row, "center", INK) for row, cell in enumerate(cells)]
    for text, row, alignment, colour in places:
        ax.annotate(
            literal(text),
            (1, row),
            (offset, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            ha="right",
            va=alignment,
            size=size,
            color=colour,
            annotation_clip=False,
        )
