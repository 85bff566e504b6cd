"""Turn a case into the problem that is scored, and into the header of its store."""

from dataclasses import replace
from typing import TYPE_CHECKING

from featscape.core.errors import FeatscapeError
from featscape.data.sources import digest_source, load_source
from featscape.leaks.guarding import guard_against_leaks
from featscape.pipeline.cases import Case
from featscape.scoring.holdout import hold_out, problem_from
from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits
from featscape.selection.nesting import inner_problem
from featscape.selection.tuning import tune
from featscape.selection.undeclared_dates import refuse_undeclared_dates
from featscape.store.header import Header, describe, digest_splits, with_pooled_repeats

if TYPE_CHECKING:
    from featscape.data.dataset import Dataset


def problem_of_case(case: Case, data: "Dataset") -> Problem:
    """Make the problem that the config asks for from a case's table, before any tuning."""
    problem = problem_from(case.source, data, case.settings, holdout=0)
    if case.recommends:
        refuse_undeclared_dates(problem, in_python=False)
    if case.keeps_copies_together:
        problem = guard_against_leaks(problem, from_file=True)
    elif case.holdout and "path" in case.source:
        # Its errors are those of `evaluate`, but subjects would flatter the held-out error too.
        guard_against_leaks(problem, from_file=True)
    return hold_out(problem, case.holdout)


def read_problem(case: Case) -> tuple[Problem, str]:
    """Read a case's table, and return its problem with a description that is safe to publish."""
    if case.fold_of:
        whole, fold = case.fold_of
        problem, description = read_problem(whole)
        return inner_problem(problem, whole.nesting, fold), description
    data = load_source(case.source)
    require_unchanged(case)
    return problem_of_case(case, data), data.describe(shareable=True, task=case.settings.task)


def as_asked(case: Case, problem: Problem) -> Problem:
    """Give a case's problem the loss that its recommendation quotes."""
    return replace(problem, settings=replace(problem.settings, metric=case.quoted_metric))


def tune_and_describe(case: Case, problem: Problem, description: str) -> tuple[Problem, Header]:
    """Tune the model if the case does, and return what is scored with the header of its store."""
    if case.tunes:
        problem = tune(problem)
    header = describe(problem, Splits(problem.without_held_out()))
    header |= {
        "key": case.key,
        "holdout": float(case.holdout),
        "description": description,
        "splits_digest": digest_splits(problem),
    }
    if not case.fold_of:
        # This says how to read the file again. Its name may change while the store stays.
        header["source"] = case.source | ({"path": None} if "path" in case.source else {})
        header["source_digest"] = case.source_digest
    if problem.copies:
        header["copies"] = problem.copies
    header |= case.scope.as_header()
    return problem, with_pooled_repeats(header) if case.is_pooled else header


def require_unchanged(case: Case) -> None:
    """Refuse a data file that has changed since the run was planned."""
    if digest_source(case.source) != case.source_digest:
        raise FeatscapeError(f"{case.file_name} has changed since the run began; run it again")
