"""Print a run's results to the terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featscape.data.phrases import listed
from featscape.paper.published import OptimaCounts
from featscape.pipeline.cases import Case
from featscape.pipeline.paths import RunFolder
from featscape.report.answer import Answer, Score
from featscape.report.rendering import thousands
from featscape.report.results import CaseResults, Results
from featscape.report.rows import CountsRow, counts_rows, has_transcribed
from featscape.report.scope_lines import scope_lines
from featscape.scoring.losses import REGRESSION, Loss
from featscape.scoring.losses.wording import capitalised, with_interval

_MAX_NAME_WIDTH = 24
_MAX_LINE_WIDTH = 100
_MAX_MODEL_LINES = 20


def print_choices(results: Results, console: Console) -> None:
    """Print each case's recommendation, and then those of one dataset side by side."""
    answers = results.answers
    for answer in answers:
        command = answer.predict_command(str(results.run.folder.path), is_alone=len(answers) == 1)
        verdict = f"use {answer.feature_list}" if answer.features else answer.record["refusal"]
        console.print(Text(f"\n{answer.case.name}: {verdict}", "bold"), soft_wrap=True)
        _print_indented(_answer_lines(answer, command), console)
    for dataset, compared in results.compared_answers.items():
        console.print(Text(f"\n{dataset}: the answers side by side", "bold"), soft_wrap=True)
        _print_indented(_side_by_side_lines(compared), console)
    if answers:
        console.print()


def _print_indented(lines: Iterable[str], console: Console) -> None:
    """Print lines under a headline. On a screen, long sentences break between words."""
    width = min(console.width, _MAX_LINE_WIDTH)
    for line in lines:
        text = f"  {line}".rstrip()
        # A line that starts with a space is laid out already, or is a command to copy.
        if console.is_terminal and not line.startswith(" "):
            text = textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False)
        console.print(Text(text), soft_wrap=True)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield the rows of a small table as indented lines, with its columns aligned."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(set_cell_size, row, widths))


def _always_included(case: Case) -> list[str]:
    """Name the columns of every subset, from the store, as the case may not be analysed yet."""
    if not case.source.get("always"):
        return []
    from featscape.store.files import header_of

    return header_of(case.folder.store)["always"]


def _answer_lines(answer: Answer, command: str) -> Iterator[str]:
    """Yield all that follows the headline of a recommendation, the most important first."""
    record, quoted = answer.record, answer.quoted
    if always := _always_included(answer.case):
        yield f"Always included: {listed(always)}"
    if answer.has_model:
        yield f"Model: {answer.model}"
    yield f"{quoted.name} to expect on new rows: {quoted}, from {record['method']}"
    yield from answer.comparisons
    yield from (f"Note: {note}" for note in record["notes"])
    if answer.has_model:
        yield from ("", answer.scores_note, *_score_lines(answer.scores(record)))
    if test := answer.test:
        yield ""
        yield f"{quoted.name} on the {test['rows']:,} rows of {test['file']}: {answer.quote(test)}"
        yield from (f"Note: {note}" for note in test["notes"])
        if answer.has_model:
            yield from _score_lines(answer.scores(test))
    yield from _model_lines(answer)
    yield from _stability_lines(answer)
    yield from ("", f"Methods: {record['methods']}")
    if answer.has_model:
        yield from ("", "To predict:", f"  {command}")


def _score_lines(scores: list[Score]) -> Iterator[str]:
    return _aligned([(each.name, each.value, f"(95%: {each.interval})") for each in scores])


def _model_lines(answer: Answer) -> Iterator[str]:
    """Yield the model's formula or its rules, unless they would fill the screen."""
    lines: list[str] = []
    for heading, terms in answer.formulas.items():
        columns = ("term", "coefficient", "" if answer.is_regression else "odds ratio")
        lines += ["", f"{heading}:", *_aligned([columns, *terms])]
    if answer.rules:
        lines += ["", "The tree's rules:"]
        lines += [
            f"  If {each.conditions}: {each.prediction}, from {each.rows}" for each in answer.rules
        ]
    if len(lines) > _MAX_MODEL_LINES:
        lines = ["", f"The report has the model's {'rules' if answer.rules else 'formula'}."]
    yield from lines


def _stability_lines(answer: Answer) -> Iterator[str]:
    """Yield how often each recommended feature was chosen again, and what can take its place."""
    rows = [row for row in answer.feature_rows if row.is_recommended]
    if rows:
        shares = ", ".join(f"{row.name} {row.share:.0%}" for row in rows)
        searches = answer.record["resamples"]
        yield from ("", f"Chosen again in {searches} searches on a part of the rows: {shares}")
    for row in rows:
        if row.stand_ins:
            yield f"In place of {row.name}, this would do: {' or '.join(row.stand_ins)}"


def _side_by_side_lines(answers: list[Answer]) -> Iterator[str]:
    """Yield a line for each study's answer."""
    yield from _aligned(
        [
            (
                answer.case.study,
                f"{answer.measure} {answer.quoted}",
                answer.record["model"] if answer.has_model else "",
                listed(answer.features) or "no features",
            )
            for answer in answers
        ]
    )
    yield "To quote only the lowest of these errors would flatter it."


def _regression_lines(result: CaseResults, loss: Loss) -> Iterator[str]:
    """Say that a case is a regression, if it is, and what its errors are relative to."""
    if result.case.settings.task == REGRESSION:
        yield f"This is a regression. A constant guess has a {loss.label} of about 1."


def print_results(results: Results, console: Console) -> None:
    """Print Table 1, the samples' estimates, and the best subsets of the user's own data."""
    if results.cases:
        print_table1(results, console)
    lines = [line for result in results.all_cases for line in scope_lines(result)]
    for result in results.user_cases:
        # A recommendation is the answer, and the best subset would be a second one.
        if not result.case.recommends:
            lines += ["", *_best_subset_lines(result)]
    console.print("\n".join([*lines, ""]), markup=False, emoji=False, soft_wrap=True)


def print_places(run: RunFolder, console: Console) -> None:
    """Print where the results and the report are."""
    paths = f"Results: {run.path}\nReport:  {run.report.resolve().as_uri()}"
    console.print(paths, markup=False, emoji=False, soft_wrap=True)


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
        if moves := rows[0].result.moves:
            table.add_row(Text(moves, "dim"))
        for row in rows:
            result = row.result
            n, m = thousands(result.case.n), thousands(result.about["rows"])
            table.add_row(Text(result.dataset), n, m, *cells(row.ours))
            theirs = cells(row.theirs)
            if any(theirs):
                table.add_row("  transcribed", "", "", *theirs, style="dim")
        table.add_section()
    return table
