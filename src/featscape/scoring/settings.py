"""Hold and check one way to score: a model, a split rule, repeats and a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from featscape.core.errors import FeatscapeError, require_whole
from featscape.core.limits import MAX_REPEATS
from featscape.scoring.losses import CLASSIFICATION, DEFAULT_METRICS, CompiledForm, Loss, find_loss
from featscape.scoring.models import Model, Size, find_model, wrong_task
from featscape.scoring.study_options import SCORING_OPTIONS, is_auto

# The scorer version of a store that does not name one.
FIRST_SCORER_VERSION = "1.1"
# A control draws from a pool of this many fits, once its subsets x rows pass the second number.
_POOL_FITS = 2048
_MOST_CONTROL_ROWS = 10**8
# In JSON, the key under which a mapping whose keys are not text is listed.
_PAIRS = "key-value pairs"


@dataclass(frozen=True)
class Settings:
    """The settings hold the value of each of the `SCORING_OPTIONS`, checked.

    `split` may also be "given", which says that the problem lists its own splits. A `task` or
    `metric` of None becomes its default. `weighted` is no option: it says that the rows have
    weights, which decides what scores them.
    """

    task: Any = None
    model: Any = "tree"
    params: Mapping[str, Any] = field(default_factory=dict)
    split: str = "shared"
    repeats: int = 1
    test_size: float = 0.3
    folds: int | None = None
    stratify: bool = False
    seed: int = 0
    ties: str = "random"
    metric: Any = None
    control: bool = False
    weighted: bool = False

    def __post_init__(self) -> None:
        for option in SCORING_OPTIONS:
            value = getattr(self, option.name)
            if option.name != "split" or value != "given":
                object.__setattr__(self, option.name, option.check(value))
        object.__setattr__(self, "task", self.task or CLASSIFICATION)
        object.__setattr__(self, "metric", self.metric or DEFAULT_METRICS[self.task])
        if self.loss.task not in (None, self.task):
            raise wrong_task(f"the metric {self.metric!r}", self.task)
        if self.folds is not None:
            require_whole("folds", self.folds, 2, MAX_REPEATS // self.repeats)
            if self.split != "shared":
                raise FeatscapeError("folds needs split: shared")
        if self.control and self.split != "per-subset":
            raise FeatscapeError(
                "control needs split: per-subset, or all subsets would score alike"
            )
        if is_auto(self.model):
            raise FeatscapeError(
                'model "auto" is for a recommendation, which chooses the model too. A landscape '
                'is that of one model, so name one, such as "tree" or "lda"'
            )
        _ = self.registered_model  # which refuses an unknown name, and a model for the other task

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields, since the cached model holds functions with no names."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @cached_property
    def registered_model(self) -> Model:
        """The entry of the model registry that scores with these settings."""
        return find_model(self)

    @cached_property
    def loss(self) -> Loss:
        """The loss that `metric` names. `Problem.loss` has its scale too."""
        return find_loss(self.metric)

    @property
    def is_exact(self) -> bool:
        """Whether errors are stored as counts of mistakes, and not in fixed point."""
        return self.loss.compiled_form == CompiledForm.MISTAKES and not self.weighted

    @property
    def has_kernel_loss(self) -> bool:
        """Whether a kernel can work out the loss, with the same units for a row in every split."""
        # With weights, each subset's own split would give the classes other shares.
        units_vary = self.loss.balances_classes and self.weighted and self.split == "per-subset"
        return self.loss.compiled_form is not None and not units_vary

    @property
    def balances_classes(self) -> bool:
        """Whether the model trains as if all classes had as many rows."""
        return self.loss.balances_classes or self.params.get("class_weight") == "balanced"

    @property
    def scorer_version(self) -> str:
        """The versions of the model and the loss, which change whenever the errors can."""
        model = self.registered_model
        version = model.version
        if self.balances_classes and model.balanced_version:
            version = model.balanced_version
        return f"{version}.{self.loss.version}"

    @property
    def scores_per_subset(self) -> int:
        """The number of splits that each subset is scored on."""
        return self.repeats * (self.folds or 1)

    @property
    def shares_work(self) -> bool:
        """Whether a subcube is scored faster as a whole than one subset at a time."""
        return self.split != "per-subset" and self.registered_model.subcube_seconds is not None

    @property
    def forks(self) -> bool:
        """Whether halving a subcube loses much of the work that its subsets share."""
        return self.shares_work and self.registered_model.forks

    def pool(self, size: Size) -> int | None:
        """Count the fits that a control draws from, or return None if each subset gets its own."""
        subsets = 2**size.n  # whatever the cap, so that a subset has one error in every space
        is_large = size.rows * subsets > _MOST_CONTROL_ROWS and subsets > 2 * _POOL_FITS
        return _POOL_FITS if self.control and is_large else None

    def rough_seconds(self, size: Size, budget: int | None = None) -> float:
        """Estimate the core-seconds for the subsets of a size, or a `budget` of them.

        It is good to a factor of ten. It follows from the size and never from a clock, since it
        decides how the work divides.
        """
        model = self.registered_model
        if budget or self.split == "per-subset":
            seconds_each = model.fit_seconds(size.of_largest_subset, self.params)
        elif size.of_largest_subset.n < size.n:
            seconds_each = model.capped_seconds(size, self.params)
        else:
            seconds_each = (model.subcube_seconds or model.fit_seconds)(size, self.params)
        subsets = self.pool(size) or budget or size.subsets
        return seconds_each * subsets * self.scores_per_subset

    @property
    def json_params(self) -> dict[str, Any]:
        """The model's parameters, in a form that JSON gives back unchanged."""
        return _pack_keys(dict(self.params))

    def with_repeated_splits(self, repeats: int, grouped: bool) -> "Settings":
        """Return these settings with `repeats` random splits in place of folds or given splits."""
        split = "shared" if self.split == "given" else self.split
        stratify = self.stratify and not grouped
        return replace(self, split=split, repeats=repeats, folds=None, stratify=stratify)

    def as_json(self) -> dict[str, Any]:
        """Return the settings as plain values for a store's header."""
        plain = self.__getstate__() | {"model": str(self.model), "params": self.json_params}
        if callable(self.metric):
            plain["metric"] = f"{self.metric.__module__}.{self.loss.name}"
        # Stores that hold classes without weights have never named these, and keys depend on that.
        unnamed = [("task", CLASSIFICATION), ("weighted", False)]
        return {name: value for name, value in plain.items() if (name, value) not in unnamed}

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> "Settings":
        """Rebuild the settings that `as_json` described."""
        return cls(**{**plain, "params": cls.params_from_json(plain["params"])})

    @staticmethod
    def params_from_json(plain: Mapping[str, Any]) -> dict[str, Any]:
        """Rebuild the parameters that `json_params` described."""
        return _unpack_keys(plain)


def _pack_keys(value: Any) -> Any:
    """List as pairs each mapping whose keys JSON would turn into text, such as `{0: 1, 1: 9}`."""
    if isinstance(value, list):
        return list(map(_pack_keys, value))
    if not isinstance(value, dict):
        return value
    pairs = [[key, _pack_keys(item)] for key, item in value.items()]
    return dict(pairs) if all(isinstance(key, str) for key in value) else {_PAIRS: pairs}


def _unpack_keys(value: Any) -> Any:
    """Undo `_pack_keys`."""
    if isinstance(value, list):
        return list(map(_unpack_keys, value))
    if not isinstance(value, dict):
        return value
    return {key: _unpack_keys(item) for key, item in value.get(_PAIRS, value.items())}
