"""Wording shared by the summaries and error messages about tables."""

from collections.abc import Sequence


def listed(items: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else f"{cell[:57]}...")


def option(name: str) -> str:
    """Name an option both as a keyword or config key, and as a flag."""
    return f"`{name}` (--{name.replace('_', '-')})"
