"""Check that a target column poses a classification problem."""

import pandas as pd

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells
from featscape.data.phrases import counted, option, quoted

_FEW_CLASSES = 10
_SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")


def check_classes(cells: Cells, name: str, labels: pd.Series, *, declared: bool) -> None:
    """Stop with the cause. `declared` means the user or the format vouches for the classes."""
    missing = labels.isna()
    if missing.any():
        cell = cells.text.at[missing.idxmax(), name]
        advice = f"Fill it in, or set {option('drop_incomplete')}."
        if cell:
            how = "leave it out of " + option("missing")
            if cell != "?":
                how = "name the target under " + option("categorical")
            advice += f" If {quoted(cell)} is a class, {how}."
        raise FeatscapeError(
            f"The target {name!r} is missing in {cells.first(missing)} "
            f"({counted(missing.sum(), 'row')} in all). {advice}"
        )
    sizes = labels.value_counts()
    if len(sizes) < 2:
        raise FeatscapeError(
            f"The target {name!r} has only one class, "
            f"{quoted(cells.text.at[labels.index[0], name])}. Check {option('target')}."
        )
    if not declared:
        _check_not_continuous(name, labels, sizes)
        _check_no_summary_row(cells, labels, sizes)
    if len(sizes) > limits.MAX_CLASSES:
        raise FeatscapeError(
            f"The target {name!r} has {len(sizes):,} classes; the limit is {limits.MAX_CLASSES:,}."
        )


def _check_not_continuous(name: str, labels: pd.Series, sizes: pd.Series) -> None:
    numeric = pd.api.types.is_numeric_dtype(labels)
    fractional = numeric and (labels % 1 != 0).any()
    scattered = 3 * len(sizes) > len(labels) and 3 * (sizes == 1).sum() > len(sizes)
    many = len(sizes) > _FEW_CLASSES
    if (many and (fractional or scattered)) or (fractional and scattered):
        raise FeatscapeError(
            f"The target {name!r} looks {'continuous' if numeric else 'like an ID or free text'}: "
            f"it has {len(sizes):,} different values in {len(labels):,} rows, and featscape "
            f"needs classes. Check {option('target')}, or name it under {option('categorical')} "
            "if these are classes."
        )


def _check_no_summary_row(cells: Cells, labels: pd.Series, sizes: pd.Series) -> None:
    last = labels.iloc[-1]
    if sizes[last] == 1 and str(last).casefold().rstrip(":") in _SUMMARY_WORDS:
        raise FeatscapeError(
            f"{cells.unit.capitalize()} {labels.index[-1]} looks like a summary, not data: its "
            f"class is {last!r}. Remove it, or name the target under {option('categorical')}."
        )
