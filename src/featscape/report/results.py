"""Read a finished run: its manifest, each case's header, and surveys as they are needed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from featscape.analysis.survey import Survey
from featscape.csvtext import read_csv
from featscape.epsilon import parse_epsilon
from featscape.errors import FeatscapeError
from featscape.layout import CaseFolder, RunFolder
from featscape.subsets import bitstring, features_of

TOP = 3


@dataclass(frozen=True)
class Optimum:
    subset: int
    size: int
    error: float
    energy: float
    is_global: bool
    basin_size: int
    distance: int


@dataclass(frozen=True)
class Outcome:
    """The little that tables need of a survey: its counts and its `TOP` best optima."""

    counts: dict[str, int]
    best: list[Optimum]


@dataclass(frozen=True)
class Best:
    bits: str
    error: float
    ties: int  # other subsets that are known to be as good


def best_optima(survey: Survey, most: int) -> list[Optimum]:
    columns = (survey.best[name][:most].tolist() for name in Optimum.__dataclass_fields__)
    return [Optimum(*row) for row in zip(*columns, strict=True)]


@dataclass(frozen=True)
class Case:
    """One dataset in one study."""

    study: str
    dataset: str
    bundled: bool
    figures: bool
    page: bool
    essentials: bool
    insights: bool
    noise: bool
    holdout: float
    sampled: bool
    folder: CaseFolder
    epsilons: tuple[Fraction, ...]

    @property
    def name(self) -> str:
        return f"{self.study}/{self.dataset}"

    @cached_property
    def about(self) -> dict[str, Any]:
        return _read_json(self.folder.about)

    @property
    def feature_names(self) -> list[str]:
        return self.about["feature_names"]

    @property
    def n(self) -> int:
        return len(self.feature_names)

    @property
    def settings(self) -> dict[str, Any]:
        return self.about["settings"]

    @property
    def scoring(self) -> str:
        """The settings that matter most, in words."""
        if not (settings := self.settings):
            return "an imported table of scores"
        repeats = settings.get("repeats", 1)
        splits = f"{repeats} splits" if repeats > 1 else "one split"
        if folds := settings.get("folds"):
            splits = f"{repeats} × {folds} folds" if repeats > 1 else f"{folds} folds"
        anew = settings.get("split") == "per-subset"
        parts = [
            f"{settings['model']} model" if "model" in settings else "",
            f"{splits} drawn anew for each subset" if anew else f"{splits} shared by all subsets",
            "balanced error" if settings.get("metric") == "balanced" else "",
            f"seed {settings['seed']}" if "seed" in settings else "",
        ]
        return ", ".join(filter(None, parts))

    def rows(self, path: Path, epsilon: Fraction | None = None) -> list[dict[str, str]]:
        """The rows of one of this case's tables, or those of them that are for `epsilon`."""
        try:
            rows = read_csv(path)
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        return [row for row in rows if epsilon is None or row["epsilon"] == str(epsilon)]

    def insight(self, name: str, epsilon: Fraction | None = None) -> list[dict[str, str]]:
        return self.rows(self.folder.insights / f"{name}.csv", epsilon)

    def features(self, bits: str) -> str:
        return ", ".join(features_of(int(bits, 2), self.feature_names))

    def best(self, epsilon: Fraction) -> Best:
        if self.sampled:
            found = self.rows(self.folder.best_found(epsilon))[0]
            return Best(found["bits"], float(found["error"]), 0)
        outcome = self.outcomes[epsilon]
        first, ties = outcome.best[0], outcome.counts["global_optima"] - 1
        return Best(bitstring(first.subset, self.n), first.error, ties)

    @property
    def gains(self) -> list[tuple[str, float]]:
        """Each feature with the error that it saves, most first."""
        saved = (-float(row["shapley"]) for row in self.insight("shapley"))
        return sorted(zip(self.feature_names, saved, strict=True), key=lambda pair: -pair[1])

    def survey(self, epsilon: Fraction) -> Survey:
        path = self.folder.survey(epsilon)
        try:
            return Survey.load(path)
        except (OSError, ValueError, EOFError, BadZipFile) as error:
            raise _unreadable(path, error) from None

    def surveys(self) -> Iterator[Survey]:
        return map(self.survey, self.epsilons)

    @cached_property
    def outcomes(self) -> dict[Fraction, Outcome]:
        return {s.epsilon: Outcome(s.counts, best_optima(s, TOP)) for s in self.surveys()}


class Results:
    def __init__(self, run: RunFolder) -> None:
        manifest = _read_json(run.manifest)
        self.run = run
        self.config: dict[str, Any] = manifest["config"]
        self.posters: bool = manifest["posters"]
        self.epsilons = tuple(parse_epsilon(epsilon) for epsilon in manifest["epsilons"])
        self.all_cases = [
            Case(**case, folder=run.case(case["study"], case["dataset"]), epsilons=self.epsilons)
            for case in manifest["cases"]
        ]
        self.cases = [case for case in self.all_cases if not case.sampled]
        # The cases whose best subsets are what the user came for.
        self.own = [case for case in self.all_cases if case.page and not case.bundled]
        self.samples = [case for case in self.all_cases if case.sampled]

    @property
    def studies(self) -> dict[str, list[Case]]:
        studies: dict[str, list[Case]] = {}
        for case in self.cases:
            studies.setdefault(case.study, []).append(case)
        return studies

    def case(self, study: str, dataset: str) -> Case:
        for case in self.cases:
            if (case.study, case.dataset) == (study, dataset):
                return case
        raise FeatscapeError(f"the run in {self.run.path} has no {dataset} in a study {study!r}")


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> FeatscapeError:
    if isinstance(error, FileNotFoundError):
        return FeatscapeError(f"{path} is missing; run the workflow to its end first")
    return FeatscapeError(f"cannot read {path} ({error}); delete it and run the workflow again")
