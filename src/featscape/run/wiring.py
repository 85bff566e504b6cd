"""Turn the config that Snakemake holds into a run and a machine."""

import os
from collections.abc import Sequence
from pathlib import Path

from featscape.run.config import Config, complete
from featscape.run.machine import Machine, search_path
from featscape.run.planning import Run, plan_run


def wire(given: Config, files: Sequence[Path], cores: int | None) -> tuple[Run, Machine]:
    """Besides a config's own keys, `given` may have three that come from a command line.

    `out` is the run's folder, `site` a profile's `execution`, and `shapes` those of the data
    files that `featscape run` has already read.
    """
    given = dict(given)
    out, shapes = Path(str(given.pop("out", "results"))), given.pop("shapes", {})
    if isinstance(execution := given.get("execution", {}), dict):
        # Snakemake reads every value in `--config` as text.
        site = {k: int(v) if str(v).isdigit() else v for k, v in given.pop("site", {}).items()}
        given["execution"] = site | execution
    config = complete(given, Path(files[0]).parent if files else Path())
    run = plan_run(config, out, shapes, config["execution"].get("shards"))
    machine = Machine(config["execution"], cores)
    for case in run.cases.values():
        machine.refuse_if_too_large(case)
    os.environ["PATH"] = search_path()
    return run, machine
