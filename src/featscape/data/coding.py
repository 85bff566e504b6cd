"""The one step that types a table's columns and checks them, whichever way it came in."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.core import limits
from featscape.core.errors import FeatscapeError
from featscape.data.classes import check_classes
from featscape.data.faults import Fault, Faults
from featscape.data.identifiers import behaves_like_a_subject, is_named_like_a_subject, why_row_id
from featscape.data.kinds import Coded, Raw
from featscape.data.numbers import find_decimal_mark
from featscape.data.phrases import counted, listed, option

_ORANGE_ROLES = {"", "class", "c", "meta", "m", "ignore", "i", "weight", "w"}
_ORANGE_TYPES = {"continuous", "c", "discrete", "d", "string", "s", "time", "t"}


@dataclass(frozen=True)
class Rules:
    """`kept` columns may look like IDs or be empty. A `bare` array has no row IDs."""

    kept: Collection[str] = ()
    bare: bool = False
    is_file: bool = False
    decimal: str | None = None
    separator: str | None = None
    drop_incomplete: bool = False


@dataclass
class CodedTable:
    features: dict[str, Coded]
    classes: Coded
    groups: Coded | None
    notes: list[str] = field(default_factory=list)


def code_table(features: list[Any], target: Raw, group: Raw | None, rules: Rules) -> CodedTable:
    """`features` are `Raw` or `Plain`. Refuses a table with all its problems at once."""
    faults, notes = Faults(), []
    with faults.gathering():
        _check_enough_rows(len(target.cells), 1 if rules.bare else limits.MIN_ROWS)
        _check_no_header_rows(features, target)
        text = [raw for raw in [*features, target] if raw.is_text and not raw.nominal]
        mark = rules.decimal or find_decimal_mark(text, rules.separator)
    faults.refuse(rules.is_file)
    if mark == ",":
        notes.append("Read numbers with a decimal comma.")
    style: dict[str, Any] = {"mark": mark, "grouped": rules.decimal is not None}

    coded, classes, groups = {}, None, None
    for raw in features:
        try:
            coded[raw.name] = (replace(raw, **style) if raw.is_text else raw).feature()
        except FeatscapeError as fault:
            faults.append(fault)
    with faults.gathering():
        classes = (replace(target, **style) if target.is_text else target).classes()
    if group:
        groups = group.labels(group.missing & {"", "?"})
    if rules.drop_incomplete and classes:
        parts = [*coded.values(), classes, *filter(None, [groups])]
        complete = ~np.any([np.isnan(part.values) for part in parts], axis=0)
        if len(dropped := target.cells.index[~complete]):
            count = counted(len(dropped), "incomplete row")
            notes.append(f"Dropped {count}: {target.unit} {listed(dropped)}.")
        with faults.gathering():
            advice = f" Without {option('drop_incomplete')}, it has {len(complete):,}."
            _check_enough_rows(complete.sum(), limits.MIN_ROWS, "complete row", advice)
            coded = {name: column.take(complete) for name, column in coded.items()}
            classes, groups = classes.take(complete), groups and groups.take(complete)
            target = replace(target, cells=target.cells[complete])

    y = owners = None
    with faults.gathering():
        if classes:
            check_classes(target, classes)
            y = classes.values.astype(np.int64)
    with faults.gathering():
        if group and groups:
            owners = _checked_groups(group, groups)
    faults.extend(_identifiers(coded, y, owners, rules))
    faults.refuse(rules.is_file)
    assert classes is not None
    return CodedTable(coded, classes, groups, notes)


def _check_enough_rows(rows: int, fewest: int, kind: str = "data row", advice: str = "") -> None:
    if rows < fewest:
        raise Fault(
            f"The table has too few rows: {counted(rows, kind)}, and at least {fewest} are "
            f"needed.{advice}"
        )


def _check_no_header_rows(features: list[Raw], target: Raw) -> None:
    text = [raw for raw in [*features, target] if raw.is_text]
    if 2 * len(text) <= len(features) + 1:
        return
    repeated = sum((raw.cells == raw.name).to_numpy(int) for raw in text) > len(text) / 2
    if np.any(repeated):
        raise Fault(f"The header is repeated in {target.first(repeated)}. Remove it.")
    types, roles = ({"".join(raw.cells.iloc[row : row + 1]) for raw in text} for row in (0, 1))
    if (
        types & _ORANGE_TYPES
        and "" not in types
        and roles <= _ORANGE_ROLES
        and "" in roles
        and len(roles) > 1
    ):
        one, other = target.cells.index[:2]
        raise Fault(
            f"{target.unit.capitalize()}s {one} and {other} hold Orange's types and roles, and no "
            "data. Remove them."
        )


def _checked_groups(group: Raw, groups: Coded) -> NDArray[np.int64]:
    if (missing := np.isnan(groups.values)).any():
        raise Fault(
            f"The group {group.name!r} is missing in {group.first(missing)}. "
            f"Fill it in, or set {option('drop_incomplete')}.",
            "--drop-incomplete",
        )
    if len(groups.labels or ()) == len(missing):
        raise Fault(
            f"Every row has a group of its own in {group.name!r}, which keeps nothing together. "
            f"Give {option('group_by')} a column that a subject's rows share."
        )
    return groups.values.astype(np.int64)


def _identifiers(
    coded: dict[str, Coded], y: NDArray | None, groups: NDArray | None, rules: Rules
) -> Iterator[Fault]:
    @cache
    def distinct_rows() -> NDArray:
        """Copies of a row agree on the class, whatever the column."""
        table = pd.DataFrame({place: c.values for place, c in enumerate(coded.values())})
        return np.flatnonzero(~table.assign(y=y).duplicated())

    def behaves(values: NDArray) -> bool:
        if y is None or not behaves_like_a_subject(values, y):
            return False
        rows = distinct_rows()
        if groups is not None:  # so do the rows of a group, which stay on one side
            rows = rows[~pd.DataFrame({0: values, 1: y, 2: groups}).iloc[rows].duplicated()]
        return behaves_like_a_subject(values[rows], y[rows])

    subjects = {}
    for name, column in coded.items():
        if name in rules.kept:
            continue
        advice = f"Leave it out with {option('ignore')}, or use it anyway with {option('keep')}."
        reason = None if rules.bare else why_row_id(name, column)
        if not rules.bare and np.isnan(column.values).all():
            yield Fault(f"Column {name!r} has no values. {advice}", "--ignore", name)
        elif is_named_like_a_subject(name, column, groups) and (
            not reason or len(distinct_rows()) > len(np.unique(column.values))
        ):
            subjects[name] = "is named like an ID and repeats"
        elif reason:
            yield Fault(
                f"Column {name!r} looks like a row ID: {reason}. {advice}", "--ignore", name
            )
        elif behaves(column.values):
            subjects[name] = "behaves like an ID: the few rows of each value share a class"
    if subjects:
        names = sorted(subjects, key=lambda name: "named" not in subjects[name])
        yield Fault(
            ". ".join(f"Column {name!r} {subjects[name]}" for name in names[:5])
            + ". If rows of one subject land on both sides of a split, the error comes out far too "
            f"low. Name the subject's column under {option('group_by')}. If its rows are "
            f"independent, use {option('keep')}.",
            *(["--group-by", names[0]] if groups is None else []),
        )
