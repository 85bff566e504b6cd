"""One way to score: a model, a split rule, repeats and a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from featscape.errors import FeatscapeError
from featscape.limits import MAX_REPEATS

NAMED_MODELS = ("tree", "knn", "logistic", "naive-bayes", "random-forest", "svm")
# For choosing features: enough that the best subset does not owe its place to one lucky split.
DEFAULT_REPEATS = 32
_CHOICES = {
    "split": ("shared", "per-subset", "given"),
    "ties": ("random", "first"),
    "metric": ("error", "balanced"),
}


@dataclass(frozen=True)
class Settings:
    model: Any = "tree"
    params: Mapping[str, Any] = field(default_factory=dict)
    split: str = "shared"
    repeats: int = 1
    test_size: float = 0.3
    folds: int | None = None
    stratify: bool = False
    seed: int = 0
    ties: str = "random"
    metric: str = "error"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise FeatscapeError(
                    f"{name} must be {' or '.join(choices[:2])}, not {getattr(self, name)!r}"
                )
        require_whole("repeats", self.repeats, 1, MAX_REPEATS)
        require_whole("seed", self.seed, 0, 2**32 - 1)
        if not (isinstance(self.test_size, Real) and 0 < float(self.test_size) < 1):
            raise FeatscapeError(f"test_size must lie between 0 and 1, not {self.test_size!r}")
        if self.folds is not None:
            require_whole("folds", self.folds, 2, MAX_REPEATS // self.repeats)
            if self.split != "shared":
                raise FeatscapeError("folds needs split: shared")
        for name in ("repeats", "seed", "folds"):
            if isinstance(number := getattr(self, name), Integral):
                object.__setattr__(self, name, int(number))  # NumPy's integers can overflow
        if isinstance(self.model, str):
            self._check_named_model()

    def _check_named_model(self) -> None:
        if self.model not in NAMED_MODELS and "." not in self.model:
            raise FeatscapeError(
                f"unknown model {self.model!r}; use one of {', '.join(NAMED_MODELS)}, or an import "
                "path such as sklearn.ensemble.ExtraTreesClassifier"
            )
        if self.model == "tree":
            for name, value in self.params.items():
                if name not in ("max_depth", "min_samples_leaf"):
                    raise FeatscapeError(
                        f"the tree takes max_depth and min_samples_leaf, not {name!r}; for more, "
                        "use the model sklearn.tree.DecisionTreeClassifier"
                    )
                if not (name == "max_depth" and value is None):
                    require_whole(name, value, 1, 2**31 - 1)

    @property
    def is_tree(self) -> bool:
        return isinstance(self.model, str) and self.model == "tree"

    @property
    def scores_per_subset(self) -> int:
        return self.repeats * (self.folds or 1)

    def as_json(self) -> dict[str, Any]:
        plain = {part.name: getattr(self, part.name) for part in fields(self)}
        return plain | {"model": str(self.model), "params": dict(self.params)}


def require_whole(name: str, value: Any, lowest: int, highest: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not lowest <= int(value) <= highest
    ):
        raise FeatscapeError(
            f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}"
        )
