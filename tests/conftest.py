import atexit
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


# Runs record where their data files are, and the tests' runs must not fill the user's record.
_state = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = _state.name
atexit.register(_state.cleanup)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Put the tests that are marked `long_compile` into the slow set.

    They stay in the runs with bounds checks, which slow tests start and which skip the slow set.
    """
    if os.environ.get("NUMBA_BOUNDSCHECK"):
        return
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        words = {value for value in parameters if isinstance(value, str)}
        for mark in list(item.iter_markers("long_compile")):
            if not mark.args or words.intersection(mark.args):
                item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference files in ../shared are absent")
    return folder
