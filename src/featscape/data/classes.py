"""Check that a target column poses a classification problem."""

import numpy as np

from featscape.core import limits
from featscape.data.faults import Fault
from featscape.data.kinds import Coded, Raw
from featscape.data.phrases import counted, option, quoted

_FEW_CLASSES = 10
_SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")


def check_classes(target: Raw, classes: Coded) -> None:
    """Stop with the cause. The user or the format vouches for a nominal target."""
    name, labels = target.name, classes.labels or []
    if (missing := np.isnan(classes.values)).any():
        advice = f"Fill it in, or set {option('drop_incomplete')}."
        if cell := target.cell(missing):
            how = "leave it out of " + option("missing")
            if cell != "?":
                how = "name the target under " + option("categorical")
            advice += f" If {quoted(cell)} is a class, {how}."
        raise Fault(
            f"The target {name!r} is missing in {target.first(missing)} "
            f"({counted(missing.sum(), 'row')} in all). {advice}",
            "--drop-incomplete",
        )
    if len(labels) < 2:
        raise Fault(f"The target {name!r} has only one class, {quoted(str(labels[0]))}.")
    rows, sizes = len(missing), np.bincount(classes.values.astype(int))
    fractional = any(isinstance(label, float) and not label.is_integer() for label in labels)
    scattered = 3 * len(sizes) > rows and 3 * (sizes == 1).sum() > len(sizes)
    if not target.nominal and (len(sizes) > _FEW_CLASSES) + fractional + scattered > 1:
        kind = "like an ID or free text" if isinstance(labels[0], str) else "continuous"
        raise Fault(
            f"The target {name!r} looks {kind}: it has {len(sizes):,} different values in "
            f"{rows:,} rows, and featscape needs classes. Check {option('target')}, or name it "
            f"under {option('categorical')} if these are classes."
        )
    last = int(classes.values[-1])
    is_summary = sizes[last] == 1 and str(labels[last]).casefold().rstrip(":") in _SUMMARY_WORDS
    if is_summary and not target.nominal:
        raise Fault(
            f"{target.unit.capitalize()} {target.cells.index[-1]} looks like a summary, not data: "
            f"its class is {labels[last]!r}. Remove it, or name the target under "
            f"{option('categorical')}."
        )
    if len(sizes) > limits.MAX_CLASSES:
        raise Fault(
            f"The target {name!r} has {len(sizes):,} classes; the limit is {limits.MAX_CLASSES:,}."
        )
