"""Give the Snakemake rules their run, and the hooks that guard its folder."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from featscape.core.errors import FeatscapeError, report_failure
from featscape.execution.disk import why_disk_is_too_small
from featscape.execution.environment import set_for_jobs
from featscape.execution.machine import Machine
from featscape.execution.partitions import Partition
from featscape.execution.processes import end_with_parent
from featscape.execution.slurm import cancel_jobs
from featscape.folder.carrying_on import plan_in_folder
from featscape.folder.inventory import Scored
from featscape.folder.ledger import Ledger
from featscape.folder.start import start
from featscape.folder.tidying import remove_machine_paths, remove_scratch
from featscape.pipeline.cases import Run
from featscape.pipeline.config import Config, complete

# This variable hands the limits that a run has found to its jobs.
_PARTITION_VARIABLE = "FEATSCAPE_PARTITION"


@contextmanager
def failing_plainly() -> Iterator[None]:
    """Exit with one line on bad input, which Snakemake would wrap in a traceback."""
    try:
        yield
    except (FeatscapeError, OSError) as error:
        report_failure(error)
        sys.exit(2)


def read_run(
    given: Config, config_files: Sequence[Path], cores: int | None, is_main: bool
) -> tuple[Run, Machine]:
    """Plan the run of the config that Snakemake holds.

    Args:
        given: That config. Beside a config's own keys it has `out`, the run's folder. It may have
            `site`, a profile's `execution`, and `known`, what `featscape run` has found out.
        config_files: The files that it came from. Its paths are relative to the first.
        cores: The cores that Snakemake may use.
        is_main: False in a job on a cluster, which reads the rules again to find its own.
    """
    given = dict(given)
    out, known = Path(str(given.pop("out"))), dict(given.pop("known", {}))
    if isinstance(execution := given.get("execution", {}), dict):
        site = {name: _typed(value) for name, value in given.pop("site", {}).items()}
        given["execution"] = site | execution
    config = complete(given, Path(config_files[0]).parent if config_files else Path())
    set_for_jobs(config["execution"].get("mode", "local"))
    machine = Machine(config["execution"], cores)
    run = plan_in_folder(config, out, known, why_too_large=machine.why_too_large)
    if machine.submits:
        _set_up_queue(machine, is_main)
    if is_main:
        for case in run.cases:
            machine.refuse_if_too_large(case)
    return run, machine


def _set_up_queue(machine: Machine, is_main: bool) -> None:
    """Choose the executor, and have each job size itself by the limits that it was submitted by."""
    if is_main:
        from featscape.execution.executor import replace_slurm_executor

        replace_slurm_executor()
        os.environ[_PARTITION_VARIABLE] = json.dumps(machine.partition)
    elif _PARTITION_VARIABLE in os.environ:
        machine.partition = Partition(*json.loads(os.environ[_PARTITION_VARIABLE]))


def _typed(value: object) -> object:
    """Make a number of digits, since Snakemake reads every value in `--config` as text."""
    return int(str(value)) if str(value).isdigit() else value


def begin_run(
    run: Run, machine: Machine, scored: Mapping[str, Scored], ledger: Ledger, paths: Sequence[Path]
) -> None:
    """Get ready for the first job. `paths` are the outputs and the logs of all the jobs."""
    end_with_parent()
    if cause := why_disk_is_too_small(run, scored, machine):
        raise FeatscapeError(cause)
    start(run, scored, ledger, paths)
    if machine.submits:
        cancel_jobs(run.folder)  # those of a run that was killed


def end_run(run: Run) -> None:
    """Tidy the folder after the last job, whether or not all have succeeded."""
    remove_scratch(run.folder)
    remove_machine_paths(run.folder, run.data_files)
