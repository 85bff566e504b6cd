"""The kernels check no index. Here some of their tests run once more, with Numba's checks."""

import os
import sys

import numpy as np
import pytest
from running import ENVIRONMENT, ROOT, featscape

from featscape.analysis import climbing

CHECKED = [
    "scoring/test_bounds.py::test_the_checks_catch_an_index_past_the_end",
    "scoring/test_tree.py::test_sharing_nodes_changes_nothing",
    "scoring/test_tree.py::test_threads_change_nothing",
    "scoring/test_tree.py::test_nodes_that_are_swept_equal_the_obvious_tree",
    "scoring/test_tree.py::test_depth_and_leaf_limits_equal_the_obvious_tree",
    "analysis/test_optima.py",
    "analysis/test_difficulty.py::test_funnels_equal_brute_force",
]
# These take a minute to compile.
MODELS = ["scoring/test_compiled_models.py::test_sharing_work_changes_nothing"]


if os.environ.get("NUMBA_BOUNDSCHECK"):

    def test_the_checks_catch_an_index_past_the_end():
        with pytest.raises(IndexError):
            climbing._count(np.array([4], np.uint32), np.zeros(4, np.int64))

else:

    @pytest.mark.parametrize("names", [CHECKED, pytest.param(MODELS, marks=pytest.mark.slow)])
    def test_no_kernel_reads_or_writes_past_an_array(names):
        tests = [ROOT / "tests" / test for test in names]
        options = {"program": sys.executable, "env": ENVIRONMENT | {"NUMBA_BOUNDSCHECK": "1"}}
        assert " passed" in featscape("-m", "pytest", "-q", *tests, cwd=ROOT, **options)
