"""The library needs nothing that Windows or macOS lacks."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "fixtures/without_posix.py"


@pytest.mark.long_compile("auto")
@pytest.mark.parametrize("model", ["tree", "auto"])
def test_the_library_works_without_posix(tmp_path, model):
    command = [sys.executable, "-X", "warn_default_encoding", SCRIPT, tmp_path, model]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"table.csv", "lon.png"}
