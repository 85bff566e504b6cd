"""Name the cases and the figures of the study that featscape regenerates.

Nothing outside this package knows a dataset or a study by name.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from featscape.pipeline.cases import Run

POSTER_CASES = ("paper/glass", "paper/e-coli", "averaged/credit-a")
POSTER_EPSILONS = ("0", "1/8")
POSTER_FIGURES = (
    "glass-hbm-hbm",
    "glass-hexbin-hexbin",
    "e-coli-lon-lon",
    "credit-a-hbm",
    "toy-lon-hbm",
    "test-functions",
)
# The paper's own six figures need this case too.
PAPER_CASE = "paper/heart-c"
PAPER_FIGURES = (
    "1-glass-maps",
    "2-heart-c-maps",
    "3-energies",
    "4-hexbins",
    "5-glass-networks",
    "6-heart-c-networks",
)


def figures_of(run: "Run") -> tuple[str, ...]:
    """Return the names of the figures that go in a run's posters folder."""
    if not run.config["posters"]:
        return ()
    if any(case.name == PAPER_CASE and case.products.is_whole for case in run.cases):
        return POSTER_FIGURES + PAPER_FIGURES
    return POSTER_FIGURES
