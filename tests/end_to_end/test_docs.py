"""The docs' examples run, and their links lead somewhere."""

import os
import re
import sys

import pytest
from running import BIN, ENVIRONMENT, ROOT, featscape

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


def fences(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if fences(p, "python")], ids=lambda p: p.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    """The tutorial's shell commands run too."""
    steps = fences(page, "python|sh" if page.name == "tutorial.md" else "python")
    script = [
        code if language == "python" else f"subprocess.run(['sh', '-ec', {code!r}], check=True)"
        for language, code in steps
    ]
    env = ENVIRONMENT | {"PATH": f"{BIN}:{os.defpath}", "MPLBACKEND": "agg"}
    source = "\n".join(["import subprocess", *script])
    assert "Warning" not in featscape("-c", source, program=sys.executable, cwd=tmp_path, env=env)


@pytest.mark.slow
def test_the_notebook_runs_with_figures_and_no_warning(tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient")
    monkeypatch.setenv("PATH", f"{BIN}:{os.defpath}")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    book = pytest.importorskip("nbformat").read(ROOT / "docs/tour.ipynb", 4)
    nbclient.execute(book, cwd=tmp_path)
    outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 2
    assert any("Scoring: 100%" in output.get("text", "") for output in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
