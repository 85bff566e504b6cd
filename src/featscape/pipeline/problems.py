"""Read the table of a case."""

from featscape.core.errors import FeatscapeError
from featscape.data.sources import digest_source, load_source
from featscape.pipeline.cases import Case
from featscape.scoring.holdout import problem_from
from featscape.scoring.problem import Problem
from featscape.scoring.splits import Splits
from featscape.store.header import Header, describe


def read_problem(case: Case) -> tuple[Problem, Header]:
    """What is to be scored, and the header of its store."""
    data = load_source(case.source)
    require_unchanged(case)
    problem = problem_from(case.source, data, case.settings, case.holdout)
    header = describe(problem, Splits(problem.without_held_out()).test_sizes) | {
        "key": case.key,
        # How to read the file again, but not its name, which may change while the store stays.
        "source": case.source | ({"path": None} if "path" in case.source else {}),
        "holdout": float(case.holdout),
        "description": data.describe(shareable=True),
    }
    return problem, header | ({"sampling": case.sampling} if case.sampling else {})


def require_unchanged(case: Case) -> None:
    if digest_source(case.source) != case.source_digest:
        raise FeatscapeError(f"{case.file_name} has changed since the run began; run it again")
