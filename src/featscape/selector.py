"""Exhaustive feature selection as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from featscape.api import score_all
from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.scoring.arguments import Column, make_problem
from featscape.scoring.settings import DEFAULT_REPEATS


class ExhaustiveSelector(SelectorMixin, BaseEstimator):
    """Score every subset, and keep the one with the lowest error + `epsilon` x size.

    Among equals, the smallest wins. The parameters are those of `featscape.evaluate`.

    Attributes:
        landscape_: The `Landscape` of all the subsets.
        best_features_: The names of the features chosen.
        best_error_: Their error in the search. It is optimistic, being the best of 2**n.
        support_: For each column, whether it is kept.
    """

    def __init__(
        self,
        model: Any = "tree",
        *,
        epsilon: EpsilonLike = 0,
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
        threads: int = 1,
        progress: bool | None = None,
    ) -> None:
        self.model = model
        self.epsilon = epsilon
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
        self.threads = threads
        self.progress = progress

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> "ExhaustiveSelector":
        """`repeats=None` means 32 random splits, or one round of `folds` or of a splitter."""
        settings = self.get_params(deep=False)
        epsilon = parse_epsilon(settings.pop("epsilon"))
        # A DataFrame may hold categories, which must not be made numbers.
        is_frame = isinstance(X, pd.DataFrame)
        cells, labels = validate_data(
            self,
            X,
            y,
            dtype=None if is_frame else np.float64,
            ensure_all_finite=False if is_frame else "allow-nan",
            ensure_min_samples=2,
        )
        check_classification_targets(labels)
        if self.repeats is None:
            is_random = isinstance(self.split, str) and self.folds is None
            settings["repeats"] = DEFAULT_REPEATS if is_random else 1
        threads, progress = settings.pop("threads"), settings.pop("progress")
        problem = make_problem(X if is_frame else cells, labels, groups=groups, **settings)
        self.landscape_ = score_all(problem, threads, progress)
        best = self.landscape_.optima(epsilon, limit=1).iloc[0]
        self.best_features_, self.best_error_ = best["features"], float(best["error"])
        self.support_ = problem.columns_of(np.array([best["subset"]]))[0]
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        return tags
