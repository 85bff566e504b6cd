"""Fill in the templates. Every value is escaped for the language that the file's suffix names."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from featscape.core.epsilon import epsilon_slug
from featscape.report.escaping import latex, markdown

PACKAGE = Path(__file__).parent

_LANGUAGES: dict[str, dict[str, Any]] = {
    ".html": {"autoescape": True},
    ".md": {"finalize": markdown},
    # LaTeX needs braces for itself.
    ".tex": {
        "finalize": latex,
        "block_start_string": "<%",
        "block_end_string": "%>",
        "variable_start_string": "<<",
        "variable_end_string": ">>",
        "comment_start_string": "<#",
        "comment_end_string": "#>",
    },
}


def render(template: str, **values: Any) -> str:
    return _environment(Path(template).suffix).get_template(template).render(values)


@cache
def _environment(suffix: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([PACKAGE / "templates", PACKAGE.parent / "paper" / "templates"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **_LANGUAGES[suffix],
    )
    environment.filters.update(grouped=grouped, about=about, slug=epsilon_slug)
    environment.filters.update(
        decimal=_number("z.4f"), brief=_number("z.2f"), percent=_number(".1%")
    )
    return environment


def grouped(count: int | None) -> str:
    return "–" if count is None else f"{count:,}"


def about(count: float | str) -> str:
    """An estimate, to two digits."""
    rounded = float(f"{float(count):.2g}")
    return f"{rounded:,.0f}" if rounded < 1e9 else f"{rounded:.1e}".replace("e+", "e")


def _number(style: str) -> Callable[[float | str], str]:
    """An empty cell of a table is an undefined value. A half rounds up, as it does in map.js."""
    return lambda cell: (
        "–" if cell == "" or math.isnan(float(cell)) else format(float(cell) * (1 + 1e-12), style)
    )
