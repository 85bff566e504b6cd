"""Exhaustive feature selection as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from featscape.api import score_all, score_some
from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import features_of
from featscape.scoring.arguments import Column, make_problem
from featscape.scoring.problem import Problem
from featscape.scoring.settings import default_repeats
from featscape.selection.recommending import recommend_for


class ExhaustiveSelector(SelectorMixin, BaseEstimator):
    """Keep the features that `featscape.recommend` does, whose parameters these are.

    Given an `epsilon`, keep the subset with the lowest error + `epsilon` x size instead, and the
    smallest of several.

    Attributes:
        recommendation_: The `Recommendation`, with the error to expect. None with an `epsilon`.
        landscape_: The `Landscape` of all the subsets, or the `Sample` if there is a `budget`.
        best_features_: The names of the features chosen.
        best_error_: Their error in the search. It is optimistic, being the best of many.
        support_: For each column, whether it is kept.
    """

    def __init__(
        self,
        model: Any = "tree",
        *,
        epsilon: EpsilonLike | None = None,
        costs: Mapping[str, float] | Sequence[float] | None = None,
        max_size: int | None = None,
        budget: int | None = None,
        params: Mapping[str, Any] | None = None,
        split: Any = "shared",
        repeats: int | None = None,
        test_size: float = 0.3,
        folds: int | None = None,
        stratify: bool = False,
        metric: str = "error",
        ties: str = "random",
        seed: int = 0,
        always: Sequence[Column] = (),
        feature_groups: Mapping[str, Sequence[Column]] | None = None,
        keep: Sequence[Column] = (),
        threads: int = 1,
        progress: bool | None = None,
    ) -> None:
        self.model = model
        self.epsilon = epsilon
        self.costs = costs
        self.max_size = max_size
        self.budget = budget
        self.params = params
        self.split = split
        self.repeats = repeats
        self.test_size = test_size
        self.folds = folds
        self.stratify = stratify
        self.metric = metric
        self.ties = ties
        self.seed = seed
        self.always = always
        self.feature_groups = feature_groups
        self.keep = keep
        self.threads = threads
        self.progress = progress

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> "ExhaustiveSelector":
        """`repeats=None` means 32 random splits, or one round of `folds` or of a splitter."""
        settings = self.get_params(deep=False)
        for name in ("epsilon", "costs", "max_size", "budget", "threads", "progress"):
            del settings[name]
        if self.repeats is None:
            settings["repeats"] = default_repeats(self.split, self.folds)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, skip_check_array=True)
        else:
            X, y = validate_data(
                self, X, y, dtype=None, ensure_all_finite=False, ensure_min_samples=2
            )
        problem = make_problem(X, y, groups=groups, choosing=True, **settings)
        subset = self._recommend(problem) if self.epsilon is None else self._minimise(problem)
        self.best_features_ = features_of(subset, problem.feature_names)
        self.support_ = problem.columns_of(np.array([subset], object))[0]
        return self

    def _recommend(self, problem: Problem) -> int:
        self.recommendation_ = choice = recommend_for(
            problem, self.costs, self.max_size, self.budget, self.threads, self.progress
        )
        self.landscape_, self.best_error_ = choice.landscape, choice.search_error
        return choice.subset

    def _minimise(self, problem: Problem) -> int:
        if self.costs is not None or self.max_size is not None:
            raise FeatscapeError("costs and max_size go with a recommendation; leave epsilon out")
        assert self.epsilon is not None
        epsilon = parse_epsilon(self.epsilon)
        if self.budget is None:
            land: Any = score_all(problem, self.threads, self.progress)
        else:
            land = score_some(problem, self.budget, [epsilon], self.threads, self.progress)
        subset = land.best_subset(epsilon)
        self.recommendation_, self.landscape_, self.best_error_ = None, land, land.error(subset)  # type: ignore[assignment]
        return subset

    def transform(self, X: Any) -> Any:
        """A DataFrame stays one, with its names and types."""
        if not isinstance(X, pd.DataFrame):
            return super().transform(X)
        check_is_fitted(self)
        validate_data(self, X, reset=False, skip_check_array=True)
        return X.loc[:, self.support_]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
