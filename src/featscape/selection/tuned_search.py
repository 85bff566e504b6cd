"""Search the subsets of a problem as a recommendation does: tune the model, and then score."""

from typing import TYPE_CHECKING

from featscape.api import score, threads_for
from featscape.landscape import Landscape
from featscape.sampling.scopes import Scope
from featscape.scoring.problem import Problem
from featscape.selection.tuning import tune

if TYPE_CHECKING:
    from featscape.samples import Sample


def tune_and_score(
    problem: Problem, scope: Scope, threads: int, progress: bool | None
) -> "Landscape | Sample":
    """Score the subsets of a scope, with the model tuned if it has no parameters."""
    if not problem.settings.params:
        problem = tune(problem)
    return score(problem, scope, threads_for(problem, scope, threads, progress))
