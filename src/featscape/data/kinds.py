"""Decide whether a column holds numbers, categories or classes, and stop where that is unclear."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.data.faults import Fault
from featscape.data.numbers import MISSING_MARKERS, parse_numbers, plain_numbers
from featscape.data.phrases import option, quoted

_DIGITS = "[0-9][0-9.,' \u00a0\u202f]*"
_DECORATED_NUMBER = f"[-+−(]?[$€£¥]? ?-?{_DIGITS}[%$€£¥)]?"
_NUMBER_WITH_UNIT = f"[-+−]?{_DIGITS}([^0-9]{{1,6}})"
_DATE = (
    "(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}"
    "|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})(?:[ T].*)?|[0-9]{1,2}(?::[0-9]{2}){1,2}"
)
_FEW_LABELS, _EVIDENCE_LABELS = 12, 10_000
# From here on, a float cannot hold every whole number.
_HUGE = 2**53


class Coded(NamedTuple):
    """`values` are numbers, or else places among the sorted `labels`. A missing cell is NaN."""

    values: NDArray[np.float64]
    labels: list | None = None

    def take(self, rows: NDArray) -> "Coded":
        if self.labels is None:
            return Coded(self.values[rows])
        values, used = code_labels(self.values[rows])
        return Coded(values, [self.labels[int(place)] for place in used or ()])


def code_labels(cells: Any) -> Coded:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = getattr(cells, "array", cells)
        is_used = np.bincount(cells.codes + np.int64(1), minlength=len(cells.categories) + 1) > 0
        codes = np.append(is_used[1:].cumsum() - 1, -1)[cells.codes]
        distinct = np.asarray(cells.categories)[is_used[1:]]
    elif isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biu":
        distinct = np.unique(numbers := getattr(cells, "values", cells))
        codes = distinct.searchsorted(numbers)
    else:
        codes, distinct = pd.factorize(cells, sort=True)
    labels = distinct.tolist()
    if all(isinstance(label, float) and label.is_integer() for label in labels):
        labels = list(map(int, labels))
    return Coded(np.where(codes < 0, np.nan, codes), labels)


class Plain(NamedTuple):
    """A column of finite floats, in which there is nothing to decide."""

    name: str
    numbers: NDArray[np.float64]
    is_text: bool = False

    def feature(self) -> Coded:
        return Coded(self.numbers)


class _Text(NamedTuple):
    """A column's distinct `cells` in the order that they come, and each row's place, or -1."""

    cells: NDArray
    numbers: NDArray[np.float64]
    places: NDArray

    def rows(self, marked: NDArray) -> NDArray[np.bool_]:
        return np.append(marked, False)[self.places]

    def spread(self, values: NDArray) -> NDArray[np.float64]:
        return np.append(values, np.nan)[self.places]


@dataclass(frozen=True)
class Raw:
    """A column as it comes: trimmed text, or the numbers or categories that its source has typed.

    The index of `cells` counts each `unit` of the source. A `nominal` column holds labels.
    """

    name: str
    cells: pd.Series
    unit: str = "row"
    nominal: bool = False
    missing: frozenset[str] = MISSING_MARKERS
    mark: str = "."
    grouped: bool = False

    @property
    def is_text(self) -> bool:
        return isinstance(self.cells.dtype, pd.StringDtype)

    def first(self, rows: Any) -> str:
        """Say where the first of the marked rows is, as in "line 7"."""
        return f"{self.unit} {self.cells.index[np.argmax(rows)]}"

    def cell(self, rows: Any) -> str:
        cell = self.cells.iloc[int(np.argmax(rows))]
        return "" if pd.isna(cell) else str(cell)

    def feature(self) -> Coded:
        if self.nominal or self.cells.dtype.kind == "b":
            return self.labels(self.missing)
        numbers = plain_numbers(self.cells, self.mark)
        if numbers is not None:
            return self._checked(np.where(self._is_marker(numbers, self.missing), np.nan, numbers))
        text = self._read(self.missing)
        if not (words := np.isnan(text.numbers)).any():
            return self._checked(text.spread(text.numbers))
        if 2 * text.rows(words).sum() <= (text.places >= 0).sum() or 2 * words.sum() < len(words):
            raise self._stray_word(text, words)
        self._check_not_quantities(text, words)
        self._check_unambiguous(text)
        return _labels(text)

    def labels(self, missing: frozenset[str]) -> Coded:
        if self.is_text:
            return _labels(self._read(missing))
        if self.cells.dtype.kind in "iuf" and missing - MISSING_MARKERS:
            marked = self._is_marker(self.cells.to_numpy(float, na_value=np.nan), missing)
            return code_labels(self.cells.convert_dtypes().mask(marked))
        return code_labels(self.cells)

    def classes(self) -> Coded:
        """Among words, NA is a class; among numbers it is a missing one."""
        unknown = self.missing & {"", "?"}
        if self.nominal:
            return self.labels(unknown)
        if self.missing != MISSING_MARKERS:
            # 0 may mark a missing measurement, but it is a class.
            usual = MISSING_MARKERS if self.missing > MISSING_MARKERS else set()
            unknown |= self.missing - {"0"} - usual
        if not self.is_text:
            if self.cells.dtype.kind == "f":
                self._check_finite(self.cells.to_numpy(float, na_value=np.nan))
            return self.labels(unknown)
        text = self._read(unknown)
        self._check_finite(text.spread(text.numbers))
        words = np.isnan(text.numbers)
        if words.any() and len(np.unique(text.numbers[~words])) > 1:
            strays = words & [cell not in self.missing for cell in text.cells]
            if not strays.any():
                return self.labels(self.missing - {"0"})
            if text.rows(strays).sum() <= max(1, len(text.places) // 100):
                raise self._stray_word(text, strays)
        self._check_unambiguous(text)
        return _labels(text)

    def _read(self, missing: frozenset[str]) -> _Text:
        places, distinct = self.cells.array.factorize()
        cells = np.asarray(distinct, object)
        if all(cell in missing or re.fullmatch("'.*'", cell) for cell in cells):
            cells = np.array([cell.strip("'").strip() for cell in cells], object)
        numbers = parse_numbers(cells, self.mark, grouped=self.grouped)
        kept = ~(
            self._is_marker(numbers, missing) | np.fromiter(map(missing.__contains__, cells), bool)
        )
        return _Text(cells[kept], numbers[kept], np.where(kept, kept.cumsum() - 1, -1)[places])

    def _is_marker(self, numbers: NDArray, missing: frozenset[str]) -> Any:
        """A marker such as -999 also stands for -999.0."""
        own = sorted(missing - MISSING_MARKERS)
        return np.isin(numbers, parse_numbers(own, self.mark)) if own else False

    def _checked(self, numbers: NDArray) -> Coded:
        if self.cells.dtype.kind != "f" and (huge := np.abs(numbers) >= _HUGE).any():
            digits = (re.sub("[^-0-9]", "", str(cell)) for cell in self.cells[huge].unique())
            whole = {Decimal(number) for number in digits if len(number) > 15}
            if np.isfinite(numbers[huge]).all() and len(whole) > len(np.unique(numbers[huge])):
                raise Fault(
                    f"Column {self.name!r} has numbers too long to tell apart, such as "
                    f"{self.cell(huge)} in {self.first(huge)}. Subtract a constant from them, or "
                    f"name the column under {option('ignore')} or {option('categorical')}.",
                    *("--ignore", self.name),
                )
        self._check_finite(numbers)
        return Coded(numbers)

    def _check_finite(self, numbers: NDArray) -> None:
        if (infinite := np.isinf(numbers)).any():
            raise Fault(
                f"Column {self.name!r} has the infinite value {quoted(self.cell(infinite))} in "
                f"{self.first(infinite)}. Fix the cell, or list it under {option('missing')}.",
                *self._as_missing(self.cells[infinite].unique()),
            )

    def _check_unambiguous(self, text: _Text) -> None:
        """Yes and yes are one label to most people, and Aa and AA are two to a geneticist.

        So are 1.1 and 1.10, to a spreadsheet and to a numbered list.
        """
        spelling_of: dict[object, str] = {}
        for cell, number in (
            [] if _are_numbers(text) else zip(text.cells, text.numbers, strict=True)
        ):
            label = _plain(cell)
            other = spelling_of.setdefault(
                number if abs(number) < _HUGE else label.casefold(), label
            )
            if other != label:
                raise Fault(
                    f"Column {self.name!r} has both {quoted(other)} and, in "
                    f"{self.first(text.rows(text.cells == cell))}, {quoted(label)}. Spell them "
                    f"alike, or name the column under {option('categorical')} if they differ.",
                    *("--categorical", self.name),
                )

    def _stray_word(self, text: _Text, words: NDArray) -> Fault:
        rows, cell = text.rows(words), text.cells[words][0]
        others = f" ({rows.sum():,} such cells in all)" if rows.sum() > 1 else ""
        # Several words with digits in them are codes, and no way to say "missing".
        are_codes = (
            words.sum() > 3 or sum(bool(re.search("[0-9]", w)) for w in text.cells[words]) > 1
        )
        flags = ["--ignore", self.name] if are_codes else self._as_missing(text.cells[words])
        if re.fullmatch(f"[-+−]?{_DIGITS}", cell):
            advice = f"Fix the cell, or set {option('decimal')}, which also allows thousands marks."
            flags = []
        else:
            advice = (
                f"Fix the cell, list the word under {option('missing')}, "
                f"or name the column under {option('categorical')}."
            )
            if rows.sum() == 1 and rows[0]:
                advice += f" If that {self.unit} holds units or more names, remove it."
        cause = f"Column {self.name!r} holds numbers, but {self.first(rows)} has {quoted(cell)}"
        return Fault(f"{cause}{others}. {advice}", *flags)

    def _as_missing(self, cells: Any) -> list[str]:
        return [word for cell in cells for word in ("--missing-in", f"{self.name}={cell}")]

    def _check_not_quantities(self, text: _Text, words: NDArray) -> None:
        """Stop before amounts or dates are put in alphabetical order as categories."""
        labels, amount = text.cells[words][:_EVIDENCE_LABELS], _DECORATED_NUMBER
        # Units repeat, and the letters that end a code do not.
        units = {found[1] for cell in labels if (found := re.fullmatch(_NUMBER_WITH_UNIT, cell))}
        if len(labels) > _FEW_LABELS and len(units) <= len(labels) / 3:
            amount += f"|{_NUMBER_WITH_UNIT}"
        remove_marks = f"Remove those, or set {option('decimal')} to allow thousands marks"
        for pattern, kind, advice in (
            (_DATE, "dates or times", "Turn them into numbers"),
            (amount, "numbers with thousands marks, signs or units", remove_marks),
        ):
            if (
                len(matches := list(filter(re.compile(pattern).fullmatch, labels)))
                > len(labels) / 2
            ):
                raise Fault(
                    f"Column {self.name!r} holds {kind}, such as {quoted(matches[0])} in "
                    f"{self.first(text.rows(text.cells == matches[0]))}. {advice}, or name the "
                    f"column under {option('ignore')} or {option('categorical')}.",
                    *("--ignore", self.name),
                )


def _are_numbers(text: _Text) -> bool:
    """1.0 is 1, but 1.10 need not be 1.1, nor 01 be 1."""
    if not (np.abs(text.numbers) < _HUGE).all():
        return False
    return len({re.sub(r"[.,]0+$", "", cell) for cell in text.cells}) == len(set(text.numbers))


def _labels(text: _Text) -> Coded:
    """Numbers if every label is one, so that they sort as numbers."""
    labels = text.numbers if _are_numbers(text) else np.array([*map(_plain, text.cells)], object)
    codes, distinct = code_labels(labels)
    return Coded(text.spread(codes), distinct)


def _plain(label: str) -> str:
    """Labels that look the same on screen are the same."""
    return " ".join(unicodedata.normalize("NFC", label).split())
