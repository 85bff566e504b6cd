"""The registry of models. Planning a run reads it, so it imports neither Numba nor scikit-learn."""

import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from featscape.core.errors import FeatscapeError, require_whole

if TYPE_CHECKING:
    from featscape.scoring.settings import Settings


class Size(NamedTuple):
    n: int
    rows: int
    classes: int


Params = Mapping[str, Any]


@dataclass(frozen=True)
class Model:
    """All that the rest of featscape knows of a model.

    Attributes:
        name: What users call it.
        version: Raise it with any change that can alter an error. It is part of a case's key.
        scorer: Where its `Scorer` class is, as `module:name`.
        check: Refuses parameters that it does not take.
        fit_seconds: The rough cost of one fit, given the size and the parameters.
        subcube_seconds: The same for each subset of a subcube that is scored as a whole, on a
            shared split. None if subsets have no work to share.
        candidates: The parameters that a recommendation tries for so many rows, the simplest last.
        estimator: The scikit-learn class that it stands for.
        defaults: Its parameters, where they differ from those of that class.
    """

    name: str
    version: int
    scorer: str
    check: Callable[["Settings"], Any]
    fit_seconds: Callable[[Size, Params], float]
    subcube_seconds: Callable[[Size, Params], float] | None = None
    candidates: Callable[[int], list[dict[str, Any]]] = lambda rows: []
    estimator: str | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)


def _sorting_steps(size: Size) -> float:
    return size.n * size.rows * math.log2(max(size.rows, 2))


def _check_tree(settings: "Settings") -> None:
    for name, value in settings.params.items():
        if name not in ("max_depth", "min_samples_leaf"):
            raise FeatscapeError(
                f"the tree takes max_depth and min_samples_leaf, not {name!r}; for more, "
                "use the model sklearn.tree.DecisionTreeClassifier"
            )
        if not (name == "max_depth" and value is None):
            require_whole(name, value, 1, 2**31 - 1)


def _tree_seconds(size: Size, params: Params) -> float:
    return 2e-6 + 1e-9 * _sorting_steps(size) * max(1, size.classes / 32)


def _shared_tree_seconds(size: Size, params: Params) -> float:
    # A node serves all subsets that differ only in features that its path passes over. The
    # fewer the rows, the shorter the paths.
    growth = min(0.95, 0.6 + math.log2(max(size.rows, 2)) / 50)
    return max(6e-8, _tree_seconds(size, params) * growth**size.n)


def _leaf_sizes(rows: int) -> list[dict[str, Any]]:
    """1, and up to five powers of two from 4 to a twelfth of the rows."""
    most = (rows // 12).bit_length() - 1
    powers = {round(2 + (most - 2) * step / 4) for step in range(5)} if most >= 2 else set()
    return [{"min_samples_leaf": 2**power} for power in [0, *sorted(powers)]]


def _scikit_learn(name: str, estimator: str | None, **defaults: Any) -> Model:
    module, fits = "featscape.scoring.models.estimator", 50 if "forest" in name.lower() else 1
    return Model(
        name,
        version=1,
        scorer=f"{module}:EstimatorScorer",
        check=lambda settings: pkgutil.resolve_name(f"{module}:make_estimator")(settings),
        fit_seconds=lambda size, _: fits * (3e-3 + 2e-8 * _sorting_steps(size)),
        estimator=estimator,
        defaults=defaults,
    )


MODELS = {
    model.name: model
    for model in (
        Model(
            "tree",
            version=1,
            scorer="featscape.scoring.models.tree.scorer:TreeScorer",
            check=_check_tree,
            fit_seconds=_tree_seconds,
            subcube_seconds=_shared_tree_seconds,
            candidates=_leaf_sizes,
        ),
        _scikit_learn("knn", "sklearn.neighbors.KNeighborsClassifier"),
        _scikit_learn("logistic", "sklearn.linear_model.LogisticRegression", max_iter=1000),
        _scikit_learn("naive-bayes", "sklearn.naive_bayes.GaussianNB"),
        _scikit_learn("random-forest", "sklearn.ensemble.RandomForestClassifier"),
        _scikit_learn("svm", "sklearn.svm.SVC"),
    )
}


def find_model(model: Any) -> Model:
    """`model` is a name, a classifier's import path, or a classifier."""
    if not isinstance(model, str):
        return _scikit_learn(type(model).__name__, None)
    if model in MODELS:
        return MODELS[model]
    if "." in model:
        return _scikit_learn(model, model)
    raise FeatscapeError(
        f"unknown model {model!r}; use one of {', '.join(MODELS)}, or an import path such as "
        "sklearn.ensemble.ExtraTreesClassifier"
    )
