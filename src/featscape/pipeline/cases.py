"""A run is a list of cases, and a case is one dataset that is scored in the way of one study."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import featscape
from featscape.core.limits import MAX_FEATURES
from featscape.data.dataset_options import FILE_KEYS
from featscape.data.sources import Source, file_of
from featscape.parallel.divisions import Division, division_of
from featscape.parallel.keeping_repeats import should_pool
from featscape.pipeline.digests import digest
from featscape.pipeline.paths import CaseFolder, RunFolder
from featscape.pipeline.products import PRODUCTS, Products
from featscape.sampling.scopes import Scope, scope_from
from featscape.scoring.levels import scorer_version
from featscape.scoring.models import Size
from featscape.scoring.settings import Settings
from featscape.scoring.study_options import AUTO
from featscape.selection import VERSION as SELECTION_VERSION
from featscape.selection.nesting import Nesting, plan_nesting

# Funnels need a label for every subset, and several numbers for every optimum.
MAX_DIFFICULTY_FEATURES = 30
# Every subset may be a Pareto local optimum, and ranking more could outlast a fast scoring.
MAX_OBJECTIVES_SUBSETS = 2**22


@dataclass(frozen=True)
class Case:
    """A case is one dataset in one study, and has one store.

    Attributes:
        study: The study's name.
        dataset: The dataset's name.
        folder: Where its files go.
        source: Where its table comes from, and how to read it.
        source_digest: A digest of the data file's bytes and of the options to read it.
        problem_digest: A digest of the table as it was coded, and of how its rows are split.
        n: The number of features.
        rows: The number of rows of the table.
        classes: The number of classes, which is 1 for a target of numbers.
        repeats: How many times each subset is scored.
        settings: How it is scored. If the recommendation chooses the model, they are those of the
            landscape that comes with it.
        holdout: The share of the rows that is kept out of the search.
        sampling: The `budget` and the `epsilons` to search at, if only a sample is scored.
        max_size: The most features in a subset, if only those subsets are scored.
        shards: How many MPI jobs score it, or 0 if one plain job makes the store.
        neighbourhood: The moves under which it is analysed. They change no error, and so no key.
        figures: Whether its maps and networks are drawn.
        insights: Whether its difficulty is measured, or "brief" for the tables of features alone.
        page: Whether the report gives it a page.
        noise: Whether its optima are counted with 1, 2, 4, ... of the repeats.
        keep_repeats: Whether its store holds each repeat, or None to decide that by its size.
        choosing: What else its recommendation depends on, or None if it has none: the `version` of
            the method, a digest of the table's `coding`, any `costs` and `max_size`, and if the
            `model` is "auto", the `metric`.
        test: The `path` and the `digest` of a file to test the recommendation on, if there is one.
        folds: The searches that test the recommendation, if they are large enough to be cases.
        fold_of: If it is such a search, the case that it tests and the number of the fold.
        assigned_key: The key that its files have, if that is not its `content_key`.
        levels: The number of levels of each column that holds categories.
    """

    study: str
    dataset: str
    folder: CaseFolder
    source: Source
    source_digest: str
    problem_digest: str
    n: int
    rows: int
    classes: int
    repeats: int
    settings: Settings
    holdout: float = 0
    sampling: dict[str, Any] | None = None
    max_size: int | None = None
    shards: int = 0
    neighbourhood: str = "flip"
    figures: bool = True
    insights: bool | str = True
    page: bool = True
    noise: bool = False
    keep_repeats: bool | None = None
    choosing: dict[str, Any] | None = None
    test: dict[str, str] | None = None
    folds: tuple["Case", ...] = ()
    fold_of: tuple["Case", int] | None = None
    assigned_key: str | None = None
    levels: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        """The name is study/dataset, with /fold-K after it for a fold."""
        name = f"{self.study}/{self.dataset}"
        return f"{name}/fold-{self.fold_of[1]}" if self.fold_of else name

    @cached_property
    def content_key(self) -> str:
        """This digest covers all that decides the errors, and nothing else."""
        if self.is_imported:
            return self.problem_digest
        # Settings that are switched off are left out, so that a new option changes no key.
        settings = {name: value for name, value in self.settings.as_json().items() if value}
        tuning = SELECTION_VERSION if self.tunes else None
        version = scorer_version(self.settings, self.levels)
        if self.is_pooled:
            settings["pooled"] = True
        if self.max_size:
            settings["max_size"] = self.max_size
        return digest([self.problem_digest, settings, self.sampling, version, tuning])

    @property
    def key(self) -> str:
        """Stores and shards that carry this key hold this case's errors."""
        return self.assigned_key or self.content_key

    @property
    def is_pooled(self) -> bool:
        """Tell whether the store holds the sum of the repeats alone. A fold follows its case."""
        if self.fold_of:
            return self.repeats > 1 and self.fold_of[0].is_pooled
        return should_pool(self.settings, self.subsets, self.keep_repeats)

    @property
    def stored_repeats(self) -> int:
        """Count the errors that the store holds for each subset."""
        return 1 if self.is_pooled else self.repeats

    @property
    def recommends(self) -> bool:
        """Tell whether a subset is recommended from the case."""
        return self.choosing is not None

    @property
    def chooses_model(self) -> bool:
        """Tell whether the recommendation chooses the model too."""
        return self.choosing is not None and self.choosing.get("model") == AUTO

    @property
    def quoted_metric(self) -> str:
        """Name the loss that the recommendation quotes, which may not be the landscape's."""
        return (self.choosing or {}).get("metric", self.settings.metric)

    @property
    def cap_notice(self) -> str | None:
        """Say how to get more of the landscape if featscape has capped it, or else return None."""
        if not self.chooses_model or self.max_size in (None, (self.choosing or {}).get("max_size")):
            return None
        remedy = f"For the whole landscape, name a model, as in --model {self.settings.model}."
        if self.n > MAX_FEATURES or "max_size" in (self.choosing or {}):
            flags = f"--model {self.settings.model} --max-size {self.scope.max_size + 1}"
            remedy = f"For more of it, name a model and a size, as in {flags}."
        return (
            f"To be quick, the landscape holds only the subsets of up to {self.max_size} of the "
            f"{self.n:,} features. That does not limit the recommendation. {remedy}"
        )

    @property
    def keeps_copies_together(self) -> bool:
        """Tell whether copies of a row stay on one side of its splits. Bundled ones never do."""
        return self.recommends and "path" in self.source

    @property
    def tunes(self) -> bool:
        """Tell whether the model's parameters are picked from the data before the scoring."""
        candidates = self.settings.registered_model.candidates(self.rows)
        return self.recommends and not self.settings.params and bool(candidates)

    @property
    def size(self) -> Size:
        """Return the table's numbers of features, rows and classes, and any cap on the size."""
        return Size(self.n, self.rows, self.classes, self.max_size)

    @cached_property
    def scope(self) -> Scope:
        """Return what is scored: every subset, those up to a size, or a sample."""
        return scope_from(self.n, self.max_size, self.sampling)

    @property
    def division(self) -> Division:
        """Return how the scoring divides among shards and workers."""
        return division_of(self.scope, self.size, self.settings)

    @property
    def products(self) -> Products:
        """Return the files that a case of this kind can have."""
        return PRODUCTS[type(self.scope)]

    def with_cap(self, max_size: int) -> "Case":
        """Return the case that would score the subsets of up to a size in its place."""
        return replace(self, max_size=max_size, sampling=None)

    @property
    def nesting(self) -> Nesting:
        """Return the plan of the cross-validation that tests a named model's recommendation."""
        return plan_nesting(self.settings, self.rows, self.scope)

    @property
    def is_imported(self) -> bool:
        """Tell whether the errors come from an accuracy table, so that nothing is scored."""
        return "table" in self.source

    @property
    def is_bundled(self) -> bool:
        """Tell whether the case's table ships with featscape."""
        return "bundled" in self.source

    @property
    def file_name(self) -> str:
        """Return the name of the data file, or of the dataset if there is no file."""
        file = file_of(self.source)
        return file.name if file else self.dataset

    @property
    def subsets(self) -> int:
        """Count the subsets that are scored."""
        return self.scope.size

    @property
    def seconds(self) -> float:
        """Estimate roughly how long one core takes to score the case."""
        return 0 if self.is_imported else self.division.seconds

    @property
    def shard_seconds(self) -> float:
        """Estimate roughly how long one core takes to score one of the case's shards."""
        return self.seconds / max(self.shards, 1)

    @property
    def nested_work(self) -> float:
        """Return the scoring that searches again in each fold, as a multiple of the case's own."""
        if not self.recommends or self.chooses_model:
            return 0
        return self.nesting.searches * self.nesting.repeats / self.repeats

    @property
    def shard_files(self) -> list[Path]:
        """List the paths of the case's shards, in order."""
        return [self.folder.shard(self.key, shard, self.shards) for shard in range(self.shards)]

    @property
    def insight_tables(self) -> tuple[str, ...]:
        """Name the tables that go in the case's insights folder."""
        products = self.products
        brief = products.brief_tables(self.scope)
        if not self.insights:
            return ()
        if self.subsets > 2**MAX_DIFFICULTY_FEATURES or self.insights == "brief":
            return brief
        tables = brief + products.further_tables
        if self.subsets <= MAX_OBJECTIVES_SUBSETS:
            tables += products.objective_tables
        if self.stored_repeats > 1:
            tables += products.repeat_tables
        if self.neighbourhood == "swap":  # stability is measured against flips alone
            return tuple(table for table in tables if table != "stability")
        return tables

    @property
    def has_difficulty(self) -> bool:
        """Tell whether the case gets the tables that say how hard its landscape is to search."""
        return "metrics" in self.insight_tables

    @property
    def has_objectives(self) -> bool:
        """Tell whether the case gets the tables that set error against size."""
        return "pareto-metrics" in self.insight_tables

    def as_json(self) -> dict[str, str]:
        """Return what the results of the case's analysis depend on."""
        return {"name": self.name, "key": self.key}


@dataclass(frozen=True)
class Run:
    """A run holds a complete config, its cases, and the folder for their results."""

    folder: RunFolder
    config: dict[str, Any]
    cases: list[Case]

    @property
    def epsilons(self) -> list[Fraction]:
        """List the prices of a feature that every case is analysed at."""
        return [Fraction(epsilon) for epsilon in self.config["epsilons"]]

    @property
    def scored_cases(self) -> list[Case]:
        """List all that gets a store: the cases and their folds."""
        return [each for case in self.cases for each in (case, *case.folds)]

    @property
    def data_files(self) -> set[Path]:
        """Collect the user's files that the run reads."""
        tables = {file for case in self.cases if (file := file_of(case.source))}
        return tables | {Path(case.test["path"]) for case in self.cases if case.test}

    @property
    def comparisons(self) -> dict[str, list[Case]]:
        """Group the cases by dataset, where several studies score one in full and show it."""
        found: dict[str, list[Case]] = {}
        for case in self.cases:
            if case.page and case.products.is_whole:
                found.setdefault(case.dataset, []).append(case)
        return {dataset: cases for dataset, cases in found.items() if len(cases) > 1}

    def title(self, case: Case) -> str:
        """Return the title of a case's figures, which names any study but the first."""
        is_first = case.study == self.cases[0].study
        return case.dataset if is_first else f"{case.dataset} ({case.study})"

    def as_json(self) -> dict[str, Any]:
        """Return what the report says of the run. It may be published, so it names no folder."""
        datasets = {
            name: source | {key: Path(source[key]).name for key in FILE_KEYS if key in source}
            for name, source in self.config["datasets"].items()
        }
        config = {key: part for key, part in self.config.items() if key != "execution"}
        shown = ("study", "dataset", "key", "holdout", "sampling", "max_size")
        return {
            "featscape": featscape.__version__,
            "config": config | {"datasets": datasets},
            "epsilons": self.config["epsilons"],
            "cases": [{key: getattr(case, key) for key in shown} for case in self.cases],
        }
