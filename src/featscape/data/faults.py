"""Gather a table's problems into one message, with the flags to paste."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from featscape.core.errors import FeatscapeError

_MOST_SHOWN = 20
# No one would paste the flags for more faults than this.
_MOST_FLAGS = 100
# Arrays and DataFrames have ways of their own to do what these options do.
_OPTIONS_WITH_OTHER_WAYS = ("`keep`", "`group_by`", "`time_by`", "`categorical`")


class Fault(FeatscapeError):
    """A fault is one problem with a table, and the command-line words that get past it."""

    def __init__(self, cause: str, flags: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.flags = flags


class Faults(list[FeatscapeError]):
    """A list of faults lets the checks go on, so that the user hears of all of them at once."""

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Add the error that ends the block to the list, in place of raising it."""
        try:
            yield
        except FeatscapeError as fault:
            self.append(fault)

    def raise_if_any(self, from_file: bool) -> None:
        """Raise one error for all the faults, ending with flags for a file or advice for Python."""
        if not self:
            return
        lines = [str(fault) for fault in self[:_MOST_SHOWN]]
        if len(self) > 1:
            lines = [f"The table has {len(self):,} problems.", *(f"- {line}" for line in lines)]
        if len(self) > _MOST_SHOWN:
            lines.append(f"- And {len(self) - _MOST_SHOWN:,} more.")
        flags = [shlex.join(f.flags) for f in self if isinstance(f, Fault) and f.flags]
        names_an_option = any("`" in line for line in lines)
        if from_file and 0 < len(flags) <= _MOST_FLAGS:
            lines.append(f"To go on, add: {' '.join(dict.fromkeys(flags))}")
        elif not from_file and names_an_option:
            lines.append(_advice_for_python("\n".join(lines)))
        raise FeatscapeError("\n".join(lines))


def _advice_for_python(message: str) -> str:
    """Say how a caller in Python sets the options that a message names."""
    if not any(name in message for name in _OPTIONS_WITH_OTHER_WAYS):
        return "The options are those of fs.read_table, which takes a DataFrame."
    return (
        "Here, pass `keep`, or the column itself as `groups` or `time`, and give labels the dtype "
        "'category'. The other options are those of fs.read_table, which takes a DataFrame."
    )
