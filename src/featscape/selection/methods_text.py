"""Word what was run, for a recommendation's paragraph of methods."""

from collections.abc import Mapping, Sequence
from typing import Any

import featscape
from featscape.core.spaces import Cube, UpToSize
from featscape.data.phrases import counted
from featscape.sampling.scopes import Scope
from featscape.scoring.holdout import held_out_split
from featscape.scoring.problem import Problem
from featscape.selection.nesting import Nesting

_MODEL_WORDS = {
    "tree": "a decision tree",
    "naive-bayes": "Gaussian naive Bayes",
    "lda": "linear discriminant analysis",
    "knn": "nearest neighbours",
    "logistic": "logistic regression",
    "linear": "linear regression",
    "random-forest": "a random forest",
    "kernel": "kernel ridge regression",
    "svm": "a support vector machine",
}


def joined(items: Sequence[str]) -> str:
    """Join words as a sentence does, as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def describe_model(model: Any, params: Mapping[str, Any] | None = None) -> str:
    """Name a model within a sentence, as in "a decision tree (max_depth=3)"."""
    words = _MODEL_WORDS.get(model, model) if isinstance(model, str) else type(model).__name__
    if not params:
        return words
    return f"{words} ({', '.join(f'{name}={value}' for name, value in params.items())})"


def describe_scope(scope: Scope, among: int | None = None) -> str:
    """Say which subsets were scored. The features may be the best ranked `among` more."""
    features = f"the {scope.n:,} best-ranked features"
    if among in (None, scope.n):
        features = f"the {counted(scope.n, 'feature')}"
    if isinstance(scope, Cube):
        return f"all {scope.size - 1:,} subsets of {features}"
    if isinstance(scope, UpToSize):
        return f"all {scope.size - 1:,} subsets of at most {scope.max_size} of {features}"
    return f"a sample of at most {scope.size:,} subsets of {features}"


def describe_splits(problem: Problem) -> str:
    """Say on which splits of which rows a problem's subsets are scored."""
    settings = problem.settings
    if problem.given_splits:
        kind = "given split"
    elif problem.times is not None:
        kind = "chronological split"
    else:
        kind = "fold" if settings.folds else "random split"
    rows = counted(len(problem.without_held_out().y), "row")
    return f"{counted(settings.scores_per_subset, kind)} of {rows}"


def describe_test(problem: Problem, nesting: Nesting) -> str:
    """Say how the quoted error was measured, to follow "by" or "from"."""
    if problem.given_splits:
        return "searching again within each given split"
    if problem.held_out is not None:
        rows = f"{len(held_out_split(problem)[1]):,} held-out rows"
        return rows if problem.times is None else f"{rows}, the latest in time"
    if problem.times is not None:
        return (
            f"searching the past at {nesting.searches} points in time and testing on what follows"
        )
    nested = f"nested {nesting.folds}-fold cross-validation"
    return nested if nesting.rounds >= 1 else f"{nesting.searches} folds of a {nested}"


def describe_methods(problem: Problem, nesting: Nesting, searched: str, model: str) -> str:
    """Return a paragraph on the table, the search, the `model` that was chosen, and the test."""
    target = f"a target of {len(problem.classes):,} classes" if problem.classes else "a number"
    sentences = [
        f"Features were selected with featscape {featscape.__version__} (seed "
        f"{problem.settings.seed}), from {counted(problem.n, 'feature')} and "
        f"{counted(len(problem.y), 'row')}, to predict {target}."
    ]
    if problem.with_empty:
        sentences.append("Some columns were included in every subset.")
    if problem.weights is not None:
        sentences.append("The rows were weighted, in training and in testing.")
    if problem.row_groups is not None:
        together = "Copies of a row" if problem.copies else "The rows of a group"
        sentences.append(f"{together} stayed on one side of every split.")
    sentences += [
        searched,
        model,
        f"Performance, with 95% intervals, was estimated from {describe_test(problem, nesting)}, "
        "so no tested row had a part in any step of the choice that it tested.",
    ]
    if problem.held_out is None:
        sentences.append("The same tests decided whether the choice beat guessing.")
    else:
        sentences.append("Whether the choice beat guessing was decided within the other rows.")
    return " ".join(sentences)
