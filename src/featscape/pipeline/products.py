"""Say what a run makes of a case, which depends on whether it is whole, capped or sampled."""

from dataclasses import dataclass

from featscape.analysis import EDGE_KINDS
from featscape.core.spaces import Cube, UpToSize
from featscape.pipeline import paths
from featscape.sampling.scopes import Sampling


@dataclass(frozen=True)
class Products:
    """The products of a kind of scope are the files that it can have. A study may ask for fewer.

    Attributes:
        edges: The kinds of network at each epsilon.
        is_surveyed: Whether each epsilon has a survey, with exact counts of the optima. If not,
            there are estimates of those, and tables of the best subsets found.
        is_whole: Whether every subset is scored, which maps and comparisons need.
        joins_epsilons: Whether one job analyses all the epsilons, as they share its reading.
        epsilon_figures: The figures of each epsilon.
        comparison_figures: The figures that set the epsilons side by side.
        insight_tables: The tables of the insights folder.
        best_label: What the subset of the lowest energy is called.
    """

    edges: tuple[str, ...] = tuple(EDGE_KINDS)
    is_surveyed: bool = True
    is_whole: bool = False
    joins_epsilons: bool = False
    epsilon_figures: tuple[str, ...] = ()
    comparison_figures: tuple[str, ...] = ()
    insight_tables: tuple[str, ...] = ()
    best_label: str = "best"


PRODUCTS: dict[type, Products] = {
    Cube: Products(
        is_whole=True,
        epsilon_figures=paths.EPSILON_FIGURES,
        comparison_figures=paths.COMPARISON_FIGURES,
        insight_tables=paths.FEATURE_TABLES + paths.DIFFICULTY_TABLES + paths.REPEAT_TABLES,
    ),
    UpToSize: Products(joins_epsilons=True, insight_tables=("best-by-size", "global-path")),
    Sampling: Products(
        edges=("sampled",),
        is_surveyed=False,
        epsilon_figures=paths.SAMPLE_FIGURES,
        best_label="best found",
    ),
}
