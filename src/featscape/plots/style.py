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

TITLE_SIZE = 10.5
LABEL_SIZE = 9
SMALL_SIZE = 7.5
DPI = 200


def literal(text: str, limit: int | None = None) -> str:
    """`text` as a one-line label that is never read as maths, cut to `limit` characters."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if limit is not None and len(text) > limit:
        # Long names tend to differ at their ends, so the middle goes.
        tail = (limit - 1) // 3
        text = f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"
    return text.replace("$", r"\$")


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


def dress(ax: Axes, xlabel: str = "", ylabel: str = "") -> None:
    """Quiet spines and ticks, and the labels of the two axes."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set(color=RULE, linewidth=0.6)
    ax.tick_params(color=RULE, labelcolor=INK, labelsize=SMALL_SIZE, length=2.5, width=0.6, pad=2)
    ax.set_xlabel(xlabel, size=LABEL_SIZE, color=INK)
    ax.set_ylabel(ylabel, size=LABEL_SIZE, color=INK)


def headline(ax: Axes, title: str, note: str = "", lift: float = 0) -> None:
    """A title, and under it a line that says what is shown. `lift` raises both, in points."""
    pad = lift + (18 if note else 7)
    ax.set_title(literal(title), loc="left", y=1, pad=pad, size=TITLE_SIZE, color=INK)
    if note:
        ax.annotate(
            literal(note),
            (0, 1),
            (0, lift + 6.5),
            xycoords="axes fraction",
            textcoords="offset points",
            size=SMALL_SIZE,
            color=MUTED,
        )
