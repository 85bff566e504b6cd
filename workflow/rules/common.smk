# This file holds what the rules share. Cases differ in their files and in where their jobs run, so
# each has rules of its own, named like score/paper/glass. docs/architecture.md has a picture.

import shlex
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

from snakemake.jobs import Job
from snakemake.script import PythonScript

from featscape.execution import resources as needs
from featscape.execution import tasks
from featscape.execution.job_server import JobServer
from featscape.execution.workflow import begin_run, end_run, failing_plainly, read_run
from featscape.folder.inventory import Scored, find_all_scored
from featscape.folder.ledger import LOG_MARK, Ledger
from featscape.folder.lock import BusyError, is_busy
from featscape.folder.placing import vacate
from featscape.folder.tidying import has_plans
from featscape.pipeline import paths
from featscape.pipeline.paths import figure_files

with failing_plainly():
    # A job that a cluster runs reads these files again, only to find its own rule.
    IS_MAIN = workflow.is_main_process
    CORES = workflow.resource_settings.cores
    RUN, MACHINE = read_run(config, workflow.overwrite_configfiles, CORES, IS_MAIN)
    OUT = RUN.folder
    WAS_BUSY = IS_MAIN and is_busy(OUT)
    LEDGER = Ledger(OUT) if IS_MAIN else None
    SCORED = find_all_scored(RUN) if IS_MAIN else defaultdict(Scored)

BATCHES = [
    (case, batch)
    for case in RUN.cases
    for batch in tasks.batches(RUN, case, SCORED[case.name].is_in_place(case))
]
SCRIPTS = Path(workflow.basedir, "scripts")

if IS_MAIN and MACHINE.forks_jobs:
    SERVER = JobServer(SCRIPTS / "serve_jobs.py")
    PythonScript.execute_script = lambda self, script, edit=False: SERVER.run(script)

shell.prefix(MACHINE.shell_prefix())
# Snakemake pastes this into its shell commands as it is, which fails if the path holds a space.
sys.executable = shlex.quote(sys.executable)


async def vacate_outputs(job):
    """Free the paths of a job that is about to start, but keep what a user has saved there."""
    vacate(OUT, map(Path, [*job.output, *job.log]))


async def keep_outputs(job, *arguments):
    """Leave the paths of a failed job alone. What is there is whole, or is a user's."""


# Snakemake would delete whatever is there, before a job and after one that fails. Its `update`
# flag is no help: that writes an old copy over the file if the job fails.
Job.remove_existing_output = vacate_outputs
Job.cleanup = keep_outputs


@cache
def now():
    """Return an input that is newer than any output, and so makes a job run."""
    path = Path(".snakemake", "now")
    path.parent.mkdir(exist_ok=True)
    path.touch()
    return [path]


def if_unscored(case):
    """Return an input that makes a job run unless the case's store is in place."""
    return now() if IS_MAIN and not SCORED[case.name].is_in_place(case) else []


def if_outdated(name):
    """Return an input that makes a rule's job run if the ledger has other params for its files."""

    def inputs(wildcards):
        declared = getattr(rules, name)
        outputs, params = map(Path, declared.output), dict(declared.params.items())
        return now() if IS_MAIN and LEDGER.is_outdated(outputs, params) else []

    return inputs


def recommends_at_once(case):
    """Tell whether the job that scores a case also recommends, as it has all that this needs."""
    is_one_job = not (case.shards or case.fold_of or SCORED[case.name].files)
    return case.recommends and is_one_job and not MACHINE.submits


def outputs_of(*stages):
    """List the outputs of all the rules whose names start with one of these stages."""
    return [
        str(path)
        for declared in workflow.rules
        if declared.name.startswith(stages)
        for path in declared.output
    ]


if IS_MAIN and has_plans(OUT):

    # The hooks below remove a stopped run's plans, but Snakemake calls them only if a job is due.
    rule tidy:
        output:
            touch(temp(OUT.scratch / "tidied")),
        localrule: True


onstart:
    with failing_plainly():
        # What was found above is stale if another run was still at work.
        if WAS_BUSY:
            raise BusyError(OUT)
        jobs = [job for job in workflow.dag.needrun_jobs() if not job.is_norun]
        written = [Path(path) for job in jobs for path in [*job.output, *job.log]]
        begin_run(RUN, MACHINE, SCORED, LEDGER, written)


onsuccess:
    end_run(RUN)


onerror:
    end_run(RUN)
