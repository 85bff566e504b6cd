"""Make the store of a small case, or of an imported table, in one process."""

from featscape.execution.tasks import Evaluation
from featscape.folder.placing import written_beside
from featscape.pipeline.cases import Case
from featscape.pipeline.paths import CaseFolder, RunFolder
from featscape.pipeline.problems import read_problem, require_unchanged, tune_and_describe
from featscape.scoring.problem import Problem
from featscape.store.forms import form_of
from featscape.store.writing import write_errors


def evaluate(case: Case, task: Evaluation, run: RunFolder, threads: int, out: CaseFolder) -> None:
    """Put a case's store in the run's folder, and write its recommendation to `out` if asked."""
    if case.is_imported:
        _import_accuracies(case, run)
        return
    problem, description = read_problem(case)
    _score(case, problem, description, run, threads)
    if task.recommends:
        from featscape.stages.recommend import save_recommendation

        save_recommendation(case, problem, threads, out.recommendation)


def _import_accuracies(case: Case, run: RunFolder) -> None:
    """Make a case's store from its table of accuracies."""
    from featscape.data.accuracies import read_accuracies
    from featscape.store.header import describe_imported

    table = read_accuracies(case.source["table"])
    require_unchanged(case)
    header = describe_imported(table, case.source_digest) | {"key": case.key}
    with written_beside(run, case.folder.store) as store:
        write_errors(store, header, table.errors)


def _score(case: Case, problem: Problem, description: str, run: RunFolder, threads: int) -> None:
    """Score a case on threads, and write its store."""
    from featscape.execution.scoring_progress import reporting_progress
    from featscape.parallel.divisions import division_of
    from featscape.parallel.threads import Threads
    from featscape.parallel.workers import ReportingWorkers
    from featscape.sampling.scopes import scope_of
    from featscape.scoring.scorer import make_scorer

    problem, header = tune_and_describe(case, problem, description)
    scorer, path = make_scorer(problem), case.folder.store
    keep_repeats = not case.is_pooled
    with reporting_progress(path, threads) as report, written_beside(run, path) as store:
        workers = ReportingWorkers(Threads(threads), report)
        division = division_of(scope_of(header), problem.size, problem.settings)
        form_of(header).write(store, division.score(scorer, workers, keep_repeats))
