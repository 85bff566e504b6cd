"""Decide whether a column holds numbers, categories or classes, and stop where that is unclear."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featscape.core.errors import FeatscapeError
from featscape.data.cells import Cells
from featscape.data.numbers import MISSING_MARKERS, parse_numbers
from featscape.data.phrases import option, quoted

_DIGITS = "[0-9][0-9.,' \u00a0\u202f]*"
_DECORATED_NUMBER = f"[-+−(]?[$€£¥]? ?-?{_DIGITS}[%$€£¥)]?"
_NUMBER_WITH_UNIT = f"[-+−]?{_DIGITS}[^0-9]{{1,6}}"
_DATE = (
    "(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}"
    "|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})(?:[ T].*)?|[0-9]{1,2}(?::[0-9]{2}){1,2}"
)
_FEW_LABELS = 12


@dataclass(frozen=True)
class Interpreter:
    """Gives the columns of `cells` their types. Missing cells become NaN."""

    cells: Cells
    missing: frozenset[str]
    mark: str
    grouped: bool

    def feature(self, name: str) -> pd.Series:
        """Return float64 values for a numeric column, and strings for a categorical one."""
        text, numbers = self._read(name, self.missing)
        words = text.notna() & numbers.isna()
        if not words.any():
            self._check_finite(name, numbers)
            return numbers
        if 2 * words.sum() <= text.count() or numbers.nunique() > text[words].nunique():
            raise self._stray_word(name, words)
        self._check_not_quantities(name, text[words])
        return self._unambiguous(name, _unify_spelling(text))

    def labels(self, name: str, missing: frozenset[str]) -> pd.Series:
        """Return numbers if every label is one, so that they sort as numbers; else strings."""
        text, numbers = self._read(name, missing)
        exact = numbers.count() == text.count() and not (numbers.abs() >= 2**53).any()
        # 1.0 is 1, but 1.10 need not be 1.1, nor 01 be 1.
        spellings = text.drop_duplicates().str.replace(r"[.,]0+$", "", regex=True)
        exact = exact and spellings.nunique() == numbers.nunique()
        return numbers if exact else _unify_spelling(text)

    def target(self, name: str, *, declared: bool) -> pd.Series:
        """Return the classes. Among words, NA is a class; among numbers it is a missing one."""
        unknown = self.missing & {"", "?"}
        if declared:
            return self.labels(name, unknown)
        if self.missing != MISSING_MARKERS:
            unknown = self.missing - {"0"}  # it may mark a missing measurement, but it is a class
        text, numbers = self._read(name, unknown)
        self._check_finite(name, numbers)
        words = text.notna() & numbers.isna()
        if words.any() and numbers.nunique() > 1:
            markers = words & text.isin(self.missing)
            strays = words & ~markers
            if not strays.any():
                return numbers
            if strays.sum() <= max(1, len(text) // 100):
                raise self._stray_word(name, strays)
        return self._unambiguous(name, self.labels(name, unknown))

    def _read(self, name: str, missing: frozenset[str]) -> tuple[pd.Series, pd.Series]:
        text = self.cells.text[name]
        text = text.mask(text.isin(missing))
        numbers = parse_numbers(text, self.mark, grouped=self.grouped)
        # A marker such as -999 also stands for -999.0.
        markers = parse_numbers(pd.Series(sorted(missing), dtype="str"), self.mark).dropna()
        if len(markers):
            marked = numbers.isin(markers)
            return text.mask(marked), numbers.mask(marked)
        return text, numbers

    def _unambiguous(self, name: str, labels: pd.Series) -> pd.Series:
        """Yes and yes are one label to most people, and Aa and AA are two to a geneticist.

        So are 1.1 and 1.10, to a spreadsheet and to a numbered list.
        """
        distinct = pd.Series(labels.dropna().unique()).astype("str")
        numbers = parse_numbers(distinct, self.mark)
        meanings = distinct.str.casefold().astype(object).mask(numbers.abs() < 2**53, numbers)
        spelling_of: dict[object, str] = {}
        for label, meaning in zip(distinct, meanings, strict=True):
            if (other := spelling_of.setdefault(meaning, label)) != label:
                raise FeatscapeError(
                    f"Column {name!r} has both {quoted(other)} and, in "
                    f"{self.cells.first(labels == label)}, {quoted(label)}. Spell them alike, or "
                    f"name the column under {option('categorical')} if they differ."
                )
        return labels

    def _check_finite(self, name: str, numbers: pd.Series) -> None:
        infinite = np.isinf(numbers)
        if infinite.any():
            cell = quoted(self.cells.text[name][infinite].iloc[0])
            raise FeatscapeError(
                f"Column {name!r} has the infinite value {cell} in {self.cells.first(infinite)}. "
                f"Fix the cell, or list it under {option('missing')}."
            )

    def _stray_word(self, name: str, words: pd.Series) -> FeatscapeError:
        cell = self.cells.text[name][words].iloc[0]
        count = words.sum()
        others = f" ({count:,} such cells in all)" if count > 1 else ""
        if cell == name:
            advice = "It repeats the header: remove it."
        elif pd.Series([cell]).str.fullmatch(f"[-+−]?{_DIGITS}").all():
            advice = f"Fix the cell, or set {option('decimal')}, which also allows thousands marks."
        else:
            advice = (
                f"Fix the cell, list the word under {option('missing')}, "
                f"or name the column under {option('categorical')}."
            )
            if count == 1 and words.iloc[0]:
                advice += f" If that {self.cells.unit} holds units or more names, remove it."
        return FeatscapeError(
            f"Column {name!r} holds numbers, but {self.cells.first(words)} has "
            f"{quoted(cell)}{others}. {advice}"
        )

    def _check_not_quantities(self, name: str, words: pd.Series) -> None:
        """Stop before amounts or dates are put in alphabetical order as categories."""
        labels = words.drop_duplicates()
        amount = _DECORATED_NUMBER
        if len(labels) > _FEW_LABELS:
            amount += f"|{_NUMBER_WITH_UNIT}"
        remove_marks = f"Remove those, or set {option('decimal')} to allow thousands marks"
        for pattern, kind, advice in (
            (_DATE, "dates or times", "Turn them into numbers"),
            (amount, "numbers with thousands marks, signs or units", remove_marks),
        ):
            matches = labels.str.fullmatch(f"(?:{pattern})")
            if matches.mean() > 0.5:
                raise FeatscapeError(
                    f"Column {name!r} holds {kind}, such as {quoted(labels[matches].iloc[0])} in "
                    f"{self.cells.first(matches)}. {advice}, or name the column under "
                    f"{option('ignore')} or {option('categorical')}."
                )


def _unify_spelling(text: pd.Series) -> pd.Series:
    """Join labels that look the same on screen."""
    labels = text.dropna().unique().tolist()
    plain = [" ".join(unicodedata.normalize("NFC", label).split()) for label in labels]
    return text if plain == labels else text.map(dict(zip(labels, plain, strict=True)))
