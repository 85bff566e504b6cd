"""Time tall tables and lone subsets beside a release, and check that the errors are the same.

Each version runs `tall_cases.py` in a process of its own. They take turns, so that a busy spell of
the machine slows both, and the least CPU time of each counts.
"""

import os
import subprocess
import sys
from collections.abc import Iterable

from benchmarks.released import ROOT, release_environment
from benchmarks.tall_cases import CASES
from benchmarks.timing import format_duration, print_header, print_row

RELEASE = "67d5fc1"
_TURNS = 3


def _start(environment: dict[str, str]) -> subprocess.Popen:
    """Start a process that scores cases."""
    command, pipe = [sys.executable, "-m", "benchmarks.tall_cases"], subprocess.PIPE
    return subprocess.Popen(command, env=environment, cwd=ROOT, stdin=pipe, stdout=pipe, text=True)


def _time_case(process: subprocess.Popen, name: str) -> tuple[float, str]:
    """Return the seconds that a process takes for a case, and the digest of its errors."""
    print(name, file=process.stdin, flush=True)
    answer = process.stdout.readline()
    if not answer:
        raise RuntimeError(f"The process that scored {name} has failed.")
    seconds, digest = answer.split()
    return float(seconds), digest


def beside_release(names: Iterable[str] = CASES) -> None:
    """Print each case's time in the release and now, and raise an error if their errors differ."""
    print_header("on one core", RELEASE, "now", "ratio", "target")
    with _start(release_environment(RELEASE)) as released, _start(dict(os.environ)) as current:
        for name in names:
            turns = [(_time_case(released, name), _time_case(current, name)) for _ in range(_TURNS)]
            if len({digest for turn in turns for _, digest in turn}) > 1:
                raise RuntimeError(f"The errors of {name} differ from those of {RELEASE}.")
            theirs, ours = (min(answers)[0] for answers in zip(*turns, strict=True))
            durations = map(format_duration, (theirs, ours))
            print_row(name, *durations, f"{ours / theirs:.2f}", CASES[name].target)
