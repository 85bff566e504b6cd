"""Work out what marks a missing cell in each column, from the option `missing`."""

from collections.abc import Iterable, Mapping

import numpy as np

from featscape.data.cells import Cells
from featscape.data.columns import Column, find_column
from featscape.data.kinds import Coded
from featscape.data.numbers import ERROR_CELLS, MISSING_MARKERS
from featscape.data.phrases import listed
from featscape.data.raw_columns import UNKNOWN_MARKERS

Markers = str | float | Iterable[str | float]
# In a mapping of markers, the key of those for all columns.
EVERY_COLUMN = "*"


class MissingMarkers:
    """The markers of a table are the usual ones, the user's for all columns, and a column's own.

    Attributes:
        usual: The default markers, or only the empty cell if the user's replace them.
    """

    def __init__(self, cells: Cells, missing: Markers | Mapping[Column, Markers] | None) -> None:
        by_column = dict(missing) if isinstance(missing, Mapping) else {EVERY_COLUMN: missing}
        common = by_column.pop(EVERY_COLUMN, None)
        self.usual = MISSING_MARKERS if common is None else frozenset([""])
        self._common = _spelled(common)
        self._value_labels = cells.value_labels
        self._own = dict.fromkeys(cells.names, frozenset[str]())
        for column, markers in by_column.items():
            self._own[find_column(cells, column, "missing")] |= _spelled(markers)

    def of_feature(self, name: str) -> frozenset[str]:
        """Return the user's markers for a feature."""
        return self._with_codes(name, self._common | self._own[name])

    def of_labels(self, name: str, are_literal: bool) -> frozenset[str]:
        """Return the user's markers for the classes or the groups.

        Of those for all columns, 0 never applies: it may mark a missing measurement, but it is a
        class. If the labels `are_literal`, only "?" and a spreadsheet's errors do.
        """
        common = self._common - {"0", "0.0"}
        if are_literal:
            common &= UNKNOWN_MARKERS | ERROR_CELLS
        return self._with_codes(name, common | self._own[name])

    def unused_notes(self, features: Mapping[str, Coded]) -> list[str]:
        """Return a note for each feature that has markers of its own but no missing cell."""
        return [
            f"No cell of {name} is marked missing by {listed(sorted(self._own[name]))}."
            for name, column in features.items()
            if self._own[name] and not np.isnan(column.values).any()
        ]

    def _with_codes(self, name: str, markers: frozenset[str]) -> frozenset[str]:
        """Add the stored codes whose value labels are among the markers."""
        labels = self._value_labels.get(name, {})
        return markers | {str(code) for code, label in labels.items() if label.strip() in markers}


def _spelled(markers: Markers | None) -> frozenset[str]:
    if markers is None:
        return frozenset()
    if isinstance(markers, str) or not isinstance(markers, Iterable):
        markers = [markers]
    return frozenset(str(marker).strip() for marker in markers)
