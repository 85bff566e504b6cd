"""What each of the workflow's jobs does. A module imports only what its own job needs."""

import gc
import json
import sys
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

from featscape.errors import report_failure
from featscape.layout import CaseFolder, RunFolder

# Most jobs are short, and would spend a fifth of their time seeking garbage among their imports.
gc.set_threshold(200_000)


def main(job: Callable[..., None]) -> None:
    """Call `job` with the run's folder and the rest of the command line."""
    try:
        job(RunFolder(Path(sys.argv[1])), *sys.argv[2:])
    except Exception as error:
        report_failure(error, " ".join([job.__name__, *sys.argv[2:3]]))
        sys.exit(1)
    gc.freeze()  # or the exit collects it all


def folder_of(run: RunFolder, case: str) -> CaseFolder:
    return run.case(*case.split("/"))


def config_of(run: RunFolder) -> dict[str, Any]:
    return json.loads(run.manifest.read_text(encoding="utf-8"))["config"]


def epsilons_of(run: RunFolder) -> list[Fraction]:
    return [Fraction(epsilon) for epsilon in config_of(run)["epsilons"]]


def title_of(case: str) -> str:
    """It must not depend on the other studies, or adding one would outdate the figures."""
    study, dataset = case.split("/")
    return dataset if study in ("paper", "quick", "main") else f"{dataset} ({study})"
