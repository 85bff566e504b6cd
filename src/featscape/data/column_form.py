"""Record how one column was coded, so that new cells can be coded in the same way."""

from enum import StrEnum
from typing import NamedTuple

from featscape.data.numbers import MISSING_MARKERS
from featscape.data.raw_columns import USUAL_NOTATION, Notation

# This is the code of a category that the original rows did not have.
UNSEEN = -1


class Kind(StrEnum):
    """A kind says what a column's numbers stand for. Its value is how a message words it."""

    NUMBER = "numbers"
    CATEGORY = "categories"
    DATE = "dates"
    DURATION = "times"


class ColumnForm(NamedTuple):
    """A form says how a column's cells became numbers.

    Attributes:
        levels: The categories in the order of their codes, or None if it holds none.
        origin: What is coded as 0: a date in ISO 8601, or a duration in seconds.
        limit_step: How far past its limit a cell such as <5 lies, if the column had any.
        markers: The user's own markers of a missing cell.
        has_usual_markers: Whether "?", "NA" and the like mark a missing cell too.
        notation: How text spelled numbers and dates.
        reader_codes: For each level, the code that stood for it in the X of `read_table`, if the
            column came from there.
    """

    levels: tuple | None = None
    origin: str | float | None = None
    limit_step: float | None = None
    markers: tuple[str, ...] = ()
    has_usual_markers: bool = True
    notation: Notation = USUAL_NOTATION
    reader_codes: tuple[int, ...] | None = None

    @property
    def kind(self) -> Kind:
        """Whether the column holds numbers, categories, dates or durations."""
        if self.levels is not None:
            return Kind.CATEGORY
        if self.origin is None:
            return Kind.NUMBER
        return Kind.DATE if isinstance(self.origin, str) else Kind.DURATION

    @property
    def usual_markers(self) -> frozenset[str]:
        """The text that marks a missing cell without the user saying so."""
        return MISSING_MARKERS if self.has_usual_markers else frozenset([""])


PLAIN_NUMBERS = ColumnForm()
