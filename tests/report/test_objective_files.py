"""A run's tables, figure and section of two objectives."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from example_runs import write_run

import featscape as fs
from featscape.core.subsets import default_names
from featscape.pipeline.paths import OBJECTIVE_TABLES, CaseFolder
from featscape.report.case_tables import save_insights
from featscape.report.insight_figures import draw_insight
from featscape.report.rendering import render
from featscape.report.results import CaseResults

pytestmark = pytest.mark.filterwarnings("error")
LAND = fs.Landscape(np.random.default_rng(0).integers(0, 12, (1, 32), dtype=np.uint8), [16])


def save_and_draw(land, folder, neighbourhood="flip"):
    """Write the tables, and return the number of marks of each kind in the network's figure."""
    land.save(folder.store)
    paths = {name: folder.insight(name) for name in ("best-by-size", *OBJECTIVE_TABLES)}
    save_insights(land, [], paths, "toy", neighbourhood)
    network = draw_insight("objectives", folder, [], "toy").axes[0]
    return {line.get_label(): len(line.get_xdata()) for line in network.lines}


def section(case):
    return render("case/objectives.html", result=CaseResults(case, [Fraction(0)]))


@pytest.fixture
def case(tmp_path):
    return write_run(tmp_path, {"study/toy": LAND}, ("0",), insights=True).cases[0]


@pytest.mark.parametrize("neighbourhood", ["flip", "swap"])
def test_the_files_and_the_page_hold_what_the_library_gives(case, neighbourhood):
    marks = save_and_draw(LAND, case.folder, neighbourhood)
    measures = LAND.pareto_metrics(neighbourhood)
    written = pd.read_csv(case.folder.insight("pareto-metrics"), index_col="neighbourhood")
    assert written.loc[neighbourhood].to_dict() == pytest.approx(measures.to_dict())
    assert sum(marks.values()) == measures["optima"]
    assert marks["Pareto front"] == measures["front_subsets"]
    page = section(case)
    assert f"under {neighbourhood}s" in page
    assert f">{measures['reach_front']:.1%}<" in page
    assert "unmeasured" not in page


def test_a_large_network_is_left_out_and_the_page_says_so(case, monkeypatch):
    monkeypatch.setattr("featscape.report.objective_tables.MAX_NODES", 2)
    assert set(save_and_draw(LAND, case.folder)) == {"Pareto front", "Other optima"}
    written = pd.read_csv(case.folder.insight("pareto-metrics"))
    assert list(written) == ["neighbourhood", "optima", "hypervolume"]
    assert "leaves their network unmeasured" in section(case)


def test_a_large_space_is_left_out_and_the_page_says_so(case):
    assert replace(case, n=22).has_objectives
    assert "leaves out" in section(replace(case, n=23))
    assert section(replace(case, insights="brief")).strip() == ""


def test_subsets_in_short_form_are_drawn(tmp_path):
    errors = np.r_[9, 1, 1, np.full(1200, 5)].astype(np.uint8)[np.newaxis]
    land = fs.Landscape(errors, [10], default_names(1202), info={"max_size": 1})
    assert save_and_draw(land, CaseFolder(tmp_path), "swap") == {"Pareto front": 2}
