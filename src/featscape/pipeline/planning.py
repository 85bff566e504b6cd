"""Work out the cases of a config."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from featscape.core.errors import FeatscapeError
from featscape.core.limits import refuse_too_many_features
from featscape.data.catalog import DATASETS
from featscape.data.sources import Source, digest_source, load_source
from featscape.parallel.shards import count_shards
from featscape.pipeline.cases import Case, Run, digest
from featscape.pipeline.config import Config
from featscape.pipeline.paths import RunFolder
from featscape.sampling.budget import allot
from featscape.scoring.settings import FIRST_SCORER_VERSION, Settings

DEFAULT_HOLDOUT = 0.2
# Up to here, in rough seconds, starting MPI and three jobs would take longer than the scoring.
_ONE_JOB_SECONDS = 2

# By a source's digest: its `n`, and its `rows` or, for a table of accuracies, its `repeats`.
Shapes = dict[str, dict[str, int]]


def plan_run(
    config: Config, out: Path, shapes: Shapes, say: Callable[[str], Any] = lambda text: None
) -> Run:
    """Refuses whatever would fail later.

    A file whose shape is not in `shapes` is read, described to `say`, and added.
    """
    folder, cases, digests = RunFolder(out), [], {}
    for study, choices in config["studies"].items():
        for dataset in choices["datasets"]:
            source = config["datasets"].get(dataset, {"bundled": dataset})
            if dataset not in digests:
                digests[dataset] = digest_source(source)
            if digests[dataset] not in shapes:
                shapes[digests[dataset]] = _shape(source, say)
            try:
                shape = shapes[digests[dataset]]
                case = _case(folder, study, dataset, choices, source, digests[dataset], shape)
                if "budget" in choices:
                    case = _sampled(case, choices, config["epsilons"], folder)
                cases.append(replace(case, shards=_count_shards(case, config["execution"])))
            except FeatscapeError as error:
                raise FeatscapeError(f"{study}/{dataset}: {error}") from None
    _check_noise([case for case in cases if case.noise])
    return Run(folder, config, cases)


def _shape(source: Source, say: Callable[[str], Any]) -> dict[str, int]:
    if "bundled" in source:
        entry = DATASETS[source["bundled"]]
        return {"n": entry.features, "rows": entry.rows}
    if "table" in source:
        from featscape.data.accuracies import read_accuracies

        table = read_accuracies(source["table"])
        n, repeats = table.n_features, len(table.errors)
        say(f"{Path(source['table']).name}: accuracies for {n} features, {repeats} repeat(s)")
        return {"n": n, "rows": 0, "repeats": repeats}
    from featscape.scoring.arguments import problem_of

    data = load_source(source)
    n = problem_of(source, data, Settings()).n
    say(data.describe())
    return {"n": n, "rows": len(data.y)}


def _case(
    folder: RunFolder,
    study: str,
    dataset: str,
    choices: Config,
    source: Source,
    source_digest: str,
    shape: dict[str, int],
) -> Case:
    settings = Settings(**_scoring(choices))
    settings.registered_model.check(settings)
    holdout = choices.get("holdout", 0 if "bundled" in source else DEFAULT_HOLDOUT)
    if "table" in source:
        if "budget" in choices or choices["noise"]:
            raise FeatscapeError("an imported table can take neither budget nor noise")
        settings, holdout = Settings(), 0
    elif "budget" not in choices:
        refuse_too_many_features(shape["n"], "it")
    case = Case(
        study,
        dataset,
        folder.case(study, dataset),
        source,
        source_digest,
        key="",
        n=shape["n"],
        rows=shape["rows"],
        repeats=shape.get("repeats", settings.scores_per_subset),
        settings=settings,
        holdout=holdout,
        figures=choices["figures"],
        insights=choices["insights"],
        page=choices["pages"],
        noise=choices["noise"],
    )
    return _keyed(case, choices)


def _scoring(choices: Config) -> Config:
    return {part.name: choices[part.name] for part in fields(Settings) if part.name in choices}


def _keyed(case: Case, choices: Config) -> Case:
    scoring = {} if case.is_imported else _scoring(choices) | {"params": case.settings.json_params}
    parts = [case.source_digest, scoring, float(case.holdout), case.sampling]
    # Stores of format 1 name no version in their keys.
    if (version := case.settings.scorer_version) != FIRST_SCORER_VERSION:
        parts.append(version)
    return replace(case, key=digest(parts))


def _sampled(case: Case, choices: Config, epsilons: list[str], folder: RunFolder) -> Case:
    """It searches at the epsilons that the run had when it was first scored, unless told."""
    from featscape.pipeline.scored import headers_of

    def searching(epsilons: list[str]) -> Case:
        sampling = {"budget": choices["budget"], "epsilons": epsilons}
        return _keyed(replace(case, sampling=sampling), choices)

    if "search_epsilons" in choices:
        return searching(choices["search_epsilons"])
    for header in headers_of(case, folder):
        if header.get("sampling"):
            earlier = searching(header["sampling"]["epsilons"])
            if earlier.key == header["key"]:
                return earlier
    return searching(epsilons)


def _count_shards(case: Case, execution: Config) -> int:
    tasks = case.sampling and allot(case.subsets, case.n, len(case.sampling["epsilons"])).tasks
    begun = [path.stem.split("-")[-1] for path in (case.folder.shards / case.key).glob("[0-9]*.h5")]
    wanted = execution.get("shards") or max(map(int, filter(str.isdigit, begun)), default=None)
    asks_for_mpi = wanted or {"ranks", "launcher", "nodes"} & set(execution)
    if case.is_imported or (case.seconds < _ONE_JOB_SECONDS and not asks_for_mpi):
        return 0
    if tasks:
        return min(wanted or min(math.ceil(case.seconds / 60), 64), tasks)
    return count_shards(case.n, case.rows, case.settings, wanted)


def _check_noise(cases: list[Case]) -> None:
    seen: dict[tuple, Case] = {}
    for case in cases:
        first = seen.setdefault((case.dataset, case.settings.split, case.settings.seed), case)
        if first is not case:
            raise FeatscapeError(
                f"{first.name} and {case.name} have the same split and seed, so only one of them "
                "can have noise: true"
            )
