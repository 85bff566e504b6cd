"""Fill in the templates. Every value is escaped for the language that the file's suffix names."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from featscape.core.epsilon import epsilon_slug
from featscape.data.phrases import listed
from featscape.report.escaping import latex, markdown
from featscape.scoring.losses import Loss, wording

PACKAGE = Path(__file__).parent

# Python rounds an exact half to even. Times this, it rounds up, as it does in map.js.
_ROUND_HALF_UP = 1 + 1e-12
_MISSING = "–"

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
    """Fill in the template of that name with `values`."""
    return _environment(Path(template).suffix).get_template(template).render(values)


@cache
def _environment(suffix: str) -> Environment:
    """Make the Jinja environment for the templates whose names end in `suffix`."""
    environment = Environment(
        loader=FileSystemLoader([PACKAGE / "templates", PACKAGE.parent / "paper" / "templates"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **_LANGUAGES[suffix],
    )
    environment.filters.update(
        thousands=thousands,
        two_digits=two_digits,
        listed=listed,
        rounded_up=rounded_up,
        slug=epsilon_slug,
        four_places=_number_filter("z.4f"),
        two_places=_number_filter("z.2f"),
        percent=_number_filter(".1%"),
        as_loss=_as_loss,
        in_units=lambda cell, loss: wording.in_units(loss, float(cell)),
        amount=lambda cell, loss: loss.format_in_units(float(cell)),
        table2_score=_table2_score,
        breakpoint=_breakpoint,
        noun=wording.noun,
        capitalised=wording.capitalised,
    )
    return environment


def thousands(count: int | None) -> str:
    """Write a count with commas between its thousands, or a dash if there is none."""
    return _MISSING if count is None else f"{count:,}"


def two_digits(estimate: float | str) -> str:
    """Write an estimated count to two significant digits, such as "1,200" or "3.4e12"."""
    rounded = float(f"{float(estimate):.2g}")
    if rounded < 1e9:
        return f"{rounded:,.0f}"
    return f"{rounded:.1e}".replace("e+", "e")


def rounded_up(threshold: float) -> str:
    """Write a threshold to three significant digits, so that all that is above this is above it."""
    return (
        f"{Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(threshold)).normalize():f}"
    )


def _as_loss(cell: float | str, loss: Loss) -> str:
    """Write a number or a CSV cell as its loss does, such as "12.3%" or "0.482"."""
    if cell == "" or math.isnan(float(cell)):
        return _MISSING
    return loss.format(float(cell) * _ROUND_HALF_UP)


def _breakpoint(epsilon: str, is_fine: bool) -> str:
    """Write an exact epsilon. That of a fine loss is a fraction too long to read, so round it."""
    return f"{float(Fraction(epsilon)):.4g}" if is_fine else epsilon


def _table2_score(error: float, loss: Loss) -> str:
    """Write a rate as an accuracy, as the paper does, and any other loss as it is."""
    score = _number_filter("z.4f")(1 - error if loss.is_rate else error)
    return score if loss.unit_label is None else f"{score} ({wording.in_units(loss, error)})"


def _number_filter(format_spec: str) -> Callable[[float | str], str]:
    """Make a filter that formats a number or a CSV cell, with a dash for an undefined one."""

    def write(cell: float | str) -> str:
        if cell == "" or math.isnan(float(cell)):
            return _MISSING
        return format(float(cell) * _ROUND_HALF_UP, format_spec)

    return write
