"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featscape.core.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd

# Between the names of a subset's features.
SEPARATOR = ", "
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def write_frame(path: Path, table: "pd.DataFrame") -> None:
    if "features" in table:
        table = table.assign(features=table["features"].map(SEPARATOR.join))
    cells = table.astype(object).where(table.notna(), "")
    write_csv(path, list(table.columns), cells.itertuples(index=False, name=None))


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows of a file that `write_csv` wrote. Guarded text keeps its leading apostrophe."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
