"""Define the colours, markers and wording that all figures use, and make blank figures.

Everything is set on the artists, so a user's rcParams and backend are left as they are.
"""

from fractions import Fraction
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from featscape.core.colours import ENERGY_RAMP

INK = "#1f2933"  # text and main lines
MUTED = "#5f6b76"  # subtitles and reference lines
RULE = "#9aa5b1"  # spines and ticks
FAINT = "#e6eaee"  # grid lines and backgrounds
LOCAL = "#1238b8"  # local optima
GLOBAL = "#e0201b"  # global optima
LOWERS_ERROR = "#2166ac"
RAISES_ERROR = "#b35806"
# Paul Tol's "muted" colours and a grey: ten that colour-blind readers can tell apart.
SERIES = (
    *("#332288", "#cc6677", "#117733", "#88ccee", "#882255"),
    *("#ddcc77", "#44aa99", "#aa4499", "#999933", "#555555"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "h")

# Each scale runs from dark to light or back, so it also reads in grey.
ENERGY_COLOURS = LinearSegmentedColormap.from_list("energy", ENERGY_RAMP)
COUNT_COLOURS = LinearSegmentedColormap.from_list(
    "count", ["#c9dcf2", "#7fabdd", "#3a73be", "#1b4088", "#0b1b47"]
)
BASIN_COLOURS = LinearSegmentedColormap.from_list(
    "basin", ["#e4dcf3", "#b3a2da", "#8068bd", "#552f96", "#2d0f5c"]
)

DPI = 200


def epsilon_label(epsilon: Fraction) -> str:
    """Write an epsilon as titles and legends show it, such as "ε = 1/8"."""
    return f"ε = {epsilon}"


def count_label(count: int, singular: str, plural: str) -> str:
    """Write a count with its noun, such as "1 edge" or "1,200 edges"."""
    return f"{count:,} {singular if count == 1 else plural}"


def blank_figure(width: float, height: float, managed: bool = False) -> Figure:
    """Make an empty figure of this size in inches, with no layout engine.

    A `managed` figure is registered with pyplot, so `plt.show()` shows it.
    """
    if managed:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout="none")
    figure = Figure(figsize=(width, height), dpi=DPI)
    figure.set_layout_engine("none")
    return figure


def place_axes(
    figure: Figure, left: float, bottom: float, width: float, height: float, **options: Any
) -> Axes:
    """Add Axes at a place given in inches, which is far quicker than a layout engine."""
    page_width, page_height = figure.get_size_inches()
    position = (left / page_width, bottom / page_height, width / page_width, height / page_height)
    return figure.add_axes(position, **options)
