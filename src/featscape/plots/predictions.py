"""Draw how a recommendation predicts rows that had no part in it: ROC, calibration, or numbers."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from featscape.core.errors import FeatscapeError
from featscape.plots.axis_scales import tick_locator
from featscape.plots.decorations import add_grid, add_title, style_axes
from featscape.plots.layout import PanelSize, axes_for
from featscape.plots.legends import add_legend_below
from featscape.plots.slots import shows_legend, shows_subtitle
from featscape.plots.style import GLOBAL, LOCAL, MARKERS, MUTED, RULE, SERIES
from featscape.plots.typography import MAX_NAME_LENGTH, Wordings, literal

if TYPE_CHECKING:
    from featscape.selection.recommendation import Recommendation

_PANEL = PanelSize(3.3, 3.0)
# Room around an axis of shares, so that a line along its end is seen whole.
_SHARE_LIMITS = (-0.02, 1.02)
# More rows than this are drawn as an image, which keeps a PDF small.
_MOST_VECTOR_POINTS = 5000


def roc(
    choice: "Recommendation | dict[str, Any]",
    *,
    ax: Axes | None = None,
    title: str | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
) -> Axes:
    """Draw the ROC curve of the rows that tested a recommendation, averaged over the folds.

    Of two classes the second is the positive one, and a dot marks the predicted labels. With more,
    each class has a curve against the rest.

    Args:
        choice: A `Recommendation`, or the contents of a run's `recommendation.json`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it is "ROC curve".
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend. By default, where there is space.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If the target is a number, or the model gives no probabilities.
    """
    record, curves = _curves_of(choice, "roc")
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    ax = axes_for(ax, _PANEL.plus(subtitle=subtitle, legend=legend))
    handles: list[Artist] = []
    for label, style in _class_styles(curves).items():
        false_rates = np.linspace(0, 1, len(curves[label]))
        style.pop("marker", None)
        handles += ax.plot([0, *false_rates], [0, *curves[label]], **style)
    scores = record["scores"]
    area = "AUC {value:.3f} (95%: {low:.3f} to {high:.3f})".format(**scores["auc"])
    if len(record["classes"]) == 2:
        point = 1 - scores["specificity"]["value"], scores["sensitivity"]["value"]
        handles += ax.plot(*point, "o", color=GLOBAL, ms=4.5, label="Predicted labels")
    else:
        area = f"Mean {area}; each against the rest"
    handles.append(_add_diagonal(ax, "Guessing"))
    _style_shares(ax, "1 - specificity", "Sensitivity")
    _finish(ax, "ROC curve" if title is None else title, area if subtitle else "", handles, legend)
    return ax


def calibration(
    choice: "Recommendation | dict[str, Any]",
    *,
    ax: Axes | None = None,
    title: str | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
) -> Axes:
    """Draw how often a class occurred against its predicted probability, in bins of tested rows.

    Of two classes the second is shown, with Jeffreys' 95% interval for each bin, which takes the
    rows to be independent. With more, each class has a line.

    Args:
        choice: A `Recommendation`, or the contents of a run's `recommendation.json`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it is "Calibration".
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend. By default, where there is space.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If the target is a number, or the model gives no probabilities.
    """
    _, curves = _curves_of(choice, "calibration")
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    ax = axes_for(ax, _PANEL.plus(subtitle=subtitle, legend=legend))
    handles: list[Artist] = []
    description = "Bins of tested rows"
    for label, style in _class_styles(curves).items():
        predicted, observed, rows = _columns(curves[label], "predicted", "observed", "rows")
        handles += ax.plot(predicted, observed, ms=3.5, **style)
        if len(curves) == 1:
            ax.vlines(
                predicted, *_jeffreys_interval(observed, rows), color=LOCAL, lw=0.7, alpha=0.6
            )
            description += "; bars are 95% intervals"
    # The probabilities of a rare class would otherwise crowd into a corner.
    highest = max(*ax.dataLim.max, 0.01)
    handles.append(_add_diagonal(ax, "Ideal"))
    _style_shares(ax, ("Predicted probability", "Predicted"), ("Observed share", "Observed"))
    limits = np.multiply(_SHARE_LIMITS, min(1, 1.1 * highest))
    ax.set(xlim=limits, ylim=limits)
    title = "Calibration" if title is None else title
    _finish(ax, title, description if subtitle else "", handles, legend)
    return ax


def predicted_against_true(
    choice: "Recommendation | dict[str, Any]",
    *,
    ax: Axes | None = None,
    title: str | None = None,
    subtitle: bool | None = None,
    legend: bool | None = None,
) -> Axes:
    """Draw the true numbers against what was predicted for them, in bins of tested rows.

    Each bin has the mean and the standard deviation of its true values. A `Recommendation` also
    has each row drawn, which a run's file does not hold.

    Args:
        choice: A `Recommendation`, or the contents of a run's `recommendation.json`.
        ax: The Axes to draw on. By default, a new figure is made.
        title: The title. By default, it is "Predicted against true".
        subtitle: Whether to say under the title what is shown. By default, where there is space.
        legend: Whether to draw the legend. By default, where there is space.

    Returns:
        The Axes that were drawn on.

    Raises:
        FeatscapeError: If the target is a class.
    """
    record, bins = _curves_of(choice, "predicted")
    subtitle, legend = shows_subtitle(subtitle, ax), shows_legend(legend, ax)
    ax = axes_for(ax, _PANEL.plus(subtitle=subtitle, legend=legend))
    handles: list[Artist] = []
    if not isinstance(choice, dict):
        rows = choice.predictions.drop_duplicates("row")
        dots = ax.scatter(rows["predicted"], rows["truth"], 5, RULE, lw=0, alpha=0.6, label="Row")
        dots.set_rasterized(len(rows) > _MOST_VECTOR_POINTS)
        handles.append(dots)
    predicted, observed, spread = _columns(bins, "predicted", "observed", "spread")
    ax.vlines(predicted, observed - spread, observed + spread, color=LOCAL, lw=0.7, alpha=0.6)
    handles += ax.plot(predicted, observed, "o", color=LOCAL, ms=3.5, label="Bin's mean ± SD")
    limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    handles.append(_add_diagonal(ax, "Ideal", limits))
    ax.set(xlim=limits, ylim=limits)
    ax.xaxis.set_major_locator(tick_locator(ax, "x", 5))
    ax.yaxis.set_major_locator(tick_locator(ax, "y", 5))
    style_axes(ax, "Predicted", "True")
    fit = "R² {value:z.3f} (95%: {low:z.3f} to {high:z.3f})".format(**record["scores"]["r2"])
    title = "Predicted against true" if title is None else title
    _finish(ax, title, fit if subtitle else "", handles, legend)
    return ax


def _curves_of(choice: "Recommendation | dict[str, Any]", name: str) -> tuple[dict[str, Any], Any]:
    """Return a recommendation as plain values, and its curves of one kind."""
    record = choice if isinstance(choice, dict) else choice.as_json()
    if name not in record["curves"]:
        if record["classes"]:
            raise FeatscapeError("the target is a class, so draw `roc` or `calibration`")
        raise FeatscapeError("the target is a number, so draw `predicted_against_true`")
    if not record["curves"][name]:
        raise FeatscapeError(
            "there is no curve to draw: the model gives no probabilities, the classes are too "
            "many, or too few rows were tested"
        )
    return record, record["curves"][name]


def _columns(bins: list[dict[str, float]], *names: str) -> list[np.ndarray]:
    return [np.array([each[name] for each in bins], float) for name in names]


def _class_styles(labels: Collection[str]) -> dict[str, dict[str, Any]]:
    """Return the style of each class's line. Classes that outnumber the colours all look alike."""
    if len(labels) > len(SERIES):
        return {label: {"color": LOCAL, "lw": 0.7, "alpha": 0.4} for label in labels}
    colours = SERIES if len(labels) > 1 else (LOCAL,)
    return {
        label: {"color": colour, "marker": marker, "lw": 1.3, "label": _class_name(label)}
        for label, colour, marker in zip(labels, colours, MARKERS, strict=False)
    }


def _class_name(label: str) -> str:
    return f"Class {literal(label, MAX_NAME_LENGTH)}"


def _jeffreys_interval(shares: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of the 95% intervals of some shares, each of so many rows."""
    from scipy.special import betaincinv

    low, high = betaincinv(shares * rows + 0.5, (1 - shares) * rows + 0.5, [[0.025], [0.975]])
    return np.minimum(low, shares), np.maximum(high, shares)


def _add_diagonal(ax: Axes, label: str, ends: tuple[float, float] = (0, 1)) -> Artist:
    return ax.plot(ends, ends, "--", color=MUTED, lw=0.8, zorder=1, label=label)[0]


def _style_shares(ax: Axes, xlabel: Wordings, ylabel: Wordings) -> None:
    """Make both axes run from 0% to 100%, and label them."""
    ax.set(xlim=_SHARE_LIMITS, ylim=_SHARE_LIMITS)
    ax.xaxis.set_major_locator(tick_locator(ax, "x", 6))
    ax.yaxis.set_major_locator(tick_locator(ax, "y", 6))
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    style_axes(ax, xlabel, ylabel)


def _finish(ax: Axes, title: str, subtitle: str, handles: list[Artist], legend: bool) -> None:
    """Add the grid, the titles and, if it is wanted, a legend of the handles that have labels."""
    add_grid(ax)
    add_title(ax, title, subtitle)
    if legend:
        add_legend_below(
            ax, [each for each in handles if not str(each.get_label()).startswith("_")]
        )
