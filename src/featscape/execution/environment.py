"""Set the environment variables that Snakemake and its jobs inherit."""

import os
import sys
from pathlib import Path

import platformdirs

from featscape.core.atomic import can_write
from featscape.core.command import mark_as_command
from featscape.pipeline.paths import RunFolder

# Snakemake's SLURM plug-ins drop every variable that starts with SLURM_, and some sites need this
# one. So a copy travels under another name.
_SLURM_CONF, _COPY_OF_SLURM_CONF = "SLURM_CONF", "FEATSCAPE_SLURM_CONF"
# Open MPI 4 and 5 would count cores and not threads, and bind every job to the first few.
_OPEN_MPI = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
# featscape does its own threading, so the numerical libraries must not.
ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMEXPR_NUM", "VECLIB_MAXIMUM")
}
# srun would apply these, which describe the whole allocation, to each of its steps.
ALLOCATION_SHAPE = (
    "SLURM_NTASKS",
    "SLURM_NPROCS",
    "SLURM_NTASKS_PER_NODE",
    "SLURM_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_NNODES",
)


def search_path() -> str:
    """Return PATH with this environment's programs first, so that it need not be activated."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def set_for_snakemake(run: RunFolder, submits: bool) -> None:
    """Set the variables that Snakemake reads as it starts. `submits` says if it uses a queue."""
    kernel_cache = platformdirs.user_cache_path("featscape")
    # A compute node may be unable to write to a home that the login node can. Kernels are slow to
    # compile, so they still try there first.
    if submits or not can_write(kernel_cache):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(kernel_cache))
        os.environ["XDG_CACHE_HOME"] = str(run.cache.resolve())
        os.environ["MPLCONFIGDIR"] = str(run.cache.resolve() / "matplotlib")
    if submits and "SLURM_JOB_ID" in os.environ:
        # The submitted jobs must not take themselves for steps of the job that this runs in.
        for name in list(os.environ):
            if name.startswith("SLURM_") and name != _SLURM_CONF:
                del os.environ[name]


def set_for_jobs(mode: str) -> None:
    """Set the variables that jobs need in a mode of execution: local, slurm or allocation."""
    mark_as_command()
    os.environ["PATH"] = search_path()
    # A job on a cluster is `python -m snakemake`, which would import from the run's folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    if conf := os.environ.get(_SLURM_CONF) or os.environ.get(_COPY_OF_SLURM_CONF):
        os.environ[_SLURM_CONF] = os.environ[_COPY_OF_SLURM_CONF] = conf
    if mode == "local":
        for name, value in _OPEN_MPI.items():
            os.environ.setdefault(name, value)
    if mode == "allocation":
        for name in ALLOCATION_SHAPE:
            os.environ.pop(name, None)
