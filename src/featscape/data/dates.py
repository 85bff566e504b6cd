"""Read dates and times from text, and code them as seconds."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.core.errors import FeatscapeError
from featscape.data.phrases import option

# ISO 8601, and its form with slashes. With the year first, no one puts the day before the month.
_YEAR_FIRST = r"[0-9]{4}(?:-[0-9]{2}-|/[0-9]{2}/)[0-9]{2}(?:[ T][0-9].*)?"
_CLOCK_TIME = r"[0-9]+:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
_DATE_TYPES = ("datetime64", "datetime", "date", "period")


def check_date_format(date_format: str) -> None:
    """Stop unless the format is a pattern for `strptime`. Others would make pandas guess."""
    problem = "it has no field" if "%" not in date_format else None
    try:
        pd.to_datetime(["1"], format=date_format, errors="coerce")
    except (ValueError, re.error) as error:
        problem = str(error)
    if problem:
        raise FeatscapeError(
            f"{option('date_format')} must be a pattern such as '%d/%m/%Y', but {problem}."
        )


def parse_dates(cells: NDArray | pd.Series | list[str], date_format: str | None) -> pd.Series:
    """Return each cell's moment in UTC, or NaT if it fits neither ISO 8601 nor `date_format`."""
    text = pd.Series(cells, dtype="str")
    year_first = text.where(text.str.fullmatch(_YEAR_FIRST)).str.removesuffix(" UTC")
    moments = pd.to_datetime(year_first, format="ISO8601", errors="coerce", utc=True)
    if date_format is None:
        return moments
    # Stored as a number, 01022020 has lost its zero, and would be read as 10 February.
    width = len(pd.Timestamp("2000-10-10 10:10:10").strftime(date_format))
    text = text.mask(text.str.isdigit() & (text.str.len() == width - 1), "0" + text)
    formatted = pd.to_datetime(text, format=date_format, errors="coerce", utc=True)
    return formatted.astype(object).fillna(moments).astype("datetime64[us, UTC]")


def parse_clock_times(cells: NDArray | pd.Series) -> pd.Series:
    """Return each cell such as 9:30:00 as a duration, and NaT for any other."""
    text = pd.Series(cells, dtype="str")
    return pd.to_timedelta(text.where(text.str.fullmatch(_CLOCK_TIME)), errors="coerce")


def earliest(times: pd.Series) -> str | float:
    """Return the first of some moments in ISO 8601, or the least of some durations in seconds."""
    first = times.min()
    if times.dtype.kind == "m":
        return 0.0 if pd.isna(first) else first.total_seconds()
    return pd.Timestamp(0 if pd.isna(first) else first).isoformat()


def seconds_since(times: pd.Series, origin: str | float) -> NDArray[np.float64]:
    """Return moments or durations as seconds since an `earliest` one, with NaN for NaT."""
    if times.isna().all():
        return np.full(len(times), np.nan)
    if isinstance(origin, str):
        times = pd.to_datetime(times, utc=True)
    return (times - _time_of(origin)).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def times_at(seconds: pd.Series, origin: str | float) -> pd.Series:
    """Undo `seconds_since`, to the microsecond."""
    microseconds = np.rint(seconds.to_numpy() * 1e6).astype("timedelta64[us]")
    return pd.Series(microseconds, seconds.index) + _time_of(origin)


def _time_of(origin: str | float) -> pd.Timestamp | pd.Timedelta:
    if isinstance(origin, str):
        return pd.to_datetime(origin, utc=True)
    return pd.Timedelta(np.timedelta64(round(origin * 1e6), "us"))


def dated_level(index: pd.Index) -> int | None:
    """Return the first level of an index that holds dates, or None if none does."""
    for level in range(index.nlevels):
        if index.get_level_values(level).inferred_type in _DATE_TYPES:
            return level
    return None
