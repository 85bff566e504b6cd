"""The look that all figures share.

Everything is set on the artists, so a user's rcParams and backend are left as they are.
"""

from fractions import Fraction
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from featscape.core.colours import ENERGY_RAMP

INK = "#1f2933"
MUTED = "#5f6b76"
RULE = "#9aa5b1"
FAINT = "#e6eaee"
LOCAL = "#1238b8"
GLOBAL = "#e0201b"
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
    return f"ε = {epsilon}"


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def blank_figure(width: float, height: float, managed: bool = False) -> Figure:
    """A figure of that size in inches. pyplot knows a `managed` one, so `plt.show()` shows it."""
    if managed:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout="none")
    figure = Figure(figsize=(width, height), dpi=DPI)
    figure.set_layout_engine("none")
    return figure


def place_axes(
    figure: Figure, left: float, bottom: float, width: float, height: float, **options: Any
) -> Axes:
    """Add Axes at a place given in inches, which costs far less than a layout engine."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up), **options)
