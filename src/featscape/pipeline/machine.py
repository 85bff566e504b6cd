"""How jobs are started here: locally, through SLURM's queue, or inside one allocation."""

import math
import os
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from featscape.core.errors import FeatscapeError
from featscape.core.limits import memory_here, refuse_too_much_memory
from featscape.pipeline import resources as needs
from featscape.pipeline.cases import Case

# The least work, in rough seconds, that is worth starting one more rank for.
_SECONDS_PER_RANK = {"local": 0.5, "allocation": 2, "slurm": 20}
# What a job may take on a cluster's login node.
_LOGIN_MB = 2000
_MOST_DRAWING = 8


def search_path() -> str:
    """PATH with this environment's programs first, so that it need not be activated."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


class Machine:
    def __init__(self, execution: dict[str, Any], cores: int | None) -> None:
        self.execution, self.cores = execution, cores or 1
        self.mode = execution.get("mode", "local")
        self.launcher = execution.get("launcher") or (
            "mpiexec" if self.mode == "local" else "srun --mpi=pmi2"
        )
        program = shlex.split(self.launcher)[0]
        # With modules, the launcher may only appear once a job has loaded them.
        found = shutil.which(program, path=search_path()) or execution.get("modules")
        self.has_mpi = bool(found and find_spec("mpi4py"))
        if not self.has_mpi and (
            execution.get("ranks", 1) > 1 or ("launcher" in execution and not found)
        ):
            missing = (
                "mpi4py is not installed" if found else f"the launcher {program!r} was not found"
            )
            raise FeatscapeError(f"MPI was asked for, but {missing}; see docs/cluster.md")

    def ranks(self, case: Case) -> int:
        if "ranks" in self.execution:
            return self.execution["ranks"]
        if not self.has_mpi:
            return 1
        least = {"local": 1, "slurm": 2, "allocation": 2}[self.mode]
        most = self.execution.get("max_ranks", self.cores if self.mode == "local" else 32)
        useful = math.ceil(case.shard_seconds / _SECONDS_PER_RANK[self.mode])
        return min(max(least, useful, self.execution.get("nodes", 1)), most)

    def launch(self, ranks: int) -> str:
        """What goes before a shard's command."""
        words = shlex.split(self.launcher)
        if self.mode == "allocation" and Path(words[0]).name == "srun":
            # Take only the CPUs that the ranks need, and leave the rest to other shards.
            words += ["--exact", "--nodes", f"1-{min(ranks, self.execution['nodes'])}"]
        elif ranks == 1:
            return ""
        return shlex.join([*words, "-n", str(ranks)])

    def shard_threads(self, case: Case) -> int:
        return self.ranks(case) if self.mode == "local" else 1

    def mpi_resources(self, case: Case) -> dict[str, Any]:
        ranks = self.ranks(case)
        resources: dict[str, Any] = {"tasks": ranks}
        if self.mode == "slurm" and ranks > 1:
            resources["mpi"] = self.launcher
        if self.mode == "slurm" and "nodes" in self.execution:
            resources["nodes"] = min(self.execution["nodes"], ranks)
        return resources

    def scoring_threads(self, case: Case) -> int:
        """For a case that one job scores."""
        return 1 if self.mode == "slurm" else min(self.cores, 1 + int(case.seconds / 0.05))

    def drawing_threads(self, jobs: int) -> int:
        """Many jobs fill the cores by themselves."""
        return 1 if self.mode == "slurm" else min(-(-self.cores // jobs), _MOST_DRAWING)

    def slurm_resources(self) -> dict[str, str]:
        wanted = {"account", "partition"} & set(self.execution)
        return {f"slurm_{name}": str(self.execution[name]) for name in sorted(wanted)}

    def queues(self, megabytes: int) -> bool:
        return self.mode == "slurm" and megabytes > _LOGIN_MB

    def threads_to_reserve(self, megabytes: int) -> int:
        """A job takes the cores in step with its memory, so that large ones run one at a time."""
        if self.mode == "slurm":
            return 1
        share = megabytes * 1e6 / (memory_here() / 2)
        return min(self.cores, math.ceil(share * self.cores))

    def refuse_if_too_large(self, case: Case) -> None:
        if self.mode != "slurm":
            refuse_too_much_memory(needs.analysis_mb(case) * 10**6, f"analysing {case.name}")

    def shell_prefix(self) -> str:
        modules = self.execution.get("modules")
        # `module` breaks under `set -u`. Each job is one thread per rank, whatever it reserves.
        return (
            "set -eo pipefail; "
            + (f"module load {shlex.join(modules)}; " if modules else "")
            + "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1; "
        )
