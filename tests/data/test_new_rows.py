"""New rows are coded as the original ones were, whichever way they come in."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import featscape as fs
from featscape.data.column_form import UNSEEN
from featscape.scoring.arguments import make_problem

ROWS = 24
Y = np.arange(ROWS) % 2
TABLE = pd.DataFrame(
    {
        "size": np.tile([1.5, np.nan, -2.25, 7.0], 6),
        "colour": np.tile(["red", "blue", "", "green", "red", "blue"], 4),
        "grade": pd.Categorical(np.tile([3, 1, 2], 8)),
        "smokes": np.tile([True, False, False], 8),
        "seen": pd.date_range("2020-02-01", periods=ROWS, freq="37h")[::-1],
        "took": np.tile(["1:00:30", "0:20:00", "2:10:00"], 8),
        "dose": np.tile(["<5", "6", "8", "12"], 6),
    }
)


def test_any_row_alone_is_coded_as_it_was_among_the_others():
    problem = make_problem(TABLE, Y)
    coding = pickle.loads(pickle.dumps(problem.coding))
    for row in range(6):
        alone = TABLE.iloc[[row]]
        for new in (alone.iloc[:, ::-1].assign(other=1), alone.to_numpy()):
            assert_array_equal(coding.code(new), problem.X[[row]])


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_file_of_one_row_needs_no_target(tmp_path, suffix):
    TABLE.assign(y=Y).to_csv(tmp_path / "old.csv", index=False, sep=";", decimal=",")
    data = fs.read_table(tmp_path / "old.csv", "y", categorical="grade", missing={"size": 7})
    problem = make_problem(data.X[1:], data.y[1:])
    new, path = TABLE.iloc[[3], ::-1], tmp_path / f"new.{suffix}"
    getattr(new, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path, index=False)
    for rows in (problem.coding.read(path), new, data.X[3:4], np.asarray(data.X[3:4], float)):
        assert_array_equal(problem.coding.code(rows), problem.X[[2]])


def test_another_table_from_the_reader_is_matched_by_its_labels_and_not_its_codes():
    data = fs.read_table(TABLE.assign(y=Y), "y")
    is_kept = (TABLE["colour"] != "blue") & (TABLE["grade"] != 1) & (TABLE.index < ROWS - 1)
    other = fs.read_table(TABLE.assign(y=Y)[is_kept], "y")
    problem = make_problem(data.X, data.y)
    assert_array_equal(problem.coding.code(other.X), problem.X[is_kept])


@pytest.mark.parametrize("cells", [[1, 3, 9], [1.0, 3.0, 9.5], ["1.0", " 3", "none"]])
def test_a_category_matches_by_its_number_and_a_new_one_has_its_own_code(cells):
    coding = make_problem(TABLE[["grade"]], Y).coding
    coded = coding.code(pd.DataFrame({"grade": [*cells, None]}))
    assert_array_equal(coded[:, 0], [0, 2, UNSEEN, np.nan])


def test_levels_that_are_one_number_need_their_own_text():
    coding = make_problem(pd.DataFrame({"ward": pd.Categorical(["01", "1"] * 12)}), Y).coding
    assert_array_equal(coding.code([["1"], ["01"]])[:, 0], [1, 0])
    with pytest.raises(fs.FeatscapeError, match=r"'ward'.*any of the categories '01', '1'"):
        coding.code([[1]])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (TABLE.assign(size="big"), "'size' held numbers.*row 0 has 'big'"),
        (TABLE.assign(size=np.inf), "'size' has the infinite"),
        (TABLE.assign(seen=5), "'seen' held dates"),
        (TABLE.assign(seen="soon"), "'seen' held dates.*'soon'"),
        (TABLE.drop(columns="dose"), "lack 1 column: 'dose'"),
        (np.zeros((2, 3)), "3 columns, and need the 7"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(new, message):
    with pytest.raises(fs.FeatscapeError, match=message):
        make_problem(TABLE, Y).coding.code(new)


@pytest.mark.parametrize("labels", [[7, 5, 3, 1], [("a", 1), ("a", 2), ("b", 1), ("b", 2)]])
def test_some_features_keep_their_labels_and_the_columns_that_are_always_there(labels):
    X = pd.DataFrame(np.random.default_rng(0).random((ROWS, 4)), columns=pd.Index(labels))
    problem = make_problem(X, Y, always=[1]).take_features([2, 0])
    assert problem.feature_names == [str(labels[3]), str(labels[0])]
    assert problem.feature_of.tolist() == [1, -1, 0]
    chosen = X[list(problem.coding.labels)]
    for new in (X, chosen, X.to_numpy(), chosen.to_numpy()):
        assert_array_equal(problem.coding.code(new), X.iloc[:, [0, 1, 3]])
    assert_array_equal(problem.X, chosen)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_file_may_have_only_the_one_column_that_is_needed(tmp_path, suffix):
    coding = make_problem(TABLE, Y).take_features([1]).coding
    new, path = pd.DataFrame({"Colour": ["red", "pale pink", "blue"]}), tmp_path / f"t.{suffix}"
    getattr(new, "to_excel" if suffix == "xlsx" else "to_csv")(path, index=False)
    assert coding.code(coding.read(path))[:, 0].tolist() == [2, UNSEEN, 0]


@pytest.mark.parametrize("line", ["0,1.5,2.5,3.5", "1.5,2.5,3.5"])
def test_a_file_with_no_header_may_lack_a_target_that_came_first(tmp_path, line):
    rows = np.column_stack([Y, np.random.default_rng(0).random((ROWS, 3))])
    np.savetxt(tmp_path / "old.csv", rows, delimiter=",")
    data = fs.read_table(tmp_path / "old.csv", 1)
    coding = make_problem(data.X, data.y).take_features([0, 1]).coding
    (tmp_path / "new.csv").write_text(line)
    assert coding.code(coding.read(tmp_path / "new.csv", {"target": 1})).tolist() == [[1.5, 2.5]]


@pytest.mark.parametrize("line", [",1.5,2.5,3.5", "0,1.5,2.5,"])
def test_an_empty_outer_column_never_shifts_the_others_of_a_file_with_no_header(tmp_path, line):
    rows = np.column_stack([Y, np.random.default_rng(0).random((ROWS, 3))])
    np.savetxt(tmp_path / "old.csv", rows, delimiter=",")
    data = fs.read_table(tmp_path / "old.csv", 1)
    (tmp_path / "new.csv").write_text(line)
    with pytest.raises(fs.FeatscapeError, match="first or last column is empty"):
        make_problem(data.X, data.y).coding.read(tmp_path / "new.csv", {"target": 1})


def test_classes_that_reading_changed_remember_the_users_own_values():
    assert make_problem(TABLE, ["1", "0"] * 12).own_labels == {0: "0", 1: "1"}
    assert make_problem(TABLE, [" a", "b"] * 12).own_labels == {"a": " a"}


def test_a_label_in_other_letter_case_is_the_level_if_only_one_is_that_close():
    genes = pd.DataFrame({"gene": pd.Categorical(["AA", "Aa", "none"] * 4)})
    coding = make_problem(genes, [0, 1] * 6).coding
    coded = coding.code(pd.DataFrame({"gene": ["NONE", "none.", "Aa", "aa"]}))
    assert coded[:, 0].tolist() == [2, 2, 1, UNSEEN]
