"""The options of a dataset, each declared once.

The flags and the config's schema are made from these. To add an option of the reader, add it to
`READING_OPTIONS` and give `read_table` the keyword. `tests/test_options.py` checks that they agree.
"""

from collections.abc import Mapping
from typing import Any

from featscape.core.declaring import SWITCH, TEXT, Option, Values, is_list, is_whole, list_of


def _is_column(value: Any) -> bool:
    return isinstance(value, str) or is_whole(value)


def _is_columns(value: Any) -> bool:
    """Tell whether a value gives columns. In Python, one column needs no list around it."""
    return value is None or _is_column(value) or (is_list(value) and all(map(_is_column, value)))


NAME_OR_POSITION = Values("be a name or a position", _is_column, {"type": ["string", "integer"]})
COLUMNS = list_of(NAME_OR_POSITION)._replace(
    requirement="list columns by name or position", accepts=_is_columns
)
_COLUMNS_BY_GROUP = Values(
    "map each group's name to its columns",
    lambda value: isinstance(value, Mapping) and all(map(_is_columns, value.values())),
    {
        "type": "object",
        "propertyNames": {"type": "string"},
        "additionalProperties": COLUMNS.schema | {"minItems": 1},
    },
    flag_type=list[str],
)
_MARKER = {"type": ["string", "number"]}
_MARKERS = Values(
    "be a marker, a list of markers, or a mapping from columns to markers",
    lambda value: isinstance(value, str | int | float | Mapping) or is_list(value),
    {
        "type": ["string", "number", "array", "object"],
        "items": _MARKER,
        "additionalProperties": {"type": ["string", "number", "array"], "items": _MARKER},
    },
    flag_type=list[str],
)
_ROW = Values("be a whole number", is_whole, {"type": "integer", "minimum": 1}, flag_type=int)

KEEP = Option(
    "keep", COLUMNS, "Columns to use although they look like IDs, are empty or are dates.", ()
)

# The keywords of `read_table`.
READING_OPTIONS = (
    Option("target", NAME_OR_POSITION, "The column to predict: a name, or a position."),
    Option("ignore", COLUMNS, "Columns to leave out.", ()),
    KEEP,
    Option("categorical", COLUMNS, "Columns to read as categories.", ()),
    Option(
        "group_by", NAME_OR_POSITION, "Rows with the same value here stay on one side of a split."
    ),
    Option("time_by", NAME_OR_POSITION, "Each row's time. Splits then test on what follows."),
    Option("weight_by", NAME_OR_POSITION, "Each row's weight, in training and in testing."),
    Option("header", SWITCH, "Whether the file has a row of names."),
    Option("separator", TEXT, "What stands between cells."),
    Option("decimal", TEXT, "The decimal mark."),
    Option("encoding", TEXT, "The text's encoding, such as cp1252."),
    Option("sheet", NAME_OR_POSITION, "The sheet of a workbook, or the data frame of an R file."),
    Option("missing", _MARKERS, "Text that means a missing cell."),
    Option("drop_incomplete", SWITCH, "Drop rows with missing cells.", False),
    Option("drop_missing_target", SWITCH, "Drop only the rows that have no target.", False),
    Option("skip_rows", list_of(_ROW), "Lines or rows to leave out, such as a second header.", ()),
    Option("transpose", SWITCH, "The file has a column per sample, and a row per feature.", False),
    Option("date_format", TEXT, "The form of dates that are not ISO text, such as %d/%m/%Y."),
)

# How columns become features. `evaluate` takes these, and not the reader.
FEATURE_OPTIONS = (
    Option("always", COLUMNS, "Columns that are in every subset and take no bit.", ()),
    Option(
        "feature_groups",
        _COLUMNS_BY_GROUP,
        "For each name, the columns that count as that one feature.",
        flag_form="NAME=COLUMN",
    ),
)

# Only a run takes this. It is no part of the table's source, so it decides no score.
TEST = Option(
    "test",
    TEXT,
    "Another file with the same columns. The recommendation is tested on its rows, which have no "
    "part in any choice.",
    flag_form="FILE",
)

DATASET_OPTIONS = (*READING_OPTIONS, *FEATURE_OPTIONS, TEST)

# The keys of a dataset that hold the path of a file.
FILE_KEYS = ("path", "table", TEST.name)

# This is only a flag. A config writes the same as a mapping under `missing`.
MISSING_IN = Option(
    "missing_in",
    list_of(TEXT),
    "Text that means a missing cell in one column only.",
    flag_form="COLUMN=TEXT",
)
