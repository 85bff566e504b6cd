"""Print a run's results to the terminal."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featscape.paper.published import OptimaCounts
from featscape.pipeline.paths import RunFolder
from featscape.report.rendering import thousands, two_digits
from featscape.report.results import CaseResults, Results
from featscape.report.rows import CountsRow, counts_rows, has_transcribed
from featscape.scoring.losses import REGRESSION, Loss, loss_of_header
from featscape.scoring.losses.wording import capitalised, with_interval

_MAX_NAME_WIDTH = 24
_MAX_STAND_INS = 3


def print_choices(results: Results, console: Console) -> None:
    """Print the recommendation of each case that makes one."""
    for result in results.all_cases:
        if result.case.recommends:
            headline, *details = _recommendation_lines(result)
            console.print(Text(f"\n{headline}", "bold"), soft_wrap=True)
            console.print(Text("".join(f"  {line}\n" for line in details)), soft_wrap=True)


def _always_included(result: CaseResults) -> list[str]:
    """Name the columns of every subset, from the store, as the case may not be analysed yet."""
    if not result.case.source.get("always"):
        return []
    from featscape.store.files import header_of

    return header_of(result.case.folder.store)["always"]


def _recommendation_lines(result: CaseResults) -> Iterator[str]:
    """Yield a headline that names the recommended features, and then the details."""
    case, choice = result.case, result.recommendation
    features, always = choice["features"], _always_included(result)
    if features:
        yield f"{case.name}: use {', '.join(features)}"
    else:
        yield f"{case.name}: no subset beats {choice['baseline_name']}"
    yield from choice.get("notes", [])
    if always:
        yield f"Always included: {', '.join(always)}"
    loss = loss_of_header({"settings": case.settings.as_json()} | choice)
    yield from _regression_lines(result, loss)
    expected = with_interval(loss, choice["error"], choice["low"], choice["high"])
    yield f"{capitalised(loss.label)} to expect on new rows: {expected}, from {choice['method']}"
    yield (
        f"With {'only those' if always else 'no features'}: {loss.describe(choice['baseline'])}. "
        f"With all {case.n}: {loss.describe(choice['all_features'])}."
    )
    if features:
        shares = ", ".join(f"{name} {choice['frequency'][name]:.0%}" for name in features)
        yield f"Chosen again in {choice['resamples']} resamples of the rows: {shares}"
    for name, others in choice["stand_ins"].items():
        yield f"In place of {name}, this would do: {' or '.join(others[:_MAX_STAND_INS])}"
    if choice["params"]:
        params = ", ".join(f"{name}={value}" for name, value in choice["params"].items())
        yield f"Model: {case.settings.model}, {params}"


def _regression_lines(result: CaseResults, loss: Loss) -> Iterator[str]:
    """Say that a case is a regression, if it is, and what its errors are relative to."""
    if result.case.settings.task == REGRESSION:
        yield f"This is a regression. A constant guess has a {loss.label} of about 1."


def print_results(results: Results, console: Console) -> None:
    """Print Table 1, the samples' estimates, and the best subsets of the user's own data."""
    if results.cases:
        print_table1(results, console)
    lines = []
    for result in results.samples:
        lines += ["", *_estimate_lines(result)]
    for result in results.cases:
        if result.case.max_size:
            lines += ["", *_cap_lines(result)]
    for result in results.user_cases:
        # A recommendation has been printed already, and only a held-out error adds to it.
        if result.case.holdout or not result.case.recommends:
            lines += ["", *_best_subset_lines(result)]
    console.print("\n".join([*lines, ""]), markup=False, emoji=False, soft_wrap=True)


def print_places(run: RunFolder, console: Console) -> None:
    """Print where the results and the report are."""
    paths = f"Results: {run.path}\nReport:  {run.report.resolve().as_uri()}"
    console.print(paths, markup=False, emoji=False, soft_wrap=True)


def _cap_lines(result: CaseResults) -> Iterator[str]:
    """Yield the size of a capped space, and the epsilons at which its best subset is certified."""
    case = result.case
    yield (
        f"{case.name}: the counts are among the {case.subsets:,} subsets of up to {case.max_size} "
        f"of its {case.n:,} features"
    )
    if certified := [str(price) for price, each in result.summaries.items() if each.is_certified]:
        yield f"  At ε = {', '.join(certified)}, no larger subset can beat the best of them."
    else:
        yield "  At every ε here, a larger subset may be better."


def _estimate_lines(result: CaseResults) -> Iterator[str]:
    """Yield the size of a sample, and its estimated number of local optima at each epsilon."""
    rows = result.table(result.case.folder.estimates)
    yield f"{result.name}, a sample of {int(rows[0]['scored']):,} of 2^{result.case.n} subsets"
    for row in rows:
        yield (
            f"  ε = {row['epsilon']}: {row['hits']} of {row['probes']} random subsets are local "
            f"optima, so there are {two_digits(row['low'])} to {two_digits(row['high'])} (95%)"
        )


def _best_subset_lines(result: CaseResults) -> Iterator[str]:
    """Yield the best subset at the run's first epsilon, and its errors."""
    case, epsilon = result.case, result.epsilons[0]
    best = result.best(epsilon)
    loss = result.loss
    metric = capitalised(loss.label)
    kind = case.products.best_label
    yield f"{case.name}, {kind} at ε = {epsilon}: {result.feature_list(best.bits) or 'none'}"
    if result.about["always"]:
        yield f"  Always included: {', '.join(result.about['always'])}"
    yield from (f"  {line}" for line in _regression_lines(result, loss))
    yield f"  {metric} in the search: {loss.describe(best.error)}"
    if case.holdout:
        # There is a row for each epsilon, then one for all the features and one for none.
        rows = result.table(case.folder.held_out)
        best_row, all_features_row = rows[0], rows[-2]
        low, error, high = (float(best_row[column]) for column in ("low", "error", "high"))
        held_out = with_interval(loss, error, low, high)
        yield f"  {metric} on {best_row['rows']} held-out rows: {held_out}"
        with_all = loss.describe(float(all_features_row["error"]))
        yield f"  With all features, on those rows: {with_all}"


def print_table1(results: Results, console: Console) -> None:
    """Print Table 1, in several parts if its epsilons do not fit across the console."""
    studies = counts_rows(results)
    epsilons = list(results.epsilons)
    console.print(Text("Table 1. Local / global optima; n features, m rows", "bold"))
    while epsilons:
        fitting = len(epsilons)
        while fitting > 1 and not _fits(_table1(studies, epsilons[:fitting]), console):
            fitting -= 1
        console.print(_table1(studies, epsilons[:fitting]))
        epsilons = epsilons[fitting:]
    if has_transcribed(studies):
        console.print(Text("transcribed: the paper's counts, from a machine-made copy", "dim"))


def _fits(table: Table, console: Console) -> bool:
    """Say whether a table fits across the console with no cell wrapped."""
    unbounded = console.options.update_width(10_000)
    return console.measure(table, options=unbounded).maximum <= console.width


def _table1(studies: dict[str, list[CountsRow]], epsilons: list[Fraction]) -> Table:
    """Build the part of Table 1 that has these epsilons."""
    table = Table(box=box.HORIZONTALS, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column("dataset", max_width=_MAX_NAME_WIDTH, overflow="fold")
    for heading in ("n", "m", *(f"ε = {epsilon}" for epsilon in epsilons)):
        table.add_column(heading, justify="right", overflow="fold")

    def cells(counts: Mapping[Fraction, OptimaCounts]) -> list[str]:
        return ["/".join(map(thousands, counts.get(epsilon, ()))) for epsilon in epsilons]

    for study, rows in studies.items():
        table.add_row(Text(f"study {study}", "bold"))
        for row in rows:
            result = row.result
            n, m = str(result.case.n), thousands(result.about["rows"])
            table.add_row(Text(result.dataset), n, m, *cells(row.ours))
            theirs = cells(row.theirs)
            if any(theirs):
                table.add_row("  transcribed", "", "", *theirs, style="dim")
        table.add_section()
    return table
