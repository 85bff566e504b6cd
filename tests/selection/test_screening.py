"""Screening ranks the features of a wide table, and passes those that beat chance."""

import naive_screening
import numpy as np
import pytest

from featscape.scoring.arguments import make_problem
from featscape.selection import screening


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_linear_tests_equal_their_slow_twin(classes):
    rng = np.random.default_rng(classes)
    X = rng.uniform(-1, 1, (80, 25)) + rng.uniform(-0.5, 0.5, (80, 1))
    y = X[:, [3, 9, 20]] @ [2, -1.5, 1] + rng.normal(0, 0.4, 80)
    targets = y[:, np.newaxis]
    if classes:
        y = y.argsort().argsort() * classes // 80
        targets = np.eye(classes)[y, 1:]
    problem = make_problem(X, y)
    regression = screening._Regression(problem, X, problem.feature_of)
    alone = regression.chances()
    expected = [naive_screening.chance(X, targets, [], column) for column in range(25)]
    assert alone == pytest.approx(expected, rel=1e-6, abs=0)
    passing = naive_screening.passing_alone(X, targets, screening._FALSE_DISCOVERY_RATE)
    assert screening._passing_alone(alone) == passing != []
    added = naive_screening.select_forward(X, targets, screening._CHANCE_OF_A_STEP)
    assert regression.select_forward() == added and {3, 9} <= set(added)


def test_features_that_matter_only_together_pass():
    X = np.random.default_rng(0).normal(size=(300, 40))
    order, passed = screening.screen(make_problem(X, X[:, 11] * X[:, 30] > 0))
    assert {11, 30} <= set(order[:passed]) and passed < 8
    assert sorted(order) == list(range(40))


def test_little_of_wide_noise_passes():
    rng = np.random.default_rng(0)
    assert screening.screen(make_problem(rng.normal(size=(50, 2000)), np.arange(50) % 2)).passed < 3
