"""Draw the sweep over epsilon, the difficulty and the two objectives, from their tables."""

import math
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from featscape.core.limits import MAX_FEATURES
from featscape.pipeline.paths import CaseFolder
from featscape.plots import difficulty, pareto, style, sweep, typography
from featscape.report.results import index_of_written
from featscape.scoring.losses import loss_of_header
from featscape.store.files import header_of

# These are inches to the right of the last panel.
_MARGIN, _MARGIN_FOR_AN_AXIS = 0.25, 0.95


def draw_insight(
    name: str,
    folder: CaseFolder,
    epsilons: Sequence[Fraction],
    title: str,
    optimum: str = "global optimum",
) -> Figure:
    """Draw a case's figure `sweep`, `difficulty` or `objectives`, from its insights folder.

    `optimum` is what the sweep calls the best subset at an epsilon.
    """

    def read(table: str) -> pd.DataFrame:
        return _read(folder.insight(table))

    header = header_of(folder.store)
    names, loss = header["feature_names"], loss_of_header(header)
    # In inches, with a line for each feature's name, unless only a few of them are drawn.
    height = max(2.8, 0.14 * len(names)) if len(names) <= MAX_FEATURES else 2.8
    if name == "sweep":
        margin = _MARGIN if loss.unit_label is None else _MARGIN_FOR_AN_AXIS
        figure, axes = _panels(title, height, (0.8, 3.2), (5.5, 2.8), (9.1, 2.7), margin=margin)
        sweep.optima_by_epsilon(read("optima-by-epsilon"), epsilons, axes[0])
        heading = f"Path of the {optimum}"
        sweep.global_path(read("global-path"), names, axes[1], title=heading)
        sweep.best_by_size(read("best-by-size"), axes[2], loss=loss)
        return figure
    if name == "objectives":
        figure, axes = _panels(title, 3.2, (0.8, 5.2), (6.9, 4.3), margin=_MARGIN_FOR_AN_AXIS)
        measures, best = read("pareto-metrics").iloc[0], read("best-by-size")
        pareto.draw_network(
            read("pareto-optima"), measures["optima"], measures["neighbourhood"], loss, axes[0]
        )
        density = read("density").astype({"low": float, "high": float})
        pareto.draw_density(density, best[best["is_pareto"]], loss, axes[1])
        return figure
    shapley = pd.Series(read("shapley")["shapley"].to_numpy(), names)
    matrix = np.zeros((len(names), len(names)))
    matrix[np.triu_indices(len(names), 1)] = read("interactions")["interaction"]
    spectra = read("walsh").pivot(index="order", columns="epsilon", values="share")
    figure, axes = _panels(title, height, (1.7, 2.5), (4.7, height), (height + 6.3, 2.7))
    difficulty.shapley(shapley, axes[0], loss=loss)
    difficulty.interactions(pd.DataFrame(matrix + matrix.T, names, names), axes[1], names=False)
    difficulty.walsh_spectrum(spectra, axes[2])
    return figure


def _panels(
    title: str, panel_height: float, *places: tuple[float, float], margin: float = _MARGIN
) -> tuple[Figure, list[Axes]]:
    """Make a titled row of panels. Each place is a left edge and a width, in inches."""
    width, height = sum(places[-1]) + margin, panel_height + 1.6
    figure = style.blank_figure(width, height)
    figure.text(
        0.15 / width, 1 - 0.3 / height, typography.literal(title, 120), size=12, color=style.INK
    )
    axes = [style.place_axes(figure, left, 0.7, wide, panel_height) for left, wide in places]
    return figure, axes


def _read(path: Path) -> pd.DataFrame:
    """Read a table back with exact epsilons and subsets."""
    converters = dict.fromkeys(("epsilon", "next_epsilon", "low", "high"), _exact)
    table = pd.read_csv(path, converters=converters, dtype={"subset": str, "bits": str})
    if "bits" in table:
        table["subset"] = pd.Series(list(map(index_of_written, table["bits"])), dtype=object)
    return table


def _exact(text: str) -> Fraction | float:
    return math.inf if text == "inf" else Fraction(text)
