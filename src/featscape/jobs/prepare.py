"""Read a case's data, and write the plan that its shards work from."""

from featscape.errors import FeatscapeError
from featscape.jobs import folder_of
from featscape.layout import RunFolder
from featscape.run.case import Case, read_case
from featscape.run.sources import digest_source, load_source, pose_source
from featscape.scoring.holdout import hold_out
from featscape.scoring.splits import Splits
from featscape.store import blocks, files
from featscape.store.header import describe, describe_imported
from featscape.store.seal import SealedFile, sealed


def prepare(run: RunFolder, name: str) -> None:
    case = read_case(run, name)
    with sealed(folder_of(run, name).plan(case.key)) as file:
        (_import_table if case.is_imported else _pose)(case, file)
        if digest_source(case.source) != case.source_digest:
            raise FeatscapeError("the data file changed while it was being read; run again")


def _pose(case: Case, file: SealedFile) -> None:
    data = load_source(case.source)
    print(data.describe())
    problem = hold_out(pose_source(case.source, data, case.scoring), case.holdout)
    header = describe(problem, Splits(problem.without_held_out()).test_sizes)
    header |= {"key": case.key, "description": data.describe()}
    files.write_header(file, header | ({"sampling": case.sampling} if case.sampling else {}))
    files.write_problem(file, problem)


def _import_table(case: Case, file: SealedFile) -> None:
    """There is nothing to score, so this plan already holds the errors."""
    from featscape.data.accuracies import read_accuracies

    table = read_accuracies(case.source["table"])
    files.write_header(file, describe_imported(table, case.source_digest) | {"key": case.key})
    blocks.create_errors(file, case.n, len(table.errors), table.errors.dtype)[...] = table.errors
