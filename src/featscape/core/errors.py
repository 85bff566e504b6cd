"""The one exception that means "the input is wrong", as opposed to "featscape is wrong"."""

import sys
import traceback
from numbers import Integral
from typing import Any


class FeatscapeError(ValueError):
    """Bad data, settings or files. The command line shows its message with no traceback."""


def require_whole(name: str, value: Any, lowest: int, highest: int) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and lowest <= int(value) <= highest):
        raise FeatscapeError(
            f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}"
        )


def report_failure(error: BaseException, where: str = "") -> None:
    """Print one `error:` line, after a traceback only if the fault may be featscape's own."""
    expected = isinstance(error, FeatscapeError | OSError | KeyboardInterrupt)
    if not expected:
        traceback.print_exception(error)
    cause = str(error) if expected and str(error) else repr(error)
    # One write, so that the lines of several ranks do not interleave.
    sys.stderr.write(f"error: {where}{': ' if where else ''}{cause}\n")
    sys.stderr.flush()
