"""Where a run keeps each file."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from featscape.core.atomic import PARTIAL_PREFIX
from featscape.core.epsilon import epsilon_slug

FIGURE_FORMATS = ("png", "pdf")
# A sample has no map.
SAMPLE_FIGURES = ("hexbin", "scatter", "lon")
EPSILON_FIGURES = ("hbm", "lon-hbm", *SAMPLE_FIGURES)
COMPARISON_FIGURES = ("hbm-hbm", "hexbin-hexbin", "lon-lon")
OVERVIEW_FIGURES = ("optima-counts", "best-energies")
INSIGHT_FIGURES = ("sweep", "difficulty")
# Of a landscape of any size, of one that is small enough, and of one that also has repeats.
FEATURE_TABLES = ("best-by-size", "shapley")
DIFFICULTY_TABLES = (
    *("metrics", "searches", "walsh"),
    *("optima-by-epsilon", "global-path", "interactions"),
)
REPEAT_TABLES = ("stability", "contenders")
SUMMARY_TABLES = (
    *(f"table1.{kind}" for kind in ("csv", "md", "tex")),
    *(f"table2.{kind}" for kind in ("md", "tex", "html")),
)
ASSETS = ("report.css", "switch.js", "map.js")
# Folders of the run itself, so no study may take these names.
RESERVED = ("tables", "figures", "posters", "assets", "logs", "previous")


class _Inside:
    """A folder's attribute that is the path of one of its files."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, folder: "CaseFolder | RunFolder", kind: type) -> Path:
        return folder.path / self._name


@dataclass(frozen=True)
class CaseFolder:
    path: Path

    store = _Inside("fitness.h5")
    shards = _Inside("shards")
    about = _Inside("about.json")  # the store's header
    recommendation = _Inside("recommendation.json")
    held_out = _Inside("held-out.csv")
    estimates = _Inside("estimates.csv")
    noise = _Inside("optima-by-repeats.csv")
    insights = _Inside("insights")
    page = _Inside("index.html")

    def shard(self, key: str, shard: int | str, shards: int | str) -> Path:
        return self.shards / key / f"{shard}-of-{shards}.h5"

    def fold(self, key: str) -> "CaseFolder":
        return CaseFolder(self.path / "folds" / key)

    def insight(self, name: str) -> Path:
        return self.insights / f"{name}.csv"

    def at(self, epsilon: Fraction | str) -> Path:
        return self.path / f"epsilon-{epsilon_slug(epsilon)}"

    def survey(self, epsilon: Fraction | str) -> Path:
        return self.at(epsilon) / "survey.npz"

    def optima(self, epsilon: Fraction | str) -> Path:
        return self.at(epsilon) / "optima.csv"

    def best_found(self, epsilon: Fraction | str) -> Path:
        return self.at(epsilon) / "best-found.csv"

    def network(self, epsilon: Fraction | str, edges: str) -> Path:
        return self.at(epsilon) / f"lon-{edges}.graphml"


@dataclass(frozen=True)
class RunFolder:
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
    cache = _Inside(".featscape/cache")
    data_files = _Inside(".featscape/data-files.json")  # by key, for `featscape verify`
    scratch = _Inside(".featscape/scratch")  # plans and unfinished outputs; each run empties it

    def case(self, study: str, dataset: str) -> CaseFolder:
        return CaseFolder(self.path / study / dataset)

    def plan(self, case: str) -> Path:
        return self.scratch / case / "plan.h5"

    def map(self, case: str, epsilon: Fraction) -> Path:
        return self.assets / "maps" / case / f"{epsilon_slug(epsilon)}.js"


def figure_files(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [folder / f"{name}.{kind}" for name in names for kind in FIGURE_FORMATS]


def progress_file(shard: Path) -> Path:
    """Holds the share of a running shard that is done."""
    return shard.with_name(f"{PARTIAL_PREFIX}progress-{shard.stem}")
