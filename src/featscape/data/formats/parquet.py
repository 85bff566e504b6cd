"""Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_column_count, check_row_count


def read_parquet(path: Path, decimal: str, max_rows: int | None) -> Cells:
    try:
        with pq.ParquetFile(path) as file:
            check_row_count(file.metadata.num_rows, max_rows)
            check_column_count(file.metadata.num_columns)
            table = file.read()
    except pa.ArrowException as error:
        raise FeatscapeError(f"It is not a readable Parquet file: {error}") from None
    notes = []
    if index := [name for name in table.column_names if name.startswith("__index_level_")]:
        table = table.drop_columns(index)
        notes.append("Skipped the row index that pandas saved.")
    text = pd.DataFrame(dict(enumerate(_as_text(column, decimal) for column in table.columns)))
    text.columns = [name.strip() for name in table.column_names]
    text.index += 1
    nominal = {field.name.strip() for field in table.schema if pa.types.is_dictionary(field.type)}
    # Parquet stores categories that are numbers as plain numbers; pandas notes their type.
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    nominal |= {str(c["name"]).strip() for c in described if c["pandas_type"] == "categorical"}
    return Cells(text, notes=notes, nominal=nominal)


def _as_text(column: pa.ChunkedArray, decimal: str) -> pd.Series:
    try:
        # Arrow writes the shortest text that reads back as the same number.
        text = column.cast(pa.large_string())
    except pa.ArrowException:
        # Lists and bytes are no features, but the user may be about to ignore them.
        text = pa.array([repr(value) for value in column.to_pylist()], pa.large_string())
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        text = pc.if_else(pc.equal(text, "nan"), None, pc.replace_substring(text, ".", decimal))
    return text.to_pandas().astype("str").fillna("").str.strip()
