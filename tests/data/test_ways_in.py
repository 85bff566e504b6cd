"""A file, a DataFrame and the selector accept the same tables, and refuse the same."""

import datetime
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import datasets

import featscape as fs
from featscape.data.catalog import DATASETS
from featscape.scoring.arguments import make_problem

ROWS = 60
COLUMNS = {
    "numbers": lambda r: r.normal(size=ROWS).round(2),
    "gaps": lambda r: np.where(r.random(ROWS) < 0.2, np.nan, r.integers(0, 5, ROWS)),
    "nullable": lambda r: pd.array(r.choice([1, 2, 30, None], ROWS), "Int64"),
    "truths": lambda r: r.random(ROWS) < 0.5,
    "words": lambda r: r.choice(["oak", "ash", "elm", None], ROWS),
    "categories": lambda r: pd.Categorical(r.choice(["z", "y", "x"], ROWS), ["z", "y", "x"]),
    "mostly unknown": lambda r: r.choice(["?", "?", "?", "100.5", "20.5", "3.5"], ROWS),
    "decimal comma": lambda r: r.choice(["1,5", "10,25", "2,75"], ROWS),
    "stray word": lambda r: r.choice(["1", "2", "3", "4", "5", "few"], ROWS),
    "dates": lambda r: r.choice(["1/2/2024", "3/1/2024"], ROWS),
    "two spellings": lambda r: r.choice(["yes", "Yes", "no"], ROWS),
    "row numbers": lambda r: np.arange(ROWS),
    "huge": lambda r: 2**60 + r.integers(0, 2, ROWS),
    "infinite": lambda r: r.choice([1.5, np.inf], ROWS),
    "empty": lambda r: np.full(ROWS, np.nan),
    "patient": lambda r: np.arange(ROWS) // 4,
}
TARGETS = {
    "words": lambda r: r.choice(["b", "a", "c"], ROWS),
    "numbers": lambda r: r.choice([10, 9, 100], ROWS),
    "numbers as text": lambda r: r.choice(["10", "9", "100"], ROWS),
    "truths": lambda r: r.random(ROWS) < 0.5,
    "continuous": lambda r: r.permutation(ROWS),
    "constant": lambda r: np.zeros(ROWS),
    "gaps": lambda r: r.choice([0, 1, 1, np.nan], ROWS),
}


def outcome(score):
    """The errors, or the first words of each cause."""
    try:
        return score().errors.tolist()
    except fs.FeatscapeError as error:
        causes = re.findall(r"(?:Column|The target) '[^']*' \w+ \w+", str(error))
        assert causes, error
        return causes


@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3, unique=True),
    st.sampled_from(["words", "numbers", *TARGETS]),
    st.integers(0, 99),
)
def test_every_way_in_gives_the_same_errors_or_the_same_causes(
    tmp_path_factory, kinds, target, seed
):
    assume(not {"decimal comma", "mostly unknown"} <= set(kinds))
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("table") / "t.csv"
    X = pd.DataFrame({kind: COLUMNS[kind](rng) for kind in kinds})
    y = pd.Series(TARGETS[target](rng), name="y")
    X.assign(y=y).to_csv(
        path, index=False, sep=";", decimal="," if "decimal comma" in kinds else "."
    )

    def through_the_reader(source):
        data = fs.read_table(source, "y")
        return fs.evaluate(data.X, data.y)

    expected = outcome(lambda: through_the_reader(path))
    assert outcome(lambda: through_the_reader(X.assign(y=y))) == expected
    assert outcome(lambda: fs.evaluate(X, y)) == expected
    assert (
        outcome(lambda: fs.ExhaustiveSelector(epsilon=0, repeats=1).fit(X, y).landscape_)
        == expected
    )


def test_dates_and_byte_labels_in_a_frame():
    days = np.arange(ROWS) % 20
    X = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")})
    selector = fs.ExhaustiveSelector("tree", keep=["day"]).fit(X, np.where(days < 10, b"a", b"b"))
    assert selector.best_features_ == ("day",)


def test_what_the_reader_was_told_holds_when_its_table_is_scored():
    table = pd.DataFrame({"id": range(ROWS), "g": np.arange(ROWS) % 6, "y": ["yes", "Yes"] * 30})
    data = fs.read_table(table, "y", keep="id", categorical="y", group_by="g")
    assert fs.evaluate(data.X, data.y, groups=data.groups).info["classes"] == 2
    with pytest.raises(fs.FeatscapeError, match=r"groups=data\.groups"):
        fs.evaluate(data.X, data.y)


@pytest.fixture
def mixed():
    rng = np.random.default_rng(0)
    kinds = ["numbers", "gaps", "nullable", "truths", "words", "categories"]
    X = pd.DataFrame({kind: COLUMNS[kind](rng) for kind in kinds})
    X["day"] = [datetime.date(2024, 1, 1 + row % 28) for row in range(ROWS)]
    return X, pd.Series(TARGETS["words"](rng), name="y")


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_frames_are_read_as_pandas_frames_are(convert, mixed):
    X, y = mixed
    expected, whole = make_problem(X, y).data_digest(), convert(X.assign(y=y))
    assert make_problem(convert(X), whole["y"]).data_digest() == expected
    data = fs.read_table(whole, "y")
    assert data.dates == ["day"]
    assert make_problem(data.X, data.y).data_digest() == expected


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_is_read_as_its_array_is(form):
    X, y = np.eye(3)[np.arange(ROWS) % 3], np.arange(ROWS) % 2
    assert make_problem(form(X), y).data_digest() == make_problem(X, y).data_digest()


def test_an_index_in_another_order_is_refused(mixed):
    X, y = mixed
    X = X.sort_values("numbers")
    aligned = y.loc[X.index]
    with pytest.raises(fs.FeatscapeError, match=r"index in different orders.*y\.loc\[X\.index\]"):
        make_problem(X, y)
    with pytest.raises(fs.FeatscapeError, match="X and groups have the same index"):
        make_problem(X, aligned, groups=pd.Series(np.arange(ROWS) % 6))
    expected = make_problem(X, aligned).data_digest()
    assert make_problem(X, aligned.set_axis(range(100, 100 + ROWS))).data_digest() == expected
    assert make_problem(pl.from_pandas(X), aligned).data_digest() == expected


@pytest.mark.parametrize("name", [*DATASETS, "iris", "digits", "breast_cancer"])
@pytest.mark.parametrize("copies", [1, 3])
def test_ordinary_tables_pass_even_with_duplicate_rows(name, copies):
    if name in DATASETS:
        table = pd.read_csv(DATASETS[name].path)
    else:
        table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert len(fs.read_table(pd.concat([table] * copies), -1).y) == copies * len(table)
