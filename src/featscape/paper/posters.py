"""The figures of the three posters, under plain names."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from featscape import plots
from featscape.paper import POSTER_CASES, POSTER_EPSILONS
from featscape.plots import sheets
from featscape.plots.continuous import FUNCTIONS, SURFACE_FRAME
from featscape.plots.frames import figure_of, panels
from featscape.plots.maps import hbm_frame


def draw_poster(name: str, results: Mapping[str, Any]) -> Figure:
    """One of `POSTER_FIGURES`, from the results of a run by case."""
    glass, e_coli, credit = (results[case] for case in POSTER_CASES)
    zero = Fraction(0)
    match name:
        case "glass-hbm-hbm" | "glass-hexbin-hexbin":
            surveys = [glass.survey(Fraction(epsilon)) for epsilon in POSTER_EPSILONS]
            return sheets.across_epsilons(name.removeprefix("glass-"), surveys, "glass")
        case "e-coli-lon-lon":
            return sheets.across_edges(e_coli.survey(zero), ("basin", "near"), "e-coli")
        case "credit-a-hbm":
            title = f"credit-a, mean of {credit.settings.repeats} trees"
            return sheets.at_epsilon("hbm", credit.survey(zero), title)
        case "toy-lon-hbm":
            from featscape.landscape import Landscape

            bits = [f"b{position}" for position in range(1, 7)]
            toy = Landscape.from_values(np.sin(2 * np.arange(64)), bits).survey()
            (ax,) = panels(hbm_frame(toy, overlay=True))
            return figure_of(plots.lon_on_hbm(toy, ax=ax, title="sin(2 × index) on six bits"))
    axes = panels(SURFACE_FRAME, len(FUNCTIONS), projection="3d")
    return figure_of(plots.continuous_functions(axes=axes)[0])
