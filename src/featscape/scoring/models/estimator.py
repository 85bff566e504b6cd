"""Score subsets with a scikit-learn estimator, one fit at a time."""

import inspect
import pkgutil
import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from featscape.core import interrupts
from featscape.core.command import is_command
from featscape.core.errors import FeatscapeError
from featscape.core.spaces import NO_FEATURE
from featscape.core.subsets import blocks
from featscape.scoring.losses import CLASSIFICATION, REGRESSION, Needs
from featscape.scoring.members import ColumnLister, members_of_indices
from featscape.scoring.models import MODELS, wrong_task
from featscape.scoring.models.fit_process import call_in_process, can_send
from featscape.scoring.models.fitting import fit_and_predict, weight_keyword
from featscape.scoring.preprocessing import preprocess, table_columns
from featscape.scoring.problem import Problem, RowPair
from featscape.scoring.scorer import Scorer
from featscape.scoring.settings import Settings
from featscape.scoring.splits import subset_key
from featscape.scoring.targets import Classes, Target

# From this many rows on, one fit may take seconds.
_MIN_ROWS_FOR_A_PROCESS = 5000
# On a shared split, the columns of so many subsets are prepared at once.
_SUBSETS_PER_BLOCK = 256
_TASKS = {"classifier": CLASSIFICATION, "regressor": REGRESSION}


class EstimatorScorer(Scorer):
    """This scorer fits a fresh copy of an estimator for each subset and split.

    Attributes:
        frame: The user's DataFrame, if the estimator takes that and not an array.
        prepares_columns: Whether the estimator takes prepared columns, as all but pipelines do.
        scales_columns: Whether those are standardised.
        divides_priors: Whether classes are balanced afterwards, as the estimator cannot weigh them.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._model = make_estimator(problem.settings)
        self._columns = table_columns(self.problem)
        self._lister = ColumnLister(self.problem, np.arange(len(problem.feature_of)))
        self._is_users_object = not isinstance(problem.settings.model, str)
        params = self._model.get_params()
        # A pipeline that picks columns gets a DataFrame. Any other gets categories as codes.
        picks_columns = any(isinstance(value, ColumnTransformer) for value in params.values())
        self.frame = self.problem.frame if picks_columns else None
        is_named_model = problem.settings.registered_model.name in MODELS
        self._balanced = self.units.loss.balances_classes and is_named_model
        if self._balanced and "class_weight" in params and params["class_weight"] is None:
            self._model.set_params(class_weight="balanced")
        self.divides_priors = self._balanced and "class_weight" not in params
        self.prepares_columns = not isinstance(self._model, Pipeline)
        # Some models, such as MultinomialNB, cannot take the negative values of scaling.
        self.scales_columns = not (
            self._is_users_object or self._model.__sklearn_tags__().input_tags.positive_only
        )
        self._check_predictions()
        if problem.weights is not None and weight_keyword(self._model) is None:
            warnings.warn(
                f"{type(self._model).__name__} takes no sample_weight, so the rows' weights count "
                "in testing, and not in training.",
                stacklevel=2,
            )

    @interrupts.interruptible
    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        """Fit each subset on its own, and return errors of shape (repeats, subsets)."""
        members = members_of_indices(subsets, self.problem.n)
        return self.score_members(members, repeats or range(self.splits.count))

    @interrupts.interruptible
    def score_members(self, members: NDArray[np.int64], repeats: range) -> NDArray:
        """Fit each row of features on its own. Those that share a split are prepared together."""
        errors = np.empty((len(repeats), len(members)), self.dtype)
        keys = self.splits.keys_of(members)[:, np.newaxis]
        for block in blocks(len(members), 1 if self.splits.per_subset else _SUBSETS_PER_BLOCK):
            own_columns = self._list_columns(members[block])
            all_columns = np.unique(np.concatenate(own_columns))
            for row, repeat in enumerate(repeats):
                split = self.splits.rows(repeat, int(keys[block.start, 0]))
                cells, origins = self._prepare(all_columns, split[0])
                for index, columns in enumerate(own_columns, block.start):
                    interrupts.raise_if_stopped()
                    table = self._pick(cells, origins, columns)
                    predicted = self._fit_and_predict(table, split, members[index])
                    errors[row, index] = self.units.round_predictions(
                        predicted, split[1], repeat, keys[index]
                    )
        return errors

    @interrupts.interruptible
    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        """Return what the loss needs of the subset's model, for each test row of a split."""
        split = self.splits.rows(repeat, subset_key(subset))
        members = members_of_indices(np.array([subset], object), self.problem.n)
        (columns,) = self._list_columns(members)
        table = self._pick(*self._prepare(columns, split[0]), columns)
        return self._fit_and_predict(table, split, members[0])

    def has_nothing_to_learn(self, X_train: Any, train: Target) -> bool:
        """Tell whether the baseline takes the estimator's place, for these training rows."""
        nothing_varies = not self._is_users_object and (X_train[0] == X_train).all()
        return X_train.shape[1] == 0 or nothing_varies or (train.values == train.values[0]).all()

    def model_for(self, train: Target) -> BaseEstimator:
        """Return a fresh copy of the estimator, with any class weights set for these rows."""
        model = clone(self._model)
        if isinstance(train, Classes):
            for name, weights in _class_weight_params(model).items():
                model.set_params(**{name: self._weights_by_label(weights, np.unique(train.values))})
        return model

    @cached_property
    def _fits_in_a_process(self) -> bool:
        """Whether fits are made in another process, so that Ctrl-C can end a long one."""
        if getattr(self._model, "stops_when_asked", False):
            return False
        is_tall = len(self.problem.y) >= _MIN_ROWS_FOR_A_PROCESS
        return is_tall and not is_command() and can_send(self._model)

    def _list_columns(self, members: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        """Return the columns of each subset, in the table's order."""
        lists = self._lister.list_columns(members)
        return [row[:count] for row, count in zip(lists.columns, lists.counts, strict=True)]

    def _prepare(self, columns: NDArray, train: NDArray) -> tuple[NDArray, NDArray]:
        """Return some columns as the estimator takes them, and the origin of each that results."""
        if not self.prepares_columns or len(columns) == 0:
            return self.problem.X[:, columns], columns
        table = self._columns
        narrow_table = table._replace(
            cells=table.cells[columns],
            n_levels=table.n_levels[columns],
            widths=table.widths[columns],
        )
        cells, origins = preprocess(narrow_table, train, self.scales_columns)
        return cells, columns[origins]

    def _pick(self, cells: NDArray, origins: NDArray, columns: NDArray) -> Any:
        """Return the array or the DataFrame that holds a subset's columns, for all rows."""
        if self.frame is not None:
            return self.frame.iloc[:, columns]
        is_picked = np.isin(origins, columns)
        return np.ascontiguousarray(cells if is_picked.all() else cells[:, is_picked])

    def _check_predictions(self) -> None:
        """Refuse a classifier that has only labels, if the loss needs more."""
        loss = self.units.loss
        has_scores = any(hasattr(self._model, m) for m in ("predict_proba", "decision_function"))
        if loss.needs in (Needs.PROBABILITY, Needs.SCORE) and not has_scores:
            raise FeatscapeError(
                f"the metric {loss.name!r} needs probabilities or scores, and "
                f"{type(self._model).__name__} has neither predict_proba nor decision_function"
            )

    def _fit_and_predict(self, table: Any, split: RowPair, features: NDArray) -> NDArray:
        """Fit the table of some `features`, and return what the loss needs for each test row."""
        train_rows, test_rows = split
        X_train, X_test = table.take(train_rows, axis=0), table.take(test_rows, axis=0)
        train, needs = self.problem.target.take(train_rows), self.units.loss.needs
        if self.has_nothing_to_learn(X_train, train):
            if self._balanced:
                return np.full(len(X_test), train.values.min())
            return train.baseline(needs, len(X_test))
        arguments = (self.model_for(train), X_train, train, X_test, needs, self.divides_priors)
        try:
            if self._fits_in_a_process:
                return call_in_process(fit_and_predict, *arguments)
            return fit_and_predict(*arguments)
        except (ValueError, OverflowError) as error:
            held = np.sort(features[features != NO_FEATURE])
            names = ", ".join(self.problem.feature_names[feature] for feature in held)
            raise FeatscapeError(f"the model failed on the subset ({names}): {error}") from error

    def _weights_by_label(self, weights: dict[Any, float], class_of: NDArray) -> dict[int, float]:
        """Turn weights for the user's classes into weights for the labels that one fit sees."""
        # A key is a class or its text. A look-up by the class itself lets 1 stand for 1.0.
        class_of_key = {str(name): number for number, name in enumerate(self.problem.classes)}
        class_of_key |= {name: number for number, name in enumerate(self.problem.classes)}
        label_of = {number: label for label, number in enumerate(class_of.tolist())}
        by_label = {}
        for key, weight in weights.items():
            if key not in class_of_key:
                raise FeatscapeError(f"class_weight names {key!r}, which is not a class")
            if class_of_key[key] in label_of:
                by_label[label_of[class_of_key[key]]] = weight
        return by_label


def _class_weight_params(model: BaseEstimator) -> dict[str, dict[Any, float]]:
    """Return the parameters of a classifier, or of its parts, that weigh classes by name."""
    return {
        name: value
        for name, value in model.get_params().items()
        if name.endswith("class_weight") and isinstance(value, dict)
    }


def _instantiate(import_path: str, params: dict[str, Any]) -> BaseEstimator:
    """Make an estimator from its class's path, or raise the reason why that cannot be done."""
    estimator_class = pkgutil.resolve_name(import_path)
    if not (isinstance(estimator_class, type) and hasattr(estimator_class, "predict")):
        raise TypeError("it is not a classifier class, nor a regressor class")
    if not import_path.startswith(("sklearn.", "featscape.")):
        return estimator_class(**params)
    known_names = inspect.signature(estimator_class).parameters
    for name in params:
        if name not in known_names:
            raise TypeError(f"it takes {', '.join(known_names)}, not {name!r}")
    model: Any = estimator_class(**params)
    # scikit-learn checks values only in `fit`, which may be hours away, in a job on a cluster.
    # The check is a private method, so a version that lacks it just reports later.
    if hasattr(model, "_validate_params"):
        model._validate_params()
    return model


def make_estimator(settings: Settings) -> BaseEstimator:
    """Return the unfitted estimator of `settings`, with the seed in each unset `random_state`."""
    entry = settings.registered_model
    try:
        if entry.estimator:
            model = _instantiate(entry.estimator, {**entry.defaults, **settings.params})
        else:
            model = clone(settings.model).set_params(**settings.params)
        task = _TASKS.get(model.__sklearn_tags__().estimator_type)
        if task is None:
            raise TypeError("it is not a classifier, nor a regressor")
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise FeatscapeError(f"cannot use the model {settings.model!r}: {error}") from error
    if task != settings.task:
        raise wrong_task(f"the model {settings.model!r}", settings.task)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, settings.seed))
