"""Wording shared by the summaries and error messages about tables."""

from collections.abc import Sequence


def listed(items: Sequence[object], most: int = 12) -> str:
    """Join the first items with commas, and say how many more there are."""
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Put a number before a noun, as in "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_notes(notes: list[str], most: int = 20) -> list[str]:
    """Return the first of some notes on a column each, and one that counts the others."""
    if len(notes) <= most:
        return notes
    return [*notes[:most], f"The like holds for {counted(len(notes) - most, 'more column')}."]


def quoted(cell: str, longest: int = 60) -> str:
    """Put a cell in quotes, and shorten it if it is long."""
    return repr(cell if len(cell) <= longest else f"{cell[: longest - 3]}...")


def option(name: str) -> str:
    """Name an option both as a keyword or config key, and as a flag."""
    return f"`{name}` (--{name.replace('_', '-')})"
