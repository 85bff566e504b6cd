"""Recognise columns that identify rows. In a sorted file, an ID alone predicts the class."""

import re

import numpy as np
import pandas as pd

from featscape.data.header import plain_name

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid)($|[\W_0-9])|^(index|idx|row|rowid|key|#|unnamed: 0)$)|[a-z]I[dD]$"
)
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|number|code)\.?$")


def why_identifier(name: str, column: pd.Series) -> str | None:
    """Say what makes a column of numbers or labels look like a row ID, if anything does."""
    values = column.dropna()
    numeric = pd.api.types.is_numeric_dtype(values)
    if len(values) < max(10, len(column) / 2) or (numeric and (values != np.rint(values)).any()):
        return None
    rows, distinct = len(values), values.nunique()
    variety = f"it has {distinct:,} different values in {rows:,} rows"
    if _ID_NAME.search(name) and distinct > rows / 2:
        return f"its name says so and {variety}"
    if distinct < 0.9 * rows:
        return None
    if not numeric or _CODE_NAME.search(name):
        return variety

    # Measurements that crowd a range would repeat; row numbers, even with gaps, do not.
    span = values.max() - values.min() + 1
    if distinct == rows and span <= (2 * rows if rows >= 40 else rows):
        return f"it numbers the rows from {values.min():.0f} to {values.max():.0f}"
    rising = (np.diff(values) > 0).mean()
    if name == plain_name(1) and rows >= 40 and rising > 0.7:
        return f"it comes first, has no name and mostly rises, and {variety}"
    return None
