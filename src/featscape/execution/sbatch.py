"""Give `sbatch` a site's options, and find out what it makes of a request."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from featscape.core.errors import FeatscapeError
from featscape.execution.slurm import SlurmError, ask

# A run sizes, finds and follows its jobs by these options. Each has the advice to give instead.
_RESERVED_OPTIONS = {
    **{name: f"use featscape's own --{name}" for name in ("account", "partition", "qos")},
    "clusters": "set SLURM_CLUSTERS, which squeue reads too",
    **dict.fromkeys(
        ("array", "chdir", "error", "export", "job-name", "output", "test-only", "wait", "wrap"),
        "featscape could not follow such jobs",
    ),
}
# SLURM names a limit on submitted jobs like QOSMaxSubmitJobPerUserLimit.
_SUBMIT_LIMIT = re.compile(r"\w*SubmitJob\w*")
# These are SLURM's own words, as a site's refusal may also say "try again".
_NO_ANSWER = re.compile(
    "Socket timed out|sbatch timed out|Unable to contact slurm controller|Zero Bytes were"
    "|Resource temporarily unavailable|Communication connection failure|in standby mode"
    "|Unexpected message received|Message (send|receive) failure|Communication shutdown failure"
    "|Unable to create job record"
)
NO_ANSWER = "SLURM does not answer"


def site_settings(execution: Mapping[str, Any]) -> dict[str, str]:
    """Return the account, partition and QOS that jobs are sent to, of those that are chosen."""
    settings = {}
    for name in ("account", "partition", "qos"):
        if value := str(execution.get(name, os.environ.get(f"SBATCH_{name.upper()}", ""))):
            settings[name] = value
    return settings


def site_options(execution: Mapping[str, Any]) -> list[str]:
    """Return the words that every `sbatch` of a run gets: `site_settings` and the user's own."""
    words = []
    for name, value in site_settings(execution).items():
        words += [f"--{name}", value]
    return [*words, *execution.get("sbatch_options", [])]


def check_options(options: Sequence[str]) -> None:
    """Refuse a user's option for `sbatch` that is not one long option, or that a run needs."""
    for option in options:
        found = re.fullmatch(r"--([a-z][a-z0-9-]*)(=.*)?", option, re.S)
        if not found:
            raise FeatscapeError(
                f"the sbatch option {option!r} must have the form --NAME or --NAME=VALUE"
            )
        for name, advice in _RESERVED_OPTIONS.items():
            if name.startswith(found[1]):  # sbatch takes the start of a name for the whole
                raise FeatscapeError(f"the sbatch option --{name} cannot be passed on: {advice}")


def check_folder(folder: Path) -> None:
    """Refuse a folder whose path a job's shell would misread, or run a part of as a command."""
    # Snakemake quotes the paths in a job's command as Python does, and not as a shell does.
    quoted = repr(str(folder))
    if "\\" in quoted or (quoted.startswith('"') and re.search("[$`]", quoted)):
        raise FeatscapeError(
            f"jobs on SLURM cannot use the folder {folder}, whose path has an apostrophe, a "
            "backslash or an unprintable character; choose another --out"
        )


def reason_to_wait(error: SlurmError) -> str | None:
    """Return why `sbatch` cannot take a job just now, or None if it has refused the job itself."""
    if limit := _SUBMIT_LIMIT.search(str(error)):
        return limit[0]
    return NO_ANSWER if _NO_ANSWER.search(str(error)) else None


def try_request(options: Sequence[str]) -> SlurmError | None:
    """Ask `sbatch` about a job without submitting it, and return its objection, if it has one."""
    try:
        ask("sbatch", "--test-only", *options, "--wrap=true")
    except SlurmError as error:
        return error
    return None
