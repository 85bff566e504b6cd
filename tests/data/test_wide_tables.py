"""Wide tables are read whole, with no false stop and no message that lists every column."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import featscape as fs
from featscape.leaks.giveaways import find_giveaways
from featscape.scoring.arguments import make_problem

ROWS, COLUMNS = 12, 1100
Y = np.array(["ill", "well"] * 6)


def genes(columns=COLUMNS, rows=ROWS):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("g")


@pytest.mark.parametrize("options", [{}, {"sep": "\t", "decimal": ",", "na_rep": "NA"}, None])
def test_every_cell_of_a_wide_file_is_read(tmp_path, options):
    X = genes().mask(lambda cells: cells > 2)
    path = tmp_path / ("t.parquet" if options is None else "t.txt")
    if options is None:
        X.assign(y=Y).to_parquet(path)
    else:
        X.assign(y=Y).to_csv(path, index=False, **options)
    data = fs.read_table(path, -1)
    assert data.feature_names == list(X)
    assert_array_equal(make_problem(data.X, data.y).X, X)
    assert len(data.describe()) < 1000


def test_no_count_is_taken_for_a_row_id_by_its_name_or_by_luck():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(30, (ROWS, 300))).add_prefix("ID")
    counts["lucky"] = np.random.default_rng(0).permutation(ROWS) + 25
    assert make_problem(counts, Y).n == 301
    for name, cells in [("sample", np.arange(ROWS)), ("patient_id", counts["lucky"] * 7)]:
        with pytest.raises(fs.FeatscapeError, match=f"^Column '{name}' looks like a row ID"):
            make_problem(counts.assign(**{name: cells}), Y)


def test_one_of_very_many_measurements_may_part_a_few_rows_by_luck():
    y = np.arange(24) % 2
    X = genes(3000, rows=24).assign(lucky=y + np.linspace(0, 0.5, 24), copy=y)
    assert [found.column for found in find_giveaways(make_problem(X, y))] == ["copy"]
    assert len(find_giveaways(make_problem(X.iloc[:, -10:], y))) == 2


def test_messages_on_many_columns_stay_short(tmp_path):
    X = genes(150).round(2).astype(str).assign(y=Y)
    X.iloc[5, :-1] = "<-9"
    assert len(fs.read_table(X, "y").describe()) < 3000
    X.iloc[5, :-1] = "lost"
    X.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(fs.FeatscapeError, match="150 problems") as error:
        fs.read_table(tmp_path / "t.csv", "y")
    assert "g149" not in str(error.value)


@pytest.mark.parametrize(
    ("header", "target"), [(range(ROWS), "y"), (range(ROWS), -1), (Y, "gene"), (Y, -1)]
)
def test_a_table_with_genes_as_rows_is_recognised(tmp_path, header, target):
    table = genes(300).set_axis([f"s{name}" for name in header]).T
    table.to_csv(tmp_path / "t.csv", index_label="gene")
    with pytest.raises(fs.FeatscapeError, match="set `transpose`"):
        fs.read_table(tmp_path / "t.csv", target)


def test_rows_with_names_are_not_called_transposed_if_the_columns_differ_in_scale():
    table = (genes(20, rows=300) + np.arange(20)).rename(lambda row: f"p{row}").reset_index()
    with pytest.raises(fs.FeatscapeError, match="row ID") as error:
        fs.read_table(table, -1)
    assert "transpose" not in str(error.value)


def test_an_array_on_its_side_is_recognised():
    with pytest.raises(fs.FeatscapeError, match=r"pass X\.T"):
        make_problem(genes(40).to_numpy().T, Y)


def test_an_index_of_dates_stays_with_its_rows():
    days = pd.date_range("2021-03-01", periods=ROWS)
    table = genes(2).assign(y=[None, *Y[1:]]).set_axis(days)
    data = fs.read_table(table, "y", drop_missing_target=True)
    assert data.X.index.equals(days[1:])
    with pytest.raises(fs.FeatscapeError, match="index of X holds dates"):
        fs.recommend(data.X, data.y)
