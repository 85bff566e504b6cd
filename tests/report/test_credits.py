"""The page of a bundled dataset credits those who collected it."""

from dataclasses import replace

import numpy as np
from example_runs import write_report, write_run
from markupsafe import escape

import featscape as fs
from featscape.data.catalog import BUNDLED


def test_a_dataset_outside_the_papers_ten_is_credited(tmp_path):
    land = fs.Landscape(np.uint8([[4, 3, 2, 1]]), [8])
    run = write_run(tmp_path, {"study/concrete": land}, ("0",))
    case = run.cases[0] = replace(run.cases[0], source={"bundled": "concrete"})
    write_report(run)
    assert escape(BUNDLED["concrete"].credit) in case.folder.page.read_text("utf-8")
