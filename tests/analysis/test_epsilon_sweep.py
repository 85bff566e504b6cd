import math
from fractions import Fraction

import naive_analysis as naive
import numpy as np
import pytest
from hypothesis import given
from known_landscapes import additive, exact, nk
from strategies import landscapes

import featscape as fs


def just_after(step):
    return min((step.epsilon + step.next_epsilon) / 2, step.epsilon + 1)


def holding(table, epsilon):
    return table[(table.low <= epsilon) & (epsilon <= table.high)]


def check_steps(land):
    steps = land.optima_by_epsilon()
    assert steps.epsilon.iloc[0] == 0 and steps.next_epsilon.iloc[-1] == math.inf
    for step in steps.itertuples():
        assert step.optima_at == land.counts(step.epsilon)["local_optima"]
        assert step.optima_after == land.counts(just_after(step))["local_optima"]


@given(landscapes())
def test_steps_equal_direct_counts(land):
    check_steps(land)


@pytest.mark.parametrize(
    "values", [nk(6, 3).totals, np.sin(2 * np.arange(64)), [1e-30, 0.1 + 0.2, 0.3, -1e30]]
)
def test_steps_of_long_decimals_equal_direct_counts(values):
    check_steps(fs.Landscape.from_values(values))


@given(landscapes(max_features=5))
def test_intervals_and_path_hold_at_and_between_breakpoints(land):
    intervals, path = land.epsilon_intervals(), land.global_path()
    assert (intervals.low <= intervals.high).all()
    ends = sorted({*intervals.low, *intervals.high, *path.low, *path.high} - {math.inf})
    for epsilon in [*ends, *(end + Fraction(1, 10**9) for end in ends)]:
        energy = exact(land, epsilon)
        assert holding(intervals, epsilon).subset.tolist() == naive.local_optima(energy)
        best, rows = naive.global_optima(energy), holding(path, epsilon)
        assert set(rows.subset) <= set(best) and rows.ties.sum() == len(best)


@given(landscapes())
def test_fronts_equal_brute_force(land):
    error = exact(land)
    for row in land.best_by_size().itertuples():
        rivals = {b: e for b, e in error.items() if b.bit_count() == row.size}
        tied = naive.global_optima(rivals)
        assert (row.subset, row.ties) == (tied[0], len(tied))
    points = {(b.bit_count(), e) for b, e in error.items()}
    front = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
    assert [(b.bit_count(), error[b]) for b in land.pareto_front().subset] == sorted(front)


def test_an_additive_path_drops_each_feature_at_its_worth():
    path = additive([-3, -1, 2, -5]).global_path()
    assert path.bits.tolist() == ["1101", "1001", "0001", "0000"]
    assert path.low.tolist() == [0, 1, 3, 5]
    assert path.high.tolist() == [1, 3, 5, math.inf]


def test_single_features_stay_optimal_for_ever():
    land = fs.Landscape(np.array([[0, 5, 7, 2]], np.uint8), [32])
    intervals = land.epsilon_intervals()
    assert intervals.low.tolist() == [Fraction(3, 32), Fraction(5, 32), 0]
    assert intervals.high.tolist() == [math.inf, math.inf, Fraction(3, 32)]
