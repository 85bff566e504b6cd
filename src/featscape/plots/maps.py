"""The hinged bitstring map (HBM)."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from featscape.analysis.survey import Survey
from featscape.core.epsilon import EpsilonLike
from featscape.core.subsets import hinge
from featscape.plots import frames
from featscape.plots.folds import draw_folds, guide_depth, name_room
from featscape.plots.frames import Frame
from featscape.plots.sources import Source, exhaustive, survey_of
from featscape.plots.style import (
    ENERGY_COLOURS,
    GLOBAL,
    LOCAL,
    counted,
    dress,
    epsilon_label,
    headline,
)

LEGEND_DROP = 0.47
NO_SOLUTION = "#d5d9dd"
_MOST_TILES = 2**10
# The share of the map that rings may hide, and their least and usual diameters in points.
_RING_COVER, _SMALLEST_RING, _USUAL_RING = 0.14, 2.8, 6.0


def hbm_frame(survey: Survey, overlay: bool = False) -> Frame:
    """A frame with square cells, and margins for the guides and, if asked, a network's legend."""
    x_bits, y_bits = hinge(survey.n)
    width, height = (5.2, 2.6) if x_bits > y_bits else (4.2, 4.2)
    y_names = survey.feature_names[x_bits:]
    return Frame(
        width,
        height,
        left=0.5 + 0.06 * len(str(2**y_bits)),
        bottom=max(0.92 if overlay or survey.n >= 12 else 0.72, name_room(y_names)),
        right=max(guide_depth(y_bits) + frames.BAR_ROOM - 0.02, guide_room(survey)),
        top=guide_depth(x_bits) + 0.5,
    )


def guide_room(survey: Survey) -> float:
    """The right margin, in inches, of a map that has no colour bar."""
    x_bits, y_bits = hinge(survey.n)
    return max(guide_depth(y_bits) + 0.1, name_room(survey.feature_names[:x_bits]))


def hbm(
    source: Source,
    epsilon: EpsilonLike | None = None,
    *,
    ax: Axes | None = None,
    title: str | None = None,
    rings: bool = True,
    guides: bool = True,
    colour_bar: bool = True,
    pale: bool = False,
    among: Sequence[Survey] = (),
) -> Axes:
    """Every subset as a cell, coloured by energy, with rings on the optima.

    The data coordinates are the two halves of the bitstring, so anything can be drawn on top;
    `pale` lightens the map for that. The colour scale also covers the surveys in `among`.
    """
    survey = exhaustive(survey_of(source, epsilon))
    x_bits, y_bits = hinge(survey.n)
    frame = hbm_frame(survey, overlay=pale)
    ax = frames.axes_for(ax, frame if guides else Frame(*frame[:2], 0.7, 0.95, frames.BAR_ROOM))
    energies = [_fit_to_pixels(other.cells["energy"], *ax.bbox.size) for other in (survey, *among)]
    limits = frames.span(min(map(np.nanmin, energies)), max(map(np.nanmax, energies)))
    shown = energies[0]
    colours = _draw_cells(ax, shown, 2**x_bits, 2**y_bits, Normalize(*limits), pale)

    dress(
        ax,
        f"First {counted(x_bits, 'bit', 'bits')}, as a number",
        f"Last {counted(y_bits, 'bit', 'bits')}, as a number" if y_bits else "",
    )
    ax.spines[:].set_visible(shown.size > _MOST_TILES)
    ax.set_xticks(
        *_fold_ticks(x_bits, (16 if x_bits == 4 else 8) if x_bits < 14 and _is_wide(ax) else 4)
    )
    ax.set_yticks(*_fold_ticks(y_bits, 8 if y_bits == 3 else 4))
    ax.tick_params(pad=3.5)
    notes = [f"All {2**survey.n:,} subsets"]
    if shown.size < 2**survey.n:
        notes = [f"Each cell is the best of {2**survey.n // shown.size:,} subsets"]
    if guides:
        draw_folds(ax, survey.feature_names)
        notes.append("a strip is dark where its feature is selected")
    title = epsilon_label(survey.epsilon) if title is None else title
    headline(ax, title, "; ".join(notes), lift=72 * guide_depth(x_bits) - 2 if guides else 0)
    if colour_bar:
        frames.colour_bar(ax, colours, "Energy", 0.1 + (guide_depth(y_bits) if guides else 0))
    if rings:
        keys = _draw_rings(ax, survey)
        if shown.size <= _MOST_TILES and np.isnan(shown[0, 0]):
            keys.append(frames.marker_key("No features", "s", 6.5, "none", NO_SOLUTION))
        frames.legend_below(ax, keys, LEGEND_DROP, columns=len(keys))
    return ax


def hbm_position(subsets: NDArray, n: int) -> NDArray:
    """The (x, y) of each subset on the map of `n` features, a row each."""
    return np.stack(np.divmod(subsets, 2 ** hinge(n)[1]), axis=-1)


def _is_wide(ax: Axes) -> bool:
    return bool(frames.size_in_points(ax)[0] > 220)


def _fit_to_pixels(energy: NDArray, across: float, up: float) -> NDArray:
    """Merge cells, keeping the best, until each has a pixel: resampling would lose optima."""
    while len(energy) > max(across, 1):
        energy = np.fmin(energy[::2], energy[1::2])
    while energy.shape[1] > max(up, 1):
        energy = np.fmin(energy[:, ::2], energy[:, 1::2])
    return energy


def _draw_cells(
    ax: Axes, energy: NDArray, width: int, height: int, norm: Normalize, pale: bool
) -> ScalarMappable:
    cmap: Colormap = ENERGY_COLOURS
    if pale:
        cmap = ENERGY_COLOURS.from_list("pale energy", 0.4 + 0.6 * cmap(np.linspace(0, 1, 16)))
    cmap = cmap.with_extremes(bad=NO_SOLUTION)
    left, right, bottom, top = -0.5, width - 0.5, -0.5, height - 0.5
    extent = (left, right, bottom, top)
    cells = ax.imshow(
        energy.T, cmap, norm, origin="lower", extent=extent, aspect="auto", interpolation="nearest"
    )
    if energy.size <= _MOST_TILES:
        xs, ys = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
        lines = [[(x, bottom), (x, top)] for x in xs] + [[(left, y), (right, y)] for y in ys]
        joints = Path(np.concatenate(lines), [Path.MOVETO, Path.LINETO] * len(lines))
        ax.add_artist(PathPatch(joints, edgecolor="white", lw=0.5, fill=False))
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.grid(False)
    return cells


def _fold_ticks(bits: int, parts: int) -> tuple[list[int], list[str]]:
    ticks = list(range(0, 2**bits, max(2**bits // parts, 1)))
    return ticks, [str(tick) for tick in ticks]


def _draw_rings(ax: Axes, survey: Survey) -> list[Line2D]:
    """Ring the optima, or an even sample where all of them would hide the map."""
    sides = 2 ** np.array(hinge(survey.n))
    points = frames.size_in_points(ax)
    in_cell = min(0.6 * (points / sides).min(), 18)
    budget = _RING_COVER * points.prod()
    best = survey.cells["global_optima"]
    others = survey.cells["local_optima"] - best
    keys = []
    for counts, kind, marker, colour, scale, room in (
        (others, "local", "o", LOCAL, 1.0, budget),
        (best, "global", "D", GLOBAL, 1.25, budget / 7),
    ):
        total = int(counts.sum())
        size = np.clip(np.sqrt(room / max(total, 1)), _SMALLEST_RING / scale, _USUAL_RING) * scale
        most = total if in_cell >= _SMALLEST_RING else int(round(room / _SMALLEST_RING**2, -2))
        size = max(size, in_cell)
        places = (_sample_cells(counts, max(most, 50)) + 0.5) * sides / counts.shape - 0.5
        width = np.clip(size / 5.5, 0.6, 1.7) * scale
        # The white edge keeps a ring visible on dark green, whatever the reader's colour vision.
        halo = 0.9 if size >= _USUAL_RING else 0.35
        for edge, extra, gid in (("white", halo, None), (colour, 0, f"{kind}-optima")):
            ax.plot(
                *places.T,
                ls="",
                marker=marker,
                ms=size,
                mfc="none",
                mec=edge,
                mew=width + extra,
                gid=gid,
                clip_on=False,
                in_layout=False,
                scalex=False,
                scaley=False,
            )
        label = counted(survey.counts[f"{kind}_optima"], f"{kind} optimum", f"{kind} optima")
        if total > max(most, 50):
            label += f" (a random {max(most, 50):,} marked)"
        keys.append(frames.marker_key(label, marker, 5.5, colour))
    return keys


def _sample_cells(counts: NDArray, most: int) -> NDArray:
    """The (x, y) of the cells that hold the optima, or that hold a seeded sample of `most`."""
    running = np.cumsum(counts)
    if running[-1] <= most:
        return np.argwhere(counts)
    chosen = np.random.default_rng(0).choice(running[-1], most, replace=False)
    cells = np.sort(np.searchsorted(running, chosen, side="right"))
    return np.stack(np.unravel_index(cells, counts.shape), axis=-1)
