"""The figures of the three posters, under plain names."""

from fractions import Fraction

import numpy as np

from featscape import plots
from featscape.landscape import Landscape
from featscape.layout import POSTER_FIGURES, RunFolder
from featscape.plots.continuous import FUNCTIONS, SURFACE_FRAME
from featscape.plots.frames import figure_of, panels
from featscape.plots.maps import hbm_frame
from featscape.plots.style import save_figure
from featscape.report.figures import save_hbm_hbm, save_hexbin_hexbin, save_lon_lon
from featscape.report.results import Results


def save_posters(run: RunFolder) -> None:
    """Write `POSTER_FIGURES` into the run's posters folder."""
    results, zero = Results(run), Fraction(0)
    maps, hexbins, networks, averaged, toy, surfaces = (run.posters / n for n in POSTER_FIGURES)

    glass = [results.case("paper", "glass").survey(e) for e in (zero, Fraction(1, 8))]
    save_hbm_hbm(glass, maps, "glass")
    save_hexbin_hexbin(glass, hexbins, "glass")
    e_coli = results.case("paper", "e-coli").survey(zero)
    save_lon_lon(e_coli, ("basin", "near"), networks, "e-coli")

    credit = results.case("averaged", "credit-a")
    survey = credit.survey(zero)
    title = f"credit-a, mean of {credit.settings['repeats']} trees, ε = 0"
    ax = plots.hbm(survey, ax=panels(hbm_frame(survey))[0], title=title)
    save_figure(figure_of(ax), averaged)

    bits = [f"b{position}" for position in range(1, 7)]
    survey = Landscape.from_values(np.sin(2 * np.arange(64)), bits).survey()
    title = "sin(2 × index) on six bits"
    ax = plots.lon_on_hbm(survey, ax=panels(hbm_frame(survey, overlay=True))[0], title=title)
    save_figure(figure_of(ax), toy)

    axes = plots.continuous_functions(axes=panels(SURFACE_FRAME, len(FUNCTIONS), projection="3d"))
    save_figure(figure_of(axes[0]), surfaces)
