"""Offer the model `kernel`: ridge regression on Gaussian bumps around some of the training rows.

This is kernel ridge regression in Nyström's approximation, whose time is linear in the rows. With
C the bumps' values at the rows, W their values at their own centres, and D the rows' weights,

    coefficients = (C'DC + alpha W)^-1 C'D (y - mean)

The classifier regresses each class's indicator. A softmax then turns those scores into
probabilities. It is fitted to the scores that the rows get when each is left out, which ridge
regression gives without fitting again.
"""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils._param_validation import Interval, StrOptions

from featscape.core.interrupts import raise_if_stopped
from featscape.core.subsets import blocks

_ROWS_AT_ONCE = 2048
# This share of the mean diagonal is added to it, since centres may coincide.
_JITTER = 1e-9
# The softmax is fitted to at most so many rows, until a step is this short or for so many steps.
_SOFTMAX_ROWS, _SHORT_STEP, _MOST_STEPS = 4096, 0.02, 12
# Far from the solution, a whole step of Newton's method overshoots.
_LONGEST_STEP = 4
_FIRST_SLOPE = 4.0


class _KernelRidge(BaseEstimator):
    """This holds what the classifier and the regressor have in common.

    Args:
        gamma: A bump falls to 1/e at a squared distance of the columns' total variance over this.
        alpha: The penalty on a rough fit.
        n_centres: The most bumps. Their centres are training rows, drawn at random.
        random_state: The seed of that draw.
    """

    # It looks at the stop flag between blocks of rows, so it needs no process of its own.
    stops_when_asked = True
    _parameter_constraints: ClassVar[dict[str, list]] = {
        "gamma": [Interval(Real, 0, None, closed="neither")],
        "alpha": [Interval(Real, 0, None, closed="neither")],
        "n_centres": [Interval(Integral, 1, None, closed="left")],
        "class_weight": [None, StrOptions({"balanced"})],
    }

    def __init__(
        self, gamma: float = 0.5, alpha: float = 0.1, n_centres: int = 300, random_state: Any = None
    ) -> None:
        self.gamma = gamma
        self.alpha = alpha
        self.n_centres = n_centres
        self.random_state = random_state

    def _bumps(self, X: NDArray) -> Iterator[tuple[slice, NDArray]]:
        """Yield blocks of rows, each with the value of every bump at every row."""
        for block in blocks(len(X), _ROWS_AT_ONCE):
            raise_if_stopped()
            rows = (X[block] - self.origin_) * self.scale_
            # -|x - c|^2 = 2 x.c - |x|^2 - |c|^2
            exponents = rows @ (2 * self.centres_).T
            exponents -= np.square(rows).sum(axis=1, keepdims=True)
            exponents -= np.square(self.centres_).sum(axis=1)
            yield block, np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)

    def _solve(self, X: NDArray, targets: NDArray, weights: NDArray) -> NDArray:
        """Fit `targets[row, output]`, and return the Cholesky factor of C'DC + alpha W."""
        self.n_features_in_ = X.shape[1]
        self.origin_ = X.mean(axis=0)
        self.scale_ = np.sqrt(self.gamma / (X.var(axis=0).sum() or 1))
        drawn = np.random.default_rng(self.random_state).permutation(len(X))[: self.n_centres]
        self.centres_ = (X[drawn] - self.origin_) * self.scale_
        self.intercept_ = weights @ targets / weights.sum()

        system, moments = np.zeros((len(drawn), len(drawn))), 0
        roots = np.sqrt(weights)[:, np.newaxis]
        for block, bumps in self._bumps(X):
            is_here = (block.start <= drawn) & (drawn < block.stop)
            system[is_here] += self.alpha * bumps[drawn[is_here] - block.start]
            bumps *= roots[block]
            system += bumps.T @ bumps
            moments += bumps.T @ ((targets[block] - self.intercept_) * roots[block])
        system[np.diag_indices_from(system)] += _JITTER * system.trace() / len(system)
        factor, self.coef_, _ = lapack.dposv(system.T, moments, overwrite_a=True)
        return factor

    def _outputs(self, X: Any) -> NDArray:
        """Return the fitted function's values by [row, output]."""
        values = [bumps @ self.coef_ for _, bumps in self._bumps(np.asarray(X, np.float64))]
        return np.concatenate(values) + self.intercept_


def _mean_of_one(sample_weight: Any, n_rows: int) -> NDArray:
    """Return the rows' weights, scaled so that `alpha` means the same with and without them."""
    return np.ones(n_rows) if sample_weight is None else sample_weight / np.mean(sample_weight)


class KernelRegressor(RegressorMixin, _KernelRidge):
    """This regressor is kernel ridge regression."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the bumps' coefficients."""
        targets = np.asarray(y, np.float64)[:, np.newaxis]
        self._solve(np.asarray(X, np.float64), targets, _mean_of_one(sample_weight, len(y)))
        return self

    def predict(self, X: Any) -> NDArray:
        """Return a number for each row."""
        return self._outputs(X)[:, 0]


class KernelClassifier(ClassifierMixin, _KernelRidge):
    """This classifier is kernel ridge regression of the classes' indicators, and a softmax."""

    def __init__(
        self,
        gamma: float = 0.5,
        alpha: float = 0.1,
        n_centres: int = 300,
        random_state: Any = None,
        class_weight: str | None = None,
    ) -> None:
        super().__init__(gamma, alpha, n_centres, random_state)
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the bumps' coefficients, and then the softmax."""
        X = np.asarray(X, np.float64)
        self.classes_, labels = np.unique(y, return_inverse=True)
        weights = _mean_of_one(sample_weight, len(X))
        if self.class_weight == "balanced":
            weights = _mean_of_one(weights / np.bincount(labels, weights)[labels], len(X))
        indicators = (labels[:, np.newaxis] == np.arange(len(self.classes_))).astype(np.float64)
        factor = self._solve(X, indicators, weights)

        some = slice(None, None, -(-len(X) // _SOFTMAX_ROWS))
        X, indicators, weights = X[some], indicators[some], weights[some]
        bumps = np.concatenate([bumps for _, bumps in self._bumps(X)])
        residuals = indicators - bumps @ self.coef_ - self.intercept_
        # Left out, a row's residual is over 1 - h, where h = weight x c'(C'DC + alpha W)^-1 c
        whitened = blas.dtrsm(1.0, factor, bumps.T, trans_a=True, overwrite_b=True)
        leverages = weights * np.einsum("ij,ij->j", whitened, whitened)
        left_out = indicators - residuals / np.maximum(1 - leverages, _JITTER)[:, np.newaxis]
        self.slope_, self.offsets_ = _fit_softmax(left_out, indicators, weights)
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """Return each class's probability for each row."""
        return _softmax(self.slope_ * self._outputs(X) + self.offsets_)

    def predict(self, X: Any) -> NDArray:
        """Return each row's likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _softmax(scores: NDArray) -> NDArray:
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def _fit_softmax(scores: NDArray, indicators: NDArray, weights: NDArray) -> tuple[float, NDArray]:
    """Fit softmax(slope x scores + offsets) by Newton's method, and return slope and offsets.

    One row's worth of doubt is spread over the targets, and the offsets have a unit penalty, so
    that the fit stays finite where the scores separate the classes.
    """
    n_rows, n_classes = scores.shape
    targets = (n_rows * indicators + 1 / n_classes) / (n_rows + 1)
    weights = weights[:, np.newaxis]
    slope, offsets = _FIRST_SLOPE, np.zeros(n_classes)
    gradient, hessian = np.empty(n_classes + 1), np.empty((n_classes + 1, n_classes + 1))
    for _ in range(_MOST_STEPS):
        shares = _softmax(slope * scores + offsets)
        weighted, gaps = weights * shares, weights * (shares - targets)
        spread = weighted * (scores - (shares * scores).sum(axis=1, keepdims=True))
        gradient[0], gradient[1:] = np.vdot(gaps, scores), gaps.sum(axis=0) + offsets
        hessian[0, 0] = np.vdot(spread, scores) + 1 / n_rows
        hessian[0, 1:] = hessian[1:, 0] = spread.sum(axis=0)
        hessian[1:, 1:] = np.diag(weighted.sum(axis=0) + 1) - weighted.T @ shares
        step = np.linalg.solve(hessian, gradient)
        length = np.abs(step).max()
        step /= max(1, length / _LONGEST_STEP)
        slope, offsets = slope - step[0], offsets - step[1:]
        if length < _SHORT_STEP:
            break
    return slope, offsets
