"""The controls of a page, one by one, in a real browser."""

import numpy as np
import pytest
from matplotlib.image import imread

import skewless as sk
from skewless.report import glossary
from skewless.report.document import Command, Document, Section, Table, Text
from skewless.report.page import MOST_ROWS, as_html
from skewless.report.words import LABEL_METRIC_TITLES, METRIC_TITLES

pytestmark = pytest.mark.slow


def column(page, at):
    return page.locator(f".long tbody tr:visible td:nth-child({at + 1})").all_text_contents()


@pytest.fixture(scope="module")
def result(awkward):
    return sk.compare(awkward, ["plain", "nanuml-100"], folds=3)


@pytest.fixture(scope="module")
def html(result):
    return result.to_html()


def test_names_show_as_typed(show, html, names):
    page = show(html)
    assert page.inner_text("h1") == "<b>bold</b>"
    assert column(page, 0) == page.locator("option").all_text_contents() == names
    assert set(names[1:]) <= set(page.locator("figure text").all_text_contents())


def test_search_and_the_label_picker(show, html, awkward):
    page = show(html)
    page.get_by_role("searchbox").fill("[RED")
    assert column(page, 0) == ["[red]"]
    drawn = set()
    for label in ("故障", "$x_1$"):
        page.get_by_role("combobox").select_option(label=label)
        positives = awkward.Y[label].sum()
        assert f"positive ({positives:.0f})" in page.text_content(".projection .key")
        assert page.get_attribute(".projection .minority", "d").count("M") == positives
        drawn.add(page.get_attribute(".curves .best", "d"))
    assert len(drawn) == 2


def test_a_label_that_most_rows_have_is_not_called_a_minority(show, skewed):
    page = show(sk.profile(sk.Dataset(skewed[0], 1 - skewed[1])).to_html())
    assert "minority" not in page.inner_text("main") + page.text_content(".key")
    assert "Most rows have this label" in page.inner_text(".projection figcaption")


def test_after_the_back_button_the_controls_agree_with_what_is_shown(show, html, names):
    page = show(html)
    page.get_by_role("searchbox").fill("red")
    page.get_by_role("combobox").select_option(label="$x_1$")
    page.get_by_role("slider").press("Home")
    page.goto("about:blank")
    page.go_back()
    wanted = page.get_by_role("searchbox").input_value()
    assert column(page, 0) == [name for name in names if wanted in name]
    assert page.text_content(".curves .name") == page.get_by_role("combobox").input_value()
    recall = 5 * (int(page.get_by_role("slider").input_value()) + 1)
    assert f"at least {recall}%" in page.inner_text(".outcome")


def test_a_copied_table_is_as_shown_and_holds_no_formula(show, html):
    page = show(html)
    page.get_by_role("searchbox").fill("a&b")
    page.locator(".long").get_by_role("button", name="Copy").click()
    page.get_by_text("Copied.").wait_for()
    headings, row = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert headings.startswith("label\tcaution\tpositives\t")
    assert row.split("\t")[:3] == ["'=_a&b", *column(page, 1), *column(page, 2)]


def saved_table(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save CSV").click()
    return download.value.suggested_filename, download.value.path().read_text("utf-8-sig")


def test_a_saved_table_has_plain_numbers_and_intervals_in_columns_of_their_own(show):
    headings = ["name", "rows", "recall", "F1", "interval", "rate", "time", "threshold"]
    rows = [
        ["=a", "1,200", "0.80 (0.71 to 0.87)", "0.5±0.02", "-0.01 to +0.05", "12%", "1.5 s", "off"],
        ["1,2", "3", "-", "+0.25", "10 to 12", "0.5%", "0.1 s", "-1e-05"],
    ]
    document = Document("test", "May.csv", "", [Section("Each label", [Table("", headings, rows)])])
    name, text = saved_table(show(as_html(document, None)))
    assert name == "may-csv-test-each-label.csv"
    assert text.splitlines() == [
        "name,rows,recall,recall low,recall high,F1,F1 margin,interval low,interval high,"
        "rate (%),time (s),threshold",
        "'=a,1200,0.80,0.71,0.87,0.5,0.02,-0.01,0.05,12,1.5,off",
        '"1,2",3,,,,0.25,,10,12,0.5,0.1,-1e-05',
    ]


def test_a_saved_table_is_whole_though_the_page_is_cut_and_searched(show):
    rows = [[f"x{at}", f"{at:,}"] for at in range(MOST_ROWS + 50)]
    page = show(as_html(Document("test", "t", "", [Table("All", ["name", "n"], rows)]), None))
    page.get_by_role("searchbox").fill("1,999")
    assert column(page, 0) == ["x1999"]
    assert saved_table(page)[1].split()[1:] == [f"x{at},{at}" for at in range(len(rows))]


def test_the_keyboard_skips_a_section_and_copies_a_command(show):
    long = Table("", ["name", "n"], [["a", "1"], ["b", "2"]], searchable=True)
    blocks = [Section("One", [long]), Section("Two", [Command("Run:", "skewless 'a <b>'")])]
    page = show(as_html(Document("test", "t", "", blocks), None))
    for key in ("Tab", "Enter", "Tab", "Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_text("Copied.").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == "skewless 'a <b>'"


def test_a_flag_in_a_sentence_can_be_copied(show):
    sentence = 'Try --repeats 3, or --policy "<i>leak:off". Then --stack them.'
    page = show(as_html(Document("test", "t", "", [Text(sentence)]), None))
    assert page.text_content("#content p") == sentence
    assert page.locator(".inline-flag").count() == 2
    page.get_by_role("button", name="Copy --policy").press("Enter")
    page.locator("[data-action='Copied.']").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == '--policy "<i>leak:off"'


def test_a_figure_from_a_dark_page_is_saved_and_copied_dark_on_white(show, html):
    page = show(html, color_scheme="dark")
    for figure in (page.locator("figure").first, page.locator(".curves")):
        with page.expect_download() as download:
            figure.get_by_role("button", name="Save PNG").click()
        pixels = imread(download.value.path(), "png")
        assert (pixels[5, 5] == 1).all()
        assert 0.002 < (pixels[..., 0] < 0.3).mean() < 0.2
    figure.get_by_role("button", name="Copy").click()
    page.get_by_text("Copied.").wait_for()
    assert page.evaluate("navigator.clipboard.read().then(all => all[0].types)") == ["image/png"]


def test_any_document_has_its_terms_explained_once_in_a_section(show, skewed):
    data = sk.Dataset(skewed[0][:, :1], skewed[1], feature_names=["density"])
    sentence = "PR-AUC, not 'auto' or `recall`; tuned thresholds, shadow columns and PR-AUC again."
    table = Table("", ["name", "macro-F1"], [["density", "1"], ["cocoa", "2"]])
    blocks = [Text(sentence), table, Section("More", [Text("Its PR-AUC.")])]
    page = show(as_html(Document("test", "t", "", blocks, data=[data]), None))
    terms = page.locator(".term").evaluate_all("all => all.map(term => term.dataset.term)")
    assert terms == ["PR-AUC", "tuned threshold", "shadow column", "macro-F1", "cocoa", "PR-AUC"]
    assert page.locator("#content p").first.text_content() == sentence


def test_every_measure_and_method_is_in_the_glossary():
    names = [*METRIC_TITLES.values(), *LABEL_METRIC_TITLES.values(), *sk.list_methods()["method"]]
    assert [name for name in names if not glossary.terms_in([name])] == []


def test_it_works_in_a_notebooks_frame(show, awkward):
    page = show("<meta charset=utf-8>" + sk.profile(awkward)._repr_html_())
    frame = page.frame_locator("iframe")
    frame.get_by_role("searchbox").first.fill("故")
    assert frame.locator(".tools > span").first.inner_text() == "1 of 5"
    with page.expect_download() as download:
        frame.get_by_role("button", name="Save CSV").first.click()
    assert "故障" in download.value.path().read_text("utf-8")


def test_a_thousand_labels_stay_small(show):
    random = np.random.default_rng(0)
    data = sk.Dataset(random.normal(size=(1600, 5)), random.random((1600, 983)) < 0.03)
    html = sk.compare(data, ["plain:C=0.01", "mlknn"], half_splits=True, repeats=1).to_html()
    assert len(html.encode()) < 5e6
    assert len(column(show(html), 0)) == 983
