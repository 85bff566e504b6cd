"""Score every feature subset of a table and see the landscape, as the `featscape` command."""

import atexit
import gc
import sys

import typer

import featscape
from featscape.cli import clean, init, plan, predict, run, status, stores
from featscape.core.command import mark_as_command
from featscape.core.errors import FeatscapeError, report_failure

app = typer.Typer(
    help=featscape.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings={"allow_extra_args": True})(run.run)  # those go to Snakemake
app.command()(plan.plan)
app.command()(predict.predict)
app.command()(status.status)
app.command()(init.init)
app.command()(clean.clean)
app.command()(stores.verify)
app.command()(stores.export)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"featscape {featscape.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True),
) -> None:
    pass


def main() -> None:
    """Run the command. Bad input ends it with one line, and no traceback."""
    # Seeking garbage among so many imports is slow, and most of all on the way out.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    mark_as_command()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        if sys.platform == "win32":
            raise FeatscapeError(
                "on Windows, the featscape command needs WSL, the Windows Subsystem for Linux. "
                "Run `wsl --install`, and install featscape there. The Python library "
                "(import featscape) does not need it"
            )
        app()
    except (FeatscapeError, OSError) as error:
        report_failure(error)
        sys.exit(1)
