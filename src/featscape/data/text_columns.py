"""Decide whether a column of text holds numbers, dates or labels, and stop if that is unclear."""

import re
import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.data.column_form import ColumnForm
from featscape.data.dates import parse_clock_times, parse_dates
from featscape.data.faults import Fault
from featscape.data.kinds import Coded, code_labels, code_moments
from featscape.data.numbers import ERROR_CELLS, EXACT_LIMIT, LIMIT_SIGN, parse_numbers
from featscape.data.phrases import counted, option, quoted
from featscape.data.raw_columns import RawColumn

_DIGITS = "[0-9][0-9.,' \u00a0\u202f]*"
_DECORATED_NUMBER = f"[-+−(]?[$€£¥]? ?-?{_DIGITS}[%$€£¥)]?"
_NUMBER_WITH_UNIT = f"[-+−]?{_DIGITS}([^0-9]{{1,6}})"
_ANY_DATE = (
    "(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}"
    "|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})(?:[ T].*)?|[0-9]{1,2}(?::[0-9]{2}){1,2}"
)
# So few labels that end in units, such as 5mg and 10mg, are taken as categories.
_FEW_LABELS = 12
# The most labels that are searched for amounts and dates.
_EVIDENCE_LABELS = 10_000
# More different words than this in a column of numbers are no way of saying "missing".
_MOST_MARKERS = 3


class TextColumn:
    """A text column is read once for each distinct cell, apart from those that are missing.

    Attributes:
        cells: The distinct cells, in the order in which they first occur.
        numbers: The number that each spells, or NaN.
        is_word: Whether each spells no number.
    """

    def __init__(self, column: RawColumn) -> None:
        self._column = column
        missing = column.usual_markers | column.markers
        positions, distinct = column.cells.array.factorize()
        cells = np.asarray(distinct, object)
        if all(cell in missing or re.fullmatch("'.*'", cell) for cell in cells):
            cells = np.array([cell.strip("'").strip() for cell in cells], object)
        numbers = self._parse_numbers(cells)
        is_missing = np.array([cell in missing for cell in cells], bool) | column.is_marker(numbers)
        kept = ~is_missing
        self.cells, self.numbers = cells[kept], numbers[kept]
        self.is_word = np.isnan(self.numbers)
        # For each row, the position of its cell in `cells`, or -1 if it is missing.
        self._positions = np.where(kept, kept.cumsum() - 1, -1)[positions]
        self._check_no_error_cells()

    def rows(self, selected: NDArray) -> NDArray[np.bool_]:
        """Tell which rows hold one of the selected distinct cells."""
        return np.append(selected, False)[self._positions]

    def per_row(self, values: NDArray) -> NDArray[np.float64]:
        """Turn a value for each distinct cell into one for each row, with NaN if it is missing."""
        return np.append(values, np.nan)[self._positions]

    def as_feature(self) -> Coded:
        """Code the column as whatever most of its cells are, or stop at one that does not fit."""
        if not self.is_word.any():
            return Coded(self.per_row(self.numbers))
        # Salaries fit %Y and zip codes fit %Y%m, so a format is not tried on plain numbers.
        holds_numbers = self._are_exceptions(self.is_word)
        times = self.as_times(None if holds_numbers else self._column.notation.date_format)
        if times is not None:
            return times
        limits = self._numbers_without_signs()
        strays = np.isnan(limits)
        if not strays.any() and not self.is_word.all():
            return self._as_numbers_with_limits(limits)
        if holds_numbers:
            raise self.stray_word_fault(strays)
        self._check_no_quantities()
        self.check_spellings()
        return self.as_labels()

    def as_labels(self) -> Coded:
        """Code the cells as categories. If all are numbers, they sort as numbers."""
        if self._are_distinct_numbers():
            coded = code_labels(self.numbers)
            return Coded(self.per_row(coded.values), coded.labels)
        spellings = [normalised(cell) for cell in self.cells]
        labels = sorted(set(spellings))
        code_of = {label: code for code, label in enumerate(labels)}
        return Coded(self.per_row(np.array([code_of[each] for each in spellings], float)), labels)

    def check_spellings(self) -> None:
        """Stop at two labels that may or may not be the same.

        Yes and yes are one label to most people, but Aa and AA are two to a geneticist. So are
        1.1 and 1.10, to a spreadsheet and to a numbered list. A full stop at the end, or letters
        of full width, leave the same doubt.
        """
        if self._are_distinct_numbers():
            return
        name = self._column.name
        first_spelling: dict[object, str] = {}
        for cell, number in zip(self.cells, self.numbers, strict=True):
            label = normalised(cell)
            meaning = number if abs(number) < EXACT_LIMIT else loose_spelling(label)
            other = first_spelling.setdefault(meaning, label)
            if other != label:
                raise Fault(
                    f"Column {name!r} has both {quoted(other)} and, in {self._where(cell)}, "
                    f"{quoted(label)}. Spell them alike, or name the column under "
                    f"{option('categorical')} if they differ.",
                    ["--categorical", name],
                )

    def stray_word_fault(self, strays: NDArray, kind: str = "numbers") -> Fault:
        """Describe the selected distinct cells, which do not fit in a column of this kind."""
        column, words, rows = self._column, self.cells[strays], self.rows(strays)
        cause = f"Column {column.name!r} holds {kind}, but {column.first(rows)} has "
        cause += quoted(words[0])
        if rows.sum() > 1:
            cause += f" ({rows.sum():,} such cells in all)"
        if kind == "numbers" and re.fullmatch(f"[-+−]?{_DIGITS}", words[0]):
            return Fault(
                f"{cause}. Fix the cell, or set {option('decimal')}, which also allows "
                "thousands marks."
            )
        advice = (
            f"Fix the cell, list the word under {option('missing')}, "
            f"or name the column under {option('categorical')}."
        )
        if rows.sum() == 1 and rows[0]:
            advice += f" If that {column.unit} holds units or names, use {option('skip_rows')}."
        with_digits = [word for word in words if re.search("[0-9]", word)]
        are_codes = len(words) > _MOST_MARKERS or len(with_digits) > 1
        flags = ["--ignore", column.name] if are_codes else column.missing_flags(words)
        return Fault(f"{cause}. {advice}", flags)

    def _check_no_error_cells(self) -> None:
        """Stop at a spreadsheet's errors, which are neither a number nor a label."""
        column = self._column
        is_error = np.array([cell in ERROR_CELLS for cell in self.cells], bool)
        if is_error.any():
            errors = self.cells[is_error]
            raise Fault(
                f"In column {column.name!r}, {self._where(errors[0])} has {quoted(errors[0])}, "
                f"a spreadsheet's error. Fix the cell, or list it under {option('missing')}.",
                column.missing_flags(errors),
            )

    def _parse_numbers(self, cells: NDArray | pd.Series) -> NDArray[np.float64]:
        notation = self._column.notation
        return parse_numbers(cells, notation.decimal_mark, grouped=notation.has_thousands_marks)

    def _where(self, cell: str) -> str:
        return self._column.first(self.rows(self.cells == cell))

    def _are_exceptions(self, selected: NDArray) -> bool:
        """Tell whether these distinct cells fill at most half the rows, or are the fewer."""
        filled_rows = (self._positions >= 0).sum()
        return 2 * self.rows(selected).sum() <= filled_rows or 2 * selected.sum() < len(selected)

    def _are_distinct_numbers(self) -> bool:
        """Tell whether the cells are numbers and no more: 1.0 is 1, but 01 need not be 1."""
        if not (np.abs(self.numbers) < EXACT_LIMIT).all():
            return False
        spellings = {re.sub(r"[.,]0+$", "", cell) for cell in self.cells}
        return len(spellings) == len(set(self.numbers))

    def as_times(self, date_format: str | None) -> Coded | None:
        """Code the column as seconds if it holds dates or clock times, or else return None."""
        column = self._column
        if not any(re.search("[0-9]", cell) for cell in self.cells):
            return None
        times = parse_dates(self.cells, date_format)
        is_date = bool(times.notna().any())
        if not is_date:
            times = parse_clock_times(self.cells)
        strays = times.isna().to_numpy()
        if strays.all() or not self._are_exceptions(strays):
            return None
        if strays.any():
            raise self.stray_word_fault(strays, "dates" if is_date else "times")
        if is_date and column.markers:
            times = times.mask(times.isin(parse_dates(sorted(column.markers), None)))
        coded = code_moments(times)
        return coded._replace(values=self.per_row(coded.values))

    def _as_numbers_with_limits(self, limits: NDArray) -> Coded:
        """Code <5 as just under 5, and >90 as just over 90, so that the order is kept.

        The step is half the smallest gap between the column's values, so no value is passed.
        """
        gaps = np.diff(np.unique(limits[np.isfinite(limits)]))
        step = gaps.min() / 2 if len(gaps) else 0.5
        numbers = self.numbers_past_limits(step)
        example = int(np.argmax(self.is_word))
        note = (
            f"Read {counted(self.rows(self.is_word).sum(), 'cell')} of {self._column.name} as just "
            f"past a limit: {quoted(self.cells[example])} is {numbers[example]:.12g}."
        )
        return Coded(self.per_row(numbers), note=note, reading=ColumnForm(limit_step=float(step)))

    def numbers_past_limits(self, step: float) -> NDArray[np.float64]:
        """Return the number of each distinct cell, with <5 and >90 a `step` past their limits."""
        limits = self._numbers_without_signs()
        is_below = np.array([cell[0] in "<≤" for cell in self.cells], bool)
        beyond = np.where(is_below, limits - step, limits + step)
        return np.where(self.is_word, beyond, limits)

    def _numbers_without_signs(self) -> NDArray[np.float64]:
        sign = re.compile(LIMIT_SIGN)
        return self._parse_numbers(np.array([sign.sub("", cell) for cell in self.cells], object))

    def _check_no_quantities(self) -> None:
        """Stop before amounts or dates are put in alphabetical order as categories."""
        labels = self.cells[self.is_word][:_EVIDENCE_LABELS]
        amount = _DECORATED_NUMBER
        # Units repeat, and the letters that end a code do not.
        units = {found[1] for cell in labels if (found := re.fullmatch(_NUMBER_WITH_UNIT, cell))}
        if len(labels) > _FEW_LABELS and len(units) <= len(labels) / 3:
            amount += f"|{_NUMBER_WITH_UNIT}"
        give_format = f"Give their form under {option('date_format')}, such as '%d/%m/%Y'"
        remove_marks = f"Remove those, or set {option('decimal')} to allow thousands marks"
        name = self._column.name
        for pattern, kind, advice in (
            (_ANY_DATE, "dates or times in a form that is not guessed", give_format),
            (amount, "numbers with thousands marks, signs or units", remove_marks),
        ):
            matches = [label for label in labels if re.fullmatch(pattern, label)]
            if len(matches) > len(labels) / 2:
                raise Fault(
                    f"Column {name!r} holds {kind}, such as {quoted(matches[0])} in "
                    f"{self._where(matches[0])}. {advice}, or name the column under "
                    f"{option('ignore')} or {option('categorical')}.",
                    ["--ignore", name],
                )


def normalised(label: str) -> str:
    """Spell a label so that those which look the same on screen are equal."""
    return " ".join(unicodedata.normalize("NFC", label).split())


def loose_spelling(label: str) -> str:
    """Spell a label without its letter case, the width of its letters, and a final full stop."""
    return unicodedata.normalize("NFKC", normalised(label)).casefold().removesuffix(".")
