"""Draw a recommendation: the error against size or cost, with the chosen subset marked."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from featscape.plots.axis_scales import tick_locator
from featscape.plots.decorations import add_grid, add_title, style_axes
from featscape.plots.layout import PanelSize, axes_for
from featscape.plots.legends import add_legend_below
from featscape.plots.loss_axes import add_units_axis
from featscape.plots.slots import shows_legend, shows_subtitle
from featscape.plots.style import GLOBAL, LOCAL, MARKERS, MUTED
from featscape.scoring.losses import loss_of_header
from featscape.scoring.losses.wording import capitalised, noun

if TYPE_CHECKING:
    from featscape.selection.recommendation import Recommendation

_PANEL = PanelSize(4.9, 2.7)
_INTERVAL_ALPHA = 0.13


def recommendation(
    choice: "Recommendation | dict[str, Any]",
    *,
    ax: Axes | None = None,
    title: str | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
) -> Axes:
    """Draw the error of the best subset at each size or cost, and mark the recommended one.

    One line is the error to expect on new rows of choosing at that size, with its 95% interval. The
    other is the error in the search. If the sizes have different models, each has its own marker.

    Args:
        choice: A `Recommendation`, or the contents of a run's `recommendation.json`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it is "What more features buy".
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend. By default, where there is space.

    Returns:
        The Axes that were drawn on.
    """
    record = choice if isinstance(choice, dict) else choice.as_json()
    front, by_cost, loss = record["front"], record["by_cost"], loss_of_header(record)
    cost, error, low, high, search_error = (
        np.array([row[column] for row in front], float)
        for column in ("cost", "error", "low", "high", "search_error")
    )
    (chosen_cost,) = (row["cost"] for row in front if row["is_chosen"])
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    ax = axes_for(ax, _PANEL.plus(bar=bool(loss.unit_label), subtitle=subtitle, legend=legend))

    ax.fill_between(cost, low, high, color=LOCAL, alpha=_INTERVAL_ALPHA, lw=0)
    (error_line,) = ax.plot(cost, error, color=LOCAL, lw=1.3, label="On new rows")
    model_markers = _mark_models(ax, front)
    (search_line,) = ax.plot(cost, search_error, "--", color=MUTED, lw=1, label="In the search")
    ax.axvline(chosen_cost, color=GLOBAL, lw=1, zorder=1)

    ax.set_ylim(max(0, ax.get_ylim()[0]), None)
    ax.xaxis.set_major_locator(tick_locator(ax, "x", 9, integer=not by_cost))
    ax.yaxis.set_major_locator(tick_locator(ax, "y", 6))
    if loss.is_rate:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    add_units_axis(ax, loss)
    add_grid(ax)
    style_axes(
        ax,
        "Cost of the features" if by_cost else "Number of features",
        (capitalised(noun(loss)), "Error"),
    )
    if record["features"]:
        description = f"The best subset at each {'cost' if by_cost else 'size'}"
    else:
        description = "No subset is recommended"
    if title is None:
        title = "What more features buy"
    add_title(ax, title, description if subtitle else "")
    if legend:
        interval = Patch(color=LOCAL, alpha=_INTERVAL_ALPHA, lw=0, label="95% interval")
        chosen = Line2D([], [], color=GLOBAL, lw=1, label="Recommended")
        add_legend_below(ax, [error_line, interval, search_line, chosen, *model_markers])
    return ax


def _mark_models(ax: Axes, front: list[dict[str, Any]]) -> list[Line2D]:
    """Mark each point by its model, and return the markers if there are several kinds."""
    models = list(dict.fromkeys(row["model"] for row in front if row["size"]))
    markers: list[Line2D] = []
    for model, shape in zip(models, cycle(MARKERS)):
        points = [
            (row["cost"], row["error"]) for row in front if row["size"] and row["model"] == model
        ]
        face = "white" if len(markers) % 2 else LOCAL
        markers += ax.plot(*np.transpose(points), shape, color=LOCAL, mfc=face, ms=4, label=model)
    return markers if len(markers) > 1 else []
