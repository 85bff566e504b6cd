"""Write a small tree as rules, one for each leaf, in the columns' own units and labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featscape.data.column_form import ColumnForm, Kind
from featscape.data.dates import times_at
from featscape.data.phrases import counted
from featscape.data.table_coding import TableCoding
from featscape.fitted.predictor import Predictor
from featscape.fitted.tree_arrays import LEAF, RandomForest, Tree, Trees

# A tree with more leaves is not written out.
MAX_LEAVES = 32


class _Range(NamedTuple):
    """A range holds the coded values of a column that reach a node."""

    above: float = -np.inf
    up_to: float = np.inf
    has_missing: bool = True


class Condition(NamedTuple):
    """A condition says which cells of one column a rule takes.

    Attributes:
        column: The column's name.
        text: The condition in words.
        missing: Whether it takes a missing cell, and so a new category.
        levels: The categories that it takes, as text, or None for a column of numbers.
        above: The number or the time that a cell must exceed, if any.
        up_to: The number or the time that it may not exceed, if any. Without either, it takes all
            the cells that are there, or only the missing ones if `missing`.
    """

    column: str
    text: str
    missing: bool
    levels: list[str] | None = None
    above: float | str | None = None
    up_to: float | str | None = None


class Rule(NamedTuple):
    """A rule says what one leaf predicts: a number, or a class with the shares of all classes."""

    conditions: list[Condition]
    prediction: Any
    shares: list[float] | None
    rows: int


@dataclass(frozen=True)
class Rules:
    """The rules of a tree cover every row, and no row meets two."""

    rules: list[Rule]

    def as_json(self) -> list[dict[str, Any]]:
        """Return the rules as plain values."""
        return [
            {
                "conditions": [condition._asdict() for condition in rule.conditions],
                "prediction": rule.prediction if rule.shares is None else str(rule.prediction),
                "shares": rule.shares,
                "rows": rule.rows,
            }
            for rule in self.rules
        ]

    def as_lines(self) -> list[str]:
        """Return the rules as lines of text."""
        lines = [""]
        for rule in self.rules:
            rows = counted(rule.rows, "row")
            if rule.shares is None:
                outcome = f"{rule.prediction:.6g} (the mean of {rows})"
            else:
                outcome = f"{rule.prediction!r} (probability {max(rule.shares):.3g}, from {rows})"
            texts = [condition.text for condition in rule.conditions]
            if len(texts) > 1:
                texts = [f"({text})" if " or " in text else text for text in texts]
            lines.append(f"If {' and '.join(texts)}: {outcome}" if texts else f"Always: {outcome}")
        lines += ["", "A missing cell meets only the conditions that name it."]
        if any(each.levels is not None for rule in self.rules for each in rule.conditions):
            lines[-1] += " A new category counts as missing."
        return lines


def rules_of(predictor: Predictor, coding: TableCoding, classes: list) -> Rules | None:
    """Return the rules of a model that is one small tree, and None for any other."""
    if not isinstance(predictor, Trees) or isinstance(predictor, RandomForest):
        return None
    (tree,) = predictor.trees
    if len(tree.sizes) > MAX_LEAVES:
        return None
    rules, labels = [], predictor.choose_labels(tree.outputs)
    for leaf, ranges in _paths(tree, 0, {}):
        conditions = [
            _condition(coding.names[column], coding.forms[column], values)
            for column, values in ranges.items()
        ]
        outputs, rows = tree.outputs[leaf].tolist(), int(tree.sizes[leaf])
        if classes:
            rules.append(Rule(conditions, classes[labels[leaf]], outputs, rows))
        else:
            rules.append(Rule(conditions, outputs[0], None, rows))
    return Rules(rules)


def _paths(
    tree: Tree, node: int, ranges: dict[int, _Range]
) -> Iterator[tuple[int, dict[int, _Range]]]:
    """Yield each leaf below a node, from the left, with the range of each column on its way."""
    column, link = int(tree.columns[node]), int(tree.links[node])
    if column == LEAF:
        yield link, ranges
        return
    so_far, threshold = ranges.get(column, _Range()), float(tree.thresholds[node])
    left, right = so_far._replace(up_to=threshold), _Range(threshold, so_far.up_to, False)
    yield from _paths(tree, link, ranges | {column: left})
    yield from _paths(tree, link + 1, ranges | {column: right})


def _condition(column: str, form: ColumnForm, values: _Range) -> Condition:
    """Word the range of a column's coded values."""
    levels = above = up_to = None
    if form.levels is not None:
        labels = [
            label for code, label in enumerate(form.levels) if values.above < code <= values.up_to
        ]
        levels = [str(label) for label in labels]
        text = f"{column} is {' or '.join(map(repr, labels))}"
    else:
        above, up_to = _limit(values.above, form), _limit(values.up_to, form)
        if up_to is None:
            text = f"{column} is not missing" if above is None else f"{column} > {_shown(above)}"
        elif above is None:
            text = f"{column} <= {_shown(up_to)}"
        else:
            text = f"{_shown(above)} < {column} <= {_shown(up_to)}"
    if values.up_to == -np.inf:
        text = f"{column} is missing"
    elif values.has_missing:
        text += " or missing"
    return Condition(column, text, values.has_missing, levels, above, up_to)


def _limit(coded: float, form: ColumnForm) -> float | str | None:
    """Return a threshold as a number or a time, or None if it is infinite."""
    if np.isinf(coded):
        return None
    if form.kind == Kind.NUMBER or form.origin is None:
        return coded
    return str(times_at(pd.Series([coded]), form.origin).iloc[0]).removesuffix("+00:00")


def _shown(limit: float | str | None) -> str:
    return f"{limit:.15g}" if isinstance(limit, float) else str(limit)
