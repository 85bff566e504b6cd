"""The compiled tree equals its slow twin, and agrees with scikit-learn."""

import naive_tree as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import featscape as fs
from featscape.core.lane_blocks import can_pick_bytes
from featscape.data.catalog import DATASETS
from featscape.scoring.arguments import make_problem
from featscape.scoring.models.tree import few_levels
from featscape.scoring.models.tree.workspace import MAX_NARROW_ROWS
from featscape.scoring.scorer import make_scorer
from featscape.scoring.splits import Splits

CELLS = [0.0, 1.0, 2.0, 3.0, 2.5, -7.0, 1e-9, np.nextafter(1.0, 2), np.nextafter(1.0, 0), np.nan]


@st.composite
def tables(draw):
    """Draw a small table with ties, gaps, repeated columns and a class of one row."""
    rows, columns = draw(st.integers(4, 16)), []
    for _ in range(draw(st.integers(1, 4))):
        levels = draw(st.sampled_from([1, 2, 4, len(CELLS)]))  # 1 is a constant column
        fresh = st.lists(st.sampled_from(CELLS[:levels]), min_size=rows, max_size=rows)
        columns.append(draw(fresh | st.sampled_from(columns) if columns else fresh))
    y = draw(st.lists(st.integers(0, 2), min_size=rows - 1, max_size=rows - 1))
    lone_row = draw(st.integers(0, rows - 1))
    y.insert(lone_row, 3)
    return np.array(columns).T, np.unique(y, return_inverse=True)[1]


def naive_errors(X, y, subsets, limits=None, **options):
    """Return the slow twin's errors, for each repeat and each of the subsets."""
    splits, n = Splits(make_problem(X, y, **options)), X.shape[1]
    return [
        [
            naive.errors(X, y, splits.get(repeat, b), naive.columns_of(b, n), **(limits or {}))
            for b in subsets
        ]
        for repeat in range(splits.count)
    ]


@settings(max_examples=150)
@given(
    tables(),
    st.sampled_from(["shared", "per-subset"]),
    st.sampled_from(["random", "first"]),
    st.integers(0, 99),
)
def test_every_subset_equals_the_obvious_tree(table, split, ties, seed):
    options = {"split": split, "ties": ties, "seed": seed, "repeats": 2}
    land = fs.evaluate(*table, **options)
    assert land.errors.tolist() == naive_errors(*table, range(2**land.n), **options)


@given(tables(), st.integers(1, 3), st.integers(1, 4))
def test_depth_and_leaf_limits_equal_the_obvious_tree(table, depth, min_leaf):
    land = fs.evaluate(*table, max_depth=depth, min_samples_leaf=min_leaf)
    limits = {"depth": depth, "min_leaf": min_leaf}
    assert land.errors.tolist() == naive_errors(*table, range(2**land.n), limits)


def mixed_table(rows, levels, classes, seed=0):
    """Return a table whose columns have so many levels, with equal classes and a few gaps."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(0, k, rows) for k in levels]).astype(float)
    signal = (X / levels) @ rng.normal(size=len(levels)) + rng.normal(0, 0.3, rows)
    X[rng.random(X.shape) < 0.02] = np.nan
    return X, signal.argsort().argsort() * classes // rows


@pytest.mark.parametrize("min_leaf", [1, 7])
def test_nodes_that_are_swept_equal_the_obvious_tree(min_leaf):
    X, y = mixed_table(330, [2, 10**6, 3, 40, 16, 200, 2, 5, 10**6, 33, 2], classes=4)
    X[:, 8] = X[:, 1]
    subsets = [0b01000000100, 0b11111111111, 0b00010100010, 0b10101011001]
    land = fs.evaluate(X, y, min_samples_leaf=min_leaf)
    assert land.errors[:, subsets].tolist() == naive_errors(X, y, subsets, {"min_leaf": min_leaf})


@pytest.mark.parametrize(
    ("rows", "levels", "min_leaf", "split"),
    [
        (40, [2, 3, 2, 4], 1, "shared"),
        (60, [3, 9, 2], 3, "per-subset"),
        (200, [10**6, 3], 2, "shared"),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_balanced_classes_equal_the_obvious_weighted_tree(rows, levels, min_leaf, split, seed):
    X, y = mixed_table(rows, levels, classes=6, seed=seed)
    y = np.array([0, 0, 0, 1, 1, 2])[y]
    options = {"metric": "balanced", "min_samples_leaf": min_leaf, "split": split, "seed": seed}
    land, scorer = fs.evaluate(X, y, **options), make_scorer(make_problem(X, y, **options))
    for subset in range(2**land.n):
        rows, columns = scorer.splits.get(0, subset), naive.columns_of(subset, land.n)
        expected = naive.predictions(X, y, rows, columns, balanced=True, min_leaf=min_leaf)
        assert scorer.predict(subset).tolist() == expected.tolist()
        wrong = y[rows.test][expected != y[rows.test]]
        assert land.errors[0, subset] == scorer.splits.units.mistake_weights[wrong].sum()


@pytest.mark.parametrize(
    ("rows", "levels", "classes", "limits"),
    [
        (1200, [15] * 16, 2, {}),
        (700, [15, 2, 1, 9, 4, 15, 15, 3, 12, 15], 128, {}),
        (400, [4] * 15, 3, {"min_samples_leaf": 4}),
        (400, [15] * 6, 5, {"max_depth": 4}),
    ],
)
def test_lone_trees_on_few_levels_equal_those_of_a_subcube(rows, levels, classes, limits):
    X, y = mixed_table(rows, levels, classes)
    X = X**2  # so that a threshold's place in a gap depends on the values
    options = {"always": list(range(6, len(levels))), **limits}
    scorer = make_scorer(make_problem(X, y, **options))
    assert few_levels.suits(scorer.table) == can_pick_bytes()
    assert (scorer.score(np.arange(64)) == fs.evaluate(X, y, **options).errors).all()


@pytest.mark.long_compile
def test_huge_nodes_and_test_sets_count_right():
    X, y = mixed_table(240_000, [3, 4], classes=2)
    y[::2] = np.random.default_rng(1).integers(0, 2, len(y[::2]))
    land = fs.evaluate(X, y, test_size=0.6)
    assert land.errors[0, 0] > 65_535
    assert land.errors.tolist() == naive_errors(X, y, range(4), test_size=0.6)


@pytest.mark.long_compile
def test_the_largest_table_with_narrow_ranks_equals_a_wider_one():
    """One more row, which no split uses, makes the kernel take its wider integers."""
    X, y = mixed_table(MAX_NARROW_ROWS + 1, [10**9, 2, 50], classes=2)
    y[:-40] = 0
    split = [(np.arange(300, len(y) - 1), np.arange(300))]
    y[:300:2] = y[300::50] = 1
    scorers = [make_scorer(make_problem(X[:end], y[:end], split=split)) for end in (-1, None)]
    assert [scorer.table.ranks.dtype for scorer in scorers] == [np.uint16, np.int32]
    narrow, wide = (fs.evaluate(X[:end], y[:end], split=split).errors for end in (-1, None))
    assert (narrow == wide).all() and len(np.unique(wide)) > 1


def test_hundreds_of_classes_count_right():
    X, y = mixed_table(900, [12, 9], classes=300)
    assert fs.evaluate(X, y).errors.tolist() == naive_errors(X, y, range(4))


def test_a_tree_as_deep_as_its_rows():
    X, y = np.repeat(np.arange(3000.0), 2)[:, None], np.repeat(np.arange(3000) % 2, 2)
    land = fs.evaluate(X, y, split=[(np.arange(0, 6000, 2), np.arange(1, 6000, 2))])
    assert land.errors.tolist() == [[1500, 0]]


@pytest.mark.parametrize("name", ["glass", "credit-a", "zoo", "hepatitis"])
def test_sharing_nodes_changes_nothing(name):
    data = fs.load_dataset(name)
    land = fs.evaluate(data.X, data.y, repeats=2, threads=2)
    subsets = np.random.default_rng(0).integers(0, 2**land.n, 2000)
    one_by_one = make_scorer(make_problem(data.X, data.y, repeats=2)).score(subsets)
    assert (land.errors[:, subsets] == one_by_one).all()


@pytest.mark.parametrize("repeats", [1, 5, 50])
@pytest.mark.parametrize("split", ["shared", "per-subset"])
def test_threads_change_nothing(split, repeats):
    data = fs.load_dataset("e-coli")
    options = {"split": split, "repeats": repeats}
    one, three = (fs.evaluate(data.X, data.y, **options, threads=k).errors for k in (1, 3))
    assert (one == three).all()


def test_groups_and_fixed_columns_are_a_part_of_the_full_landscape():
    data = fs.load_dataset("seeds")
    names = data.feature_names
    groups = {"pair": [names[1], names[5]], "trio": [2, 3, 6]}
    land = fs.evaluate(data.X, data.y, always=[names[4]], feature_groups=groups)
    assert land.feature_names == [names[0], "pair", "trio"] and land.with_empty
    masks = [0b1000000, 0b0100010, 0b0011001]
    whole = [0b100 + sum(masks[place] for place in naive.columns_of(b, 3)) for b in range(8)]
    assert (land.errors == fs.evaluate(data.X, data.y).errors[:, whole]).all()


def test_it_equals_scikit_learn_wherever_no_split_is_tied():
    compared = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(90, 3)).astype(np.float32).astype(float)
        y = (X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 0.3, 90) > 0).astype(int)
        train, test = np.arange(24), np.arange(24, 90)
        errors = fs.evaluate(X, y, split=[(train, test)]).errors[0]
        for subset in range(1, 8):
            columns = naive.columns_of(subset, 3)
            if not naive.has_tie(X[train], y[train], columns):
                tree = DecisionTreeClassifier(random_state=0).fit(X[train][:, columns], y[train])
                assert errors[subset] == (tree.predict(X[test][:, columns]) != y[test]).sum()
                compared += len(columns) > 1
    assert compared >= 10


@pytest.mark.parametrize("name", DATASETS)
def test_mean_error_agrees_with_scikit_learn_within_seed_noise(name):
    data = fs.load_dataset(name)
    X, y = np.asarray(data.X, float), np.asarray(data.y)
    scorer = make_scorer(make_problem(data.X, y, split="per-subset"))
    subsets = np.random.default_rng(0).integers(1, 2 ** X.shape[1], 12 if len(y) > 5000 else 120)
    theirs = []
    for seed, subset in enumerate(subsets.tolist()):
        train, test, _ = scorer.splits.get(0, subset)
        cells = X[:, naive.columns_of(subset, X.shape[1])]
        tree = DecisionTreeClassifier(random_state=seed).fit(cells[train], y[train])
        theirs.append((tree.predict(cells[test]) != y[test]).sum())
    gaps = scorer.score(subsets)[0].astype(int) - theirs
    assert abs(gaps.mean()) <= 4 * gaps.std(ddof=1) / np.sqrt(len(gaps))
