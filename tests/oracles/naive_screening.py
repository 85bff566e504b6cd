"""Screen numeric columns slowly, with one least-squares fit for each test."""

import numpy as np
from scipy import stats


def residuals(columns, targets):
    design = np.column_stack([np.ones(len(targets)), columns])
    return targets - design @ np.linalg.lstsq(design, targets, rcond=None)[0]


def chance(X, targets, added, column):
    """Return the p-value of the F test that the targets explain a column, given those `added`."""
    without = np.square(residuals(X[:, added], X[:, column])).sum()
    with_them = np.square(residuals(np.column_stack([X[:, added], targets]), X[:, column])).sum()
    gained = targets.shape[1]
    left = len(X) - 1 - len(added) - gained
    return stats.f.sf((without - with_them) / gained / (with_them / left), gained, left)


def select_forward(X, targets, chance_of_a_step):
    added = []
    while others := [column for column in range(X.shape[1]) if column not in added]:
        lowest, best = min((chance(X, targets, added, column), column) for column in others)
        if lowest * len(others) > chance_of_a_step:
            break
        added.append(best)
    return added


def passing_alone(X, targets, false_discovery_rate):
    chances = [chance(X, targets, [], column) for column in range(X.shape[1])]
    adjusted = stats.false_discovery_control(chances)
    return [column for column in np.argsort(chances) if adjusted[column] <= false_discovery_rate]
