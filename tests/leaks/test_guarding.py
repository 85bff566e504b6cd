"""A recommendation keeps copies together, stops at subjects, and names a giveaway."""

import json

import leaky_tables as tables
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import featscape as fs
from featscape.core.spaces import Cube
from featscape.leaks.giveaways import find_giveaways
from featscape.leaks.guarding import guard_against_leaks
from featscape.scoring.arguments import make_problem
from featscape.scoring.holdout import hold_out
from featscape.scoring.splits import Splits
from featscape.selection.nesting import inner_problem, outer_split, plan_nesting

CHOOSERS = [fs.recommend, lambda X, y: fs.ExhaustiveSelector().fit(X, y)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_table_with_no_leak_is_left_as_it_is(rng):
    X = tables.noise(rng, 200)
    y = X.m0 + rng.normal(size=200) > 0
    problem = tables.problem(X, y, split="per-subset")
    assert guard_against_leaks(problem) is problem
    assert fs.recommend(X, y, model="tree").notes == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_odd_tables_are_guarded_or_refused_by_their_cause(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([4, 9, 30, 200]), rng.integers(1, 6)
    X = rng.integers(0, rng.choice([1, 2, 6, 15, 1000], columns), (rows, columns)).astype(float)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.3, 1], columns)] = np.nan
    drawn = np.sort(np.append([0, 1], rng.integers(0, rows, rng.integers(1, 4) * rows)))
    X, y = X[drawn], drawn % rng.choice([2, 3])
    groups = drawn // 2 if seed % 3 == 0 else None
    problem = make_problem(X, y, groups=groups)
    assert all(giveaway.error < 0.1 for giveaway in find_giveaways(problem))
    try:
        guarded = guard_against_leaks(problem)
    except fs.FeatscapeError as error:
        assert "subjects" in str(error) or "Copies" in str(error)
    else:
        if groups is None and guarded.copies:
            first_of_group = np.unique(guarded.row_groups, return_index=True)[1]
            np.testing.assert_array_equal(X, X[first_of_group[guarded.row_groups]])


def test_oversampled_noise_is_not_recommended(rng):
    X, y, _ = tables.oversampled(rng)
    choice = fs.recommend(X, y, model="tree")
    assert (choice.features, choice.copies) == ([], 150)
    assert choice.low < 0.5 < choice.high
    assert "150 rows are copies" in repr(choice)
    assert "150 rows are copies" in json.loads(json.dumps(choice.as_json()))["notes"][0]
    # A plain landscape takes the rows as they are.
    assert fs.evaluate(X, y, repeats=8).error(0b111) < 0.2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"split": "per-subset"},
        {"stratify": True},
        {"folds": 4, "stratify": True},
        {"metric": "balanced"},
        {"split": KFold(4, shuffle=True, random_state=0)},
        {"groups": np.append(np.arange(200) // 2, 100 + np.arange(150))},
    ],
)
def test_no_split_parts_a_row_from_its_copies(rng, options):
    X, y, originals = tables.oversampled(rng)
    problem = guard_against_leaks(tables.problem(X, y, **options))
    nesting = plan_nesting(problem.settings, len(y), Cube(problem.n))
    splits = Splits(problem)
    pairs = [splits.get(repeat)[:2] for repeat in range(splits.count)]
    for fold in range(nesting.searches):
        pairs.append(outer_split(problem, nesting, fold))
        inner = inner_problem(problem, nesting, fold)
        searched = np.flatnonzero(~inner.held_out)
        pairs.append([searched[rows] for rows in Splits(inner.without_held_out()).get(0)[:2]])
    if not problem.given_splits:
        held_out = hold_out(problem, 0.3).held_out
        pairs.append((~held_out, held_out))
    for train, test in pairs:
        assert not set(originals[train]) & set(originals[test])
        if "groups" in options:
            assert not set(options["groups"][train]) & set(options["groups"][test])


@pytest.mark.parametrize("options", [{"split": "per-subset"}, {"stratify": True}])
def test_a_setting_that_gives_way_to_copies_is_named(rng, options):
    X, y, _ = tables.oversampled(rng)
    with pytest.warns(UserWarning, match="Copies of rows stay on one side"):
        assert fs.recommend(X, y, model="tree", **options).features == []


@pytest.mark.long_compile
def test_balanced_error_works_on_many_classes_with_copies(rng):
    y = np.arange(360) % 9
    X = tables.noise(rng, 360, 2).assign(signal=y + rng.normal(0, 0.5, 360))
    choice = fs.recommend(pd.concat([X, X]), np.tile(y, 2), model="tree", metric="balanced")
    assert choice.features == ["signal"]
    # Each of the 8 borders between classes lies one standard deviation from both.
    assert choice.low < 2 * 8 * 0.1587 / 9 < choice.high

    problem = guard_against_leaks(
        tables.problem(pd.concat([X, X]), np.tile(y, 2), repeats=32, metric="balanced")
    )
    splits = Splits(problem)
    tested = np.bincount(np.concatenate([problem.y[splits.get(k).test] for k in range(32)]))
    assert tested * splits.units.mistake_weights / splits.units.denominators.sum() == pytest.approx(
        1 / 9
    )


def test_copies_within_the_users_groups_change_nothing(rng):
    X, y, originals = tables.oversampled(rng)
    problem = tables.problem(X, y, groups=originals // 2)
    assert guard_against_leaks(problem) is problem


def test_copies_that_join_all_the_groups_are_refused_by_their_cause(rng):
    X, y, _ = tables.oversampled(rng)
    with pytest.raises(fs.FeatscapeError, match="Copies of rows lie in different groups"):
        fs.recommend(X, y, np.arange(350) % 10)


def test_copies_that_differ_in_an_ignored_column_are_copies(rng):
    X, y, _ = tables.oversampled(rng)
    data = fs.read_table(X.assign(row=range(350), y=y), "y", ignore="row")
    assert fs.recommend(data.X, data.y, model="tree").copies == 150


def visits(rng):
    """Return sixty subjects with five visits each, whom an exact age gives away."""
    X, y, owners = tables.subjects(rng, 60, 5)
    return X.assign(age=rng.uniform(20, 80, 60).round(3)[owners]), y, owners


@pytest.mark.parametrize("choose", CHOOSERS)
@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_subjects_stop_a_choice_with_the_evidence_and_the_ways_on(rng, choose, form):
    X, y, _ = visits(rng)
    expected = r"(?s)subjects, of which there are 60.* 0% .* 51% .*`group_by`.*`ignore`.*`keep`"
    with pytest.raises(fs.FeatscapeError, match=expected):
        choose(form(X), y)


def test_groups_or_keep_settle_it(rng):
    X, y, owners = visits(rng)
    assert fs.recommend(X, y, owners, model="tree").error > 0.35
    assert fs.recommend(X, y, model="tree", keep="age").features == ["age"]


def test_a_category_named_like_an_id_is_a_feature(rng):
    X = tables.noise(rng, 300, 1).assign(
        customer=rng.choice(["new", "returning", "vip"], 300), key=rng.integers(0, 12, 300)
    )
    y = (X.customer == "vip") ^ (rng.random(300) < 0.15)
    assert fs.recommend(X, y, model="tree").features == ["customer"]


def test_a_giveaway_is_named_beside_the_answer(rng):
    y = rng.integers(0, 2, 200)
    choice = fs.recommend(tables.noise(rng, 200).assign(refund=1 - y), y, model="tree")
    assert (choice.features, choice.giveaways) == (["refund"], {"refund": 0})
    assert "given away by a single column: refund (error 0.0%)" in repr(choice)
