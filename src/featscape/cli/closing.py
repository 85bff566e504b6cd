"""What a run prints when it ends."""

import csv

from rich.console import Console

from featscape.report.tables import print_table1
from featscape.run.case import Case
from featscape.run.planning import Run


def print_results(run: Run, console: Console) -> None:
    print_table1(run.folder, console)
    for case in run.cases.values():
        if case.holdout and case.page:
            _print_choice(run, case, console)
    console.print(f"\nResults: {run.folder.path}", markup=False, soft_wrap=True)
    console.print(f"Report:  {run.folder.report.resolve().as_uri()}", markup=False, soft_wrap=True)


def _print_choice(run: Run, case: Case, console: Console) -> None:
    with run.folder_of(case).honest.open(encoding="utf-8", newline="") as file:
        best, *_, everything, _ = csv.DictReader(file)
    low, error, high = (float(best[name]) for name in ("low", "error", "high"))
    console.print(
        f"\n{case.name}, {best['choice']} at epsilon {best['epsilon']}: {best['features']}\n"
        f"  Its error is {error:.1%} on {best['rows']} held-out rows (95%: {low:.1%} to "
        f"{high:.1%}), and was {float(best['search_error']):.1%} in the search.\n"
        f"  With all features it is {float(everything['error']):.1%} on those rows.",
        markup=False,
    )
