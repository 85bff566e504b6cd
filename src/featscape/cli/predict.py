"""Define `featscape predict`, which applies a run's recommendation to new rows."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from featscape.core.errors import FeatscapeError
from featscape.core.host import cores_here
from featscape.data.dataset_options import READING_OPTIONS
from featscape.data.formats import suffixes

if TYPE_CHECKING:
    from featscape.data.cells import Cells
    from featscape.fitted.estimators import FittedEstimator

# A column of the output is a name with its cells.
_Column = tuple[str, list[Any]]

_OTHER_FORMATS = (*suffixes.WORKBOOKS, *suffixes.TYPED, *suffixes.PACKED, *suffixes.ARCHIVES)


def _reading_flag(name: str) -> Any:
    """Make the flag of one of the reader's options, which here is for the new file."""
    (option,) = (option for option in READING_OPTIONS if option.name == name)
    panel = "Reading NEW_FILE, where it differs from the run's table"
    return typer.Option(help=option.help, rich_help_panel=panel, show_default=False)


def predict(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run's folder, or that of one of its cases.")
    ],
    new_file: Annotated[
        Path, typer.Argument(metavar="NEW_FILE", help="New rows, with the recommended columns.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write. By default, it is printed.")
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="COLUMN", help="A column to copy. May be repeated."),
    ] = None,
    study: Annotated[str | None, typer.Option(help="The study, if there are several.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The dataset, if there are several.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="The table that was scored. By default, where it was then.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
    header: Annotated[bool | None, _reading_flag("header")] = None,
    separator: Annotated[str | None, _reading_flag("separator")] = None,
    decimal: Annotated[str | None, _reading_flag("decimal")] = None,
    encoding: Annotated[str | None, _reading_flag("encoding")] = None,
    sheet: Annotated[str | None, _reading_flag("sheet")] = None,
    skip_rows: Annotated[list[int] | None, _reading_flag("skip_rows")] = None,
    transpose: Annotated[bool | None, _reading_flag("transpose")] = None,
) -> None:
    """Predict new rows with the recommended model, which is fitted again from the run's table."""
    arguments = dict(locals())
    from featscape.core.csvtext import write_csv, write_rows
    from featscape.data.cells import blaming
    from featscape.data.new_rows import describe_gaps, options_for_new_rows
    from featscape.data.phrases import counted
    from featscape.data.sources import file_of
    from featscape.folder.refitting import find_recommendation, refit

    case = find_recommendation(folder, study, dataset)
    if out:
        _check_output(out, force)
    estimator, source = refit(case, data, cores_here())
    if out:
        _refuse_to_replace(out, [new_file, file_of(source), case.store, case.recommendation])
    options = options_for_new_rows(source)
    for option in READING_OPTIONS:
        if arguments.get(option.name) is not None:
            options[option.name] = arguments[option.name]

    coding = estimator.coding
    with blaming(new_file):
        cells = coding.read_cells(new_file, options)
        rows = coding.typed_cells(cells, options)
        columns = [*_copied_columns(cells, ids or []), *_predicted_columns(estimator, rows)]
    names, values = zip(*columns, strict=True)
    notes = describe_gaps(coding, coding.code(rows))
    if not cells.has_header:
        notes.append(
            f"{new_file} has no header, so its columns were taken to be in the table's order. "
            f"The first prediction is for {cells.unit} {cells.text.index[0]}."
        )
    if not coding.names:
        notes.append("No feature was recommended, so every row gets the same prediction.")
    if out:
        write_csv(out, names, zip(*values, strict=True))
        notes.append(f"Wrote {counted(len(rows), 'prediction')} to {out}.")
    else:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        write_rows(sys.stdout, names, zip(*values, strict=True))
    for note in notes:
        print(note, file=sys.stderr)


def _check_output(out: Path, force: bool) -> None:
    """Refuse a path that is taken, or whose name would hide that the file is CSV."""
    if out.suffix.lower() in _OTHER_FORMATS:
        raise FeatscapeError(f"predictions are written as CSV, so {out} needs a name such as .csv")
    if out.exists() and not out.is_file():
        raise FeatscapeError(f"{out} is not a file; name one, or leave --out out to print")
    if (out.exists() or out.is_symlink()) and not force:
        raise FeatscapeError(f"{out} exists already; name another file, or add --force")


def _refuse_to_replace(out: Path, inputs: list[Path | None]) -> None:
    for path in inputs:
        if path and path.exists() and out.exists() and out.samefile(path):
            raise FeatscapeError(f"{out} is one of the files that are read; name another file")


def _copied_columns(cells: "Cells", wanted: list[str]) -> list[_Column]:
    """Return some columns of a file as they are, with nothing for a missing cell."""
    from featscape.data.columns import find_columns

    columns = []
    for name in find_columns(cells, wanted, "id"):
        column = cells.text[name]
        columns.append((name, column.astype(object).where(column.notna(), "").tolist()))
    return columns


def _predicted_columns(estimator: "FittedEstimator", rows: Any) -> list[_Column]:
    """Return what is predicted for each row, and each class's probability if the model has any."""
    model: Any = estimator  # a classifier or a regressor
    columns = [("predicted", model.predict(rows).tolist())]
    if hasattr(model, "predict_proba"):
        names = [f"probability_{label}" for label in model.classes_]
        columns += zip(names, model.predict_proba(rows).T.tolist(), strict=True)
    return columns
