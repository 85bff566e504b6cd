"""Offer exhaustive feature selection as a scikit-learn transformer."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from featscape.analysis.scored_subsets import ScoredSubsets
from featscape.api import scope_in_memory, score, threads_for
from featscape.core.declaring import check_options
from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import features_of
from featscape.data.columns import Column
from featscape.data.frames import column_names, select_columns, to_pandas
from featscape.scoring.problem import Problem
from featscape.scoring.study_options import AUTO, CHOOSING_OPTIONS, chooses_model
from featscape.selection.recommendation import Recommendation
from featscape.selection.recommending import problem_for_choosing, problem_to_search, recommend_for


class ExhaustiveSelector(SelectorMixin, BaseEstimator):
    """This transformer keeps the features that `featscape.recommend` does.

    It takes the keywords of `recommend` and of `evaluate`, with the same meanings. Only `groups`,
    `time` and `sample_weight` go to `fit` instead.

    Args:
        model: The classifier or regressor, as for `recommend`, which by default chooses it too.
        epsilon: The price of a feature. If it is given, the selector keeps the subset with the
            lowest error + `epsilon` x size in place of the recommendation, and the smallest of
            several. The default model is then a tree. It quotes no error on new rows, and so
            checks for no dates or leaks.

    Attributes:
        recommendation_: The `Recommendation`, with the error to expect and a fitted
            `estimator`. None with an `epsilon`.
        landscape_: The `Landscape` of the subsets, or the `Sample` if there is a `budget`.
        best_features_: The features chosen: a frame's own labels, or the names of feature groups.
        best_error_: Their error in the search. It is optimistic, being the best of many.
        support_: For each column, whether it is kept.
    """

    recommendation_: Recommendation | None
    landscape_: ScoredSubsets
    _fitted_labels: list | None

    def __init__(
        self,
        model: Any = AUTO,
        *,
        task: str | None = None,
        epsilon: EpsilonLike | None = None,
        costs: Mapping[str, float] | Sequence[float] | None = None,
        max_size: int | None = None,
        budget: int | None = None,
        holdout: float = 0,
        params: Mapping[str, Any] | None = None,
        max_depth: int | None = None,
        min_samples_leaf: int | None = None,
        split: Any = "shared",
        repeats: int | None = None,
        test_size: float = 0.3,
        folds: int | None = None,
        stratify: bool = False,
        metric: str | Callable[..., float] | None = None,
        ties: str = "random",
        seed: int = 0,
        always: Sequence[Column] = (),
        feature_groups: Mapping[str, Sequence[Column]] | None = None,
        feature_names: Sequence[str] | None = None,
        keep: Sequence[Column] = (),
        threads: int = 1,
        progress: bool | None = None,
    ) -> None:
        # scikit-learn requires each argument to be kept as it is, and checked only by `fit`.
        arguments = dict(locals())
        del arguments["self"]
        for name, value in arguments.items():
            setattr(self, name, value)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        time: ArrayLike | Column | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> "ExhaustiveSelector":
        """Score the subsets of the columns of `X`, and choose one.

        Args:
            X: An array, a sparse matrix, or a pandas, polars or Arrow frame.
            y: A class or a number for each row.
            groups: A label for each row, such as its patient. No split divides a group.
            time: A date, time or number for each row, or the column of `X` that holds them, which
                is then never kept. Every split trains on the past and tests on what follows.
            sample_weight: A weight for each row, in training and in testing.

        Returns:
            The selector itself.

        Raises:
            FeatscapeError: If the table or a parameter is unusable. The message names the cause.
        """
        frame = to_pandas(X)
        if isinstance(frame, pd.DataFrame):
            validate_data(self, frame, y, skip_check_array=True)
            self._fitted_labels = frame.columns.tolist()
        else:
            X, y = validate_data(
                self,
                X,
                y,
                accept_sparse=True,
                dtype=None,
                ensure_all_finite=False,
                ensure_min_samples=2,
            )
            self._fitted_labels = None
        if sample_weight is not None and not isinstance(to_pandas(sample_weight), pd.Series):
            sample_weight = np.asarray(sample_weight)  # scikit-learn allows any array-like
        if sample_weight is not None and np.all(np.asarray(sample_weight) == 0):
            # scikit-learn requires these words of an estimator.
            raise FeatscapeError("every sample_weight is zero, which leaves no row to learn from")
        options = self.get_params(deep=False)
        epsilon, threads, progress = map(options.pop, ("epsilon", "threads", "progress"))
        choosing = check_options(CHOOSING_OPTIONS, options)
        scoring = {name: value for name, value in options.items() if name not in choosing}
        make = problem_for_choosing if epsilon is None else problem_to_search
        problem = make(X, y, groups=groups, time=time, sample_weight=sample_weight, **scoring)

        if epsilon is None:
            choice = recommend_for(problem, chooses_model(scoring), threads, progress, **choosing)
            self.recommendation_, self.landscape_ = choice, choice.landscape
            subset, self.best_error_ = choice.subset, choice.search_error
        else:
            self.recommendation_ = None
            self.landscape_ = _score_at(problem, epsilon, choosing, threads, progress)
            subset = self.landscape_.best_subset(epsilon)
            self.best_error_ = self.landscape_.error(subset)
        all_columns = column_names(X, options["feature_names"])  # with that of the time
        own_labels = {}
        if self._fitted_labels is not None and options["feature_names"] is None:
            own_labels = dict(zip(all_columns, self._fitted_labels, strict=True))
        names = features_of(subset, problem.feature_names)
        self.best_features_ = tuple(own_labels.get(name, name) for name in names)
        is_chosen = problem.columns_of(np.array([subset], object))[0]
        self.support_ = np.isin(all_columns, np.array(problem.column_names)[is_chosen])
        return self

    def transform(self, X: Any) -> Any:
        """Keep only the chosen columns.

        Args:
            X: A table with the columns that `fit` saw.

        Returns:
            The chosen columns. A frame stays one of its kind, with its names and types.

        Raises:
            ValueError: If a frame's columns are not those that `fit` saw.
        """
        frame = to_pandas(X)
        if not isinstance(frame, pd.DataFrame):
            return super().transform(X)
        check_is_fitted(self)
        validate_data(self, frame, reset=False, skip_check_array=True)
        positions = self._positions_in(frame.columns.tolist())
        if not positions:
            # These are scikit-learn's words, so that one filter covers all selectors.
            warnings.warn(
                "No features were selected: either the data is too noisy or the selection test "
                "too strict.",
                stacklevel=2,
            )
        if frame is X:
            return X.iloc[:, positions]
        return select_columns(X, frame.columns[positions].tolist())

    def _positions_in(self, labels: list) -> list[int]:
        """Find the chosen columns by their labels, which scikit-learn checks only if text."""
        chosen = np.flatnonzero(self.support_).tolist()
        if self._fitted_labels is None or labels == self._fitted_labels:
            return chosen
        if absent := [label for label in self._fitted_labels if label not in labels]:
            raise FeatscapeError(f"X lacks the column {absent[0]!r}, which it had in fit")
        return [labels.index(self._fitted_labels[position]) for position in chosen]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags


def _score_at(
    problem: Problem,
    epsilon: EpsilonLike,
    choosing: Mapping[str, Any],
    threads: int,
    progress: bool | None,
) -> ScoredSubsets:
    """Score the subsets among which the one of lowest energy at `epsilon` is to be found."""
    if choosing["costs"] is not None or choosing["holdout"]:
        raise FeatscapeError("costs and holdout go with a recommendation; leave epsilon out")
    max_size, budget = choosing["max_size"], choosing["budget"]
    if max_size and budget:
        raise FeatscapeError(
            "with a budget, max_size goes with a recommendation; leave epsilon out"
        )
    scope = scope_in_memory(problem, max_size, budget, [parse_epsilon(epsilon)])
    return score(problem, scope, threads_for(problem, scope, threads, progress))
