"""Say what a run makes of a case, which depends on whether it is whole, capped or sampled."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from featscape.analysis import EDGE_KINDS
from featscape.core.spaces import Cube, UpToSize
from featscape.pipeline import paths
from featscape.pipeline.paths import CaseFolder
from featscape.sampling.scopes import Sampling, Scope


class Products:
    """The products of a kind of scope are its files and sections. A study may ask for fewer.

    Attributes:
        is_whole: Whether every subset is scored, which maps and comparisons need.
        has_estimates: Whether the optima are estimated, and not counted in a survey.
        joins_epsilons: Whether one job analyses all the epsilons, as they share its reading.
        best_label: What the subset of the lowest energy is called.
        best_heading: What heads a column of such subsets.
        list_heading: What heads a list of them.
        optimum_label: What a table of epsilons calls the one that is the best at each.
        heading: The heading of a case's page, with a place for its `dataset`.
        extent: How much was scored, in short, with a place for the `case`.
        restriction: What a description of the scoring adds, if anything, with the same place.
        template: The template of a case's page.
        sections: The templates in the folder `case` that fill that page, in order.
        terminal_sections: The parts of `report.scope_lines` that the terminal prints.
        summary_columns: The columns that summary.csv gains.
        edges: The kinds of network at each epsilon.
        further_tables: The tables that follow the brief ones if the space is small enough.
        objective_tables: Those of two objectives, which need a smaller space still.
        repeat_tables: Those that follow the further ones if it has several repeats.
    """

    is_whole = False
    has_estimates = False
    joins_epsilons = False
    best_label = "best"
    best_heading = "Best subset"
    list_heading = "the best subsets"
    optimum_label = "best subset"
    heading = "{dataset}"
    extent = "{case.subsets:,} subsets"
    restriction = ""
    template = "case.html"
    sections: tuple[str, ...] = ()
    terminal_sections: tuple[str, ...] = ()
    summary_columns: tuple[str, ...] = ()
    edges: tuple[str, ...] = ()
    further_tables: tuple[str, ...] = ()
    objective_tables: tuple[str, ...] = ()
    repeat_tables: tuple[str, ...] = ()

    def epsilon_figures(self, are_wanted: bool) -> tuple[str, ...]:
        """Name the figures of each epsilon, given whether the study asks for figures."""
        return ()

    def comparison_figures(self, scope: Scope) -> tuple[str, ...]:
        """Name the figures that are drawn once, from the surveys of all the epsilons."""
        return ()

    def brief_tables(self, scope: Scope) -> tuple[str, ...]:
        """Name the tables of the insights folder that a space of any size gets."""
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
    optimum_label = "global optimum"
    sections = (
        *("counts", "map", "best", "answer", "shares", "figures", "comparisons"),
        *("sweep", "objectives", "difficulty", "stability", "record"),
    )
    edges = EDGE_KINDS
    further_tables = paths.DIFFICULTY_TABLES
    objective_tables = paths.OBJECTIVE_TABLES
    repeat_tables = paths.REPEAT_TABLES

    def epsilon_figures(self, are_wanted: bool) -> tuple[str, ...]:
        """Name the maps, hexbins and networks, if they are wanted."""
        return paths.EPSILON_FIGURES if are_wanted else ()

    def comparison_figures(self, scope: Scope) -> tuple[str, ...]:
        """Name the figures that set the maps, the hexbins and the networks side by side."""
        return paths.COMPARISON_FIGURES

    def brief_tables(self, scope: Scope) -> tuple[str, ...]:
        """Name the tables of the features."""
        return paths.FEATURE_TABLES


class _CappedProducts(Products):
    """A capped space has no map, and none of the measures that need every subset."""

    joins_epsilons = True
    extent = "{case.subsets:,} subsets, up to size {case.max_size}"
    restriction = "only the subsets of up to {case.max_size} features"
    sections = (
        *("counts", "cap", "best", "answer", "pairs", "figures", "comparisons"),
        *("sweep", "objectives", "record"),
    )
    terminal_sections = ("cap", "sizes")
    summary_columns = ("max_size", "at_cap", "is_certified")
    # A wide table has too many subsets within reach for the `escape` network.
    edges = ("basin", "near")
    further_tables = ("optima-by-epsilon",)
    objective_tables = paths.OBJECTIVE_TABLES

    def epsilon_figures(self, are_wanted: bool) -> tuple[str, ...]:
        """Name the figures that need no map, if they are wanted."""
        return ("best-subsets", "hexbin", "lon") if are_wanted else ()

    def comparison_figures(self, scope: Scope) -> tuple[str, ...]:
        """Name the networks side by side, and the map of the pairs if any were scored."""
        return ("lon-lon", *self._pairs(scope))

    def brief_tables(self, scope: Scope) -> tuple[str, ...]:
        """Name the tables of the best subsets, and that of the pairs if any were scored."""
        return ("best-by-size", "global-path", *self._pairs(scope))

    def _pairs(self, scope: Scope) -> tuple[str, ...]:
        return ("pairs",) if scope.max_size > 1 else ()


class _SampleProducts(Products):
    """A sample has estimates, and tables and figures of what it found."""

    has_estimates = True
    best_label = "best found"
    best_heading = "Best found"
    list_heading = "the best subsets found"
    heading = "{dataset}, sampled"
    extent = "sampled"
    template = "sample.html"
    terminal_sections = ("estimates",)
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
