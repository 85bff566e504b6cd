"""Find out what planning needs to know of a run's tables, and read each of them only once."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from featscape.data.phrases import listed
from featscape.data.sources import Source, digest_source, load_source
from featscape.pipeline.cases import Case
from featscape.pipeline.digests import digest

if TYPE_CHECKING:
    from featscape.data.dataset import Dataset

Fact = TypeVar("Fact")
# What planning has found out, as plain JSON. `featscape run` hands it to Snakemake, which plans
# the run again in its own process and in each job on a cluster, and so need not read any table.
Known = dict[str, Any]


def recall(known: Known, question: Any, find: Callable[[], Fact]) -> Fact:
    """Return the known answer to a question, or else `find` it and add it to what is known."""
    name = f"fact-{digest(question)}"
    if name not in known:
        known[name] = find()
    return known[name]


class TableFacts:
    """This answers questions on tables from what is `known`, and reads a table if it must.

    `say` is given a description of each table of the user's, as it is read.
    """

    def __init__(self, known: Known, say: Callable[[str], Any]) -> None:
        self._known, self._say = known, say
        self._source_digests: dict[str, str] = {}
        self._datasets: dict[str, Dataset] = {}

    def source_digest(self, source: Source) -> str:
        """Return the digest of a source's bytes and of the options to read them."""
        return recall(self._source_digests, source, lambda: digest_source(source))

    def shape(self, source: Source, task: str | None = None) -> dict[str, Any]:
        """Return a table's `n`, `rows` and `classes`, for the `task` that a study names.

        A table of data also has the `names` of its features, the `levels` of its categories, and
        the `settings` that follow from it. A table of accuracies has its `repeats`, and a `digest`
        of its errors.
        """
        question = ["shape", self.source_digest(source)]
        if "table" in source:
            return recall(self._known, question, lambda: self._shape_of_accuracies(source))
        return recall(self._known, [*question, task], lambda: self._shape_of_data(source, task))

    def with_problem(self, case: Case) -> Case:
        """Give a case a digest of its coded table and splits, and the settings that copies allow.

        This raises if the table has subjects that would flatter the error that the case quotes.
        """
        if case.is_imported:
            return replace(case, problem_digest=self.shape(case.source)["digest"])
        question = ["problem", case.source_digest, case.settings, case.holdout, case.recommends]
        found = recall(self._known, question, lambda: self._examine_problem(case))
        settings = replace(case.settings, **found["splitting"])
        case = replace(case, problem_digest=found["digest"], settings=settings)
        if case.choosing is None:
            return case
        # New labels or shifted dates change no error, but a formula and rules quote them.
        return replace(case, choosing=case.choosing | {"coding": found["coding"]})

    def with_test(self, case: Case, path: str) -> Case:
        """Give a case the file to test its recommendation on, or raise if that cannot be used."""
        test = {"path": path, "digest": self.source_digest(case.source | {"path": path})}
        case = replace(case, test=test)
        question = ["test", case.source_digest, test, case.settings.task, case.quoted_metric]
        recall(self._known, question, lambda: self._examine_test(case, Path(path).name))
        return case

    def _examine_test(self, case: Case, name: str) -> int:
        """Read a case's test file, say what it holds, and count the rows that will be tested."""
        from featscape.pipeline.cohort import read_cohort
        from featscape.pipeline.problems import as_asked, problem_of_case

        data = self._dataset(case.source)
        cohort = read_cohort(case, data, as_asked(case, problem_of_case(case, data)))
        lines = [f"{name}: {len(cohort.problem.y):,} rows to test on", *cohort.notes]
        if cohort.absent:
            lines.append(f"It lacks {listed(cohort.absent)}, and can test no subset with those.")
        self._say("\n  ".join(lines))
        return len(cohort.problem.y)

    def _examine_problem(self, case: Case) -> dict[str, Any]:
        from featscape.leaks.guarding import describe_changed_settings
        from featscape.pipeline.problems import problem_of_case
        from featscape.store.header import digest_splits

        data = self._dataset(case.source)
        problem = problem_of_case(case, data)
        features = [data.target, problem.feature_names, problem.feature_of.tolist()]
        if changes := describe_changed_settings(case.settings, problem.settings):
            self._say(f"{case.name}: {changes}")
        assert problem.coding is not None
        return {
            "coding": problem.coding.digest(),
            "digest": digest([problem.data_digest(), features, digest_splits(problem)]),
            "splitting": {"split": problem.settings.split, "stratify": problem.settings.stratify},
        }

    def _dataset(self, source: Source) -> "Dataset":
        return recall(self._datasets, source, lambda: load_source(source))

    def _shape_of_data(self, source: Source, task: str | None) -> dict[str, Any]:
        from featscape.scoring.arguments import problem_of

        data = self._dataset(source)
        problem = problem_of(source, data, task)
        if "bundled" not in source:
            self._say(data.describe(task=task))
        levels = [n_levels for n_levels in problem.levels if n_levels]
        return problem.size._asdict() | {
            "names": problem.feature_names,
            "levels": levels,
            "settings": {"task": problem.settings.task, "weighted": problem.settings.weighted},
        }

    def _shape_of_accuracies(self, source: Source) -> dict[str, Any]:
        from featscape.data.accuracies import read_accuracies

        table = read_accuracies(source["table"])
        n, repeats = table.n_features, len(table.errors)
        self._say(f"{Path(source['table']).name}: accuracies for {n} features, {repeats} repeat(s)")
        test_sizes = None if table.test_sizes is None else table.test_sizes.tolist()
        errors = hashlib.sha256(table.errors.tobytes()).hexdigest()
        content = digest([errors, test_sizes, table.feature_names, table.with_empty])
        if table.loss is not None:
            content = digest([content, table.loss])
        return {"n": n, "rows": 0, "classes": 0, "repeats": repeats, "digest": content}
