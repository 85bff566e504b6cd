"""The installed package, in an empty folder outside the checkout and with no activation."""

import os
import shutil
import sys

import pytest
from running import ROOT, broken_links, featscape, rows_of

import featscape as fs

pytestmark = pytest.mark.wheel

PLAIN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
PLAIN["PATH"] = os.defpath


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the checkout's files as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    listed = featscape("ls-files", "-co", "--exclude-standard", program="git", cwd=ROOT)
    for name in listed.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        featscape(*command, program="git", cwd=folder)
    return folder


def a_wheel_with_mpi(repository, folder):
    featscape("-m", "pip", "wheel", "--no-deps", "-w", folder, repository, program=sys.executable)
    return f"{next(folder.glob('*.whl'))}[mpi]", 2


def a_git_url_without_mpi(repository, folder):
    return f"git+{repository.as_uri()}", 1


@pytest.mark.parametrize("source", [a_wheel_with_mpi, a_git_url_without_mpi])
def test_it_runs_the_tour_and_a_users_file(repository, tmp_path, source):
    requirement, ranks = source(repository, tmp_path)
    home, work = tmp_path / "my env", tmp_path / "my work"
    featscape("-m", "venv", home, program=sys.executable)
    pins = ["-c", ROOT / "envs/requirements.txt", "-c", ROOT / "envs/requirements-mpich.txt"]
    featscape("-m", "pip", "install", *pins, requirement, program=home / "bin/python")
    work.mkdir()
    user = {"program": home / "bin/featscape", "cwd": work, "env": PLAIN}

    featscape("run", "quick", "--cores", 2, **user)
    (log,) = work.glob("results/logs/quick/credit-a/score-*.log")
    assert f"on {ranks} rank(s)" in log.read_text()
    glass = fs.load_dataset("glass")
    expected = fs.evaluate(glass.X, glass.y, split="per-subset")
    assert (fs.open(work / "results/quick/glass/fitness.h5").errors == expected.errors).all()

    glass.X.assign(outcome=glass.y).to_excel(work / "my glass.xlsx", index=False)
    featscape("run", "my glass.xlsx", "--target", "outcome", "--out", "my results", **user)
    assert len(rows_of(work / "my results/summary.csv")) == 4
    assert broken_links(work) == []
    featscape("init", **user)
    assert (work / "featscape.yaml").read_text() == (ROOT / "config/template.yaml").read_text()
