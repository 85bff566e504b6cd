"""Score every triple of Khan's 2,308 genes through the command, and watch what each stage takes.

The table is from Khan et al. (2001), Nature Medicine 7: 83 tumours of four kinds. The package ISLP
ships it as CSV files.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil
from rich.filesize import decimal

from benchmarks.real_tables import packaged_csv
from benchmarks.timing import format_duration, print_header, print_row

_GENES, _MAX_SIZE, _CORES = 2308, 3, 2
_STUDY = "--model lda --metric brier --repeats 1 --stratify --no-recommend --holdout 0"
_STAGES = ("prepare", "score", "merge", "evaluate", "analyse", "figures", "overview", "report")
_WHOLE_RUN = "the whole command"
_POLL_SECONDS = 0.2


@dataclass
class _Usage:
    """This holds the seconds for which a stage ran, and its most bytes of memory and of disk."""

    seconds: float = 0
    memory: int = 0
    disk: int = 0


def khan(genes: int = _GENES) -> None:
    """Print the time, peak memory and peak disk of each stage, for the first so many genes."""
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "khan.csv"), Path(folder, "results")
        _read_khan(genes).to_csv(table, index=False)
        flags = f"--target tumour --max-size {_MAX_SIZE} --cores {_CORES} {_STUDY}".split()
        command = [sys.executable, "-m", "featscape", "run", str(table), "--out", str(out), *flags]
        usage = _watch(command, out)
        print(f"{math.comb(genes, _MAX_SIZE):,} triples of {genes:,} genes: `{' '.join(flags)}`\n")
        print_header("stage", "time", "peak memory", "peak disk")
        for stage in (*_STAGES, _WHOLE_RUN):
            if used := usage.get(stage):
                print_row(
                    stage, format_duration(used.seconds), *map(decimal, (used.memory, used.disk))
                )
        best = pd.read_csv(out / "main/khan/insights/best-by-size.csv")
        print(f"\n{best[['size', 'features', 'error']].to_string(index=False)}")


def _read_khan(genes: int) -> pd.DataFrame:
    """Return all the tumours with their first so many genes. ISLP itself is not imported."""

    def read(kind: str) -> pd.DataFrame:
        names = [f"ISLP/data/Khan_{kind}{rows}.csv" for rows in ("train", "test")]
        return pd.concat([packaged_csv("ISLP", name) for name in names], ignore_index=True)

    return pd.concat([read("x").iloc[:, :genes], read("y")["x"].rename("tumour")], axis=1)


def _watch(command: list[str], out: Path) -> dict[str, _Usage]:
    """Run a command, and return what each stage used. Memory is summed over its processes."""
    usage: dict[str, _Usage] = defaultdict(_Usage)
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        polled = time.perf_counter()
        while process.poll() is None:
            memory, disk = _memory_by_stage(process), _folder_bytes(out)
            time.sleep(_POLL_SECONDS)
            now = time.perf_counter()
            for stage, stage_memory in memory.items():
                used = usage[stage]
                used.seconds += now - polled
                used.memory, used.disk = max(used.memory, stage_memory), max(used.disk, disk)
            polled = now
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"the run failed:\n{log.read()}")
    return usage


def _memory_by_stage(command: psutil.Process) -> dict[str, int]:
    """Add up the resident memory of the processes that run each stage's script, and of all."""
    memory: dict[str, int] = defaultdict(int)
    for process in [command, *command.children(recursive=True)]:
        with suppress(psutil.Error):
            resident, script = process.memory_info().rss, "".join(process.cmdline()[1:2])
            memory[_WHOLE_RUN] += resident
            for stage in _STAGES:
                if script.endswith(f"{stage}.py"):
                    memory[stage] += resident
    return memory


def _folder_bytes(folder: Path) -> int:
    """Add up the sizes of the files in a folder, some of which may go meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(parent, name).stat().st_size
    return total
