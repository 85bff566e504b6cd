"""Where a run keeps each file. The rules, the jobs and the report all ask here."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from featscape.epsilon import epsilon_slug

FIGURE_FORMATS = ("png", "pdf")
EPSILON_FIGURES = ("hbm", "hexbin", "scatter", "lon", "lon-hbm")
EDGE_KINDS = ("basin", "near", "escape")
# Folders of the run itself, so no study may take these names.
RESERVED = ("tables", "figures", "posters", "assets", "logs")


@dataclass(frozen=True)
class CaseFolder:
    """The folder of a *case*, which is one dataset in one study."""

    path: Path

    @property
    def plan(self) -> Path:
        return self.path / "plan.h5"

    @property
    def shards(self) -> Path:
        return self.path / "shards"

    @property
    def store(self) -> Path:
        return self.path / "fitness.h5"

    @property
    def about(self) -> Path:
        """The store's header as JSON: names, rows, classes, settings and versions."""
        return self.path / "about.json"

    @property
    def insights(self) -> Path:
        """The analyses that span all epsilons or measure difficulty."""
        return self.path / "insights"

    def at(self, epsilon: Fraction) -> Path:
        """The folder for one epsilon: survey, optima, networks and figures."""
        return self.path / f"epsilon-{epsilon_slug(epsilon)}"

    def survey(self, epsilon: Fraction) -> Path:
        return self.at(epsilon) / "survey.npz"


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
