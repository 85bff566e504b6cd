"""Word for the terminal what is particular to a capped space or a sample.

`Products.terminal_sections` names the sections that each kind of scope gets.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

from featscape.report.rendering import rounded_up, two_digits
from featscape.report.results import CaseResults


def scope_lines(result: CaseResults) -> Iterator[str]:
    """Yield the lines of a case's sections, of which a whole landscape has none."""
    for section in result.case.products.terminal_sections:
        yield from _SECTIONS[section](result)


def _cap_lines(result: CaseResults) -> Iterator[str]:
    """Yield the size of a capped space, its optima at the cap, and when its best is certified."""
    case = result.case
    yield ""
    yield (
        f"{case.name}: the counts are among the {case.subsets:,} subsets of up to {case.max_size} "
        f"of its {case.n:,} features"
    )
    for epsilon, summary in result.summaries.items():
        counts = summary.counts
        verdict = "the best is certified" if summary.is_certified else "a larger one may be better"
        yield (
            f"  ε = {epsilon}: {counts['at_cap']:,} of {counts['local_optima']:,} optima at the "
            f"cap; {verdict}"
        )
        threshold = summary.certified_above
    assert threshold is not None
    yield f"  Above ε = {rounded_up(threshold)}, no larger subset can beat the best of them."


def _size_lines(result: CaseResults) -> Iterator[str]:
    """Yield the best subset of each size, and the epsilons at which it is the best of all."""
    # Beside a recommendation, these would be other answers.
    if not result.case.insight_tables or result.case.recommends:
        return
    path = {row["size"]: row for row in result.insight("global-path")}
    yield f"  The best of each size, with its {result.loss.label} in the search:"
    for row in result.insight("best-by-size"):
        features = result.feature_list(row["bits"]) or "none"
        line = f"    {row['size']}: {features}, {result.loss.describe(float(row['error']))}"
        if step := path.get(row["size"]):
            end = "on" if step["high"] == "inf" else f"to {float(Fraction(step['high'])):.3g}"
            line += f"; the best from ε = {float(Fraction(step['low'])):.3g} {end}"
        yield line


def _estimate_lines(result: CaseResults) -> Iterator[str]:
    """Yield the size of a sample, and its estimated number of local optima at each epsilon."""
    rows = result.table(result.case.folder.estimates)
    yield ""
    yield f"{result.name}, a sample of {int(rows[0]['scored']):,} of 2^{result.case.n} subsets"
    for row in rows:
        yield (
            f"  ε = {row['epsilon']}: {row['hits']} of {row['probes']} random subsets are local "
            f"optima, so there are {two_digits(row['low'])} to {two_digits(row['high'])} (95%)"
        )


_SECTIONS: dict[str, Callable[[CaseResults], Iterator[str]]] = {
    "cap": _cap_lines,
    "sizes": _size_lines,
    "estimates": _estimate_lines,
}
