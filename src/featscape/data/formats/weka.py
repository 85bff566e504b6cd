"""Weka's ARFF files, dense or sparse, and KEEL's."""

import re

import arff
import pandas as pd

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells, check_row_count

_ATTRIBUTE = r"""(?im)^[ \t]*@attribute[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)(?:[ \t]+|(?=\{))"""


def read_arff(text: str, decimal: str, max_rows: int | None) -> Cells:
    if not re.search(_ATTRIBUTE, text):
        raise FeatscapeError("It is not valid ARFF: it has no @attribute lines. Is it a .csv?")
    # KEEL's own lines and its missing cells, and commas that end a line.
    text = re.sub(r"(?im)^@(inputs?|outputs?)\b.*|,[ \t]*$", "", text).replace("<null>", "?")
    # The library truncates fractions in an integer column, and knows no ranges or dates.
    text = re.sub(_ATTRIBUTE + r"(integer|real|numeric)\b.*", r"@attribute \1 numeric", text)
    text = re.sub(_ATTRIBUTE + r"date\b.*", r"@attribute \1 string", text)
    text = re.sub(_ATTRIBUTE, r"@attribute \1 ", text)
    lines = text.split("\n")
    data_lines = [
        number for number, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "%", "@")
    ]
    check_row_count(len(data_lines), max_rows)
    try:
        content = arff.load(lines)
    except (arff.ArffException, ValueError) as error:
        raise FeatscapeError(f"It is not valid ARFF: {_reason(error)}") from None
    names = [name for name, _ in content["attributes"]]
    rows = [[_as_text(value, decimal) for value in row] for row in content["data"]]
    index = data_lines[-len(rows) :] if len(data_lines) >= len(rows) > 0 else None
    nominal = {name for name, kind in content["attributes"] if isinstance(kind, list)}
    return Cells(pd.DataFrame(rows, index, names, dtype="str"), unit="line", nominal=nominal)


def _reason(error: Exception) -> str:
    if isinstance(error, arff.ArffException):
        # Its own str() fails when the offending value holds a percent sign.
        return error.message.replace("%d", str(error.line))
    return str(error)


def _as_text(value: float | str | None, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else value.strip()
