"""Where a run keeps each file. The rules, the jobs and the report all ask here."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from featscape.atomic import PARTIAL_PREFIX
from featscape.epsilon import epsilon_slug

FIGURE_FORMATS = ("png", "pdf")
EPSILON_FIGURES = ("hbm", "hexbin", "scatter", "lon", "lon-hbm")
POSTER_FIGURES = (
    "glass-hbm-hbm",
    "glass-hexbin-hexbin",
    "e-coli-lon-lon",
    "credit-a-hbm",
    "toy-lon-hbm",
    "test-functions",
)
POSTER_CASES = ("paper/glass", "paper/e-coli", "averaged/credit-a")
COMPARISON_FIGURES = ("hbm-hbm", "hexbin-hexbin", "lon-lon")
OVERVIEW_FIGURES = ("optima-counts", "best-energies")
INSIGHT_FIGURES = ("sweep", "difficulty")
# These two are made for a landscape of any size.
ESSENTIAL_TABLES = ("best-by-size.csv", "shapley.csv")
INSIGHT_TABLES = (
    *ESSENTIAL_TABLES,
    "metrics.csv",
    "searches.csv",
    "optima-by-epsilon.csv",
    "global-path.csv",
    "interactions.csv",
    "walsh.csv",
)
SUMMARY_TABLES = (
    *(f"table1.{kind}" for kind in ("csv", "md", "tex")),
    *(f"table2.{kind}" for kind in ("md", "tex", "html")),
)
ASSETS = ("report.css", "switch.js", "map.js")
EDGE_KINDS = ("basin", "near", "escape")
# Folders of the run itself, so no study may take these names.
RESERVED = ("tables", "figures", "posters", "assets", "logs")


@dataclass(frozen=True)
class CaseFolder:
    """The folder of a *case*, which is one dataset in one study."""

    path: Path

    @property
    def shards(self) -> Path:
        return self.path / "shards"

    def plan(self, key: str) -> Path:
        """`key` is a digest of the data and the settings, so other ones give other files."""
        return self.shards / key / "plan.h5"

    def shard(self, key: str, shard: int | str, shards: int | str) -> Path:
        return self.shards / key / f"{shard}-of-{shards}.h5"

    @property
    def store(self) -> Path:
        return self.path / "fitness.h5"

    @property
    def about(self) -> Path:
        """The store's header as JSON: names, rows, classes, settings and versions."""
        return self.path / "about.json"

    @property
    def honest(self) -> Path:
        """The errors of the chosen subsets on the rows that were held out."""
        return self.path / "held-out.csv"

    @property
    def estimates(self) -> Path:
        """A sampled case's estimates of the number of optima."""
        return self.path / "estimates.csv"

    @property
    def noise(self) -> Path:
        """The number of optima as more and more of the repeats are pooled."""
        return self.path / "optima-by-repeats.csv"

    @property
    def page(self) -> Path:
        return self.path / "index.html"

    @property
    def insights(self) -> Path:
        """The analyses that span all epsilons or measure difficulty."""
        return self.path / "insights"

    def at(self, epsilon: Fraction | str) -> Path:
        """The folder for one epsilon: survey, optima, networks and figures."""
        return self.path / f"epsilon-{epsilon_slug(epsilon)}"

    def survey(self, epsilon: Fraction | str) -> Path:
        return self.at(epsilon) / "survey.npz"

    def optima(self, epsilon: Fraction | str) -> Path:
        return self.at(epsilon) / "optima.csv"

    def best_found(self, epsilon: Fraction | str) -> Path:
        """The best subsets that a sampled case has scored."""
        return self.at(epsilon) / "best-found.csv"

    def networks(self, epsilon: Fraction | str) -> list[Path]:
        return [self.at(epsilon) / f"lon-{kind}.graphml" for kind in EDGE_KINDS]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def case(self, study: str, dataset: str) -> CaseFolder:
        return CaseFolder(self.path / study / dataset)

    @property
    def manifest(self) -> Path:
        """The config with its defaults filled in, and the list of cases."""
        return self.path / "run.json"

    @property
    def summary(self) -> Path:
        return self.path / "summary.csv"

    @property
    def report(self) -> Path:
        return self.path / "index.html"

    @property
    def assets(self) -> Path:
        return self.path / "assets"

    @property
    def tables(self) -> Path:
        return self.path / "tables"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def posters(self) -> Path:
        return self.path / "posters"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def private(self) -> Path:
        """The run's lock, and the stamps by which Snakemake notices a changed setting."""
        return self.path / ".featscape"

    @property
    def changed(self) -> Path:
        """Newer than any store that other data or settings made."""
        return self.private / "changed"

    @property
    def cases(self) -> Path:
        """What each case's jobs are to do."""
        return self.private / "cases.json"


def progress_file(shard: Path) -> Path:
    """Holds the share of a running shard that is done."""
    return shard.with_name(f"{PARTIAL_PREFIX}{shard.stem}.progress")
