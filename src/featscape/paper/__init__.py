"""The study that featscape regenerates. Nothing else knows a dataset or a study by name."""

from typing import Any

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
    *("1-glass-maps", "2-heart-c-maps", "3-energies"),
    *("4-hexbins", "5-glass-networks", "6-heart-c-networks"),
)


def figures_of(run: Any) -> tuple[str, ...]:
    """Those that go in a run's posters folder."""
    has_all = any(case.name == PAPER_CASE and not case.sampling for case in run.cases)
    return (POSTER_FIGURES + PAPER_FIGURES * has_all) * run.config["posters"]
