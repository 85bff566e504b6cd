"""The model `kernel` is kernel ridge regression."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from featscape.scoring.models import kernel_estimator
from featscape.scoring.models.kernel_estimator import KernelClassifier, KernelRegressor

ROWS, GAMMA, ALPHA = 40, 1.5, 0.3
RNG = np.random.default_rng(0)
X, NEW_ROWS = RNG.normal(size=(2, ROWS, 3)) * [1, 2, 0.5] + 7
AMOUNT = np.sin(X[:, 0]) + 0.1 * RNG.normal(size=ROWS)
UNEVEN = RNG.uniform(0.5, 2, ROWS)

with_and_without_weights = pytest.mark.parametrize(
    "weights", [np.ones(ROWS), UNEVEN / UNEVEN.mean()], ids=["plain", "weighted"]
)


def ridge():
    return KernelRidge(alpha=ALPHA, kernel="rbf", gamma=GAMMA / X.var(axis=0).sum())


@with_and_without_weights
def test_with_every_row_a_centre_it_is_scikit_learns(weights, monkeypatch):
    monkeypatch.setattr(kernel_estimator, "_ROWS_AT_ONCE", 16)
    mean = np.average(AMOUNT, weights=weights)
    expected = ridge().fit(X, AMOUNT - mean, weights).predict(NEW_ROWS) + mean
    model = KernelRegressor(GAMMA, ALPHA, random_state=0).fit(X, AMOUNT, 1000 * weights)
    assert model.predict(NEW_ROWS) == pytest.approx(expected, abs=1e-4)


@with_and_without_weights
def test_the_softmax_gets_the_scores_of_refitting_without_each_row(weights, monkeypatch):
    labels, seen, fit_softmax = np.digitize(AMOUNT, [0, 0.7]), [], kernel_estimator._fit_softmax

    def record(scores, *others):
        seen.append(scores)
        return fit_softmax(scores, *others)

    monkeypatch.setattr(kernel_estimator, "_fit_softmax", record)
    model = KernelClassifier(GAMMA, ALPHA, random_state=0).fit(X, labels, weights)
    shares = np.bincount(labels, weights) / ROWS
    centred = np.eye(3)[labels] - shares
    for row in range(ROWS):
        others = np.arange(ROWS) != row
        refitted = ridge().fit(X[others], centred[others], weights[others])
        assert seen[0][row] == pytest.approx(refitted.predict(X[[row]])[0] + shares, abs=1e-4)
    assert np.average(model.predict_proba(X), 0, weights) == pytest.approx(shares, abs=0.05)
