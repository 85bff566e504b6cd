"""Fill in the templates. Every value is escaped for the language that the file's suffix names."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from featscape.epsilon import epsilon_slug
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
        loader=FileSystemLoader(PACKAGE / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **_LANGUAGES[suffix],
    )
    environment.filters.update(grouped=grouped, decimal="{:z.4f}".format, slug=epsilon_slug)
    return environment


def grouped(count: int | None) -> str:
    return "–" if count is None else f"{count:,}"
