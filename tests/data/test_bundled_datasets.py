import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import featscape as fs
from featscape import FeatscapeError, load_dataset, read_table
from featscape.data.catalog import BUNDLED, DATASETS, TABLES

# name: file, class column, whether the first column is an ID
ORIGINALS = {
    "seeds": ("seeds_dataset.txt", -1, False),
    "e-coli": ("ecoli.data", -1, True),
    "breast-w": ("breast-cancer-wisconsin.data", -1, True),
    "glass": ("glass.data", -1, True),
    "heart-c": ("processed.cleveland.data", -1, False),
    "wine": ("wine.data", 1, False),
    "credit-a": ("crx.data", -1, False),
    "zoo": ("zoo.data", -1, True),
    "letter-r": ("letter-recognition.data", 1, False),
    "hepatitis": ("hepatitis.data", 1, False),
}


def sorted_rows(data):
    table = data.X.copy()
    for name, labels in data.categories.items():
        table[name] = np.array(labels)[table[name].astype(int)]
    return sorted(table.assign(label=data.y).itertuples(index=False, name=None))


def test_the_catalog_is_in_the_papers_order():
    assert list(DATASETS) == list(ORIGINALS)


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_is_as_its_catalog_entry_says(name):
    entry, data = DATASETS[name], load_dataset(name)
    values = np.asarray(data.X, dtype=float)
    assert values.shape == (entry.rows, entry.features)
    assert np.isfinite(values).all()
    assert len(np.unique(data.y)) == entry.classes
    assert entry.doi in (TABLES / "CREDITS.md").read_text()


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_equals_the_complete_rows_of_the_original(name, shared):
    file, target, has_id = ORIGINALS[name]
    separator = r"\s+" if name in ("seeds", "e-coli") else ","
    original = pd.read_csv(
        shared / "uci" / file,
        sep=separator,
        header=None,
        na_values="?",
    ).dropna()
    original["label"] = original.pop(original.columns[0 if target == 1 else -1])
    rows = original.iloc[:, int(has_id) :].itertuples(index=False, name=None)
    assert sorted_rows(load_dataset(name)) == sorted(rows)


@pytest.mark.parametrize("name", DATASETS)
def test_the_reader_takes_the_original_and_stops_for_its_id(name, shared):
    file, target, has_id = ORIGINALS[name]
    path = shared / "uci" / file
    if has_id:
        with pytest.raises(FeatscapeError, match="'column_1' looks like a row ID"):
            read_table(path, target)
    data = read_table(path, target, ignore=[1] if has_id else [], drop_incomplete=True)
    assert sorted_rows(data) == sorted_rows(load_dataset(name))


@pytest.mark.parametrize("name", DATASETS)
def test_the_reader_agrees_with_the_loader(name):
    read, loaded = read_table(DATASETS[name].path, "class"), load_dataset(name)
    pd.testing.assert_frame_equal(read.X, loaded.X)
    np.testing.assert_array_equal(read.y, loaded.y, strict=True)


def test_concrete_is_a_regression_that_the_reader_takes_in_the_same_way():
    entry, data = BUNDLED["concrete"], load_dataset("concrete")
    read = read_table(entry.path, "strength")
    assert data.task == read.task == "regression"
    assert data.X.shape == (entry.rows, entry.features) and data.X.equals(read.X)
    assert data.y == pytest.approx(read.y, rel=1e-14)
    assert np.round([data.y.min(), data.y.mean(), data.y.max()], 2).tolist() == [2.33, 35.82, 82.6]
    assert entry.doi in (TABLES / "CREDITS.md").read_text()


@pytest.mark.long_compile
def test_concrete_gets_a_recommendation_with_a_second_error_for_new_values():
    data = load_dataset("concrete")
    choice = fs.recommend(data.X, data.y, min_samples_leaf=2, repeats=2)
    assert "age" in choice.features and choice.blind_spots


def test_categories_are_coded_in_sorted_order():
    data = load_dataset("credit-a")
    assert data.categories["A4"] == ["l", "u", "y"]
    assert list(data.X["A4"].cat.categories) == [0, 1, 2]
    assert data.X["A11"].dtype == np.float64
    assert "A4 [l, u, y]" in data.describe()
    assert "+ (296), - (357)" in data.describe()


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(FeatscapeError, match=r"'iris'.*seeds, e-coli"):
        load_dataset("iris")


def test_the_catalog_needs_no_pandas():
    code = "import sys, featscape.data.catalog; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
