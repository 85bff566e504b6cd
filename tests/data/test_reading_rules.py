"""What stops a read, and the options that resolve it."""

import numpy as np
import pandas as pd
import pytest

from featscape import FeatscapeError, read_table
from featscape.core import limits
from featscape.data.identifiers import find_useless_columns
from featscape.data.kinds import code_labels
from featscape.scoring.arguments import make_problem

ROWS = 60


@pytest.fixture
def read(tmp_path):
    """Read a small table with some columns, or lines of its file, replaced."""

    def read(columns=None, lines=None, target="y", **options):
        table = {"a": np.arange(ROWS) % 7 / 2, "b": np.arange(ROWS) % 3, "y": np.arange(ROWS) % 2}
        text = pd.DataFrame(table | (columns or {})).to_csv(index=False).splitlines()
        for number, line in (lines or {}).items():
            text[number - 1] = line
        (tmp_path / "t.csv").write_text("\n".join(text), encoding="utf-8")
        return read_table(tmp_path / "t.csv", target, **options)

    return read


def cycle(*values):
    return [values[row % len(values)] for row in range(ROWS)]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ({7: "oops,1,0"}, "'a' holds numbers, but line 7 has 'oops'.*--missing.*--categorical"),
        ({3: "\n\n1,1,0", 7: "oops,1,0"}, "line 9 has 'oops'"),
        ({3: '"1\n",1,0', 7: "oops,1,0"}, "line 8 has 'oops'"),
        ({7: '"1,5",1,0'}, "line 7 has '1,5'.*--decimal"),
        ({2: "cm,kg,"}, "Line 2 .'cm', 'kg'.*units.*--skip-rows"),
        ({2: "cm,1,0"}, "line 2 has 'cm'.*units.*--skip-rows"),
        ({7: "-inf,1,0"}, "infinite value '-inf' in line 7"),
        ({7: "1e999,1,0"}, "infinite value"),
        ({7: "1,1,"}, "'y' is missing in line 7.*--drop-missing-target"),
        ({7: "1,1,?"}, "'y' is missing in line 7"),
        ({7: "1,1,NA"}, "'y' is missing in line 7.*--categorical"),
        ({7: "1,1,O"}, "'y' holds numbers, but line 7 has 'O'"),
        ({7: "1,1\0,0"}, "Line 7 holds a zero byte"),
        ({7: "1,1"}, "Line 7 has 2 cells"),
        ({2: "1,1"}, "Line 2 has 2 cells"),
        ({7: "1,1,0,5"}, "Line 7 has 4 cells"),
        ({7: '1,"1,0'}, "quote on line 7"),
        ({7: '1,1,"0'}, "quote on line 7"),
        ({7: "a,b,y"}, "header is repeated in line 7"),
        ({1: "a,a,y"}, "'a' is a duplicate: columns 1 and 2"),
        ({1: "a,b,yy"}, "no column 'y'.*Did you mean 'yy'"),
        (dict.fromkeys(range(11, ROWS + 2), ""), "too few rows: 9 data rows"),
        (dict.fromkeys(range(1, ROWS + 2), " "), "empty"),
    ],
)
def test_a_faulty_line_is_named(read, lines, cause):
    with pytest.raises(FeatscapeError, match=cause):
        read(lines=lines)


@pytest.mark.parametrize(
    ("columns", "cause", "cure"),
    [
        ({"y": [f"w{row}" for row in range(ROWS)]}, "free text", {"categorical": "y"}),
        ({"y": [*cycle("u", "v")[1:], "Total"]}, "Line 61.*summary", {"categorical": "y"}),
        ({"y": cycle("ill", "well", "ill.")}, "both 'ill' and", {"categorical": "y"}),
        ({"y": cycle("ok", "bad", "\uff4f\uff4b")}, "both 'ok' and", {"categorical": "y"}),
        ({"a": cycle(2, 4, "more")}, "'more'", {"categorical": "a"}),
        ({"a": cycle(2, 4, "-")}, "'-'", {"missing": "-"}),
        ({"a": cycle("5%", "10%")}, "signs or units", {"categorical": "a"}),
        ({"a": cycle("1/2/2024", "3/1/2024")}, "dates", {"ignore": "a"}),
        ({"a": cycle("1,234", "7")}, "decimals or thousands.*--decimal", {"decimal": "."}),
        ({"a": cycle("")}, "no values", {"keep": "a"}),
        ({"a": np.arange(ROWS)[::-1]}, "row ID", {"keep": "a"}),
        ({"a": np.arange(ROWS) * 3 // 2}, "row ID", {"ignore": 1}),
        ({"a": [f"p{row}" for row in range(ROWS)]}, "row ID", {"keep": ["A"]}),
        ({"PatientId": np.arange(ROWS) ** 3}, "row ID", {"ignore": "patientid"}),
        ({"a": cycle(2**60, 2**60 + 1)}, "too long to tell apart", {"categorical": "a"}),
        ({"a": [f"w{row}" for row in range(ROWS)]}, "row ID", {"ignore": "a"}),
    ],
)
def test_a_doubtful_column_stops_until_an_option_settles_it(read, columns, cause, cure):
    with pytest.raises(FeatscapeError, match=cause):
        read(columns)
    assert len(read(columns, **cure).y) == ROWS


@pytest.mark.parametrize("y", [np.arange(ROWS) % 20 / 4, np.arange(ROWS) ** 2])
def test_a_plainly_continuous_target_is_regression_unless_it_is_named_categorical(read, y):
    data = read({"y": y})
    assert data.task == "regression" and data.y.tolist() == y.tolist()
    assert "Numbers in y, so this is regression" in data.describe()
    assert read({"y": y}, categorical="y").task == "classification"


def test_a_target_of_amounts_may_be_spelled_in_any_way_that_is_clear(read):
    amounts = 1000 + np.arange(ROWS) // 2 * 12.5
    uneven = [f"{amount:.{1 + row % 2}f}" for row, amount in enumerate(amounts)]
    assert read({"y": uneven}).y.tolist() == amounts.tolist()
    with pytest.raises(FeatscapeError, match="missing in line 2"):
        read({"y": ["NA", *uneven[1:]]})
    assert read({"y": ["NA", *uneven[1:]]}, drop_missing_target=True).y[0] == amounts[1]
    grouped = [f"{amount + row:,}" for row, amount in enumerate(amounts)]
    with pytest.raises(FeatscapeError, match=r"--decimal.*thousands marks"):
        read({"y": grouped})
    assert read({"y": grouped}, decimal=".").y.tolist() == (amounts + range(ROWS)).tolist()


def test_a_column_of_weights_is_no_feature_and_must_be_passed_on(read):
    data = read({"w": cycle(0.5, 0, 2)}, weight_by="w")
    assert data.feature_names == ["a", "b"] and data.sample_weight[:3].tolist() == [0.5, 0, 2]
    assert "weight of 0: 20 rows" in data.describe()
    with pytest.raises(FeatscapeError, match=r"sample_weight=data\.sample_weight"):
        make_problem(data.X, data.y)
    assert len(make_problem(data.X, data.y, sample_weight=data.sample_weight).y) == 40
    gappy = read({"w": cycle(0.5, "", 2)}, weight_by="w", drop_incomplete=True)
    assert gappy.sample_weight.tolist() == [0.5, 2] * 20


@pytest.mark.parametrize(
    ("weights", "options", "cause"),
    [
        (cycle(1, -0.5), {}, "'w' is negative in line 3: -0.5"),
        (cycle(1, "NA"), {}, "'w' is missing in line 3"),
        (cycle(0), {}, "Every weight in 'w' is 0"),
        (cycle("light", "heavy"), {}, "must hold numbers, and not cells such as 'light'"),
        (cycle("2024-01-01", "2024-01-02"), {}, "must hold numbers"),
        (cycle(1, 2), {"group_by": "w"}, "both `group_by`.*`weight_by`"),
    ],
)
def test_unusable_weights_are_named(read, weights, options, cause):
    with pytest.raises(FeatscapeError, match=cause):
        read({"w": weights}, weight_by="w", **options)


def test_all_problems_come_at_once_with_the_flags_to_paste(read):
    columns = {"a": cycle(2, 4, "-"), "b": cycle("1/2/2024", "3/1/2024"), "my id": range(ROWS)}
    with pytest.raises(FeatscapeError, match="3 problems") as refusal:
        read(columns)
    assert str(refusal.value).endswith("add: --missing-in a=- --ignore b --ignore 'my id'")


def test_a_marker_for_one_column_spares_the_others(read):
    data = read(missing={"a": 0})
    assert data.X.isna().sum().tolist() == [9, 0]
    assert "No cell of a is marked missing by -9" in read(missing={"a": -9}).describe()


def test_groups_of_one_row_are_refused(read):
    with pytest.raises(FeatscapeError, match="keeps nothing together"):
        read({"take": range(ROWS)}, group_by="take")


def test_oranges_rows_of_types_are_no_data(read):
    with pytest.raises(FeatscapeError, match=r"add: --skip-rows 2 --skip-rows 3$"):
        read(lines={2: "continuous,discrete,discrete", 3: ",,class"})


@pytest.mark.parametrize("extra", [["Response"], ["How far?", '{"ImportId":"Q1"}']])
def test_a_surveys_further_header_rows_are_no_data(read, extra):
    answers = {"a": cycle("Yes", "No", "No"), "b": cycle("Town", "City"), "y": cycle("No", "Yes")}
    columns = {name: [*extra, *cells] for name, cells in answers.items()}
    lines = list(range(2, 2 + len(extra)))
    flags = " ".join(f"--skip-rows {line}" for line in lines)
    with pytest.raises(FeatscapeError, match=f"(?s)Line 2 .*header.*add: {flags}$"):
        read(columns)
    assert read(columns, skip_rows=lines).y.tolist() == answers["y"]
    assert len(read(columns, categorical="y").y) == ROWS + len(extra)


def test_a_rare_label_in_the_first_row_is_data(read):
    columns = {"b": ["elm", *cycle("oak", "ash")[1:]], "y": cycle("u", "v")}
    assert len(read(columns).y) == ROWS
    assert len(read({"y": ["rare", *cycle("u", "v")[1:]]}).y) == ROWS


def test_any_line_can_be_skipped(read):
    assert len(read(lines={7: "1,1", 9: "a,b,y", 61: "1,1,Total"}, skip_rows=[7, 9, 61]).y) == 57
    with pytest.raises(FeatscapeError, match="no line 99 for `skip_rows`"):
        read(skip_rows=99)


def test_rows_with_no_class_go_alone_and_a_lost_class_is_named(read):
    columns = {"b": cycle(1, 2, ""), "y": ["", *cycle("often", "rarely", "never")[1:]]}
    data = read(columns, drop_missing_target=True)
    assert data.y.tolist() == columns["y"][1:]
    assert data.X["b"].isna().sum() == 20
    with pytest.warns(UserWarning, match="every row of the class 'never'"):
        data = read(columns, drop_incomplete=True)
    assert "every row of the class 'never'" in data.describe()


def test_a_columns_own_marker_applies_to_any_target(read):
    options = {"missing": {"y": 0}, "categorical": "y", "drop_missing_target": True}
    data = read({"y": cycle(0, 1, 2)}, **options)
    assert data.y.tolist() == [1, 2] * 20
    assert "taken as missing: 0" in data.describe()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["<5", "<5", "<5", "5", "6", "110"], [4.5, 4.5, 4.5, 5, 6, 110]),
        (["< 0", "0", "0.5", ">90", "90", ""], [-0.25, 0, 0.5, 90.25, 90, np.nan]),
        (["≤2", "<8", "4", "8"], [1, 7, 4, 8]),
    ],
)
def test_a_value_past_a_limit_keeps_its_place_in_the_order(read, cells, numbers):
    data = read({"a": cycle(*cells)})
    np.testing.assert_array_equal(data.X["a"], cycle(*numbers))
    assert "just past a limit" in data.describe()


def test_bands_are_categories_and_a_limit_is_not_the_stray_word(read):
    for bands in (["<=50K", ">50K"], ["<5", ">5"], ["<1", "1", "2-5", "6-10", ">10"]):
        assert read({"a": cycle(*bands)}).categories["a"] == sorted(bands)
    with pytest.raises(FeatscapeError, match=r"add: --missing-in a=lost$"):
        read({"a": cycle("<5", 6, 7, 8, 9, "lost")})


@pytest.mark.parametrize("values", [range(12), ["new", "returning", "vip"]])
@pytest.mark.parametrize("rows", [14, 20, 200])
def test_a_few_repeated_values_are_no_row_id(values, rows):
    def faults_of(cells):
        column = code_labels(cells)
        return find_useless_columns(["key"], column.values[:, np.newaxis], {0: column}, ())

    assert faults_of(np.resize(np.array(values), rows)) == []
    assert "row ID" in str(faults_of(np.arange(rows)))


def test_single_quotes_are_quotes(read):
    assert read({"a": cycle("'1'", "'10'", "'2'")}).X["a"][:3].tolist() == [1, 10, 2]


def test_one_class(read):
    with pytest.raises(FeatscapeError, match="only one class, 'u'"):
        read({"y": cycle("u")})


def test_honest_integers_are_no_ids(read):
    rng = np.random.default_rng(0)
    columns = {
        "a": np.sort(rng.choice(10**6, ROWS, replace=False)),
        "age": rng.integers(18, 90, ROWS),
        "paid": rng.choice(10**4, ROWS, replace=False),
        "number of visits": rng.choice(10**3, ROWS, replace=False),
        "store_id": rng.integers(1, 5, ROWS),
    }
    assert set(read(columns).feature_names) == {"b", *columns}


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_the_decimal_mark_settles_thousands(read, decimal, value):
    assert read({"a": cycle("1,234", "7")}, decimal=decimal).X["a"][0] == value


def test_a_numeric_header_needs_the_option(read):
    with pytest.raises(FeatscapeError, match="--no-header"):
        read(lines={1: "0,1,2"}, target=-1)
    assert len(read(lines={1: "0,1,2"}, target=-1, header=True).y) == ROWS
    assert len(read(lines={1: "0,1,2"}, target=-1, header=False).y) == ROWS + 1
    assert read(lines={1: "400,500,y"}).feature_names == ["400", "500"]


def test_a_sparse_first_row_is_no_title(read):
    assert len(read(lines={1: ",,1"}, target=-1).y) == ROWS + 1


def test_columns_by_name_or_position(read):
    for target in ("y", "Y", 3, "3", -1, "-1"):
        assert read(target=target).target == "y"
    with pytest.raises(FeatscapeError, match="from 1 to 3"):
        read(target=0)
    with pytest.raises(FeatscapeError, match="could be ab or AB"):
        read(lines={1: "ab,AB,y"}, ignore="Ab")
    with pytest.raises(FeatscapeError, match=r"both `target`.*`ignore`"):
        read(ignore=-1)


def test_numeric_labels_sort_as_numbers(read):
    data = read({"b": cycle(10, 9, ""), "y": cycle("10", "9.0")}, categorical="b")
    assert np.unique(data.y).tolist() == [9, 10]
    assert data.categories == {"b": [9, 10]}
    np.testing.assert_array_equal(np.asarray(data.X, dtype=float)[:3, 1], [1, 0, np.nan])


def test_missing_markers_replace_the_usual_ones_and_spare_the_classes(read):
    data = read({"b": cycle("NA", "EU")}, missing=[0])
    assert data.categories["b"] == ["EU", "NA"]
    assert data.X["a"].isna().tolist() == [row % 7 == 0 for row in range(ROWS)]
    assert set(data.y) == {0, 1}


def test_groups_are_no_feature(read):
    data = read(group_by="b")
    assert data.feature_names == ["a"]
    assert data.groups.tolist() == cycle(0, 1, 2)


def test_the_description_tells_all_that_was_left_out(read):
    lines = {1: "Survey\na,b,y", 4: "?,1,0", 6: ""}
    told = read(lines=lines, ignore="b").describe()
    for fact in ("59 rows", "1 in 1 row: a (1)", "'Survey'", "blank line: 7", "Ignored columns: b"):
        assert fact in told
    told = read(lines=lines, drop_incomplete=True).describe()
    assert "58 rows" in told
    assert "Dropped 1 incomplete row: line 5" in told


def test_hundreds_of_classes(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(900) % 300)
    pd.DataFrame({"x": rng.random(900), "y": y}).to_csv(tmp_path / "t.csv", index=False)
    assert read_table(tmp_path / "t.csv", "y").y.tolist() == y.tolist()


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_CLASSES", "MAX_FILE_BYTES", "MAX_COLUMNS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(FeatscapeError, match="the limit"):
        read({"y": cycle("u", "v")})


def test_a_very_wide_file_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "t.csv").write_text(("1," * 59_999 + "1\n") * 20)
    with pytest.raises(FeatscapeError, match="60,000 columns; the limit"):
        read_table(tmp_path / "t.csv", -1)


def test_rows_joined_by_stray_quotes_are_pointed_out(read):
    data = read({"b": cycle("u", "v")}, {5: '1,"u,0', 7: '1,u",0'})
    assert "runs over several lines from line 5" in data.describe()


@pytest.mark.parametrize("column", ["b", "y"])
def test_labels_that_differ_only_in_case_need_a_decision(read, column):
    labels = {column: cycle("yes", "no", "Yes")}
    with pytest.raises(FeatscapeError, match=r"'yes' and, in line 4, 'Yes'.*--categorical"):
        read(labels)
    data = read(labels, categorical=[column])
    assert len(set(data.y if column == "y" else data.X["b"])) == 3


def test_labels_that_are_the_same_number_are_not_merged(read):
    labels = cycle("1.1", "1.10", "2", "2.0")
    with pytest.raises(FeatscapeError, match=r"'1\.1' and, in line 3, '1\.10'"):
        read({"y": labels})
    codes = read({"b": cycle("01", "1", "001")}, categorical=["b"])
    assert codes.categories["b"] == ["001", "01", "1"]
    assert set(read({"y": cycle("1", "1.0", "2")}).y) == {1, 2}


@pytest.mark.parametrize("labels", [(0, 1, -999), ("yes", "no", "unknown")])
def test_a_marker_that_the_user_gives_is_missing_in_the_target_too(read, labels):
    data = read({"y": cycle(*labels)}, missing=labels[2], drop_incomplete=True)
    assert len(data.y) == 40 and set(data.y) == set(labels[:2])


def test_a_quoted_name_keeps_its_spaces(read):
    assert read(lines={1: '"a, ""q""", "b, c",y'}).feature_names == ['a, "q"', "b, c"]
