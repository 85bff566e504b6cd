"""List the models among which `model="auto"` chooses, and those with which it searches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from featscape.scoring.levels import prepared_width
from featscape.scoring.losses import REGRESSION, BrierScore, SquaredError
from featscape.scoring.problem import Problem

# A model that solves for a coefficient of each prepared column is given at most so many.
_MOST_COEFFICIENTS = 200
# A model that the user names may need the square of its features in memory.
_MOST_FEATURES_AT_ONCE = 1000
# With more classes, only the models whose time hardly grows with them take part.
_MANY_CLASSES = 100
# A tree no deeper than this has rules that a person can read.
_READABLE_DEPTH = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A candidate is a model with its parameters.

    Attributes:
        model: Its name, or the user's own estimator.
        params: Its parameters.
        metric: The loss under which it is fitted, or None for the problem's own.
        quick_params: Parameters that make it cheaper while it is judged, and change it little.
        is_slow: Whether it is first tried on a few subsets, to see if it is worth trying on more.
        most_columns: The most prepared columns that it is given.
    """

    model: Any
    params: Mapping[str, Any] = field(default_factory=dict)
    metric: Any = None
    quick_params: Mapping[str, Any] = field(default_factory=dict)
    is_slow: bool = False
    most_columns: float = math.inf

    def on(self, problem: Problem, quickly: bool = False) -> Problem:
        """Return a problem with this candidate as its model."""
        params = {**self.params, **(self.quick_params if quickly else {})}
        metric = self.metric or problem.settings.metric
        settings = replace(problem.settings, model=self.model, params=params, metric=metric)
        return replace(problem, settings=settings)


class Searcher(NamedTuple):
    """A searcher is a candidate that is cheap enough to score every subset of so many features."""

    candidate: Candidate
    most_features: int


def smooth_metric(task: str) -> str:
    """Return the loss that subsets are searched by, which is far less noisy than a count."""
    return SquaredError.name if task == REGRESSION else BrierScore.name


def linear_model(task: str) -> str:
    """Return the cheapest model, whose landscape an automatic recommendation comes with."""
    return "linear" if task == REGRESSION else "lda"


def searchers_for(problem: Problem) -> list[Searcher]:
    """List the models that search: a linear one, then those that see curves and interactions."""
    task, rows = problem.settings.task, len(problem.y)
    metric = smooth_metric(task)
    neighbours = max(1, min(15, rows // 8, round(math.sqrt(rows) / 2)))
    leaf = max(1, min(8, rows // 12), rows // 100)
    linear = Searcher(Candidate(linear_model(task), {}, metric), 16)
    knn = Searcher(Candidate("knn", {"n_neighbors": neighbours}, metric), 13)
    tree = Searcher(Candidate("tree", {"min_samples_leaf": leaf}, metric), 13)
    # kNN cannot learn from the rows' weights.
    return [linear, knn, tree] if problem.weights is None else [linear, tree]


def judges_for(problem: Problem) -> list[Candidate]:
    """List the models that may be recommended, the easiest to read first."""
    is_regression = problem.settings.task == REGRESSION
    rows = len(problem.y)
    leaf = max(1, min(5, rows // 12), rows // 100)
    tree = Candidate("tree", {"max_depth": _READABLE_DEPTH, "min_samples_leaf": leaf})
    if is_regression:
        judges = [
            Candidate("linear", most_columns=_MOST_COEFFICIENTS),
            Candidate("linear", {"alpha": 3.0}, most_columns=_MOST_COEFFICIENTS),
            tree,
            _kernel(gamma=0.1, alpha=0.3),
            _kernel(gamma=0.5, alpha=0.03),
            _forest(max_features=0.5, min_samples_leaf=2),
        ]
    elif len(problem.classes) > _MANY_CLASSES:
        judges = [Candidate("lda", most_columns=_MOST_COEFFICIENTS), tree, _forest()]
    else:
        judges = [
            Candidate("logistic", most_columns=_MOST_COEFFICIENTS),
            Candidate("lda", most_columns=_MOST_COEFFICIENTS),
            tree,
            Candidate("naive-bayes"),
            _kernel(gamma=0.25, alpha=0.1),
            _kernel(gamma=1.0, alpha=1.0),
            _forest(),
            replace(_forest(min_samples_leaf=5), most_columns=_MOST_FEATURES_AT_ONCE),
        ]
    if problem.loss.balances_classes:
        judges = list(map(_with_balanced_classes, judges))
    return [replace(judge, metric=smooth_metric(problem.settings.task)) for judge in judges]


def _with_balanced_classes(judge: Candidate) -> Candidate:
    if judge.model in ("lda", "naive-bayes"):
        return judge  # which has no such parameter, and wins only where the classes are about even
    return replace(judge, params={**judge.params, "class_weight": "balanced"})


def candidate_for(problem: Problem, subset: int) -> Candidate:
    """Return the problem's own model, or a forest if a subset is too large for most models."""
    if subset.bit_count() > _MOST_FEATURES_AT_ONCE:
        return _forest()
    return Candidate(problem.settings.model, problem.settings.params)


def _forest(**params: Any) -> Candidate:
    """Return a random forest, which is judged with half of its trees."""
    return Candidate("random-forest", params, quick_params={"n_estimators": 50}, is_slow=True)


def _kernel(**params: float) -> Candidate:
    return Candidate("kernel", params, quick_params={"n_centres": 100}, is_slow=True)


def prepared_widths(problem: Problem) -> list[int]:
    """Count the prepared columns that each of the table's columns becomes."""
    return [prepared_width(levels, problem.size.classes) for levels in problem.levels]
