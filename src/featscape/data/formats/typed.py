"""Parquet and Stata files, whose columns have types as those of a DataFrame do."""

import struct
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_column_count, check_row_count, check_unpacked_size
from featscape.data.frames import cells_of


def read_typed(path: Path, max_rows: int | None) -> Cells:
    kind = "Stata" if path.suffix.lower() == ".dta" else "Parquet"
    try:
        frame, notes = (_read_stata(path), []) if kind == "Stata" else _read_parquet(path, max_rows)
    except FeatscapeError:
        raise
    except (pa.ArrowException, ValueError, KeyError, struct.error, StopIteration) as error:
        raise FeatscapeError(f"It is not a readable {kind} file: {error}") from None
    cells = cells_of(frame.set_axis(range(1, len(frame) + 1)))
    cells.notes += notes
    return cells


def _read_stata(path: Path) -> pd.DataFrame:
    check_column_count((frame := pd.read_stata(path)).shape[1])
    return frame


def _read_parquet(path: Path, max_rows: int | None) -> tuple[pd.DataFrame, list[str]]:
    with pq.ParquetFile(path) as file:
        about = file.metadata
        check_row_count(about.num_rows, max_rows)
        check_column_count(about.num_columns)
        unpacked = sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups))
        check_unpacked_size(max(unpacked, about.num_rows * about.num_columns))
        table = file.read()
    index = [name for name in table.column_names if name.startswith("__index_level_")]
    frame = table.drop_columns(index).to_pandas(date_as_object=False, ignore_metadata=True)
    # Parquet stores categories that are numbers as plain numbers; pandas notes their type.
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    nominal = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
    frame = frame.astype(dict.fromkeys(nominal.intersection(frame.columns), "category"))
    return frame, ["Skipped the row index that pandas saved."] * bool(index)
