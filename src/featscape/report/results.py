"""Read the results of a run, as they are needed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from featscape.analysis.survey import Survey
from featscape.core.csvtext import read_csv
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import bitstring, features_of
from featscape.paper.published import Agreement, agreement
from featscape.pipeline.cases import Case, Run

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
    shuffled: int | None


@dataclass(frozen=True)
class Best:
    bits: str
    error: float
    ties: int  # other subsets that are known to be as good


def best_optima(survey: Survey, most: int) -> list[Optimum]:
    columns = (survey.best[name][:most].tolist() for name in Optimum.__dataclass_fields__)
    return [Optimum(*row) for row in zip(*columns, strict=True)]


class CaseResults:
    """The files of a `Case`, whose attributes it also has."""

    def __init__(self, case: Case, epsilons: list[Fraction]) -> None:
        self.case, self.epsilons = case, epsilons

    def __getattr__(self, name: str) -> Any:
        return getattr(self.case, name)

    @cached_property
    def about(self) -> dict[str, Any]:
        return _read_json(self.folder.about)

    @cached_property
    def recommendation(self) -> dict[str, Any]:
        return _read_json(self.folder.recommendation)

    @property
    def feature_names(self) -> list[str]:
        return self.about["feature_names"]

    @property
    def scoring(self) -> str:
        """The settings that matter most, in words."""
        if self.case.is_imported:
            return "an imported table of scores"
        settings = self.case.settings
        repeats, folds = settings.repeats, settings.folds
        splits = f"{repeats} splits" if repeats > 1 else "one split"
        if folds:
            splits = f"{repeats} × {folds} folds" if repeats > 1 else f"{folds} folds"
        anew = settings.split == "per-subset"
        parts = [
            f"{settings.model} model",
            f"{splits} drawn anew for each subset" if anew else f"{splits} shared by all subsets",
            settings.registered_metric.label * (settings.metric != "error"),
            "a control that fits all the features, whatever the subset" * settings.control,
            f"drawn from a pool of {pool:,} fits" if (pool := self.about.get("pool")) else "",
            f"seed {settings.seed}",
        ]
        return ", ".join(filter(None, parts))

    def table(self, path: Path, epsilon: Fraction | None = None) -> list[dict[str, str]]:
        """The rows of one of this case's tables, or those of them that are for `epsilon`."""
        try:
            rows = read_csv(path)
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        return [row for row in rows if epsilon is None or row["epsilon"] == str(epsilon)]

    def insight(self, name: str, epsilon: Fraction | None = None) -> list[dict[str, str]]:
        return self.table(self.folder.insight(name), epsilon)

    def features(self, bits: str) -> str:
        return ", ".join(features_of(int(bits, 2), self.feature_names))

    def best(self, epsilon: Fraction) -> Best:
        if self.sampling:
            found = self.table(self.folder.best_found(epsilon))[0]
            return Best(found["bits"], float(found["error"]), 0)
        outcome = self.outcomes[epsilon]
        first, ties = outcome.best[0], outcome.counts["global_optima"] - 1
        return Best(bitstring(first.subset, self.n), first.error, ties)

    @property
    def gains(self) -> list[tuple[str, float]]:
        """Each feature with the error that it saves, most first."""
        rows = zip(self.feature_names, self.insight("shapley"), strict=True)
        saved = [(name, -float(row["shapley"])) for name, row in rows if row["shapley"]]
        return sorted(saved, key=lambda pair: -pair[1])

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
        return {
            s.epsilon: Outcome(s.counts, best_optima(s, TOP), s.shuffled_optima)
            for s in self.surveys()
        }


class Results:
    def __init__(self, run: Run) -> None:
        self.run, self.epsilons = run, run.epsilons
        self.all_cases = [CaseResults(case, self.epsilons) for case in run.cases]
        self.cases = [case for case in self.all_cases if not case.sampling]
        self.samples = [case for case in self.all_cases if case.sampling]
        # The cases whose best subsets are what the user came for.
        self.own = [
            case
            for case in self.all_cases
            if case.page and (case.recommends or not case.is_bundled)
        ]

    @property
    def studies(self) -> dict[str, list[CaseResults]]:
        studies: dict[str, list[CaseResults]] = {}
        for case in self.cases:
            studies.setdefault(case.study, []).append(case)
        return studies

    @property
    def featured(self) -> list[str]:
        """Studies with no page, such as a sweep over seeds, are many: they are folded away."""
        shown = [name for name, cases in self.studies.items() if any(case.page for case in cases)]
        return shown or list(self.studies)[:1]

    @property
    def agreements(self) -> list[Agreement]:
        found = [each for name, cases in self.studies.items() if (each := agreement(name, cases))]
        return [each for each in found if each.study in self.featured][:6] or found[:1]

    @property
    def comparisons(self) -> dict[str, list[CaseResults]]:
        named = {case.name: case for case in self.cases}
        return {
            name: [named[c.name] for c in cases] for name, cases in self.run.comparisons.items()
        }

    @cached_property
    def pairs(self) -> dict[tuple[str, ...], dict[str, str]]:
        """The rows of the comparisons, by dataset, epsilon, source and target."""
        return {tuple(row.values())[:4]: row for row in read_csv(self.run.folder.comparisons)}


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> FeatscapeError:
    if isinstance(error, FileNotFoundError):
        return FeatscapeError(f"{path} is missing; run the workflow to its end first")
    return FeatscapeError(f"cannot read {path} ({error}); delete it and run the workflow again")
