"""Write a weighted sum of prepared columns as a formula in the columns' own units and names."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.data.column_form import ColumnForm, Kind
from featscape.data.table_coding import TableCoding
from featscape.fitted.preparation import LevelStep, NumberStep
from featscape.fitted.weighted_sum import WeightedSum

_SECONDS_PER_DAY = 86_400


class Term(NamedTuple):
    """A term is one line of a formula.

    Attributes:
        name: What multiplies its coefficient, or the condition under which that is added.
        kind: "intercept", "number", "reference", "level", "missing" or "other".
        coefficients: One for each of the formula's outputs.
        column: The name of its column, if it has one.
        level: Its category, as text.
        missing_as: What a missing number is taken as.
    """

    name: str
    kind: str
    coefficients: NDArray[np.float64]
    column: str | None = None
    level: str | None = None
    missing_as: float | None = None


class Formula:
    """A formula gives a number, or the log odds of each class against a reference class.

    Attributes:
        reference: The first class, or None if a number is predicted.
        outputs: The other classes, or one None for the number.
        terms: The intercept, and then the terms of each column.
    """

    def __init__(self, model: WeightedSum, coding: TableCoding, classes: list) -> None:
        preparation, intercepts = model.preparation, model.intercepts.copy()
        slopes = np.zeros((len(preparation.origins), len(intercepts)))
        slopes[preparation.is_kept] = model.slopes
        self.reference, self.outputs = None, [None]
        if classes:
            first, *others = sorted(model.class_order)
            self.reference, self.outputs = classes[first], [classes[other] for other in others]
            slopes = slopes[:, others] - slopes[:, [first]]
            intercepts = intercepts[others] - intercepts[first]
        terms = []
        for column, step in enumerate(preparation.steps):
            name, form = coding.names[column], coding.forms[column]
            own_slopes = slopes[preparation.origins == column]
            if isinstance(step, NumberStep):
                at_zero, own_terms = _number_terms(name, form, step, own_slopes[0])
            else:
                at_zero, own_terms = _level_terms(name, form, step, own_slopes)
            intercepts += at_zero
            terms += own_terms
        self.terms = [Term("intercept", "intercept", intercepts), *terms]

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.terms) * len(self.outputs)

    def as_frame(self) -> pd.DataFrame:
        """Return a row for each term, and for each class if there are more than two."""
        index = pd.Index([term.name for term in self.terms], name="term")
        missing_as = np.array([term.missing_as for term in self.terms], float)
        frames: dict[Any, pd.DataFrame] = {}
        for position, output in enumerate(self.outputs):
            coefficients = np.array([term.coefficients[position] for term in self.terms])
            columns = {"coefficient": coefficients}
            if output is not None:
                columns["odds_ratio"] = _odds_ratios(coefficients)
            frames[output] = pd.DataFrame(columns | {"missing_as": missing_as}, index)
        return pd.concat(frames, names=["class"]) if len(frames) > 1 else frames[self.outputs[0]]

    def as_json(self) -> dict[str, Any]:
        """Return the formula as plain values. Each term has a coefficient for each output."""
        is_number = self.reference is None
        return {
            "reference": None if is_number else str(self.reference),
            "outputs": None if is_number else [str(output) for output in self.outputs],
            "terms": [
                term._asdict() | {"coefficients": term.coefficients.tolist()} for term in self.terms
            ],
        }

    def as_lines(self) -> list[str]:
        """Return the formula as lines of text."""
        lines = []
        phrases = [_phrase(term) for term in self.terms]
        width = max(map(len, phrases))
        for position, output in enumerate(self.outputs):
            if output is None:
                lines += ["", "The prediction is the sum of"]
            else:
                lines += [
                    "",
                    f"The log odds of {output!r} against {self.reference!r} are the sum of",
                ]
            for term, phrase in zip(self.terms, phrases, strict=True):
                coefficient, remark = term.coefficients[position], ""
                if term.kind == "reference":
                    remark = "(the reference)"
                elif output is not None and term.kind != "intercept":
                    remark = f"(odds ratio {_odds_ratios(coefficient):.4g})"
                lines.append(f"  {coefficient:+13.6g} {phrase:{width}}  {remark}".rstrip())
        fills = [
            f"A missing {term.name} is taken as {term.missing_as:.12g}."
            for term in self.terms
            if term.missing_as is not None
        ]
        return [*lines, "", *fills] if fills else lines


def _phrase(term: Term) -> str:
    """Return what follows a term's coefficient in the text."""
    if term.kind == "intercept":
        return ""
    return f"* {term.name}" if term.kind == "number" else f"if {term.name}"


def _odds_ratios(coefficients: NDArray) -> NDArray:
    with np.errstate(over="ignore"):
        return np.exp(coefficients)


def _number_terms(
    column: str, form: ColumnForm, step: NumberStep, slopes: NDArray
) -> tuple[NDArray, list[Term]]:
    """Return what a column of numbers adds where its term is 0, and that term.

    A date counts in days from the table's earliest, and a duration in seconds.
    """
    # The coded cell is zero + unit x (the term's value).
    name, zero, unit = column, 0.0, 1
    if form.kind == Kind.DATE:
        origin = str(form.origin).removesuffix("+00:00").removesuffix("T00:00:00")
        name, unit = f"({column} - {origin}, in days)", _SECONDS_PER_DAY
    elif form.kind == Kind.DURATION:
        name, zero = f"({column}, in seconds)", -float(form.origin or 0)
    prepared_zero, rise = zero, 1.0
    if step.scaling is not None:
        prepared_zero, rise = step.scaling.unclipped(zero), step.scaling.slope
    missing_as = float((step.median - zero) / unit)
    term = Term(name, "number", slopes * rise * unit, column, missing_as=missing_as)
    return slopes * prepared_zero, [term]


def _level_terms(
    column: str, form: ColumnForm, step: LevelStep, slopes: NDArray
) -> tuple[NDArray, list[Term]]:
    """Return what a category's first level adds, and a term for each level against that one."""
    effects, other_level = step.values @ slopes, len(step.values) - 1
    labels = form.levels or ()
    cases: list[tuple[str, str, int, str | None]] = [
        (f"{column} is {labels[code]!r}", "level", code, str(labels[code]))
        for code in np.flatnonzero(step.is_seen).tolist()
    ]
    if step.missing_level == other_level:
        cases.append((f"{column} is new or missing", "other", other_level, None))
    else:
        cases.append((f"{column} is missing", "missing", step.missing_level, None))
        cases.append((f"{column} is new", "other", other_level, None))
    reference = effects[cases[0][2]]
    terms = [
        Term(name, kind, effects[level] - reference, column, label)
        for name, kind, level, label in cases
    ]
    if terms[0].kind == "level":
        terms[0] = terms[0]._replace(kind="reference")
    return reference, terms
