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
from featscape.epsilon import parse_epsilon
from featscape.errors import FeatscapeError
from featscape.layout import CaseFolder, RunFolder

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
    folder: CaseFolder
    epsilons: tuple[Fraction, ...]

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
        anew = settings.get("split") == "per-subset"
        parts = [
            f"{settings['model']} model" if "model" in settings else "",
            f"{splits} drawn anew for each subset" if anew else f"{splits} shared by all subsets",
            "balanced error" if settings.get("metric") == "balanced" else "",
            f"seed {settings['seed']}" if "seed" in settings else "",
        ]
        return ", ".join(filter(None, parts))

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
        self.cases = [
            Case(
                **{key: case[key] for key in ("study", "dataset", "bundled", "figures", "page")},
                folder=run.case(case["study"], case["dataset"]),
                epsilons=self.epsilons,
            )
            for case in manifest["cases"]
        ]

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
