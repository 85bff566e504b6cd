"""Say where a run keeps each of its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from featscape.core.atomic import PARTIAL_PREFIX
from featscape.core.epsilon import epsilon_slug

FIGURE_FORMATS = ("png", "pdf")
# The figures of one epsilon. A sample has no map.
SAMPLE_FIGURES = ("hexbin", "scatter", "lon")
EPSILON_FIGURES = ("hbm", "lon-hbm", *SAMPLE_FIGURES)
# The figures of a case that set its epsilons side by side.
COMPARISON_FIGURES = ("hbm-hbm", "hexbin-hexbin", "lon-lon")
OVERVIEW_FIGURES = ("optima-counts", "best-energies")
INSIGHT_FIGURES = ("sweep", "difficulty", "objectives")
# A landscape of any size gets these tables.
FEATURE_TABLES = ("best-by-size", "shapley")
# One that is small enough also gets these.
DIFFICULTY_TABLES = (
    "metrics",
    "searches",
    "walsh",
    "optima-by-epsilon",
    "global-path",
    "interactions",
)
# One that also has several repeats gets these too.
REPEAT_TABLES = ("stability", "contenders")
# A whole or capped one that is smaller still gets these.
OBJECTIVE_TABLES = ("pareto-metrics", "pareto-optima", "density")
SUMMARY_TABLES = ("table1.csv", "table1.md", "table1.tex", "table2.md", "table2.tex", "table2.html")
ASSETS = ("report.css", "switch.js", "tables.js", "map.js")
# These are folders of the run itself, so no study may take their names.
RESERVED = ("tables", "figures", "posters", "assets", "logs", "previous")
EPSILON_FOLDER_PREFIX = "epsilon-"


class _Inside:
    """This descriptor gives a folder an attribute that is the path of one of its files."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, folder: "CaseFolder | RunFolder", kind: type) -> Path:
        return folder.path / self._name


@dataclass(frozen=True)
class CaseFolder:
    """A case's folder holds its store, and all that is made from that."""

    path: Path

    store = _Inside("fitness.h5")
    shards = _Inside("shards")
    about = _Inside("about.json")  # the store's header
    recommendation = _Inside("recommendation.json")
    test = _Inside("test.json")  # the recommendation's errors on another file
    held_out = _Inside("held-out.csv")
    estimates = _Inside("estimates.csv")
    noise = _Inside("optima-by-repeats.csv")
    insights = _Inside("insights")
    page = _Inside("index.html")

    def shard(self, key: str, shard: int | str, shards: int | str) -> Path:
        """Return the path of one of the shards that are scored under `key`."""
        return self.shards / key / f"{shard}-of-{shards}.h5"

    def header_of_shards(self, key: str) -> Path:
        """Return the path of the header that a stopped run leaves beside its shards."""
        return self.shards / key / "header.json"

    def fold(self, key: str) -> "CaseFolder":
        """Return the folder of the fold that has this key."""
        return CaseFolder(self.path / "folds" / key)

    def insight(self, name: str) -> Path:
        """Return the path of one of the tables in the insights folder."""
        return self.insights / f"{name}.csv"

    def at(self, epsilon: Fraction | str) -> Path:
        """Return the folder for the files of one epsilon."""
        return self.path / f"{EPSILON_FOLDER_PREFIX}{epsilon_slug(epsilon)}"

    def survey(self, epsilon: Fraction | str) -> Path:
        """Return the path of the survey that an epsilon's figures are drawn from."""
        return self.at(epsilon) / "survey.h5"

    def optima(self, epsilon: Fraction | str) -> Path:
        """Return the path of an epsilon's table of local optima."""
        return self.at(epsilon) / "optima.csv"

    def best_found(self, epsilon: Fraction | str) -> Path:
        """Return the path of a sample's table of the best subsets at an epsilon."""
        return self.at(epsilon) / "best-found.csv"

    def network(self, epsilon: Fraction | str, edges: str) -> Path:
        """Return the path of an epsilon's local optima network with one kind of edge."""
        return self.at(epsilon) / f"lon-{edges}.graphml"


@dataclass(frozen=True)
class RunFolder:
    """A run's folder holds the report, a folder for each study, and the run's own records."""

    path: Path

    report = _Inside("index.html")
    summary = _Inside("summary.csv")
    manifest = _Inside("run.json")  # the config with its defaults, and the cases
    tables = _Inside("tables")
    comparisons = _Inside("tables/comparisons.csv")
    figures = _Inside("figures")
    noise = _Inside("figures/noise.csv")
    posters = _Inside("posters")
    assets = _Inside("assets")
    logs = _Inside("logs")
    previous = _Inside("previous")

    lock = _Inside(".featscape/lock")
    ledger = _Inside(".featscape/ledger")
    status = _Inside(".featscape/status.json")
    inherited_keys = _Inside(".featscape/inherited-keys.json")
    data_files = _Inside(".featscape/data-files.json")  # for `verify` and `predict`
    cache = _Inside(".featscape/cache")  # for nodes that cannot write to the user's home
    scratch = _Inside(".featscape/scratch")  # plans and unfinished outputs
    job_notes = _Inside(".featscape/scratch/notes.txt")
    snakemake = _Inside(".snakemake")

    def case(self, study: str, dataset: str) -> CaseFolder:
        """Return the folder of one case."""
        return CaseFolder(self.path / study / dataset)

    def plan(self, case: str) -> Path:
        """Return the path of the coded table that the ranks of the case with this name read."""
        return self.scratch / case / "plan.h5"

    def map(self, case: str, epsilon: Fraction) -> Path:
        """Return the path of the data of the report's map, for a case's name and an epsilon."""
        return self.assets / "maps" / case / f"{epsilon_slug(epsilon)}.js"


def figure_files(folder: Path, names: Iterable[str]) -> list[Path]:
    """List the PNG and the PDF file of each of the figures with these names."""
    return [folder / f"{name}.{kind}" for name in names for kind in FIGURE_FORMATS]


def progress_file(output: Path) -> Path:
    """Return the path of the file that says how much of a shard or a store is scored."""
    return output.with_name(f"{PARTIAL_PREFIX}progress-{output.stem}")
