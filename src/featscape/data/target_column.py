"""Decide whether a target column holds classes or numbers, and check that it can be learnt."""

import numpy as np
from numpy.typing import NDArray

from featscape.core import limits
from featscape.data.faults import Fault
from featscape.data.kinds import Coded
from featscape.data.phrases import counted, option, quoted
from featscape.data.raw_columns import RawColumn

_FEW_CLASSES = 10
_SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")


def plain_amounts(target: RawColumn, task: str | None) -> Coded | None:
    """Return a target of floats as numbers if it is surely a sound regression's, or else None.

    This spares it from being coded as labels first, which is most of the work on a small table.
    """
    if target.cells.dtype != np.float64 or target.nominal or target.markers or target.value_labels:
        return None
    numbers = target.cells.to_numpy() + 0.0  # a copy, with 0.0 for -0.0
    if task == "classification" or not _have_usable_size(numbers):
        return None
    if task is None:
        values, sizes = np.unique(numbers, return_counts=True)
        if not _are_measurements(bool((values != np.rint(values)).any()), sizes):
            return None
    return Coded(numbers)


def _have_usable_size(numbers: NDArray) -> bool:
    """Tell whether numbers vary, and can be squared. NaN cannot."""
    low, high = float(numbers.min()), float(numbers.max())
    return max(-low, high) <= limits.MAX_MAGNITUDE and high - low >= 1 / limits.MAX_MAGNITUDE


def settle_target(target: RawColumn, coded: Coded, task: str | None) -> Coded:
    """Return a target that is `coded` as labels as it is, or as numbers for a regression.

    With no `task`, numbers that are plainly continuous are a regression. This stops at a missing
    value, and at too few or too many classes.
    """
    labels = coded.labels or []
    _check_none_missing(target, coded)
    if len(labels) < 2:
        may_be_amounts = task is None and isinstance(labels[0], int | float) and not target.nominal
        kind = "value" if task == "regression" or may_be_amounts else "class"
        raise Fault(f"The target {target.name!r} has only one {kind}, {quoted(str(labels[0]))}.")
    if is_regression(target, coded, task):
        return _as_numbers(target, coded)
    sizes = np.bincount(coded.values.astype(int))
    if not _is_declared_classes(target, labels):
        if isinstance(labels[0], str) and _looks_continuous(labels, sizes):
            raise Fault(
                f"The target {target.name!r} looks like an ID or free text: it has "
                f"{len(sizes):,} different values in {sizes.sum():,} rows, such as "
                f"{quoted(labels[-1])}. Check {option('target')}. If these are amounts, remove "
                f"their units, or set {option('decimal')} to allow thousands marks. If they are "
                f"classes, name it under {option('categorical')}."
            )
        last_class = int(coded.values[-1])
        if sizes[last_class] == 1:
            _check_no_summary_row(target, labels[last_class])
    if len(sizes) > limits.MAX_CLASSES:
        raise Fault(
            f"The target {target.name!r} has {len(sizes):,} classes; the limit is "
            f"{limits.MAX_CLASSES:,}."
        )
    return coded


def is_regression(target: RawColumn, coded: Coded, task: str | None) -> bool:
    """Tell whether a target that is `coded` as labels is to be taken as numbers."""
    if task is not None:
        return task == "regression"
    labels = coded.labels or []
    if len(labels) < 2 or isinstance(labels[0], str) or target.nominal:
        return False
    sizes = np.bincount(coded.values[~np.isnan(coded.values)].astype(int))
    return len(labels) > limits.MAX_CLASSES or _looks_continuous(labels, sizes)


def _is_declared_classes(target: RawColumn, labels: list) -> bool:
    """Tell whether the user or the file's format says that the values are classes."""
    return target.nominal or (bool(target.value_labels) and isinstance(labels[0], str))


def _as_numbers(target: RawColumn, coded: Coded) -> Coded:
    """Put each row's label in place of its code, if the labels are numbers of a usable size."""
    labels = coded.labels or []
    if isinstance(labels[0], str):
        raise Fault(
            f"A regression needs numbers, and the target {target.name!r} has labels such as "
            f"{quoted(labels[-1])}. Check {option('target')} and {option('task')}."
        )
    numbers = np.array(labels, float)
    if not _have_usable_size(numbers):
        raise Fault(
            f"The target {target.name!r} runs from {numbers.min():g} to {numbers.max():g}, which "
            "is too large or too fine to square. Give it in other units."
        )
    return Coded(numbers[coded.values.astype(int)])


def _check_none_missing(target: RawColumn, classes: Coded) -> None:
    missing = np.isnan(classes.values)
    if not missing.any():
        return
    advice = f"Fill it in, or drop just those rows with {option('drop_missing_target')}."
    cell = target.first_cell(missing)
    if cell == "?" or cell in target.markers:
        advice += f" If {quoted(cell)} is a class, leave it out of {option('missing')}."
    elif cell and target.is_text:
        advice += f" If {quoted(cell)} is a class, name the target under {option('categorical')}."
    raise Fault(
        f"The target {target.name!r} is missing in {target.first(missing)} "
        f"({counted(missing.sum(), 'row')} in all). {advice}",
        ["--drop-missing-target"],
    )


def _looks_continuous(labels: list, sizes: NDArray) -> bool:
    """Tell whether labels that occur so often look like measurements or IDs."""
    are_fractions = any(isinstance(label, float) and not label.is_integer() for label in labels)
    return _are_measurements(are_fractions, sizes)


def _are_measurements(are_fractions: bool, sizes: NDArray) -> bool:
    """Tell whether two of three signs say that values which occur so often are no classes."""
    are_many = len(sizes) > _FEW_CLASSES
    rarely_repeat = len(sizes) > sizes.sum() / 3 and (sizes == 1).sum() > len(sizes) / 3
    return sum([are_many, are_fractions, bool(rarely_repeat)]) >= 2


def _check_no_summary_row(target: RawColumn, last_label: object) -> None:
    if str(last_label).casefold().rstrip(":") in _SUMMARY_WORDS:
        last_row = target.cells.index[-1]
        raise Fault(
            f"{target.unit.capitalize()} {last_row} looks like a summary, not data: its class is "
            f"{last_label!r}. Leave it out with {option('skip_rows')}, or name the target under "
            f"{option('categorical')}.",
            ["--skip-rows", str(last_row)],
        )
