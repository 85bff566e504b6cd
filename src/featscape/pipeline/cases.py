"""A run, and its cases: each is one dataset, scored the way of one study."""

import hashlib
import json
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import featscape
from featscape.data.sources import Source, file_of
from featscape.pipeline.paths import (
    DIFFICULTY_TABLES,
    FEATURE_TABLES,
    REPEAT_TABLES,
    CaseFolder,
    RunFolder,
)
from featscape.scoring.models import Size
from featscape.scoring.settings import Settings
from featscape.selection.nesting import Nesting, plan_nesting

# Funnels need a label for every subset, and several numbers for every optimum.
MAX_DIFFICULTY_FEATURES = 30


@dataclass(frozen=True)
class Case:
    study: str
    dataset: str
    folder: CaseFolder
    source: Source
    source_digest: str
    key: str  # a digest of all that decides the errors
    n: int
    rows: int
    classes: int
    repeats: int  # the rows of its table of errors
    settings: Settings
    holdout: float = 0
    sampling: dict[str, Any] | None = None
    shards: int = 0  # none if one job makes the store
    figures: bool = True
    insights: bool | str = True
    page: bool = True
    noise: bool = False
    # The `costs` and `max_size` of its recommendation, if it has one.
    choosing: dict[str, Any] | None = None
    # The searches that test the recommendation, if they are large enough for shards too.
    folds: tuple["Case", ...] = ()
    # If it is one of those: the case that it is a fold of, and which.
    fold_of: tuple["Case", int] | None = None

    @property
    def name(self) -> str:
        return f"{self.study}/{self.dataset}" + (f"/fold-{self.fold_of[1]}" if self.fold_of else "")

    @property
    def recommends(self) -> bool:
        return self.choosing is not None

    @property
    def tunes(self) -> bool:
        candidates = self.settings.registered_model.candidates(self.rows)
        return self.recommends and not self.settings.params and bool(candidates)

    @property
    def size(self) -> Size:
        return Size(self.n, self.rows, self.classes)

    @property
    def budget(self) -> int | None:
        return self.sampling["budget"] if self.sampling else None

    @property
    def nesting(self) -> Nesting:
        return plan_nesting(self.settings, self.size, self.budget)

    @property
    def is_imported(self) -> bool:
        return "table" in self.source

    @property
    def is_bundled(self) -> bool:
        return "bundled" in self.source

    @property
    def file_name(self) -> str:
        return file.name if (file := file_of(self.source)) else self.dataset

    @property
    def subsets(self) -> int:
        return self.budget or 2**self.n

    @property
    def seconds(self) -> float:
        """Roughly, to score it on one core."""
        return 0 if self.is_imported else self.settings.rough_seconds(self.size, self.budget)

    @property
    def shard_seconds(self) -> float:
        return self.seconds / max(self.shards, 1)

    @property
    def shard_files(self) -> list[Path]:
        return [self.folder.shard(self.key, shard, self.shards) for shard in range(self.shards)]

    @property
    def insight_tables(self) -> tuple[str, ...]:
        if self.sampling or not self.insights:
            return ()
        if self.n > MAX_DIFFICULTY_FEATURES or self.insights == "brief":
            return FEATURE_TABLES
        return FEATURE_TABLES + DIFFICULTY_TABLES + REPEAT_TABLES * (self.repeats > 1)

    @property
    def has_difficulty(self) -> bool:
        return "metrics" in self.insight_tables

    def as_json(self) -> dict[str, str]:
        """What the results of its analysis depend on."""
        return {"name": self.name, "key": self.key}


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    config: dict[str, Any]
    cases: list[Case]

    @property
    def epsilons(self) -> list[Fraction]:
        return [Fraction(epsilon) for epsilon in self.config["epsilons"]]

    @property
    def scored_cases(self) -> list[Case]:
        """All that has a store."""
        return [each for case in self.cases for each in (case, *case.folds)]

    @property
    def comparisons(self) -> dict[str, list[Case]]:
        """By dataset, the cases of those that several studies score in full and give a page."""
        found: dict[str, list[Case]] = {}
        for case in self.cases:
            if case.page and not case.sampling:
                found.setdefault(case.dataset, []).append(case)
        return {dataset: cases for dataset, cases in found.items() if len(cases) > 1}

    def title(self, case: Case) -> str:
        first = case.study == self.cases[0].study
        return case.dataset if first else f"{case.dataset} ({case.study})"

    def as_json(self) -> dict[str, Any]:
        """What the report says of the run. It is passed around, so it names no folders."""
        datasets = {
            name: source
            | {key: Path(source[key]).name for key in ("path", "table") if key in source}
            for name, source in self.config["datasets"].items()
        }
        config = {key: part for key, part in self.config.items() if key != "execution"}
        shown = ("study", "dataset", "key", "holdout", "sampling")
        return {
            "featscape": featscape.__version__,
            "config": config | {"datasets": datasets},
            "epsilons": self.config["epsilons"],
            "cases": [{key: getattr(case, key) for key in shown} for case in self.cases],
        }


def digest(value: Any) -> str:
    def plain(part: Any) -> Any:
        return part.as_json() if hasattr(part, "as_json") else str(part)

    # Once through JSON first, since keys of several types cannot be sorted.
    text = json.dumps(json.loads(json.dumps(value, default=plain)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
