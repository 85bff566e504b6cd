"""Find the *slot* of an Axes: the part of the figure that it and its margins may fill.

A slot is a box in inches of the figure. Its size decides which parts a plot has space for.
"""

from typing import Any, TypeAlias, cast
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.transforms import Bbox

from featscape.plots.geometry import box_in_inches, figure_of
from featscape.plots.typography import text_scale

# An Axes, the width and height of a slot that is yet to be made, or None for one of any size.
SlotLike: TypeAlias = Axes | tuple[float, float] | None

# An Axes moves within its slot, after which the slot can no longer be worked out from it.
known_slots: WeakKeyDictionary[Axes, Bbox] = WeakKeyDictionary()

# Inches that an Axes in no grid may use: to its left and below, then to its right and above.
_FREE_MARGINS = np.array([[0.7, 0.6], [0.8, 0.5]])
# In a grid that the user has spaced: the inches that an outer Axes may use on its outer side, and
# how a gap is divided. The Axes after the gap gets more, for its ticks and labels.
_OUTER_MARGIN = 0.9
_GAP_BEFORE = 0.6
_GAP_AFTER = 0.4
_SUPTITLE_HEIGHT = 0.35


def slot_of(ax: Axes) -> Bbox:
    """Return the slot of `ax`, in inches of the figure."""
    if ax in known_slots:
        return known_slots[ax]
    page = box_in_inches(ax, cast(Any, ax.figure).bbox)
    spec = ax.get_subplotspec()
    if spec is None:
        box = box_in_inches(ax)
        before, after = _FREE_MARGINS * text_scale()
        return Bbox([np.maximum(box.p0 - before, page.p0), np.minimum(box.p1 + after, page.p1)])
    grid: Any = spec.get_gridspec()
    spacing = vars(grid.get_subplot_params(ax.figure))
    has_own_spacing = any(
        value != mpl.rcParams[cast(Any, f"figure.subplot.{name}")]
        for name, value in spacing.items()
    )
    is_nested = spec.get_topmost_subplotspec() != spec
    if is_nested or (has_own_spacing and not figure_of(ax).get_layout_engine()):
        return _slot_in_spaced_grid(ax, spec, page, spacing)
    return _slot_in_default_grid(ax, spec, page)


def _slot_in_spaced_grid(
    ax: Axes, spec: SubplotSpec, page: Bbox, spacing: dict[str, float]
) -> Bbox:
    """Return the box of `ax` with its part of the gaps that the user left around it."""
    box = box_in_inches(ax)
    gaps = np.array(box.size) * (spacing["wspace"], spacing["hspace"])
    lower_left = np.where(
        (spec.is_first_col(), spec.is_last_row()),
        np.maximum(box.p0 - _OUTER_MARGIN, page.p0),
        box.p0 - _GAP_BEFORE * gaps,
    )
    upper_right = np.where(
        (spec.is_last_col(), spec.is_first_row()),
        np.minimum(box.p1 + _OUTER_MARGIN, page.p1),
        box.p1 + _GAP_AFTER * gaps,
    )
    return Bbox([lower_left, upper_right])


def _slot_in_default_grid(ax: Axes, spec: SubplotSpec, page: Bbox) -> Bbox:
    """Divide the page below its title by the grid's ratios, and return the part of `ax`."""
    grid: Any = spec.get_gridspec()
    widths, heights = grid.get_width_ratios(), grid.get_height_ratios()
    from_left = np.r_[0, np.cumsum(widths)] / sum(widths)
    from_top = np.r_[0, np.cumsum(heights)] / sum(heights)
    corners = [
        (from_left[spec.colspan.start], 1 - from_top[spec.rowspan.stop]),
        (from_left[spec.colspan.stop], 1 - from_top[spec.rowspan.start]),
    ]
    title_height = _SUPTITLE_HEIGHT * text_scale() if figure_of(ax).get_suptitle() else 0
    return Bbox(page.p0 + np.subtract(page.size, (0, title_height)) * corners)


def is_at_least(slot: SlotLike, width: float, height: float) -> bool:
    """Say whether a slot has at least this size, in inches at the text size of a run's figures."""
    if slot is None:
        return True
    size = slot_of(slot).size if isinstance(slot, Axes) else slot
    return bool((np.divide(size, text_scale()) >= (width, height)).all())


def shows_subtitle(wanted: bool | None, slot: SlotLike) -> bool:
    """Say whether to draw a subtitle: as `wanted`, or if that is None, where there is space."""
    return is_at_least(slot, 2.2, 2) if wanted is None else wanted


def shows_legend(wanted: bool | None, slot: SlotLike) -> bool:
    """Say whether to draw a legend: as `wanted`, or if that is None, where there is space."""
    return is_at_least(slot, 2.7, 2.1) if wanted is None else wanted


def fits_label_beside_bar(slot: SlotLike) -> bool:
    """Say whether the slot is wide enough for a label beside its colour bar, and not under it."""
    return is_at_least(slot, 2.1, 0)


def width_for_text(ax: Axes) -> float:
    """Return the inches from the left of `ax` to the right of its slot, less a small reserve."""
    # A layout engine may yet shift the Axes.
    reserve = 0.15 if figure_of(ax).get_layout_engine() else 0.04
    return slot_of(ax).x1 - box_in_inches(ax).x0 - reserve
