"""Work out the cases of a config, and refuse at once whatever would fail later."""

import shutil
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from featscape.core.epsilon import SELECTION_EPSILON, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.pipeline.cases import Case, Run
from featscape.pipeline.config import Config, recommends
from featscape.pipeline.digests import digest
from featscape.pipeline.error_sizes import errors_bytes
from featscape.pipeline.paths import RunFolder
from featscape.pipeline.swaps import refuse_unfit_for_swaps
from featscape.pipeline.table_facts import Known, TableFacts
from featscape.sampling.scopes import choose_scope
from featscape.scoring.settings import Settings
from featscape.scoring.study_options import AUTO, chooses_model, with_one_model
from featscape.selection import VERSION as SELECTION_VERSION
from featscape.selection.choosing import FeatureCosts
from featscape.selection.effort import landscape_cap, landscape_settings, with_search_repeats
from featscape.selection.nesting import inner_settings

# A user's table that gets no recommendation has this share held out, to quote an error on.
DEFAULT_HOLDOUT = 0.2
# Up to this many rough seconds, starting MPI and three jobs would take longer than the scoring.
_ONE_JOB_SECONDS = 2

# This says why a case does not fit in the memory of a job, or returns None if it does.
WhyTooLarge = Callable[[Case], str | None]


def plan_run(
    config: Config,
    out: Path,
    known: Known,
    say: Callable[[str], Any] = lambda text: None,
    carry_on: Callable[[Case], Case] = lambda case: case,
    why_too_large: WhyTooLarge = lambda case: None,
) -> Run:
    """Plan the run of a config.

    Args:
        config: A config with all its defaults.
        out: The folder for the results.
        known: What earlier planning found out about the tables. New facts are added to it.
        say: Is given a description of each table of the user's that has to be read.
        carry_on: Matches a case to the results that the folder already holds for it.
        why_too_large: Is asked about the smaller cases that a refusal might advise.
    """
    folder, facts, cases = RunFolder(out), TableFacts(known, say), []
    for study, options in config["studies"].items():
        for dataset in options["datasets"]:
            # A table's own faults are named by its file, and not by a case.
            facts.shape(_source(config, dataset), options.get("task"))
            try:
                case = carry_on(_plan_case(config, study, dataset, folder, facts, why_too_large))
                cases.append(_divide(case, config["execution"]))
            except FeatscapeError as error:
                raise FeatscapeError(f"{study}/{dataset}: {error}") from None
    _check_noise_studies([case for case in cases if case.noise])
    return Run(folder, config, cases)


def _source(config: Config, dataset: str) -> Config:
    """Return where a dataset's table comes from, which its test file has no bearing on."""
    entry = config["datasets"].get(dataset, {"bundled": dataset})
    return {key: value for key, value in entry.items() if key != "test"}


def _plan_case(
    config: Config,
    study: str,
    dataset: str,
    folder: RunFolder,
    facts: TableFacts,
    why_too_large: WhyTooLarge,
) -> Case:
    """Make a case from its study's options, not yet divided into shards and folds."""
    options, source = config["studies"][study], _source(config, dataset)
    shape = facts.shape(source, options.get("task"))
    settings = _checked_settings(with_one_model(options) | shape.get("settings", {}), source)
    choosing = None
    if recommends(options, source):
        choosing = {key: options[key] for key in ("costs", "max_size") if key in options}
        FeatureCosts(shape["names"], **choosing)  # refuses a cost that names no feature
        choosing["version"] = SELECTION_VERSION
        if chooses_model(options):
            choosing |= {"model": AUTO, "metric": settings.metric}
            settings = landscape_settings(with_search_repeats(settings, options, shape["rows"]))
    case = Case(
        study,
        dataset,
        folder.case(study, dataset),
        source,
        facts.source_digest(source),
        problem_digest="",
        n=shape["n"],
        rows=shape["rows"],
        classes=shape["classes"],
        repeats=shape.get("repeats", settings.scores_per_subset),
        settings=settings,
        neighbourhood=options["neighbourhood"],
        figures=options["figures"],
        insights=options["insights"],
        page=options["pages"],
        noise=options["noise"],
        keep_repeats=options.get("keep_repeats"),
        choosing=choosing,
        levels=tuple(shape.get("levels", ())),
    )
    case = replace(case, holdout=_holdout(case, options))
    if not case.is_imported:
        case = _with_scope(case, options, config["epsilons"], why_too_large)
    if case.neighbourhood == "swap":
        refuse_unfit_for_swaps(case, config["analysis"]["max_nodes"])
    case = facts.with_problem(case)
    test_file = config["datasets"].get(dataset, {}).get("test")
    return facts.with_test(case, test_file) if test_file and case.recommends else case


def _checked_settings(options: Config, source: Config) -> Settings:
    """Return a study's scoring settings, or refuse options that do not go together."""
    names = [field.name for field in fields(Settings)]
    settings = Settings(**{name: options[name] for name in names if name in options})
    settings.registered_model.check(settings)
    if settings.control and (options.get("recommend") or options.get("holdout")):
        raise FeatscapeError("a control ignores the subset, so it has none to recommend or test")
    if "table" in source:
        if {"budget", "max_size"} & set(options) or options["noise"] or options.get("recommend"):
            raise FeatscapeError(
                "an imported table has no rows for max_size, budget, noise or recommend"
            )
        return Settings()
    return settings


def _holdout(case: Case, options: Config) -> float:
    """Return the share of a case's rows that is kept out of its search."""
    if case.is_imported:
        return 0
    needs_none = case.recommends or case.is_bundled or case.settings.control
    return options.get("holdout", 0 if needs_none else DEFAULT_HOLDOUT)


def _with_scope(
    case: Case, options: Config, epsilons: list[str], why_too_large: WhyTooLarge
) -> Case:
    """Give a case the cap or the sampling that its study asks for, or refuse too many subsets."""

    def fits(cap: int) -> bool:
        capped = case.with_cap(cap)
        return _fits_on_disk(capped) and why_too_large(capped) is None

    searched = {*epsilons, SELECTION_EPSILON} if case.recommends else epsilons
    max_size = options.get("max_size")
    if case.chooses_model:
        max_size = landscape_cap(case.settings, case.size, max_size)
    scope = choose_scope(
        case.n,
        max_size,
        options.get("budget"),
        options.get("search_epsilons", sorted(searched, key=parse_epsilon)),
        what="it",
        fits=fits,
    )
    case = replace(case, **scope.as_header())
    if case.noise and not case.products.is_whole:
        raise FeatscapeError("noise needs every subset, so it does not go with max_size")
    return case


def _fits_on_disk(case: Case) -> bool:
    """Tell whether a case's shards and store would fit, however poorly they compress."""
    path = case.folder.path.absolute()
    existing = next(folder for folder in (path, *path.parents) if folder.exists())
    return 2 * errors_bytes(case) <= shutil.disk_usage(existing).free


def _divide(case: Case, execution: Config) -> Case:
    """Give a case its shards and, if its recommendation is much work, a case for each fold."""
    case = replace(case, shards=_count_shards(case, execution))
    if not case.nested_work or case.seconds < _ONE_JOB_SECONDS:
        return case
    folds = tuple(_plan_fold(case, number, execution) for number in range(case.nesting.searches))
    # Folds that each fit in one job are scored by the job that recommends.
    return replace(case, folds=folds) if folds[0].seconds >= _ONE_JOB_SECONDS else case


def _plan_fold(case: Case, number: int, execution: Config) -> Case:
    """Make the case that searches again without one fold of the rows."""
    key = digest([case.key, SELECTION_VERSION, case.nesting, number])
    fold = replace(
        case,
        assigned_key=key,
        folder=case.folder.fold(key),
        settings=inner_settings(case.settings, case.nesting, number, "group_by" in case.source),
        repeats=case.nesting.repeats,
        fold_of=(case, number),
    )
    return replace(fold, shards=_count_shards(fold, execution))


def _count_shards(case: Case, execution: Config) -> int:
    """Decide how many MPI jobs score a case. With 0, one plain job does."""
    wanted = execution.get("shards") or _shards_begun(case)
    # A SLURM profile names a launcher, which the workflow sees and the command does not.
    submits = execution.get("mode") == "slurm"
    asks_for_mpi = wanted or submits or {"ranks", "launcher", "nodes"} & set(execution)
    # A large control draws its errors from one pool of fits, which every rank would make again.
    if case.is_imported or case.settings.pool(case.size):
        return 0
    if case.seconds < _ONE_JOB_SECONDS and not asks_for_mpi:
        return 0
    return case.division.count_shards(wanted)


def _shards_begun(case: Case) -> int | None:
    """Return the number of shards that an earlier run divided the case into, if there was one."""
    totals = [path.stem.split("-")[-1] for path in (case.folder.shards / case.key).glob("[0-9]*")]
    return max((int(total) for total in totals if total.isdigit()), default=None)


def _check_noise_studies(cases: list[Case]) -> None:
    """Refuse two cases that would give the same point of the figure of noise."""
    seen: dict[tuple, Case] = {}
    for case in cases:
        first = seen.setdefault((case.dataset, case.settings.split, case.settings.seed), case)
        if first is not case:
            raise FeatscapeError(
                f"{first.name} and {case.name} have the same split and seed, so only one of them "
                "can have noise: true"
            )
