"""The rule for SLURM's jobs, in orders of events that a real cluster shows only by chance."""

import subprocess

import pytest
from snakemake_interface_executor_plugins.utils import format_cli_value

from featscape.core.atomic import write_text
from featscape.core.errors import FeatscapeError
from featscape.execution import launch, slurm
from featscape.execution.sbatch import check_folder
from featscape.execution.submissions import Submission, Submitter, Success
from featscape.pipeline.paths import RunFolder
from featscape.store.journal import journal_of


class ScriptedSlurm:
    """Answers squeue from `states`, which a test changes, and notes what else it is asked."""

    def __init__(self):
        self.names, self.states, self.cancelled, self.errors = {}, {}, [], {}
        self.reason, self.prints_number, self.more_rows = "None", True, []

    def add(self, name, state="RUNNING"):
        job = str(len(self.names) + 1)
        self.names[job], self.states[job] = name, state
        return job

    def __call__(self, program, *words):
        if program in self.errors:
            raise slurm.SlurmError(self.errors[program])
        if program == "sbatch":
            name = next(word for word in words if word.startswith("--job-name="))
            job = self.add(name.partition("=")[2])
            return f"Welcome to room 101\n{job}\n" if self.prints_number else ""
        if program == "scancel":
            self.cancelled += words
        rows = [*self.states.items(), *self.more_rows]
        return "\n".join(f"{job}|{state}|{self.reason}|p|{self.names[job]}" for job, state in rows)


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(slurm, "ask", scripted := ScriptedSlurm())
    return scripted


@pytest.fixture
def output(tmp_path):
    return tmp_path / "0-of-1.h5"


def follow(output, latency_seconds=0, is_last_try=True):
    """A function that looks at the queue once, and gives the outcome of one submission."""
    submitter = Submitter(RunFolder(output.parent), latency_seconds)
    submission = Submission([], "true", [output], output.parent / "logs", is_last_try)
    return lambda: submitter.advance([submission]).get(submission)


def test_a_job_that_one_answer_lacks_is_not_given_up(site, output):
    look = follow(output)
    for states in [{}, {}, {"1": "SUSPENDED"}, {}, {"1": "A_NEW_STATE"}, {}]:
        site.states = dict(states)
        assert look() is None
    site.errors["squeue"] = "Socket timed out"
    assert [look(), look()] == [None, None] and len(site.names) == 1
    site.errors.clear()
    assert "SLURM no longer has it" in look().cause


def test_a_forgotten_job_has_time_for_its_files_to_show(site, output):
    look = follow(output, latency_seconds=3600)
    look()
    site.states.clear()
    assert [look(), look(), look()] == [None] * 3
    write_text(output, "new")
    assert look() == Success() and len(site.names) == 1


def test_an_outdated_file_is_not_taken_for_a_lost_jobs_work(site, output):
    write_text(output, "old")
    look = follow(output)
    look()
    site.states["1"] = "PREEMPTED"
    assert look() is None and len(site.names) == 2
    write_text(output, "new")
    site.states["2"] = "COMPLETING"
    assert look() is None
    site.states["2"] = "TIMEOUT"
    assert look() == Success()


@pytest.mark.parametrize(
    ("state", "is_last_try", "carries_on"),
    [("TIMEOUT", True, True), ("TIMEOUT", False, False), ("OUT_OF_MEMORY", True, False)],
)
def test_a_job_that_is_cut_short_carries_on_while_it_gets_further(
    site, output, state, is_last_try, carries_on
):
    look = follow(output, is_last_try=is_last_try)
    look()
    write_text(journal_of(output) / "2-abc-def.npz", "")
    site.states["1"] = state
    assert (look() is None) == carries_on
    if carries_on:
        site.states["2"] = state
        assert "Job 2 did not finish" in look().cause


def test_nothing_is_submitted_while_an_earlier_runs_job_lives(site, output):
    earlier = site.add(slurm.job_prefix(RunFolder(output.parent)) + "earlier")
    site.add("another folder's")
    look = follow(output)
    for state in ("RUNNING", "COMPLETING"):
        site.states[earlier] = state
        assert look() is None and len(site.names) == 2
    site.states[earlier] = "CANCELLED"
    assert look() is None and len(site.names) == 3 and set(site.cancelled) == {earlier}


@pytest.mark.parametrize(
    ("said", "has_other_job", "waits"),
    [
        ("sbatch: error: AssocMaxSubmitJobLimit", True, True),
        ("sbatch: error: AssocMaxSubmitJobLimit", False, False),  # the limit is 0
        ("sbatch: error: AssocGrpSubmitJobsLimit", False, True),
        ("Unable to contact slurm controller (connect failure)", False, True),
        ("Batch job submission failed: Unexpected message received", False, True),
        ("Unable to create job record, try again", False, True),
        ("Name your project, and try again", True, False),
    ],
)
def test_a_job_waits_only_for_what_can_pass(site, output, said, has_other_job, waits):
    if has_other_job:
        site.add("another folder's")
    site.errors["sbatch"] = said
    outcome = follow(output)()
    assert outcome is None if waits else said in outcome.cause


def test_a_job_that_the_site_renames_is_not_given_up(site, output):
    look = follow(output)
    look()
    site.names["1"] = "physics-" + site.names["1"]
    assert [look(), look(), look()] == [None] * 3
    site.states["1"] = "FAILED"
    assert "'FAILED'" in look().cause


def test_a_job_that_is_accepted_and_never_seen_is_submitted_only_once(site, output):
    site.prints_number = False
    look = follow(output)
    look()
    site.states.clear()
    assert look() is None
    assert "squeue shows no such job" in look().cause and len(site.names) == 1


def test_a_job_that_has_moved_within_a_federation_is_judged_where_it_ran(site, output):
    look = follow(output)
    look()
    site.states["1"] = "REVOKED"
    assert look() is None
    site.states["1"], site.more_rows = "COMPLETED", [("1", "REVOKED")]
    assert look() == Success()


@pytest.mark.parametrize(
    ("reason", "waits"),
    [("PartitionTimeLimit", False), ("QOSMaxCpuPerNode", False), ("QOSMaxCpuPerUserLimit", True)],
)
def test_a_job_that_can_never_start_is_cancelled(site, output, reason, waits):
    look = follow(output)
    look()
    site.states["1"], site.reason = "PENDING", reason
    outcome = look()
    assert outcome is None if waits else f"for ever ({reason})" in outcome.cause
    assert site.cancelled == ([] if waits else ["1"])


def test_a_halted_job_is_shown_as_waiting(site, output):
    submitter = Submitter(RunFolder(output.parent), 0)
    submissions = [Submission([], "true", [output], output.parent / "logs", True)]
    submitter.advance(submissions)
    site.states["1"] = "REQUEUE_HOLD"
    assert submitter.advance(submissions) == {}
    assert (submitter.queue.waiting, submitter.queue.running) == ({"REQUEUE_HOLD": 1}, 0)


def test_ctrl_c_tries_scancel_again_and_says_if_jobs_are_left(site, tmp_path, monkeypatch):
    folder, notes = RunFolder(tmp_path), []
    job = site.add(slurm.job_prefix(folder) + "own")
    monkeypatch.setattr(launch, "kill_descendants", lambda: None)
    monkeypatch.setattr(launch, "note", notes.append)
    monkeypatch.setattr(launch.signal, "signal", lambda *_: None)
    site.errors["scancel"] = "Socket timed out"
    monkeypatch.setattr(slurm, "_SECONDS_BETWEEN_TRIES", 0)
    launch._stop(folder, cancels=True)
    assert len(notes) == 1 and "jobs may be left" in notes[0]
    monkeypatch.setattr(slurm.time, "sleep", lambda _: site.errors.clear())
    launch._stop(folder, cancels=True)
    assert job in site.cancelled and len(notes) == 1


@pytest.mark.parametrize(
    "name",
    ["a b", "O'Brien", '$(echo) "ø"', "it's $(echo)", "it's `echo`", """'a" b""", "a\\b", "a\tb"],
)
def test_a_folder_is_refused_just_if_a_jobs_shell_would_misread_it(tmp_path, name):
    folder = tmp_path / name
    word = format_cli_value(str(folder), quote=True)
    seen = subprocess.run(["sh", "-c", f"printf %s {word}"], capture_output=True).stdout
    if seen == bytes(folder):
        check_folder(folder)
    else:
        with pytest.raises(FeatscapeError, match="choose another --out"):
            check_folder(folder)
