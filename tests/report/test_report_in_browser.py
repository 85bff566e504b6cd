import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from example_answers import report_of
from example_runs import AWKWARD, with_best, write_crowded_run, write_report, write_run
from running import wait_for

import featscape as fs
from featscape.analysis.survey import Survey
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
    """Make a small survey pass for one of 40 features, with a subset past 2**32 in cell (7, 6)."""
    survey = Landscape.from_values(np.sin(2 * np.arange(64))).survey(epsilon)
    x, y = np.divmod(survey.cells["subset"], 8)
    return replace(
        survey,
        feature_names=[f"f{position}" for position in range(1, 41)],
        cells=survey.cells | {"subset": (x << 37) | (1 << 20) | (y << 17) | 1},
        shares=dict.fromkeys(survey.shares, np.zeros(40)),
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cases = {
        "s/credit": CREDIT,
        "s/edge": with_best(15, [0b000000001000000]),
        "s/half": Landscape(np.array([[64, 18, 40, 50]], np.uint8), [64]),
        "s/many": with_best(19, [0b0000100001000100000]),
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
def visit(browser, run, request):
    """Opens a case from the front page. Fails on a script error or a request that is no file."""
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    desk = {"viewport": {"width": 1200, "height": 1500}}
    page, trouble = browser.new_page(**phone if "phone" in request.node.name else desk), []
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
    page.keyboard.down("Control")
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


def test_zooming_in_on_a_diamond_keeps_it_under_the_pointer(visit):
    page = visit("edge")
    box = page.locator(".map-area").bounding_box()
    x, y = box["x"] + 5, box["y"] + box["height"] / 2 - 4  # on its rim, in another cell
    page.keyboard.down("Control")
    for _ in range(6):
        page.mouse.move(x, y)
        expect(page.locator(".tip-features")).to_have_text("x9")
        page.mouse.wheel(0, -240)
    expect(page.locator(".map-area")).to_have_class("map-area zoomed")


@pytest.mark.parametrize("cell", [(200, 60), (8, 96)], ids=["plain", "diamond"])
def test_the_wheel_scrolls_the_page_unless_ctrl_is_held(visit, cell):
    page = visit("credit")
    page.set_viewport_size({"width": 1200, "height": 700})
    page.evaluate("scrollTo(0, 400)")
    hover(page, *cell, 256, 128)
    page.wait_for_timeout(500)  # a reader pauses between two turns of the wheel
    page.mouse.wheel(0, -50)
    page.wait_for_function("scrollY === 350")
    expect(page.locator(".map-area")).to_have_class("map-area")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -200)
    expect(page.locator(".map-area")).to_have_class("map-area zoomed")


def test_the_keyboard_moves_a_cursor(visit):
    page = visit("credit")
    page.get_by_role("button", name="Reset").focus()
    for key, subset in [("Tab", 1120), ("ArrowRight", 1248), ("ArrowDown", 1247), ("Enter", 1247)]:
        page.keyboard.press(key)
        expect(page.locator(".tip-bits")).to_contain_text(f"= {subset}")
    expect(page.locator(".map-area")).to_have_class("map-area zoomed")
    page.keyboard.press("Escape")
    expect(page.locator(".map-tip")).to_be_hidden()
    expect(page.locator(".map-area")).to_have_class("map-area")


def test_a_phone_taps_and_pinches(visit):
    page = visit("many")
    page.locator(".map-area").scroll_into_view_if_needed()
    box, tip = page.locator(".map-area").bounding_box(), page.locator(".map-tip")
    assert min(box["width"], box["height"]) > 280
    x, y = (
        box["x"] + box["width"] * 33.5 / 1024 + 7,
        box["y"] + box["height"] * (1 - 32.5 / 512) - 7,
    )
    page.touchscreen.tap(x, y)
    expect(page.locator(".tip-features")).to_have_text("x5, x10, x14")
    assert tip.bounding_box()["y"] > box["y"] + box["height"]
    page.locator("#map h2").tap()
    expect(tip).to_be_hidden()
    page.locator(".map-area").scroll_into_view_if_needed()
    box, fingers = page.locator(".map-area").bounding_box(), page.context.new_cdp_session(page)
    for kind, gap in [("touchStart", 20), ("touchMove", 50), ("touchMove", 90), ("touchEnd", 0)]:
        points = [{"x": 190 + k * gap, "y": box["y"] + 150, "id": k + 1} for k in (-1, 1) if gap]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.locator(".map-area")).to_have_class("map-area zoomed")


def test_no_page_is_wider_than_a_phone(visit, run):
    page = visit("odd")
    for path in run.path.rglob("index.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path


def test_a_half_rounds_alike_in_the_table_and_on_the_map(visit):
    page = visit("half")
    page.locator(".locate").first.click()
    expect(page.locator(".tip-scores")).to_contain_text("Error 0.2813")
    expect(page.locator("#best tbody tr").first).to_contain_text("0.2813")


def test_a_page_links_to_its_sections_and_says_that_a_network_is_partial(visit):
    page = visit("credit")
    for link in page.locator(".sections a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    total = CREDIT.counts()["local_optima"]
    expect(page.locator("#best .files").first).to_contain_text(f"best 100 of the {total:,} optima")


def test_the_epsilon_outlasts_section_links_reloads_and_going_back(visit):
    page = visit("credit")

    def expect_an_eighth():
        page.wait_for_selector('.map[data-showing="1_8"]')
        files = page.locator("#best .files:visible a").first
        expect(files).to_have_attribute("href", "epsilon-1_8/optima.csv")

    page.get_by_role("link", name="Record").click()
    page.get_by_role("button", name="1/8").click()
    page.get_by_role("link", name="Best subsets").click()
    page.reload()
    expect_an_eighth()
    page.locator(".brand").click()
    page.wait_for_selector("#cases")
    for _ in range(3):  # the last step is to before 1/8 was chosen
        page.go_back()
        expect_an_eighth()
    page.reload()
    expect_an_eighth()
    page.goto(page.url.split("?")[0] + "#epsilon-1_8")
    expect_an_eighth()


def test_a_selected_cell_stays_in_view_while_zooming(visit):
    page = visit("credit")
    hover(page, 240, 5, 256, 128)
    page.mouse.down()
    page.mouse.up()
    reading = page.locator(".tip-bits:visible")
    page.keyboard.press("+")
    for button in ("Zoom in", "Zoom in", "Zoom out", "Reset"):
        page.get_by_role("button", name=button).click()
        expect(reading).to_contain_text(f"= {240 * 128 + 5}")
    page.locator("#map h2").click()
    expect(reading).to_have_count(0)


def test_enter_on_a_bitstring_hands_the_arrows_to_the_map(visit):
    page = visit("credit")
    page.set_viewport_size({"width": 1200, "height": 700})
    page.locator(".locate").first.press("Enter")
    expect(page.locator(".map-area")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".tip-bits")).to_contain_text("= 1248")
    expect(page.locator(".map-tip")).to_be_in_viewport(ratio=1)


def tap(page, element):
    """Tap where an element is now, as a finger does, even if the page then moves."""
    box = element.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_a_reading_on_a_phone_moves_nothing_and_stays_in_sight(visit):
    page = visit("credit")
    area, tip, row = page.locator(".map-area"), page.locator(".map-tip"), page.locator(".locate")
    area.evaluate("(area) => area.scrollIntoView({block: 'end'})")
    before = row.nth(2).bounding_box()
    tap(page, area)
    expect(tip).to_be_in_viewport(ratio=1)
    assert row.nth(2).bounding_box() == before

    reading, scrolled = tip.text_content(), page.evaluate("scrollY")
    finger = page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 400), ("touchMove", 350), ("touchMove", 250), ("touchEnd", 0)]:
        points = [{"x": 5, "y": y}] if y else []
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"scrollY > {scrolled}")
    expect(tip).to_be_visible()
    assert tip.text_content() == reading

    row.nth(2).tap()
    expect(page.locator(".tip-bits")).to_contain_text(row.nth(2).text_content())
    expect(tip).to_be_in_viewport(ratio=1)


def test_table_2_gives_errors_and_leads_back(visit, run):
    page = visit("half")
    page.goto((run.tables / "table2.html").as_uri())
    table = page.locator("table", has_text="half, study s")
    expect(table.locator("thead")).to_contain_text("Error in the search")
    expect(table.locator("td.number").first).to_have_text("0.2813")
    page.get_by_role("link", name="Back to the report").click()
    expect(page.locator("#counts h2")).to_be_in_viewport()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    return write_report(write_crowded_run(tmp_path_factory.mktemp("crowded")))


@pytest.fixture(params=["index.html", "paper/glass/index.html", "tables/table2.html"])
def each_page(browser, crowded, request):
    """Opens each kind of page of the crowded run, in a window as wide as a phone."""
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((crowded.path / request.param).as_uri())
    yield page
    page.close()


@pytest.mark.slow
def test_every_page_defines_its_words_and_marks_the_errors_of_the_search(each_page):
    text = each_page.locator("header").inner_text()
    assert "ε (epsilon) is the price of one feature" in text and "energy is its error" in text
    headings = each_page.locator("th").all_text_contents()
    of_errors = [text for text in headings if re.match("(Best |Lowest )?error", text, re.I)]
    assert of_errors and all(text.endswith("in the search") for text in of_errors)


@pytest.mark.slow
def test_the_noise_section_names_its_studies_and_has_one_reference_per_epsilon(browser, crowded):
    page = browser.new_page()
    page.goto(crowded.report.as_uri())
    section = page.locator("#noise")
    text = section.inner_text()
    assert "Study paper: tree model" in text and not re.search(r"\d to \d", text)
    assert "Pure noise" in section.locator("thead:visible").inner_text()
    section.get_by_role("button", name="1/8").click()
    headings = section.locator("th:visible").all_text_contents()
    assert "Pure noise" not in headings
    shuffled = Survey.load(crowded.case("paper", "glass").survey("1/8")).shuffled_optima
    cells = section.locator("tbody:visible tr > *")
    expect(cells.nth(headings.index("If shuffled"))).to_have_text(str(shuffled))
    page.close()


# Scrolls each table to a share of its range, and sorts its numbers by what a reader sees of them.
SWIPE = """async (share) => {
  const seen = { whole: [], cut: [] };
  for (const frame of document.querySelectorAll(".scroll")) {
    if (!frame.checkVisibility()) continue;
    frame.scrollLeft = share * (frame.scrollWidth - frame.clientWidth);
  }
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  document.querySelectorAll("td.number").forEach((cell, index) => {
    if (!cell.checkVisibility() || !cell.textContent.trim()) return;
    const range = document.createRange();
    range.selectNodeContents(cell);
    const text = range.getBoundingClientRect();
    const frame = cell.closest(".scroll").getBoundingClientRect();
    const pinned = cell.parentNode.querySelector("[scope=row]");
    const left = pinned ? pinned.getBoundingClientRect().right : frame.left;
    const isOutside = text.right <= left || text.left >= frame.right;
    if (isOutside || getComputedStyle(cell).opacity === "0") return;
    seen[text.left > left - 1 && text.right < frame.right + 1 ? "whole" : "cut"].push(index);
  });
  return seen;
}"""


@pytest.mark.slow
def test_a_swiped_table_shows_each_number_whole_or_not_at_all(each_page):
    read = set()
    for share in np.linspace(0, 1, 9):
        seen = each_page.evaluate(SWIPE, share)
        assert seen["cut"] == []
        read.update(seen["whole"])
    assert len(read) == each_page.locator("td.number:visible", has_text=re.compile(r"\S")).count()
    assert each_page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.slow
def test_every_table_fits_a_sheet_of_a4(each_page):
    width = 680  # pixels between the margins
    each_page.set_viewport_size({"width": width, "height": 1000})
    each_page.emulate_media(media="print")
    tables = each_page.locator("table:not([hidden] *)").all()
    assert len(tables) > 5
    for table in tables:
        assert table.is_visible()
        box = table.bounding_box()
        assert box["x"] + box["width"] <= width + 0.5, table.inner_text()[:80]


@pytest.mark.slow
def test_an_answer_with_long_names_fits_a_phone_and_a_sheet_of_a4(browser, tmp_path):
    rng, long = np.random.default_rng(0), "a_very_long_name_" * 5
    X = pd.DataFrame(rng.normal(size=(150, 3)), columns=[f"{long}{k}" for k in range(3)])
    y = np.where(X.iloc[:, 0] > 0, f"{long}yes", f"{long}no")
    choices = {model: fs.recommend(X, y, model=model, repeats=1) for model in ("lda", "tree")}
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(report_of(tmp_path, **choices)[0].report.as_uri())
    assert page.locator("table.formula, table.rules, table.answers").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 680, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    page.close()


@pytest.mark.slow
def test_a_printed_page_keeps_its_colours_and_strands_no_heading(each_page):
    headings = each_page.locator("h1, h2, h3, caption, summary, thead tr").all_text_contents()
    headings = {"".join(heading.split()) for heading in headings}
    shown = {".far": (253, 240, 210), ".local .track i": (74, 111, 208)}
    wanted = {colour for part, colour in shown.items() if each_page.locator(part).count()}
    printed = set()
    with pypdfium2.PdfDocument(each_page.pdf(format="A4")) as sheets:
        assert len(sheets) > 2
        for sheet in sheets:
            last_line = sheet.get_textpage().get_text_range().splitlines()[-1]
            assert "".join(last_line.split()) not in headings
            image = sheet.render().to_pil().convert("RGB")
            printed.update(colour for _, colour in image.getcolors(image.width * image.height))
    assert wanted <= printed


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="Debian's Firefox is not installed")
def test_pointing_in_firefox(run, tmp_path):
    """Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi."""
    from websockets.sync.client import connect

    options = ["--headless", "--offline", "--profile", tmp_path, "--remote-debugging-port", "0"]
    firefox = subprocess.Popen(["firefox-esr", *options], stderr=subprocess.PIPE, text=True)
    try:
        address = next(filter(None, (re.search(r"ws://\S+", line) for line in firefox.stderr)))[0]
        with connect(f"{address}/session", proxy=None) as socket:

            def call(method, **params):
                socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                return json.loads(socket.recv(60))["result"]

            call("session.new", capabilities={})
            tab = {"context": call("browsingContext.getTree")["contexts"][0]["context"]}

            def evaluate(code):
                found = call("script.evaluate", expression=code, target=tab, awaitPromise=True)
                return found["result"].get("value")

            call("browsingContext.setViewport", **tab, viewport={"width": 1200, "height": 1500})
            call(
                "browsingContext.navigate",
                **tab,
                url=run.case("s", "credit").page.as_uri(),
                wait="complete",
            )
            wait_for(lambda: evaluate("document.querySelector('.map').dataset.showing"), 30)
            box = json.loads(
                evaluate(
                    "JSON.stringify(document.querySelector('.map-area').getBoundingClientRect())"
                )
            )
            x, y = box["x"] + box["width"] * 8.5 / 256, box["bottom"] - box["height"] * 96.5 / 128
            moves = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
            call(
                "input.performActions",
                **tab,
                actions=[{"type": "pointer", "id": "mouse", "actions": moves}],
            )
            assert evaluate("document.querySelector('.tip-features').textContent") == "x5, x9, x10"
    finally:
        firefox.terminate()
        firefox.wait()
