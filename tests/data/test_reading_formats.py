"""However a table is saved, it reads as the same dataset."""

import csv
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from featscape import FeatscapeError, read_table
from featscape.core import limits

ROWS = 30


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "length": rng.normal(0, 20, ROWS).round(12),
            "count": rng.integers(0, 9, ROWS),
            "city": rng.choice(["Tromsø", "New York", "Oslo, Norway"], ROWS),
            "outcome": rng.choice(["NA", "None", "yes"], ROWS),
        }
    )
    table.loc[3, "length"] = np.nan
    table.loc[5, "city"] = None
    return table


def assert_is(table, data):
    cities = sorted(table["city"].dropna().unique())
    codes = table["city"].map({city: code for code, city in enumerate(cities)})
    expected = table[["length", "count"]].assign(city=codes)
    np.testing.assert_array_equal(np.asarray(data.X, dtype=float), expected.to_numpy(float))
    assert list(data.categories.values()) == [cities]
    assert data.y.tolist() == table["outcome"].tolist()


def as_csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


TEXTS = {
    "plain": as_csv,
    "tabs": lambda t: as_csv(t, sep="\t"),
    "pipes": lambda t: as_csv(t, sep="|"),
    "decimal comma": lambda t: as_csv(t, sep=";", decimal=","),
    "quoted decimal comma": lambda t: as_csv(t, decimal=","),
    "whitespace": lambda t: as_csv(t, sep="|", na_rep="?", quoting=csv.QUOTE_NONNUMERIC).replace(
        "|", " \t  "
    ),
    "padded": lambda t: as_csv(t, sep="|", quoting=csv.QUOTE_ALL).replace("|", " , "),
    "bom and crlf": lambda t: "\ufeff" + as_csv(t).replace("\n", "\r\n"),
    "cr": lambda t: as_csv(t).replace("\n", "\r"),
    "blank rows": lambda t: "\n" + as_csv(t).replace("\n", "\n\n  \n,,,\n", 3),
    "title": lambda t: "Survey, spring\n\n" + as_csv(t),
    "padded title": lambda t: "Survey,,,\nExported,2024,,\n,,,\n" + as_csv(t),
    "long title": lambda t: "# a, b, c, d, e, f\n" + as_csv(t),
    "separator line": lambda t: "sep=;\n" + as_csv(t, sep=";"),
    "trailing separators": lambda t: as_csv(t).replace("\n", ",\n"),
    "trailing separators below": lambda t: as_csv(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "no-break space": lambda t: as_csv(t).replace("New York", "New\u00a0York", 1),
    "question marks": lambda t: as_csv(t, na_rep="?"),
    "NA": lambda t: as_csv(t, na_rep="NA"),
    "R's row names": lambda t: t.to_csv(
        sep=" ", index_label=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC
    ),
    "no header": lambda t: as_csv(t, header=False),
    "title and no header": lambda t: "Survey\n" + as_csv(t, header=False),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(form, table, tmp_path):
    path = tmp_path / "my data.csv"
    path.write_bytes(TEXTS[form](table).encode())
    assert_is(table, read_table(path, -1))
    if "no header" not in form:
        assert_is(table, read_table(path, "OUTCOME"))


def test_excels_unicode_text_needs_no_option(table, tmp_path):
    path = tmp_path / "t.txt"
    path.write_text(as_csv(table), encoding="utf-16", newline="\r\n")
    assert_is(table, read_table(path, "outcome"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encodings_need_the_option(encoding, table, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(as_csv(table), encoding=encoding)
    with pytest.raises(FeatscapeError, match="--encoding"):
        read_table(path, "outcome")
    assert_is(table, read_table(path, "outcome", encoding=encoding))


def test_a_workbook_with_a_title_a_margin_and_two_sheets(table, tmp_path):
    path = tmp_path / "t.XLSX"
    book = openpyxl.Workbook()
    book.active.append(["About this survey"])
    sheet = book.create_sheet("Data")
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    for row in [["Survey"], [], list(table), *rows]:
        sheet.append([None, *row])
    book.save(path)
    assert_is(table, read_table(path, "outcome", sheet="data"))
    assert_is(table, read_table(path, 4, sheet=2, decimal=","))
    assert_is(table, read_table(path, "outcome"))
    for sheet in (1, "Other"):
        with pytest.raises(FeatscapeError, match=r"--sheet.*Data"):
            read_table(path, "outcome", sheet=sheet)


def test_parquet_keeps_categories_and_skips_the_index(table, tmp_path):
    path = tmp_path / "t.parquet"
    table.set_axis([f"r{i}" for i in range(ROWS)]).to_parquet(path)
    assert_is(table, read_table(path, "outcome"))
    table.astype({"count": "category"}).assign(tags=[[1]] * ROWS).to_parquet(path)
    data = read_table(path, "outcome", ignore="tags")
    assert data.categories["count"] == sorted(set(table["count"]))


@pytest.mark.parametrize("suffix", [".csv.gz", ".csv.bz2", ".csv.xz"])
def test_packed_text(suffix, table, tmp_path):
    table.to_csv(tmp_path / f"t{suffix}", index=False)
    assert_is(table, read_table(tmp_path / f"t{suffix}", "outcome"))


def test_stata(table, tmp_path):
    table.to_stata(tmp_path / "t.dta", write_index=False, version=118)
    assert_is(table, read_table(tmp_path / "t.dta", "outcome"))


def test_an_opendocument_workbook(table, tmp_path):
    def cell(value):
        if pd.isna(value):
            return "<table:table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    rows = [list(table), *table.to_numpy().tolist()]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Data">{body}</table:table>')
    assert_is(table, read_table(tmp_path / "t.ods", "outcome"))


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet"])
def test_the_limit_on_size_holds_for_what_a_file_unpacks_to(name, tmp_path, monkeypatch):
    path, ones = tmp_path / name, pd.DataFrame(np.ones((200_000, 2), int), columns=["a", "b"])
    if name == "t.csv.gz":
        path.write_bytes(gzip.compress(as_csv(ones).encode()))
    elif name == "t.xlsx":
        ones[:2000].to_excel(path)
    else:
        ones.to_parquet(path)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(FeatscapeError, match="unpacks to more than 100,000 bytes"):
        read_table(path, "b")


def test_arff(table, tmp_path):
    path = tmp_path / "t.arff"
    head = (
        "% a comment\n@RELATION survey\n@attribute length integer [-99, 99]\n"
        "@ATTRIBUTE\t'count'\tREAL\n@attribute city string\n"
        "@attribute outcome {yes, None, NA}\n\n@data\n"
    )
    rows = as_csv(table, header=False, na_rep="?").replace("New York", "'New York'")
    path.write_text(head + rows, encoding="utf-8")
    assert_is(table, read_table(path, "outcome"))
    (keel := tmp_path / "t.dat").write_text(
        head.replace("@data", "@inputs length, count, city\n@outputs outcome\n@data")
        + rows.replace("\n", ",\n"),
        encoding="utf-8",
    )
    assert_is(table, read_table(keel, "outcome"))
    path.write_text(head + "1,2,Oslo,50%\n" + rows, encoding="utf-8")
    with pytest.raises(FeatscapeError, match=r"50%.*line 9"):
        read_table(path, "outcome")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_floats_are_read_exactly(suffix, tmp_path):
    rng = np.random.default_rng(1)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-200, 200, 2000)
    table = pd.DataFrame({"x": values, "y": rng.integers(0, 2, 2000)})
    path = tmp_path / f"t{suffix}"
    getattr(table, f"to_{suffix[1:]}")(path, index=False)
    assert read_table(path, "y").X["x"].tolist() == values.tolist()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("t.xlsx", "not a readable workbook"),
        ("t.parquet", "not a readable Parquet"),
        ("t.arff", "not valid ARFF"),
        ("t.xls", "not a readable workbook"),
        ("t.dta", "not a readable Stata"),
        ("t.json", "Save it as CSV"),
        ("t.csv.gz", "Not a gzipped"),
        ("t.zip", "Unpack"),
        ("t.csv", "single column.*--separator"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(name, cause, tmp_path):
    (tmp_path / name).write_text("nothing\nhere\n")
    with pytest.raises(FeatscapeError, match=cause):
        read_table(tmp_path / name, 1)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(FeatscapeError, match=r"gone\.csv: There is no such file"):
        read_table(tmp_path / "gone.csv", 1)
