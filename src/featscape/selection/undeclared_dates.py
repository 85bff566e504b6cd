"""Stop a recommendation at dates whose meaning the user has not given."""

import shlex
from typing import Any

import pandas as pd

from featscape.core.errors import FeatscapeError
from featscape.data.dates import dated_level
from featscape.data.phrases import listed
from featscape.scoring.problem import Problem


def refuse_dated_index(X: Any, problem: Problem) -> None:
    """Refuse a frame that is indexed by dates, unless the splits follow time or are the user's."""
    if not isinstance(X, pd.DataFrame) or problem.times is not None or problem.given_splits:
        return
    level = dated_level(X.index)
    if level is not None:
        dates = "X.index" if X.index.nlevels == 1 else f"X.index.get_level_values({level})"
        raise FeatscapeError(
            "The index of X holds dates, and a recommendation must be told what they are.\n"
            f"- If they are the rows' times, pass time={dates}. Splits then test on later "
            "rows.\n- If not, pass X.reset_index(drop=True)."
        )


def refuse_undeclared_dates(problem: Problem, *, in_python: bool) -> None:
    """Refuse dates that are not under `keep`, and give the ways on, for Python or for a run.

    Random splits let a model look up a row's neighbours in time, which later rows do not have.
    """
    undeclared = [name for name in problem.dates if name not in problem.kept]
    if not undeclared:
        return
    first, *others = undeclared
    if in_python:
        as_time, as_feature, as_neither = f"pass time={first!r}", f"pass keep={[first]}", "drop it"
    else:
        as_time, as_feature, as_neither = (
            f"set `{key}` (--{key.replace('_', '-')} {shlex.quote(first)})"
            for key in ("time_by", "keep", "ignore")
        )
    lines = [f"Column {first!r} holds dates, and a recommendation must be told what they are."]
    if problem.times is None:
        lines.append(f"- If it is the row's time, {as_time}. Splits then test on later rows.")
    lines.append(f"- If it is a feature, such as a date of birth, {as_feature}.")
    lines.append(f"- To leave it out, {as_neither}.")
    if others:
        lines.append(f"The same goes for {listed(list(map(repr, others)))}.")
    raise FeatscapeError("\n".join(lines))
