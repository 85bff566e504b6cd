import csv
import io
import re
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction

import pytest
from example_runs import AWKWARD, BUNDLED, IMPORTED, noisy, with_best, write_report, write_run
from rich.console import Console

from featscape.core import csvtext
from featscape.core.errors import FeatscapeError
from featscape.paper.published import TRANSCRIBED
from featscape.pipeline.paths import SUMMARY_TABLES
from featscape.report.console import print_table1
from featscape.report.escaping import latex
from featscape.report.optima import save_optima
from featscape.report.rendering import rounded_up
from featscape.report.results import Optimum, Results
from featscape.report.rows import subset_rows

GLASS = with_best(9, [0b110000001, 0b101000001], list("abcdefghi"))


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cases = {"paper/glass": GLASS, "my_study/odd_names": with_best(6, [0b111111], AWKWARD)}
    run = write_run(tmp_path_factory.mktemp("run"), cases, ("0", "1/32", "1/10"), source=BUNDLED)
    return write_report(run)


def test_the_summary_has_a_row_per_case_and_epsilon(run):
    rows = read_csv(run.summary)
    assert [row["epsilon"] for row in rows] == ["0", "1/32", "1/10"] * 2
    for row in rows[:3]:
        counts, best = GLASS.counts(row["epsilon"]), GLASS.optima(row["epsilon"]).iloc[0]
        assert {name: int(row[name]) for name in counts} == counts
        assert (row["best_bits"], float(row["best_energy"])) == (best["bits"], best["energy"])
    assert [row["transcribed_local_optima"] for row in rows] == ["65", "51", "", "", "", ""]
    assert rows[3]["best_features"] == "'" + ", ".join(AWKWARD)


def test_table_1_puts_the_transcribed_counts_beside_ours(run):
    assert {path.name for path in run.tables.iterdir()} == set(SUMMARY_TABLES)
    ours = GLASS.counts("1/32")["local_optima"]
    row = read_csv(run.tables / "table1.csv")[0]
    assert (row["n"], row["m"], row["L_1/32"]) == ("9", "214", str(ours))
    assert (row["transcribed_L_1/32"], row["transcribed_G_1/32"]) == ("51", "2")
    assert f"| {ours} (51) |" in (run.tables / "table1.md").read_text("utf-8")
    assert re.search(r"transcribed.*\{65\}.*\{51\}", (run.tables / "table1.tex").read_text())


def test_the_transcription_equals_its_source(shared):
    cells = r"^\| ([a-z-]+) \| ([\d, ]+) \| ([\d, ]+) \|"
    found = re.findall(cells, (shared / "published.md").read_text("utf-8"), re.MULTILINE)
    parsed = {name: tuple(tuple(map(int, c.split(","))) for c in pair) for name, *pair in found}
    assert parsed == TRANSCRIBED


def test_a_users_own_glass_has_no_published_counts(tmp_path):
    run = write_run(tmp_path, {"mine/glass": GLASS}, source=IMPORTED)
    run = write_report(run)
    assert not any("transcribed" in path.read_text("utf-8") for path in run.tables.iterdir())
    assert read_csv(run.summary)[0]["m"] == ""


def test_table_2_marks_only_the_features_in_which_ties_differ(run):
    html = (run.tables / "table2.html").read_text("utf-8")
    assert '<td>a, <b class="differs">c</b>, i</td>' in html
    assert '<td>a, <b class="differs">b</b>, i</td>' in html
    assert r"\textcolor{red}{\textbf{b}}, i" in (run.tables / "table2.tex").read_text("utf-8")
    assert '">b</b>, i | 1.0000 | 0.0000 |' in (run.tables / "table2.md").read_text("utf-8")


def test_awkward_names_stay_text_in_html_and_markdown(run):
    html, markdown = ((run.tables / f"table2.{kind}").read_text("utf-8") for kind in ("html", "md"))
    assert "<img" not in html + markdown
    assert "&lt;img src=x" in html
    assert r"\$a\_b^\$ 5% \#&amp;{\~}, left\|right \*x\*, back\\slash \\\$" in markdown
    rows = [line for line in markdown.splitlines() if line and line[0] not in "#W"]
    assert {re.sub(r"\\.", "", row).count("|") for row in rows} == {6}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("name", ["table1", "table2"])
def test_the_latex_compiles_whatever_the_names(run, tmp_path, name):
    alphabets = "".join(map(chr, [*range(0x500), 0x2013, 0x20AC, 0x2264, 0x4E2D, 0x1F600]))
    source = (run.tables / f"{name}.tex").read_text("utf-8")
    source = source.replace(r"\end{document}", latex(" ".join(alphabets)) + r"\end{document}")
    (tmp_path / "table.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "table.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


def test_latex_spells_out_its_special_characters():
    assert latex("$a_b 5% <|\\") == r"\$a\_b 5\% \textless{}\textbar{}\textbackslash{}"
    assert latex("α中") == r"$\alpha${[}U+4E2D{]}"


def test_the_console_table_is_uncut_at_80_columns(tmp_path):
    def crowded(epsilon):
        survey = GLASS.survey(epsilon)
        huge = {"local_optima": 123_456_789, "global_optima": 7_654_321}
        return replace(survey, counts=survey.counts | huge)

    epsilons = ("0", "1/64", "1/32", "1/16", "1/8", "1/4")
    cases = {"paper/hepatitis": crowded, f"paper/{'long-name-' * 6}": crowded}
    console = Console(file=io.StringIO(), width=80)
    print_table1(Results(write_run(tmp_path, cases, epsilons, source=BUNDLED)), console)
    text = console.file.getvalue()
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("123,456,789/7,654,321") == 2 * len(epsilons)
    assert "50,985/2,284" in text
    assert "…" not in text


@pytest.mark.parametrize("n", [1, 10, 13])
def test_optima_csv_equals_the_landscapes_table(tmp_path, n):
    land = noisy(n)
    save_optima(land.survey("1/32"), tmp_path / "optima.csv")
    expected = land.optima("1/32")
    expected["features"] = expected["features"].map(", ".join)
    rows = [{name: str(cell) for name, cell in row.items()} for row in expected.to_dict("records")]
    assert read_csv(tmp_path / "optima.csv") == rows


def test_optima_csv_holds_no_formula(tmp_path):
    save_optima(with_best(6, [0b100100], AWKWARD).survey(), tmp_path / "optima.csv")
    assert read_csv(tmp_path / "optima.csv")[0]["features"] == "'=SUM(A1), left|right *x*"


def test_a_broken_input_is_named(tmp_path):
    run = write_run(tmp_path, {"paper/glass": GLASS})
    survey = run.cases[0].folder.survey(Fraction(0))
    survey.write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(FeatscapeError, match=re.escape(f"cannot read {survey}")):
        write_report(run)


def test_a_cell_that_names_every_column_of_a_wide_table_is_read_back(tmp_path):
    names, limit = ", ".join(f"gene_{k}" for k in range(50_000)), csv.field_size_limit()
    csvtext.write_csv(tmp_path / "t.csv", ["features"], [[names]])
    assert csvtext.read_csv(tmp_path / "t.csv") == [{"features": names}]
    assert csv.field_size_limit() == limit


def test_table_2_writes_a_subset_of_many_features_in_short_form():
    (row,) = subset_rows([Optimum(2**63 + 1, 2, 0, 0, True, 1, 0)], ["name"] * 64)
    assert row.bits == [("1+64 of 64", False)]


def test_the_epsilon_above_which_the_best_is_certified_is_never_rounded_down():
    assert list(map(rounded_up, [0.02201, 0.125, 0.0, 100.0])) == ["0.0221", "0.125", "0", "100"]
