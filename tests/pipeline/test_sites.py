"""What differs from site to site, where the test cluster cannot set it up."""

import sys
import threading
import time

import pytest
from running import featscape

from featscape.core.errors import FeatscapeError
from featscape.core.host import cgroup_limits
from featscape.execution import events
from featscape.execution.failures import Causes
from featscape.execution.sbatch import check_options
from featscape.execution.slurm import this_allocation
from featscape.execution.workload import Workload
from featscape.folder import lock
from featscape.pipeline.config import complete
from featscape.pipeline.paths import RunFolder, progress_file
from featscape.pipeline.planning import plan_run


@pytest.mark.parametrize(
    ("group", "limit"),
    [
        ("0::/slurm/job_1/step_0", "slurm/job_1/memory.max"),
        ("4:memory:/slurm/job_1/step_0", "memory/slurm/job_1/memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_a_control_group_above_this_one_counts(tmp_path, group, limit):
    files = {
        "proc/self/cgroup": group,
        f"sys/fs/cgroup/{limit}": "4000\n",
        "sys/fs/cgroup/memory.max": "max",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_limits(tmp_path)) == [4000]


def test_the_cpus_of_unlike_nodes_are_added_up(monkeypatch):
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    monkeypatch.setenv("SLURM_JOB_CPUS_PER_NODE", "32(x3),16")
    assert this_allocation() == {"mode": "allocation", "nodes": 4, "max_ranks": 112}


def test_a_run_on_another_node_is_seen_where_locks_are_local(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "_HEARTBEAT_SECONDS", 0.1)
    run, ended = RunFolder(tmp_path), threading.Event()
    run.lock.parent.mkdir()
    run.lock.write_text("elsewhere 0")

    def beat():
        with run.lock.open("r+") as file:
            while not ended.wait(0.02):
                file.seek(0)
                print("elsewhere", time.time(), file=file, flush=True)

    (other := threading.Thread(target=beat)).start()
    assert lock.is_busy(run)
    ended.set()
    other.join()
    assert not lock.is_busy(run)


@pytest.fixture
def two_shards(tmp_path):
    study = {"datasets": ["credit-a"], "split": "per-subset"}
    config = {"epsilons": [0], "studies": {"s": study}, "execution": {"shards": 2}}
    return plan_run(complete(config, tmp_path), tmp_path, {})


def test_progress_learns_the_real_cost_and_never_goes_back(two_shards):
    work, report = Workload(two_shards), progress_file(two_shards.cases[0].shard_files[0])
    report.parent.mkdir(parents=True)
    work.follow(events.JobsPlanned({"score/s/credit-a": 2}), 0)
    shard = two_shards.cases[0].shard_files[0].relative_to(two_shards.folder.path)
    work.follow(events.JobStarted(1, "score/s/credit-a", 4, str(shard)), 0)
    for now, share in [(0, 0.1), (100, 0.2), (101, 0.05)]:
        report.write_text(f"{share} 4")
        found = work.done_and_total(now)
    assert found == pytest.approx((800, 8000), rel=0.01)


def test_a_last_job_that_outlasts_its_estimate_is_not_taken_for_done(two_shards):
    work = Workload(two_shards)
    work.follow(events.JobsPlanned({"merge/s/credit-a": 1, "report": 1}), 0)
    for event in (events.JobStarted(1, "merge/s/credit-a", 1), events.JobFinished(1)):
        work.follow(event, 0)
    work.follow(events.JobStarted(2, "report", 1), 0)
    done, total = work.done_and_total(60)
    assert total - done == pytest.approx(30) and work.running == ["report"] and work.finished == 1


def test_on_windows_the_command_says_that_it_needs_wsl():
    program = "import sys; from featscape.cli import main; sys.platform = 'win32'; main()"
    no_posix = "import sys; sys.modules.update(fcntl=None, pwd=None, resource=None);"
    said = featscape("-c", no_posix + program, "run", "quick", program=sys.executable, fails=True)
    assert said.startswith("error: on Windows, the featscape command needs WSL")


def test_a_job_that_says_nothing_shows_the_end_of_its_log(tmp_path):
    causes = Causes()
    (tmp_path / "7.log").write_text("python: error while loading shared libraries: libpython3.so\n")
    causes.read(events.SlurmJobFailed(1, "Job 7 did not finish.", str(tmp_path / "7.log")))
    causes.read(events.SlurmJobFailed(2, "Job 8 did not finish.", None))
    causes.read(events.JobFinished(2))  # on its second try
    error = causes.error()
    assert "libpython3.so" in error.output[-1] and str(error) == "Job 7 did not finish."


@pytest.mark.parametrize(
    "start", ["slurmstepd:", "slurmstepd-n1:", "[2026-01-02T03:04:05.678]", "[Jan 02 03:04:05.6]"]
)
@pytest.mark.parametrize(
    ("words", "lacks_memory"),
    [
        ("*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***", False),
        ("*** STEP 7.0 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE to SIGNAL Terminated ***", False),
        ("Detected 1 oom_kill event in StepId=7.0. Some of the step tasks have been", True),
        ("Detected 2 oom-kill event(s) in StepId=7.batch.", True),
    ],
)
def test_a_steps_error_is_the_cause_in_any_version_of_slurm(start, words, lacks_memory):
    causes = Causes()
    causes.read("[Fri Jan  2 03:04:05 2026]")
    causes.read(f"{start} error: {words}")
    error = causes.error()
    assert str(error).splitlines()[0] == f"{start} error: {words}" and not error.output
    assert ("want of memory" in str(error)) == lacks_memory


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--constraint avx2", "--NAME=VALUE"),
        ("-C", "--NAME=VALUE"),
        ("--part=short", "featscape's own --partition"),
        ("--job-name=mine", "could not follow"),
        ("--clusters=other", "SLURM_CLUSTERS"),
    ],
)
def test_an_option_for_sbatch_that_would_hide_a_job_is_refused(option, advice):
    check_options(["--exclusive", "--comment=a b\nc", "--wait-all-nodes=1", "--qos-like=1"])
    with pytest.raises(FeatscapeError, match=advice):
        check_options([option])
