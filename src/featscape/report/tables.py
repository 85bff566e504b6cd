"""summary.csv, Table 1 (how many optima) and Table 2 (the best subsets)."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from featscape.core.atomic import write_text
from featscape.core.csvtext import SEPARATOR, write_csv
from featscape.core.subsets import bitstring, features_of
from featscape.paper.published import transcribed
from featscape.pipeline.paths import SUMMARY_TABLES, RunFolder
from featscape.report.rendering import render
from featscape.report.results import Results
from featscape.report.rows import CountsRow, best_subsets, counts_rows, has_transcribed

_COUNTS = ("local_optima", "global_optima", "strict_optima", "plateaus")
_SUMMARY_COLUMNS = (
    *("study", "dataset", "epsilon", "n", "m", *_COUNTS),
    *("best_subset", "best_bits", "best_features", "best_error", "best_energy"),
    *("transcribed_local_optima", "transcribed_global_optima"),
    *("estimated_local_optima", "estimate_low", "estimate_high"),
)


def save_tables(results: Results, run: RunFolder) -> None:
    """Write summary.csv, and `SUMMARY_TABLES` into the run's tables folder."""
    studies = counts_rows(results)
    compared = has_transcribed(studies)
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
                *[None] * 3,
            )
    # A sample has no counts, and its best subset is only the best found.
    for case in results.samples:
        for row in case.table(case.folder.estimates):
            found = case.table(case.folder.best_found(row["epsilon"]))[0]
            yield (
                *(case.study, case.dataset, row["epsilon"], case.n, case.about["rows"]),
                *[None] * len(_COUNTS),
                *(found["subset"], found["bits"], case.features(found["bits"])),
                *(found["error"], found["energy"], None, None),
                *(row["local_optima"], row["low"], row["high"]),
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
