"""Match the cases of a config to results that their folder holds under another key.

There are two reasons for another key, and neither changes what a config's errors are.

- A sample keeps the epsilons that it first searched at, so that a new epsilon scores nothing.
- A store with no `splits_digest` was keyed on the bytes of its data file. If it proves to hold the
  case's errors, the case *inherits* its key. The run records that, so it is checked only once.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from featscape.core.atomic import write_text
from featscape.core.errors import FeatscapeError
from featscape.folder.previous import earlier_folders
from featscape.pipeline.cases import Case, Run
from featscape.pipeline.config import Config
from featscape.pipeline.digests import digest
from featscape.pipeline.paths import CaseFolder, RunFolder
from featscape.pipeline.planning import WhyTooLarge, plan_run
from featscape.pipeline.table_facts import Known, recall
from featscape.store.header import Header

# Two stores that agree on these parts of their headers, and on their splits, hold the same errors.
_DECIDING = (
    "data_digest",
    "feature_names",
    "always",
    "holdout",
    "sampling",
    "max_size",
    "scorer_version",
    "pooled",
)
_SUBSETS_TO_RESCORE = 3


def plan_in_folder(
    config: Config,
    out: Path,
    known: Known,
    say: Callable[[str], Any] = lambda text: None,
    why_too_large: WhyTooLarge = lambda case: None,
) -> Run:
    """Plan a run as `plan_run` does, so that it carries on from the results in `out`."""
    folder = RunFolder(out)
    inherited = _read_inherited_keys(folder)

    def carry_on(case: Case) -> Case:
        keeps_epsilons = "search_epsilons" not in config["studies"][case.study]
        inherited_keys = inherited.get(case.name, {})
        for path, header in _earlier_results(case, folder):
            candidate = _with_epsilons_of(header, case) if keeps_epsilons else case
            key = header["key"]
            if key == candidate.content_key:
                return candidate
            if key in inherited_keys.values():
                is_match = inherited_keys.get(candidate.content_key) == key
            else:
                is_match = _can_inherit(candidate, path, header, known)
            if is_match:
                return replace(candidate, assigned_key=key)
        return replace(case, assigned_key=inherited_keys.get(case.content_key))

    return plan_run(config, out, known, say, carry_on, why_too_large)


def record_inherited_keys(run: Run) -> None:
    """Record which cases go by an earlier key. Only the holder of the lock may do so."""
    heirs = [case for case in run.cases if case.assigned_key]
    if heirs:
        inherited = _read_inherited_keys(run.folder)
        for case in heirs:
            inherited.setdefault(case.name, {})[case.content_key] = case.key
        write_text(run.folder.inherited_keys, json.dumps(inherited))


def _read_inherited_keys(run: RunFolder) -> dict[str, dict[str, str]]:
    """Return the inherited keys, by the name of a case and then by its content key."""
    return json.loads(run.inherited_keys.read_bytes()) if run.inherited_keys.exists() else {}


def _with_epsilons_of(header: Header, case: Case) -> Case:
    """Make a sampled case search at the epsilons that an earlier sample did."""
    if not (case.sampling and header.get("sampling")):
        return case
    return replace(case, sampling=case.sampling | {"epsilons": header["sampling"]["epsilons"]})


def _earlier_results(case: Case, run: RunFolder) -> Iterator[tuple[Path, Header]]:
    """Yield the files that say what was scored under a case's name, the latest first."""
    paths = []
    for folder in map(CaseFolder, [case.folder.path, *earlier_folders(run, case.name)]):
        paths += [folder.store, *sorted(folder.shards.glob("*/[0-9]*.h5"))[:1]]
        paths += [folder.header_of_shards(each.name) for each in folder.shards.glob("*/")]
    for path in filter(Path.is_file, [*paths, run.plan(case.name)]):
        from featscape.store.files import header_of

        with suppress(ValueError):
            header = json.loads(path.read_bytes()) if path.suffix == ".json" else header_of(path)
            if header.get("key"):
                yield path, header


def _can_inherit(case: Case, path: Path, header: Header, known: Known) -> bool:
    """Tell whether a store or a plan that was keyed on its data file is of this very case."""
    if "splits_digest" in header or "data_digest" not in header:
        return False
    check = _imports_the_same if case.is_imported else _scores_the_same
    question = ["inherits", case.name, case.content_key, header["key"]]
    return recall(known, question, lambda: check(case, path, header))


def _imports_the_same(case: Case, path: Path, header: Header) -> bool:
    import numpy as np

    from featscape.data.accuracies import read_accuracies
    from featscape.opening import open as open_store

    if header["data_digest"] != case.source_digest:
        return False
    try:
        return np.array_equal(open_store(path).errors, read_accuracies(case.source["table"]).errors)
    except FeatscapeError:
        return False


def _scores_the_same(case: Case, path: Path, header: Header) -> bool:
    import numpy as np

    from featscape.pipeline.problems import read_problem, tune_and_describe
    from featscape.scoring.settings import Settings
    from featscape.store.verify import wrong_subsets

    problem, description = read_problem(case)
    if problem.data_digest() != header["data_digest"]:
        return False
    problem, expected = tune_and_describe(case, problem, description)
    if _deciding_parts(header) != _deciding_parts(expected):
        return False
    if digest(Settings.from_json(header["settings"])) != digest(problem.settings):
        return False
    if path.name != case.folder.store.name:
        # There are no errors to compare yet. Folds and grouped splits may change with scikit-learn.
        splits_are_ours = problem.settings.folds is None and problem.row_groups is None
        then, now = (each["versions"]["scikit-learn"] for each in (header, expected))
        return splits_are_ours or then == now
    try:
        places = np.arange(min(_SUBSETS_TO_RESCORE, case.subsets))
        return not len(wrong_subsets(path, problem, places))
    except FeatscapeError:
        return False


def _deciding_parts(header: Header) -> str:
    feature_groups = header.get("source", {}).get("feature_groups")
    return digest([feature_groups, *(header.get(name) for name in _DECIDING)])
