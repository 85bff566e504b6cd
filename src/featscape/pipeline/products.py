"""Say what a run makes of a case, which depends on whether it is whole, capped or sampled."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from featscape.analysis import EDGE_KINDS
from featscape.core.spaces import Cube, UpToSize
from featscape.pipeline import paths
from featscape.pipeline.paths import CaseFolder
from featscape.sampling.scopes import Sampling


class Products:
    """The products of a kind of scope are the files that it can have. A study may ask for fewer.

    Attributes:
        is_whole: Whether every subset is scored, which maps and comparisons need.
        has_estimates: Whether the optima are estimated, and not counted in a survey.
        joins_epsilons: Whether one job analyses all the epsilons, as they share its reading.
        best_label: What the subset of the lowest energy is called.
        edges: The kinds of network at each epsilon.
        comparison_figures: The figures that set the epsilons side by side.
        brief_tables: The tables of the insights folder that a space of any size gets.
        further_tables: Those that it also gets if it is small enough.
        repeat_tables: Those that it then gets if it has several repeats.
    """

    is_whole = False
    has_estimates = False
    joins_epsilons = False
    best_label = "best"
    edges: tuple[str, ...] = ()
    comparison_figures: tuple[str, ...] = ()
    brief_tables: tuple[str, ...] = ()
    further_tables: tuple[str, ...] = ()
    repeat_tables: tuple[str, ...] = ()

    def epsilon_figures(self, are_wanted: bool) -> tuple[str, ...]:
        """Name the figures of each epsilon, given whether the study asks for figures."""
        return ()

    def epsilon_files(self, folder: CaseFolder, epsilon: Fraction) -> list[Path]:
        """List the files that the analysis writes for one epsilon."""
        networks = [folder.network(epsilon, edges) for edges in self.edges]
        return [folder.optima(epsilon), *networks, self._summary(folder, epsilon)]

    def drawn_from(self, folder: CaseFolder, epsilons: Iterable[Fraction]) -> list[Path]:
        """List the files that the figures of some epsilons are drawn from."""
        return [folder.survey(epsilon) for epsilon in epsilons]

    def _summary(self, folder: CaseFolder, epsilon: Fraction) -> Path:
        """Return the file from which the report takes an epsilon's best subsets."""
        return folder.survey(epsilon)


class _CubeProducts(Products):
    """A cube has every table and figure."""

    is_whole = True
    edges = EDGE_KINDS
    comparison_figures = paths.COMPARISON_FIGURES
    brief_tables = paths.FEATURE_TABLES
    further_tables = paths.DIFFICULTY_TABLES
    repeat_tables = paths.REPEAT_TABLES

    def epsilon_figures(self, are_wanted: bool) -> tuple[str, ...]:
        """Name the maps, hexbins and networks, if they are wanted."""
        return paths.EPSILON_FIGURES if are_wanted else ()


class _CappedProducts(Products):
    """A capped space has no map, and none of the measures that need every subset."""

    joins_epsilons = True
    # A wide table has too many subsets within reach for the `escape` network.
    edges = ("basin", "near")
    brief_tables = ("best-by-size", "global-path")
    further_tables = ("optima-by-epsilon",)


class _SampleProducts(Products):
    """A sample has estimates, and tables and figures of what it found."""

    has_estimates = True
    best_label = "best found"
    edges = ("sampled",)

    def epsilon_figures(self, are_wanted: bool) -> tuple[str, ...]:
        """Name the figures of the optima that were found, which a sample gets in any study."""
        return paths.SAMPLE_FIGURES

    def drawn_from(self, folder: CaseFolder, epsilons: Iterable[Fraction]) -> list[Path]:
        """List the store alone, since a sample has no surveys."""
        return [folder.store]

    def _summary(self, folder: CaseFolder, epsilon: Fraction) -> Path:
        return folder.best_found(epsilon)


PRODUCTS: dict[type, Products] = {
    Cube: _CubeProducts(),
    UpToSize: _CappedProducts(),
    Sampling: _SampleProducts(),
}
