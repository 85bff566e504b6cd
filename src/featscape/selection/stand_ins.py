"""Find the features that can take the place of a chosen one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from featscape.core.blas import one_thread
from featscape.core.subsets import positions_of
from featscape.scoring.preprocessing import preprocess, table_columns
from featscape.scoring.problem import Problem
from featscape.selection.thinning import thin_keeping_rare_classes

# Where a swap's error has only to be looked up, all features are tried, up to so many.
MOST_SWAPPED_IN = 100
# Otherwise a few are tried that go with the chosen one this closely, in about so many rows.
_MOST_RIVALS, _LEAST_CORRELATION, _CORRELATED_ROWS = 3, 0.6, 1000
# In a longer list than this, no one feature matters enough to have a stand-in.
_LONGEST_LIST = 36


def find_stand_ins(
    problem: Problem,
    subset: int,
    errors_of: Callable[[list[int]], Any],
    tolerance: float,
    tries_all: bool,
) -> dict[str, tuple[str, ...]]:
    """List the stand-ins of each feature of a subset that has any, the best first.

    A stand-in wins back half of what dropping the feature loses, and leaves the error within the
    `tolerance` of the subset's. Unless it `tries_all` the other features, it must also be
    correlated with the one that it replaces.
    """
    n, names = problem.n, problem.feature_names
    chosen = positions_of(subset, n)
    others = sorted(set(range(n)) - set(chosen))
    if not others or not 0 < len(chosen) <= _LONGEST_LIST:
        return {}
    rivals = dict.fromkeys(chosen, others) if tries_all else _correlated_with(problem, chosen)
    stand_ins = {}
    for feature in filter(rivals.get, chosen):
        without = subset ^ (1 << (n - 1 - feature))
        swapped = [without | (1 << (n - 1 - rival)) for rival in rivals[feature]]
        error, error_without, *errors_swapped = errors_of([subset, without, *swapped])
        limit = error + min((error_without - error) / 2, tolerance)
        ranked = sorted(
            zip(errors_swapped, (names[rival] for rival in rivals[feature]), strict=True)
        )
        if good_enough := tuple(name for swapped_error, name in ranked if swapped_error <= limit):
            stand_ins[names[feature]] = good_enough
    return stand_ins


def _correlated_with(problem: Problem, chosen: list[int]) -> dict[int, list[int]]:
    """Return, for each chosen feature, the few others that go with it most closely."""
    problem = thin_keeping_rare_classes(problem.without_held_out(), _CORRELATED_ROWS)
    cells, origins = preprocess(table_columns(problem), np.arange(len(problem.y)), scale=True)
    cells = cells - cells.mean(axis=0)
    cells /= np.linalg.norm(cells, axis=0).clip(min=np.finfo(float).tiny)
    feature_of, rivals = problem.feature_of[origins], {}
    for feature in chosen:
        with one_thread():
            correlations = np.abs(cells[:, feature_of == feature].T @ cells).max(axis=0, initial=0)
        closeness = np.zeros(problem.n + 1)  # ALWAYS is -1, so it takes the last entry
        np.maximum.at(closeness, feature_of, correlations)
        closeness[[*chosen, -1]] = 0
        closest = np.argsort(-closeness, kind="stable")[:_MOST_RIVALS]
        rivals[feature] = closest[closeness[closest] >= _LEAST_CORRELATION].tolist()
    return rivals
