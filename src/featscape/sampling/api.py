"""Sample a landscape in this process."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from featscape.epsilon import PAPER_EPSILONS, EpsilonLike
from featscape.sampling.findings import pool
from featscape.sampling.sample import Sample
from featscape.sampling.tasks import SamplingPlan
from featscape.scoring import cost
from featscape.scoring.posing import pose
from featscape.scoring.scorer import make_scorer
from featscape.store.header import describe
from featscape.threads import run_all


def sample(
    X: Any,
    y: ArrayLike,
    *,
    budget: int,
    epsilons: Sequence[EpsilonLike] = PAPER_EPSILONS,
    threads: int = 1,
    progress: bool | None = None,
    **settings: Any,
) -> Sample:
    """Score at most `budget` subsets, for a table with too many features to score them all.

    Half the budget goes to uniform draws with their neighbours, which estimate the number of
    local optima at any epsilon. Half goes to iterated local search at each of `epsilons`. The
    other arguments, `seed` among them, are those of `evaluate`.
    """
    problem = pose(X, y, **settings)
    scorer = make_scorer(problem)
    plan = SamplingPlan(scorer, budget, epsilons)
    seconds = cost.rough_seconds(problem.n, len(problem.y), problem.settings, budget)
    findings = pool(run_all(plan.run, range(plan.tasks), threads, seconds, progress))
    sampling = {"budget": budget, "epsilons": [str(epsilon) for epsilon in plan.epsilons]}
    return Sample(findings, describe(problem, scorer.splits.test_sizes) | {"sampling": sampling})
