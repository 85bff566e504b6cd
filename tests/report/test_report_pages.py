import re

import pytest
from example_runs import noisy, write_run
from running import text_of

from featscape import layout
from featscape.core.errors import FeatscapeError
from featscape.report import figures, posters
from featscape.report.optima import save_optima
from featscape.report.results import Results
from featscape.report.site import save_report
from featscape.report.tables import save_tables


def test_every_link_leads_to_a_file_of_the_run(tmp_path, monkeypatch):
    def touch(_figure, stem):  # drawing the pixels is tested elsewhere, and is slow
        stem.parent.mkdir(exist_ok=True)
        for kind in layout.FIGURE_FORMATS:
            stem.with_suffix(f".{kind}").touch()

    monkeypatch.setattr(figures, "save_figure", touch)
    monkeypatch.setattr(posters, "save_figure", touch)
    cases = dict.fromkeys(("paper/glass", "paper/e-coli", "averaged/credit-a"), noisy(3))
    run = write_run(tmp_path, cases, posters=True, bundled=True, figures=True)
    for case in Results(run).cases:
        figures.save_comparisons(list(case.surveys()), case.folder, case.dataset)
        for survey in case.surveys():
            folder = case.folder.at(survey.epsilon)
            figures.save_epsilon_figures(survey, folder, case.dataset)
            save_optima(survey, folder / "optima.csv")
            for kind in layout.EDGE_KINDS:
                (folder / f"lon-{kind}.graphml").touch()
    for save in (save_tables, figures.save_overview, posters.save_posters, save_report):
        save(run)

    linked = {
        (page.parent / link).resolve()
        for page in tmp_path.rglob("index.html")
        for link in re.findall(r'(?:href|src)="(?!#|data:)([^"]*)"', page.read_text("utf-8"))
    }
    assert [path for path in linked if not path.is_file()] == []
    assert {path.resolve() for path in tmp_path.rglob("*.pdf")} <= linked
    for folder, names in (
        (run.posters, layout.POSTER_FIGURES),
        (run.figures, layout.OVERVIEW_FIGURES),
        (run.case("paper", "glass").path, layout.COMPARISON_FIGURES),
    ):
        assert {path.stem for path in folder.glob("*.png")} == set(names)


def test_the_account_of_differences_comes_from_the_runs_numbers(tmp_path):
    land = noisy(9)
    run = write_run(tmp_path, {"paper/glass": land}, ("0",), bundled=True)
    save_report(run)
    assert 33 <= land.counts()["local_optima"] <= 130
    assert "1 of 1 counts of local optima are within a factor of two" in text_of(run.report)
    save_report(write_run(tmp_path, {"paper/hepatitis": land}, ("0",), bundled=True))
    assert "0 of 1 counts" in text_of(run.report)
    assert f"hepatitis0{land.counts()['local_optima']}50,985" in text_of(run.report)


def test_the_front_page_records_config_seeds_and_versions(tmp_path):
    run = write_run(tmp_path, {"mine/shop": noisy(4)})
    save_report(run)
    assert all(fact in text_of(run.report) for fact in ("max_nodes", "seed 4711", "2.9.9"))


def test_a_run_without_bundled_data_says_nothing_of_the_paper(tmp_path):
    run = write_run(tmp_path, {"mine/glass": noisy(4)}, imported=True)
    save_report(run)
    for page in (run.report, run.case("mine", "glass").path / "index.html"):
        assert not re.search("transcribed|poster|paper|None", text_of(page), re.IGNORECASE)


def test_cases_with_no_page_are_counted_but_not_linked(tmp_path):
    run = write_run(tmp_path, {f"seed{k}/shop": noisy(4, seed=k) for k in range(3)}, page=False)
    save_report(run)
    assert list(tmp_path.rglob("*.html")) == [run.report]
    assert "Other studies (2)" in text_of(run.report)
    assert "shop/index.html" not in run.report.read_text("utf-8")


def test_posters_name_the_case_they_lack(tmp_path):
    with pytest.raises(FeatscapeError, match="no glass in a study 'paper'"):
        posters.save_posters(write_run(tmp_path, {"mine/shop": noisy(3)}))
