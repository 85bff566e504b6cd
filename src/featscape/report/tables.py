"""Write summary.csv, Table 1 (how many optima) and Table 2 (the best subsets)."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from featscape import __version__
from featscape.core.atomic import write_text
from featscape.core.csvtext import SEPARATOR, write_csv
from featscape.core.subsets import bitstring, features_of
from featscape.paper.published import transcribed
from featscape.pipeline.paths import SUMMARY_TABLES, RunFolder
from featscape.report.rendering import render
from featscape.report.results import CaseResults, Results
from featscape.report.rows import CountsRow, best_subsets, counts_rows, has_transcribed

_SUMMARY_COLUMNS = (
    *("study", "dataset", "epsilon", "n", "m"),
    *("local_optima", "global_optima", "strict_optima", "plateaus"),
    *("best_subset", "best_bits", "best_features", "best_error", "best_energy"),
    *("transcribed_local_optima", "transcribed_global_optima"),
    *("estimated_local_optima", "estimate_low", "estimate_high"),
)
# These follow if any case has a loss that is no rate of mistakes.
_LOSS_COLUMNS = ("loss", "unit", "best_error_in_units")


def save_tables(results: Results, run: RunFolder) -> None:
    """Write summary.csv, and `SUMMARY_TABLES` into the run's tables folder."""
    studies = counts_rows(results)
    columns: tuple[str, ...]
    columns = _SUMMARY_COLUMNS if results.are_rates else _SUMMARY_COLUMNS + _LOSS_COLUMNS
    of_scopes = (name for each in results.all_cases for name in each.case.products.summary_columns)
    columns += tuple(dict.fromkeys(of_scopes))
    if results.has_swaps:
        columns += ("neighbourhood",)
    write_csv(run.summary, columns, _summary_rows(results, columns))
    _save_table1_csv(run, studies, results.epsilons)
    for name in SUMMARY_TABLES:
        if name.endswith(".csv"):
            continue
        text = render(
            f"tables/{name}",
            root="../",
            version=__version__,
            results=results,
            studies=studies,
            has_transcribed=has_transcribed(studies),
            best_subsets=best_subsets,
        )
        write_text(run.tables / name, text)


def _summary_rows(results: Results, columns: Sequence[str]) -> Iterator[list[object]]:
    """Yield a row for each case and epsilon, with None in the columns that do not apply."""
    found = [(result, _exhaustive_findings(result)) for result in results.cases]
    found += [(result, _sample_findings(result)) for result in results.samples]
    for result, findings in found:
        of_case = {
            "study": result.study,
            "dataset": result.dataset,
            "n": result.case.n,
            "m": result.about["rows"],
            "max_size": result.case.max_size,
            "neighbourhood": result.case.neighbourhood,
            "loss": result.loss.name,
            "unit": result.loss.unit_label,
        }
        for of_epsilon in findings:
            cells = of_case | of_epsilon
            if result.loss.unit_label is not None:
                cells["best_error_in_units"] = result.loss.in_units(float(cells["best_error"]))
            yield [cells.get(column) for column in columns]


def _exhaustive_findings(result: CaseResults) -> Iterator[dict[str, Any]]:
    """Yield the counts and the best subset of a fully scored case at each epsilon."""
    for epsilon, summary in result.summaries.items():
        best = summary.best[0]
        cells: dict[str, Any] = {
            "epsilon": str(epsilon),
            **summary.counts,
            "best_subset": best.subset,
            "best_bits": bitstring(best.subset, result.case.n),
            "best_features": SEPARATOR.join(features_of(best.subset, result.feature_names)),
            "best_error": best.error,
            "best_energy": best.energy,
            "is_certified": summary.is_certified,
        }
        published = transcribed(result.case, epsilon)
        if published is not None:
            cells["transcribed_local_optima"] = published.local_optima
            cells["transcribed_global_optima"] = published.global_optima
        yield cells


def _sample_findings(result: CaseResults) -> Iterator[dict[str, Any]]:
    """Yield the estimated count and the best subset found in a sample at each epsilon."""
    folder = result.case.folder
    for estimate in result.table(folder.estimates):
        best = result.table(folder.best_found(estimate["epsilon"]))[0]
        yield {
            "epsilon": estimate["epsilon"],
            "best_subset": best["subset"],
            "best_bits": best["bits"],
            "best_features": result.feature_list(best["bits"]),
            "best_error": best["error"],
            "best_energy": best["energy"],
            "estimated_local_optima": estimate["local_optima"],
            "estimate_low": estimate["low"],
            "estimate_high": estimate["high"],
        }


def _save_table1_csv(
    run: RunFolder, studies: dict[str, list[CountsRow]], epsilons: Sequence[Fraction]
) -> None:
    """Write a row per case, with its local (L) and global (G) optima and then the paper's."""
    rows = [row for of_study in studies.values() for row in of_study]
    published = [epsilon for epsilon in epsilons if any(epsilon in row.theirs for row in rows)]
    header = ["study", "dataset", "n", "m"]
    for epsilon in epsilons:
        header += [f"L_{epsilon}", f"G_{epsilon}"]
    for epsilon in published:
        header += [f"transcribed_L_{epsilon}", f"transcribed_G_{epsilon}"]
    lines = []
    for row in rows:
        result = row.result
        line = [result.study, result.dataset, result.case.n, result.about["rows"]]
        for epsilon in epsilons:
            line += row.ours[epsilon]
        for epsilon in published:
            line += row.theirs.get(epsilon, (None, None))
        lines.append(line)
    write_csv(run.tables / "table1.csv", header, lines)
