"""One way to score: a model, a split rule, repeats and a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from featscape.core.errors import FeatscapeError, require_whole
from featscape.core.limits import MAX_REPEATS
from featscape.scoring.metrics import METRICS, Metric
from featscape.scoring.models import Model, Size, find_model

# Of the stores that do not name theirs.
FIRST_SCORER_VERSION = "1.1"
_POOL, _MOST_CONTROL_ROWS = 2048, 10**8
_PAIRS = "key-value pairs"
_CHOICES = {
    "split": ("shared", "per-subset", "given"),
    "ties": ("random", "first"),
    "metric": tuple(METRICS),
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
    control: bool = False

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
        if self.control and self.split != "per-subset":
            raise FeatscapeError(
                "control needs split: per-subset, or all subsets would score alike"
            )
        for name in ("repeats", "seed", "folds"):
            if isinstance(number := getattr(self, name), Integral):
                object.__setattr__(self, name, int(number))  # NumPy's integers can overflow
        find_model(self.model, self.params)

    @property
    def registered_model(self) -> Model:
        return find_model(self.model, self.params)

    @property
    def registered_metric(self) -> Metric:
        return METRICS[self.metric]

    @property
    def scorer_version(self) -> str:
        return f"{self.registered_model.version}.{self.registered_metric.version}"

    @property
    def scores_per_subset(self) -> int:
        return self.repeats * (self.folds or 1)

    @property
    def shares_work(self) -> bool:
        """Whether a subcube costs less than its subsets would one at a time."""
        return self.split != "per-subset" and self.registered_model.subcube_seconds is not None

    @property
    def forks(self) -> bool:
        return self.shares_work and self.registered_model.forks

    def pool(self, size: Size) -> int | None:
        """How many fits a control draws from, if it is too large for a fit of each subset."""
        is_large = size.rows * 2**size.n > _MOST_CONTROL_ROWS and 2**size.n > 2 * _POOL
        return _POOL if self.control and is_large else None

    def rough_seconds(self, size: Size, budget: int | None = None) -> float:
        """Core-seconds for all subsets, or a `budget` of them, to a factor of ten or so.

        It follows from the size and never from a clock, since it decides how the work divides.
        """
        model, shared = self.registered_model, self.shares_work and budget is None
        each = model.subcube_seconds if shared and model.subcube_seconds else model.fit_seconds
        return (
            each(size, self.params)
            * (self.pool(size) or budget or 2**size.n)
            * self.scores_per_subset
        )

    @property
    def json_params(self) -> dict[str, Any]:
        return _pack_keys(dict(self.params))

    def with_random_splits(self, repeats: int, grouped: bool) -> "Settings":
        split = "shared" if self.split == "given" else self.split
        stratify = self.stratify and not grouped
        return replace(self, split=split, repeats=repeats, folds=None, stratify=stratify)

    def as_json(self) -> dict[str, Any]:
        plain = {part.name: getattr(self, part.name) for part in fields(self)}
        return plain | {"model": str(self.model), "params": self.json_params}

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> "Settings":
        return cls(**{**plain, "params": cls.params_from_json(plain["params"])})

    @staticmethod
    def params_from_json(plain: Mapping[str, Any]) -> dict[str, Any]:
        return _unpack_keys(plain)


def default_repeats(split: Any, folds: int | None) -> int:
    """For choosing features: enough that the best subset owes little to a lucky split."""
    return 32 if isinstance(split, str) and folds is None else 1


def _pack_keys(value: Any) -> Any:
    """JSON would make text of the keys of `class_weight: {0: 1, 1: 9}`, so they go in pairs."""
    if isinstance(value, list):
        return list(map(_pack_keys, value))
    if not isinstance(value, dict):
        return value
    pairs = [[key, _pack_keys(item)] for key, item in value.items()]
    return dict(pairs) if all(isinstance(key, str) for key in value) else {_PAIRS: pairs}


def _unpack_keys(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unpack_keys, value))
    if not isinstance(value, dict):
        return value
    return {key: _unpack_keys(item) for key, item in value.get(_PAIRS, value.items())}
