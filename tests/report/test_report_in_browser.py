import shutil
from dataclasses import replace

import numpy as np
import pytest
from example_runs import AWKWARD, with_best, write_report, write_run

from featscape.landscape import Landscape
from featscape.plots.style import ENERGY_COLOURS

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
pytestmark = pytest.mark.skipif(not BROWSER, reason="neither Chromium nor Chrome is installed")

CREDIT = with_best(15, [0b000010001100000])


def forty_features(epsilon):
    """A small survey dressed as one of 40 features, with a subset past 2**32 in cell (7, 6)."""
    survey = Landscape.from_values(np.sin(2 * np.arange(64))).survey(epsilon)
    x, y = np.divmod(survey.cells["subset"], 8)
    return replace(
        survey,
        feature_names=[f"f{position}" for position in range(1, 41)],
        cells=survey.cells | {"subset": x << 37 | 1 << 20 | y << 17 | 1},
        shares=dict.fromkeys(survey.shares, np.zeros(40)),
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cases = {
        "s/credit": CREDIT,
        "s/odd": with_best(6, [0b111111], AWKWARD),
        "s/wide": forty_features,
        "s/one": Landscape.from_values([1, 0]),
        "s/floats": Landscape.from_values(np.arange(2**13) / 2**13),
    }
    return write_report(write_run(tmp_path_factory.mktemp("a run"), cases))


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, run):
    """Opens a case from the front page. Fails on a script error or a request that is no file."""
    page, trouble = browser.new_page(viewport={"width": 1200, "height": 1500}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))

    def visit(dataset):
        page.goto(run.report.as_uri())
        page.locator(f'#cases a[href="s/{dataset}/index.html"]').click()
        page.wait_for_selector('.map[data-showing="0"]')
        return page

    yield visit
    page.close()
    assert trouble == []


def hover(page, x, y, across, up):
    box = page.locator(".map-area").bounding_box()
    left, top = box["width"] * (x + 0.5) / across, box["height"] * (1 - (y + 0.5) / up)
    page.mouse.move(round(box["x"] + left), round(box["y"] + top))


def test_hovering_over_8_96_shows_the_posters_optimum(visit):
    page = visit("credit")
    hover(page, 8, 96, 256, 128)
    expect(page.locator(".tip-bits")).to_have_text("000010001100000 = 1120")
    expect(page.locator(".tip-features")).to_have_text("x5, x9, x10")
    expect(page.locator(".tip-scores")).to_have_text("Error 0.0000, energy 0.0000")
    expect(page.locator(".tip-standing")).to_have_text("Global optimum")


def test_the_switch_changes_the_map_and_the_tables_and_survives_a_reload(visit):
    page = visit("credit")
    page.get_by_role("button", name="1/8").click()
    page.wait_for_selector('.map[data-showing="1_8"]')
    hover(page, 8, 96, 256, 128)
    expect(page.locator(".tip-scores")).to_have_text("Error 0.0000, energy 0.3750")
    page.reload()
    best = CREDIT.optima("1/8")["bits"][0]
    expect(page.locator(".locate:visible").first).to_have_text(best)


def test_zooming_and_dragging_move_the_cells(visit):
    page = visit("credit")
    page.get_by_role("button", name="Zoom in").click()
    hover(page, 0, 0, 128, 64)
    expect(page.locator(".tip-bits")).to_contain_text(f"= {64 * 128 + 32}")
    page.mouse.down()
    hover(page, 100, 50, 128, 64)
    page.mouse.up()
    hover(page, 1, 1, 128, 64)
    expect(page.locator(".tip-bits")).to_have_text("000000010000001 = 129")
    page.get_by_role("button", name="Reset").click()
    hover(page, 8, 96, 256, 128)
    page.mouse.wheel(0, -700)
    expect(page.locator(".map-area")).to_have_class("map-area zoomed")
    expect(page.locator(".tip-bits")).to_contain_text("= 1120")


def test_awkward_names_stay_text(visit):
    page = visit("odd")
    page.locator(".locate").first.click()
    assert page.locator(".tip-features").text_content() == ", ".join(AWKWARD)
    assert page.locator(".shares tbody th:visible").all_text_contents() == AWKWARD
    assert page.locator("img").count() == page.locator("dd b").count() == 0


def test_subsets_past_32_bits_are_read_whole(visit):
    page = visit("wide")
    hover(page, 7, 6, 8, 8)
    expect(page.locator(".tip-features")).to_have_text("f1, f2, f3, f20, f21, f22, f40")
    expect(page.locator(".tip-bits")).to_contain_text(f"= {7 << 37 | 1 << 20 | 6 << 17 | 1}")


def test_one_feature_is_painted_in_the_figures_colours(visit):
    page = visit("one")
    read = "(c) => [...c.getContext('2d').getImageData(c.width * 0.55, 100, 1, 1).data]"
    assert tuple(page.locator("canvas").evaluate(read)) == ENERGY_COLOURS(0.0, bytes=True)


def test_values_that_never_repeat_are_kept(visit):
    page = visit("floats")
    hover(page, 96, 0, 128, 64)
    expect(page.locator(".tip-scores")).to_contain_text("Error 0.7500")
