"""Test the server that forks a run's jobs, with real processes."""

import signal
from concurrent.futures import ThreadPoolExecutor
from subprocess import CalledProcessError

import psutil
import pytest

from featscape.core.errors import FeatscapeError
from featscape.execution.job_server import JobServer

SERVER = """
import sys
from featscape.execution.job_server import serve
serve(int(sys.argv[1]), ["wave", "no_such_module"])
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run some code as a job, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "server.py").write_text(SERVER)
    server = JobServer(tmp_path / "server.py")

    def run_code(code, name="a job.py"):
        (tmp_path / name).write_text(f"import os, sys, time\n{code}")
        server.run(str(tmp_path / name))

    yield run_code
    server.close()


def test_a_job_finds_the_imports_done_and_nothing_of_an_earlier_job(run, tmp_path):
    for _ in range(3):
        run(
            "wave = sys.modules['wave']\n"
            "print(__name__, hasattr(wave, 'mark'), os.environ['OMP_NUM_THREADS'],"
            " file=open('seen', 'a'), flush=True)\n"
            "wave.mark = 1"
        )
    assert (tmp_path / "seen").read_text().splitlines() == ["__main__ False 1"] * 3


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("sys.exit(3)", 3),
        ("import no_such_module", 1),
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
)
def test_a_failed_job_gives_its_status_and_spares_the_next(run, tmp_path, code, status):
    with pytest.raises(CalledProcessError) as failure:
        run(code)
    assert failure.value.returncode == status
    run("open('next', 'w').close()")
    assert (tmp_path / "next").exists()


def test_a_job_ends_as_a_program_does_and_so_stops_its_own_workers(run, tmp_path):
    run(
        "import atexit, joblib\n"
        "atexit.register(os.mkdir, 'ended')\n"
        "workers = joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(2))\n"
        "open('worker', 'w').write(str(workers[0]))"
    )
    assert (tmp_path / "ended").exists()
    assert not psutil.pid_exists(int((tmp_path / "worker").read_text()))


def test_jobs_run_side_by_side(run, tmp_path):
    def meet(own, other):
        waiting = f"while not os.path.exists({other!r}) and time.time() < end: time.sleep(0.01)"
        code = (
            f"open({own!r}, 'w').close()\nend = time.time() + 60\n{waiting}\nos.remove({other!r})"
        )
        run(code, f"{own}.py")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(meet, "ab", "ba"))
    assert not (tmp_path / "a").exists() and not (tmp_path / "b").exists()


def test_a_job_fails_and_does_not_wait_once_the_server_is_killed(run, tmp_path):
    program = str(tmp_path / "server.py")
    (server,) = [each for each in psutil.Process().children() if program in each.cmdline()]
    server.kill()
    with pytest.raises(FeatscapeError, match="could not be started"):
        run("pass")
