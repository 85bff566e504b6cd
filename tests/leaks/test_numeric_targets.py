"""The three checks, when the target is a number."""

import leaky_tables as tables
import numpy as np
import pytest

import featscape as fs
from featscape.leaks.copies import find_copies
from featscape.leaks.giveaways import find_giveaways
from featscape.leaks.guarding import guard_against_leaks
from featscape.scoring.arguments import make_problem

DISGUISES = {
    "other units": lambda rng, y: 32 - 1.8 * y,
    "a logarithm": lambda rng, y: np.log(y),
    "a close measurement": lambda rng, y: y * rng.normal(1, 0.05, len(y)),
    "named bands": lambda rng, y: np.array(list("qwertyui"))[y.argsort().argsort() * 8 // len(y)],
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_copies_share_their_target(rng):
    X, y = tables.noise(rng, 200), rng.normal(size=200)
    rows = np.append(np.arange(200), rng.integers(0, 200, 60))
    assert (find_copies(tables.problem(X.iloc[rows], y[rows])) == rows).all()
    assert (
        guard_against_leaks(
            tables.problem(X.iloc[rows], y[rows], groups=np.arange(260) % 259)
        ).copies
        == 60
    )
    assert find_copies(tables.problem(X.iloc[rows], rng.normal(size=260))) is None


def test_the_repeats_of_a_coarse_table_are_no_copies(rng):
    X = tables.noise(rng, 1000).round()
    y = (X.m0 + rng.normal(size=1000)).round()
    assert find_copies(tables.problem(X, y, task="regression")) is None


def test_subjects_stop_it_until_they_are_groups(rng):
    X, _, owners = tables.subjects(rng, 40, 6)
    X["who"], y = owners, rng.normal(size=40)[owners] + rng.normal(0, 0.4, 240)
    with pytest.raises(fs.FeatscapeError, match=r"'who' seems to identify.*above the median"):
        guard_against_leaks(make_problem(X, y))
    assert guard_against_leaks(make_problem(X, y, groups=owners)).copies == 0


def test_a_rating_that_drives_the_target_is_no_subject(rng):
    X = tables.noise(rng, 600).assign(age=rng.integers(18, 80, 600))
    problem = make_problem(X, X.age + rng.normal(0, 6, 600))
    assert guard_against_leaks(problem) is problem and find_giveaways(problem) == []


@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_target_is_named_in_disguise(rng, disguise):
    y = rng.lognormal(size=300)
    X = tables.noise(rng, 300).assign(later=DISGUISES[disguise](rng, y))
    assert [found.column for found in find_giveaways(tables.problem(X, y))] == ["later"]


def test_the_note_on_a_giveaway_speaks_of_the_target(rng):
    X = tables.noise(rng, 100, 2)
    (note,) = fs.recommend(X, 3 * X.m1, model="linear", repeats=1).notes
    assert note.startswith(
        "The target is given away by a single column: m1 (R² of the ranks 1.000)"
    )


def test_copies_with_scattered_times_are_tested_in_their_share_of_the_table(rng):
    X, y, originals = tables.oversampled(rng)
    times = rng.permutation(len(y))
    guarded = guard_against_leaks(tables.problem(X, y, time=times))
    for original in range(200):
        (time,) = set(guarded.times[originals == original])
        assert time in times[originals == original]
    assert 0.4 < fs.recommend(X, y, model="tree", time=times, repeats=2).baseline < 0.6
