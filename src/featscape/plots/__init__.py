"""Draw landscapes, their optima and their networks with Matplotlib.

Each function draws on the Axes that it is given, or makes a figure, and returns the Axes. The
submodules `sweep`, `difficulty` and `repeats_figure` draw the tables that the analyses return.
"""

from importlib import import_module
from types import ModuleType

from featscape.plots.choice import recommendation
from featscape.plots.continuous import continuous_function, continuous_functions
from featscape.plots.fitness_distance import hexbin, scatter
from featscape.plots.juxtapose import juxtapose_hbm, juxtapose_hexbin, juxtapose_lon
from featscape.plots.maps import hbm, hbm_position
from featscape.plots.membership import best_subsets
from featscape.plots.networks import lon, lon_on_hbm, overlay_lon
from featscape.plots.pair_map import pairs
from featscape.plots.pareto import pareto_density, pareto_network
from featscape.plots.predictions import calibration, predicted_against_true, roc
from featscape.plots.saving import save_figure
from featscape.plots.trends import best_energies, optima_counts

__all__ = [
    "best_energies",
    "best_subsets",
    "calibration",
    "continuous_function",
    "continuous_functions",
    "hbm",
    "hbm_position",
    "hexbin",
    "juxtapose_hbm",
    "juxtapose_hexbin",
    "juxtapose_lon",
    "lon",
    "lon_on_hbm",
    "optima_counts",
    "overlay_lon",
    "pairs",
    "pareto_density",
    "pareto_network",
    "predicted_against_true",
    "recommendation",
    "roc",
    "save_figure",
    "scatter",
]


def __getattr__(name: str) -> ModuleType:
    """Import a submodule that needs pandas on first use, as the other figures do without it."""
    if name in ("difficulty", "repeats_figure", "sweep"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
