"""Gather a table's problems into one message, with the flags to paste."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from featscape.core.errors import FeatscapeError

_MOST_TOLD = 20


class Fault(FeatscapeError):
    """`flags` are the words of a command line that get past it."""

    def __init__(self, cause: str, *flags: str) -> None:
        super().__init__(cause)
        self.flags = flags


class Faults(list[FeatscapeError]):
    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except FeatscapeError as fault:
            self.append(fault)

    def refuse(self, is_file: bool) -> None:
        if not self:
            return
        lines = [str(fault) for fault in self[:_MOST_TOLD]]
        if len(self) > 1:
            lines = [f"The table has {len(self):,} problems.", *(f"- {line}" for line in lines)]
        if len(self) > _MOST_TOLD:
            lines.append(f"- And {len(self) - _MOST_TOLD:,} more.")
        flags = dict.fromkeys(shlex.join(f.flags) for f in self if isinstance(f, Fault))
        if is_file and any(flags):
            lines.append(f"To go on, add: {' '.join(filter(None, flags))}")
        elif not is_file and any("`" in line for line in lines):
            lines.append(
                "Here, pass `keep`, or the column itself as `groups`, and give labels the dtype "
                "'category'. The other options are those of fs.read_table, which takes a DataFrame."
            )
        raise FeatscapeError("\n".join(lines))
