"""Work out the cases of a config, and the files that stand for them."""

import hashlib
import json
import math
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import featscape
from featscape.data.catalog import DATASETS
from featscape.errors import FeatscapeError
from featscape.layout import CaseFolder, RunFolder
from featscape.run.case import Case
from featscape.run.config import Config
from featscape.run.sources import Source, digest_source, load_source, pose_source
from featscape.sampling.budget import divide
from featscape.scoring import cost
from featscape.scoring.settings import Settings
from featscape.store.partition import count_shards

DEFAULT_HOLDOUT = 0.2
# The insights hold several float arrays of the whole space at once.
MAX_INSIGHT_FEATURES = 24
_SWITCHES = ("figures", "page", "essentials", "insights", "noise")

# By a source's digest: its `n`, its `rows`, and a `description` of what was read.
Shapes = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    config: Config
    cases: dict[str, Case]

    @property
    def epsilons(self) -> list[Fraction]:
        return [Fraction(epsilon) for epsilon in self.config["epsilons"]]

    def folder_of(self, case: Case) -> CaseFolder:
        return self.folder.case(case.study, case.dataset)

    def plan_file(self, case: Case) -> Path:
        return self.folder_of(case).plan(case.key)

    def shard_files(self, case: Case) -> list[Path]:
        return [self.folder_of(case).shard(case.key, i, case.shards) for i in range(case.shards)]

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """What the tables and the report are told of the run."""

        def entry(case: Case) -> dict[str, Any]:
            shown = ("study", "dataset", "holdout", *_SWITCHES)
            kind = {"bundled": "bundled" in case.source, "sampled": bool(case.sampling)}
            return kind | {key: getattr(case, key) for key in shown}

        # A report is passed around, so it names the data files without their folders.
        datasets = {
            name: source
            | {key: Path(source[key]).name for key in ("path", "table") if key in source}
            for name, source in self.config["datasets"].items()
        }
        config = {key: part for key, part in self.config.items() if key != "execution"}
        return {
            "config": config | {"datasets": datasets},
            "epsilons": self.config["epsilons"],
            "posters": self.config["posters"],
            "cases": [entry(case) for case in self.cases.values()],
        }

    @cached_property
    def stamps(self) -> dict[str, Path]:
        """Empty files named after settings: when one changes, what depends on it is out of date."""
        settings = {
            "analysis": [self.config["analysis"], featscape.__version__],
            "epsilons": self.config["epsilons"],
            "manifest": self.manifest,
        }
        return {
            name: self.folder.private / f"{name}.{digest(value)}.stamp"
            for name, value in settings.items()
        }


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def plan_run(config: Config, out: Path, shapes: Shapes, shards: int | None) -> Run:
    """Refuses whatever would fail later. Files whose shapes are not in `shapes` are added to it."""
    cases, digests = {}, {}
    for study, choices in config["studies"].items():
        for dataset in choices["datasets"]:
            source = config["datasets"].get(dataset, {"bundled": dataset})
            if dataset not in digests:
                digests[dataset] = digest_source(source)
            if digests[dataset] not in shapes:
                shapes[digests[dataset]] = _shape(source)
            try:
                shape = shapes[digests[dataset]]
                case = _case(study, choices, dataset, source, digests[dataset], shape, shards)
            except FeatscapeError as error:
                raise FeatscapeError(f"{study}/{dataset}: {error}") from None
            cases[case.name] = case
    _check_noise([case for case in cases.values() if case.noise])
    return Run(RunFolder(out), config, cases)


def _shape(source: Source) -> dict[str, Any]:
    if "bundled" in source:
        entry = DATASETS[source["bundled"]]
        return {"n": entry.features, "rows": entry.rows}
    if "table" in source:
        from featscape.data.accuracies import read_accuracies

        table = read_accuracies(source["table"])
        n, repeats = table.n_features, len(table.errors)
        told = f"{Path(source['table']).name}: accuracies for {n} features, {repeats} repeat(s)"
        return {"n": n, "rows": 0, "description": told}
    data = load_source(source)
    return {
        "n": pose_source(source, data, {}).n,
        "rows": len(data.y),
        "description": data.describe(),
    }


def _case(
    study: str,
    choices: Config,
    dataset: str,
    source: Source,
    source_digest: str,
    shape: dict[str, Any],
    shards: int | None,
) -> Case:
    n, rows, imported = shape["n"], shape["rows"], "table" in source
    scoring = {part.name: choices[part.name] for part in fields(Settings) if part.name in choices}
    holdout = choices.get("holdout", 0 if "bundled" in source else DEFAULT_HOLDOUT)
    settings, sampling = Settings(**scoring), None
    if imported:
        if "budget" in choices or choices["noise"]:
            raise FeatscapeError("an imported table can take neither budget nor noise")
        scoring, holdout, shards = {}, 0, 0
    elif "budget" in choices:
        epsilons = choices["search_epsilons"]
        sampling = {"budget": choices["budget"], "epsilons": epsilons}
        tasks = divide(choices["budget"], n, len(epsilons)).tasks
        seconds = cost.rough_seconds(n, rows, settings, choices["budget"])
        shards = min(shards or min(math.ceil(seconds / 60), 64), tasks)
    else:
        cost.refuse_too_many_features(n, "it")
        shards = count_shards(n, rows, settings, shards)
    if not settings.is_tree:
        from featscape.scoring.models import make_model

        make_model(settings)
    return Case(
        study=study,
        dataset=dataset,
        source=source,
        source_digest=source_digest,
        scoring=scoring,
        holdout=holdout,
        sampling=sampling,
        key=digest([source_digest, scoring, float(holdout), sampling]),
        n=n,
        rows=rows,
        shards=shards,
        figures=choices["figures"],
        essentials=choices["insights"] and not sampling,
        insights=choices["insights"] and not sampling and n <= MAX_INSIGHT_FEATURES,
        page=choices["pages"],
        noise=choices["noise"],
    )


def _check_noise(cases: list[Case]) -> None:
    seen: dict[tuple, Case] = {}
    for case in cases:
        first = seen.setdefault((case.dataset, case.settings.split, case.settings.seed), case)
        if first is not case:
            raise FeatscapeError(
                f"{first.name} and {case.name} have the same split and seed, so only one of them "
                "can have noise: true"
            )
