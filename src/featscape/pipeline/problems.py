"""Read the table of a case."""

from featscape.core.errors import FeatscapeError
from featscape.data.sources import digest_source, load_source
from featscape.pipeline.cases import Case
from featscape.scoring.holdout import problem_from
from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits
from featscape.selection.nesting import inner_problem
from featscape.selection.tuning import tune
from featscape.store.header import Header, describe


def read_problem(case: Case) -> tuple[Problem, str]:
    """The problem as the config has it, and a description of the table that may be passed on."""
    if case.fold_of:
        whole, fold = case.fold_of
        problem, description = read_problem(whole)
        return inner_problem(problem, whole.nesting, fold), description
    data = load_source(case.source)
    require_unchanged(case)
    return problem_from(case.source, data, case.settings, case.holdout), data.describe(
        shareable=True
    )


def prepare(case: Case, problem: Problem, description: str) -> tuple[Problem, Header]:
    """What is to be scored, and the header of its store."""
    problem = tune(problem) if case.tunes else problem
    header = describe(problem, Splits(problem.without_held_out()).test_sizes)
    header |= {"key": case.key, "holdout": float(case.holdout), "description": description}
    if not case.fold_of:
        # How to read the file again, but not its name, which may change while the store stays.
        header["source"] = case.source | ({"path": None} if "path" in case.source else {})
    return problem, header | ({"sampling": case.sampling} if case.sampling else {})


def require_unchanged(case: Case) -> None:
    if digest_source(case.source) != case.source_digest:
        raise FeatscapeError(f"{case.file_name} has changed since the run began; run it again")
