"""summary.csv, Table 1 (how many optima) and Table 2 (the best subsets)."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featscape.atomic import write_text
from featscape.csvtext import write_csv
from featscape.layout import SUMMARY_TABLES, RunFolder
from featscape.report.optima import SEPARATOR
from featscape.report.published import transcribed
from featscape.report.rendering import grouped, render
from featscape.report.results import Results
from featscape.report.rows import CountsRow, best_subsets, counts_rows
from featscape.subsets import bitstring, features_of

_COUNTS = ("local_optima", "global_optima", "strict_optima", "plateaus")
_SUMMARY_COLUMNS = (
    *("study", "dataset", "epsilon", "n", "m", *_COUNTS),
    *("best_subset", "best_bits", "best_features", "best_error", "best_energy"),
    *("transcribed_local_optima", "transcribed_global_optima"),
)
_WIDEST_NAME = 24


def save_tables(run: RunFolder) -> None:
    """Write summary.csv, and `SUMMARY_TABLES` into the run's tables folder."""
    results = Results(run)
    studies = counts_rows(results)
    compared = _has_transcribed(studies)
    write_csv(run.summary, _SUMMARY_COLUMNS, _summary_rows(results))
    _save_table1_csv(run, studies, results.epsilons)
    for name in SUMMARY_TABLES:
        if name.endswith(".csv"):
            continue
        text = render(
            f"tables/{name}",
            results=results,
            studies=studies,
            compared=compared,
            best_subsets=best_subsets,
        )
        write_text(run.tables / name, text)


def print_table1(run: RunFolder, console: Console) -> None:
    """Print Table 1, in several parts if its epsilons do not fit across the console."""
    results = Results(run)
    studies = counts_rows(results)
    epsilons = list(results.epsilons)
    console.print(Text("Table 1. Local / global optima; n features, m rows", "bold"))
    while epsilons:
        fitting = len(epsilons)
        while fitting > 1 and _width(console, studies, epsilons[:fitting]) > console.width:
            fitting -= 1
        console.print(_console_table(studies, epsilons[:fitting]))
        epsilons = epsilons[fitting:]
    if _has_transcribed(studies):
        console.print(Text("transcribed: the paper's counts, from a machine-made copy", "dim"))


def _has_transcribed(studies: dict[str, list[CountsRow]]) -> bool:
    return any(row.theirs for rows in studies.values() for row in rows)


def _summary_rows(results: Results) -> Iterator[tuple[Any, ...]]:
    for case in results.cases:
        for epsilon, outcome in case.outcomes.items():
            best = outcome.best[0]
            yield (
                *(case.study, case.dataset, str(epsilon), case.n, case.about["rows"]),
                *(outcome.counts[name] for name in _COUNTS),
                best.subset,
                bitstring(best.subset, case.n),
                SEPARATOR.join(features_of(best.subset, case.feature_names)),
                *(best.error, best.energy),
                *(transcribed(case, epsilon) or (None, None)),
            )


def _save_table1_csv(
    run: RunFolder, studies: dict[str, list[CountsRow]], epsilons: Sequence[Fraction]
) -> None:
    rows = [row for rows in studies.values() for row in rows]
    compared = [e for e in epsilons if any(e in row.theirs for row in rows)]
    header = ["study", "dataset", "n", "m"]
    header += [f"{kind}_{e}" for e in epsilons for kind in "LG"]
    header += [f"transcribed_{kind}_{e}" for e in compared for kind in "LG"]
    lines = (
        [
            *(row.case.study, row.case.dataset, row.case.n, row.case.about["rows"]),
            *(count for e in epsilons for count in row.ours[e]),
            *(count for e in compared for count in row.theirs.get(e, (None, None))),
        ]
        for row in rows
    )
    write_csv(run.tables / "table1.csv", header, lines)


def _width(console: Console, studies: dict[str, list[CountsRow]], epsilons: list[Fraction]) -> int:
    unbounded = console.options.update_width(10_000)
    return console.measure(_console_table(studies, epsilons), options=unbounded).maximum


def _console_table(studies: dict[str, list[CountsRow]], epsilons: list[Fraction]) -> Table:
    table = Table(box=box.HORIZONTALS, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column("dataset", max_width=_WIDEST_NAME, overflow="fold")
    for heading in ("n", "m", *(f"ε = {epsilon}" for epsilon in epsilons)):
        table.add_column(heading, justify="right", overflow="fold")

    def cells(counts: dict[Fraction, tuple[int, int]]) -> list[str]:
        return ["/".join(map(grouped, counts.get(epsilon, ()))) for epsilon in epsilons]

    for study, rows in studies.items():
        table.add_row(Text(f"study {study}", "bold"))
        for row in rows:
            size = (str(row.case.n), grouped(row.case.about["rows"]))
            table.add_row(Text(row.case.dataset), *size, *cells(row.ours))
            if any(theirs := cells(row.theirs)):
                table.add_row("  transcribed", "", "", *theirs, style="dim")
        table.add_section()
    return table
