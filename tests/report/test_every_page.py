"""What every page must do in a real browser. A new kind of page is one more row of `RESULTS`."""

import csv
import io
import re
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pytest
from pypdf import PdfReader

import skewless as sk
from skewless.report.documents import MODULES

pytestmark = pytest.mark.slow

QUICK = ["plain", "class-weight"]
LONG = "pressure_of_the_main_{}_valve_in_kilopascals_at_the_second_station"

#: The class of each result, and how to make one from a data set with awkward names.
RESULTS = {
    "Profile": sk.profile,
    "Comparison": lambda data: sk.compare(data, keep=[2, 3], folds=3),
    "Comparison of several": lambda data: sk.compare(
        [data, crowded(6)], [*QUICK, "mlknn"], folds=2
    ),
    "Comparison with long names": lambda data: sk.compare(
        crowded(70), {LONG.format(name): name for name in QUICK}, folds=2
    ),
    "Selection": lambda data: sk.select(data, 2, resamples=3),
    "Suggestion": lambda data: sk.suggest(sk.train(data, "plain"), data.X + 0.01, 30),
    "Audit": sk.audit,
    "Alerts": lambda data: sk.alerts(sk.train(data, "plain"), data.X),
    "Explanation": lambda data: sk.explain(sk.train(data, "plain"), data),
    "Explanation of many": lambda data: sk.explain(
        sk.train(crowded(13), "plain"), labels="first:9"
    ),
    "Model": lambda data: sk.train(data, "plain", threshold="precision>=0.9"),
    "Check": lambda data: sk.train(data, "plain").check(data.X * 50),
    "Evaluation": lambda data: sk.evaluate(sk.train(data, "mlknn"), data),
    "Evaluation against an old model": lambda data: sk.evaluate(
        sk.train(data, "plain", threshold="off"),
        sk.Dataset(data.X + 0.01, data.Y),
        against=sk.train(data, "plain"),
    ),
}

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}

# The texts of a figure that leave it, or that cover a good part of another.
COLLISIONS = """(svg) => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")];
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const wide = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const tall = (a, b) => Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  const leaves = (box) => wide(box, frame) < box.width - 3 || tall(box, frame) < box.height - 3;
  const covers = (box) => boxes.some((b) => b !== box && wide(box, b) > 3 && tall(box, b) > 3);
  const colliding = texts.filter((_, at) => leaves(boxes[at]) || covers(boxes[at]));
  return colliding.map((text) => text.textContent);
}"""


def crowded(n_labels):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 4))
    Y = X @ random.normal(size=(4, n_labels)) + random.normal(size=(200, n_labels)) > 2
    table = sk.Dataset(X, Y)
    names = [LONG.format(number) for number in range(n_labels)]
    return sk.Dataset(X, table.Y.set_axis(names, axis=1), name=LONG.format("table"))


@pytest.fixture(scope="module", params=RESULTS)
def html(request, awkward):
    return sk.Report(RESULTS[request.param](awkward)).to_html()


@pytest.fixture
def unfolded(show, html):
    def unfolded(**device):
        page = show(html, **device)
        page.locator("details").evaluate_all("all => all.forEach(part => { part.open = true })")
        return page

    return unfolded


def contrast(colour, other):
    """The ratio of two CSS colours' luminances, as the WCAG define it."""
    channels = np.array([re.findall(r"[\d.]+", one)[:3] for one in (colour, other)], float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    darker, lighter = sorted(linear @ [0.2126, 0.7152, 0.0722] + 0.05)
    return lighter / darker


def test_every_kind_of_result_is_tested():
    assert {name.split()[0] for name in RESULTS} == set(MODULES)


def test_it_fits_a_phone_and_a_tap_explains_a_term(unfolded):
    page = unfolded(**PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for svg in page.locator("figure > svg").all():
        assert svg.evaluate(COLLISIONS) == []
    for term in (page.locator(".term").first, page.locator(".term").last):
        term.tap()
        meaning = page.locator(":popover-open")
        assert meaning.inner_text().startswith(term.get_attribute("data-term"))
        meaning.hover()  # waits until it has stopped moving
        box = meaning.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"]
        assert abs(box["y"] - term.bounding_box()["y"]) < box["height"] + 10
        page.keyboard.press("Escape")


def test_no_sentence_is_hidden_on_a_phone_and_no_column_on_a_desktop(unfolded):
    overflows = "all => all.filter(box => box.scrollWidth > box.clientWidth).map(x => x.ariaLabel)"
    page = unfolded(viewport={"width": 1280, "height": 800})
    assert page.locator(".scroll").evaluate_all(overflows) == []
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator(".cards .scroll").evaluate_all(overflows) == []


def test_text_and_figures_can_be_read_in_the_dark(unfolded):
    page = unfolded(color_scheme="dark")
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert contrast(paper, "rgb(0, 0, 0)") < 1.5
    distinct = "(all, property) => [...new Set(all.map(one => getComputedStyle(one)[property]))]"
    inks = page.locator("main :is(p, dd, td, th, li, button, code)").evaluate_all(distinct, "color")
    inks += page.locator("svg text").evaluate_all(distinct, "fill")
    assert min(contrast(ink, paper) for ink in inks) > 4.5
    backdrops = page.locator("figure > svg > rect, figure > svg > g > g:first-child > path")
    assert set(backdrops.evaluate_all(distinct, "fill")) <= {paper}


def test_the_keyboard_reaches_every_control_and_works_it(unfolded):
    page = unfolded()
    controls = page.locator("main :is(a, button:enabled, select, input:enabled, summary):visible")
    page.evaluate("addEventListener('focusin', event => { event.target.dataset.reached = '' })")
    for _ in range(controls.count() + page.locator(".scroll, nav a, .card .text").count()):
        page.keyboard.press("Tab")
    assert controls.and_(page.locator(":not([data-reached])")).count() == 0

    page.locator(".term").first.press("Enter")
    assert page.locator(":popover-open").count() == 1
    page.keyboard.press("Escape")
    assert page.locator(":popover-open").count() == 0

    heading = page.locator(".table th:not(.words):has(.sort)").first
    table = heading.locator("xpath=ancestor::table")
    values = table.locator(f"td:nth-child({heading.evaluate('th => th.cellIndex') + 1})")
    for descending in (True, False):
        heading.locator(".sort").press("Space")
        leading = [re.match(r"[+-]?\d[\d,.]*", text) for text in values.all_text_contents()]
        numbers = [float(number[0].replace(",", "")) for number in leading if number]
        assert len(numbers) > 1
        assert numbers == sorted(numbers, reverse=descending)


def test_print_is_light_and_loses_no_heading_or_row(show, html):
    page = show(html, color_scheme="dark", viewport={"width": 680, "height": 1000})
    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join("".join(sheet.extract_text().split()) for sheet in sheets)
    printed = unicodedata.normalize("NFKC", printed)  # undoes ligatures
    texts = page.locator("main :is(h2, h3, h4, th, td, dt)").all_text_contents()
    wanted = {"".join(text.split()) for text in texts if text.isascii()}
    assert {text for text in wanted if text not in printed} == set()
    page.emulate_media(media="print")
    assert page.locator("tr:not(:visible), .actions:visible").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 680
    assert contrast(page.evaluate("getComputedStyle(document.body).color"), "rgb(255,255,255)") > 7


def test_every_figure_and_table_can_be_saved(unfolded, html):
    page = unfolded()
    figures = page.locator("figure")
    tables = page.locator(".table, .readout")
    assert page.get_by_role("button", name="Save SVG").count() == figures.count()
    assert page.get_by_role("button", name="Save CSV").count() == page.locator("table").count()
    for svg in re.findall("<svg.*?</svg>", html, re.DOTALL):
        assert ElementTree.fromstring(svg).tag == "{http://www.w3.org/2000/svg}svg"

    def saved(box, button):
        with page.expect_download() as download:
            box.get_by_role("button", name=button).click()
        return download.value.path().read_text("utf-8-sig")

    for figure in figures.all()[:2]:
        drawn = ElementTree.fromstring(saved(figure, "Save SVG"))
        texts = ["".join(text.itertext()) for text in drawn.findall(".//{*}text")]
        assert texts == figure.locator("svg text").all_text_contents()
    rows = list(csv.reader(io.StringIO(saved(tables.first, "Save CSV"))))
    assert rows[0][0] == tables.first.locator("th").first.text_content()
    assert len(rows) == tables.first.locator("tr").count()
