"""The balanced error of classes whose test rows have no small common multiple."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

import featscape as fs
from featscape.scoring.arguments import make_problem
from featscape.scoring.scorer import make_scorer


@pytest.mark.long_compile
def test_many_classes_of_unlike_sizes_get_their_balanced_error_to_six_digits():
    y = np.repeat(np.arange(12), [23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71])
    X = y[:, np.newaxis] + np.random.default_rng(0).normal(size=(len(y), 2))
    options = {"metric": "balanced", "folds": 2}
    scorer = make_scorer(make_problem(X, y, **options))
    truth = np.concatenate([y[scorer.splits.get(fold).test] for fold in (0, 1)])
    predicted = np.concatenate([scorer.predict(3, fold) for fold in (0, 1)])
    expected = 1 - balanced_accuracy_score(truth, predicted)
    assert fs.evaluate(X, y, **options).error(3) == pytest.approx(expected, abs=1e-7)
