"""Make figures of panels, and fit an Axes and its margins into its slot (see `slots`).

Placing by hand is far quicker than a layout engine. Where a figure has one, it has the last word,
and the place found here only tells text and marks how large to be.

Lengths are in inches. Margins are given for the text of a run's figures, and grow with the text.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.plots.geometry import box_in_inches, move_axes
from featscape.plots.slots import SlotLike, fits_label_beside_bar, known_slots, slot_of
from featscape.plots.style import blank_figure, place_axes
from featscape.plots.typography import RUN_TICK_SIZE, text_scale, text_width

LEGEND_ROW_HEIGHT = 0.2
_SUBTITLE_HEIGHT = 0.16
_BAR_MARGIN = 0.72
# These are the margins for a bar whose label is under it.
_NARROW_BAR_MARGIN = 0.46
_UNDER_BAR = 0.22
_MIN_SLOT_WIDTH = 1.6
_MIN_AXES_WIDTH = 0.3
# Margins take at most this share of a slot, and a legend this share of its Axes' height.
_MAX_MARGIN_SHARE = 0.7
_MAX_LEGEND_SHARE = 0.6


class PanelSize(NamedTuple):
    """A panel's size holds the default width and height of its Axes, and the margins around it."""

    width: float
    height: float
    left: float = 0.62
    bottom: float = 0.44
    right: float = 0.15
    top: float = 0.3

    def plus(
        self, *, bar: bool = False, subtitle: bool = False, legend: bool = False
    ) -> "PanelSize":
        """Return this size with margins for a colour bar, a subtitle or a row of legend."""
        size = self
        if bar:
            size = size._replace(right=max(size.right, _BAR_MARGIN))
        if subtitle:
            size = size._replace(top=size.top + _SUBTITLE_HEIGHT)
        if legend:
            size = size._replace(bottom=size.bottom + LEGEND_ROW_HEIGHT)
        return size

    def for_slot(self, slot: SlotLike) -> "PanelSize":
        """Return this size with margins for a label under its colour bar, if the slot is narrow."""
        if self.right == _BAR_MARGIN and not fits_label_beside_bar(slot):
            return self._replace(right=_NARROW_BAR_MARGIN, bottom=max(self.bottom, _UNDER_BAR))
        return self

    @property
    def margins(self) -> NDArray:
        """Return the margins at the current text size, as [[left, bottom], [right, top]]."""
        return np.array([[self.left, self.bottom], [self.right, self.top]]) * text_scale()


SUBTITLED_PANEL = PanelSize(3.8, 3.5).plus(subtitle=True)


def panel_with_row_labels(labels: Sequence[str]) -> PanelSize:
    """Return the size of a subtitled panel whose left margin holds these tick labels."""
    return SUBTITLED_PANEL._replace(left=labels_margin(labels))


def labels_margin(labels: Sequence[str]) -> float:
    """Return the margin that these tick labels take, when they run away from their axis."""
    return 0.15 + max(text_width(label, RUN_TICK_SIZE) for label in labels)


def panels(
    size: PanelSize,
    count: int = 1,
    columns: int | None = None,
    *,
    width: float | None = None,
    managed: bool = False,
    **options: Any,
) -> list[Axes]:
    """Make a figure with a grid of `count` panels, and return their Axes row by row.

    If `width` is given, the Axes are scaled to make the figure that wide. `options` go to
    `Figure.add_axes`.
    """
    columns = column_count(count, columns, width)
    rows = ceil(count / columns)
    if width is not None:
        size = size.for_slot((width / columns, np.inf))
    total_margins = size.margins.sum(axis=0)
    axes_size = np.array([size.width, size.height])
    if width is not None:
        axes_width = width / columns - total_margins[0]
        if not axes_width > _MIN_AXES_WIDTH:
            raise FeatscapeError(
                f"{columns} panel(s) across do not fit in a width of {width} inches"
            )
        axes_size *= axes_width / size.width
    slot_size = axes_size + total_margins
    figure = blank_figure(slot_size[0] * columns, slot_size[1] * rows, managed)
    axes = []
    for index in range(count):
        row, column = divmod(index, columns)
        corner = slot_size * (column, rows - 1 - row)
        ax = place_axes(figure, *(corner + size.margins[0]), *axes_size, **options)
        known_slots[ax] = Bbox([corner, corner + slot_size])
        axes.append(ax)
    return axes


def column_count(
    count: int, columns: int | None = None, width: float | None = None, preferred: int | None = None
) -> int:
    """Return how many columns a grid of `count` panels has.

    Unless `columns` says so, it has the `preferred` number, or two or three. It has fewer where
    the panels would be too narrow in a figure of that `width`.
    """
    if not columns:
        columns = preferred or (2 if count in (2, 4) else 3)
        if width:
            fitting = int(width / text_scale() / _MIN_SLOT_WIDTH)
            columns = min(columns, max(1, fitting))
    return min(count, columns)


def axes_for(ax: Axes | None, size: PanelSize) -> Axes:
    """Return new Axes of this size, or `ax` moved to leave these margins within its slot.

    Axes that already hold a plot, or that the user placed by hand, stay where they are.
    """
    if ax is None:
        return panels(size, managed=True)[0]
    has_slot = ax in known_slots or ax.get_subplotspec() is not None
    if has_slot and not ax.has_data():
        slot = known_slots[ax] = slot_of(ax)
        size = size.for_slot(ax)
        shrink = np.minimum(1, _MAX_MARGIN_SHARE * np.array(slot.size) / size.margins.sum(axis=0))
        before, after = size.margins * shrink
        move_axes(ax, Bbox([slot.p0 + before, slot.p1 - after]))
    return ax


def widen_bottom_margin(ax: Axes, margin: float) -> None:
    """Shrink `ax` so that at least `margin` inches of its slot lie below it."""
    if ax in known_slots:
        box = box_in_inches(ax)
        highest = box.y0 + _MAX_LEGEND_SHARE * box.height
        bottom = np.clip(known_slots[ax].y0 + margin, box.y0, highest)
        move_axes(ax, Bbox([(box.x0, bottom), box.p1]))
