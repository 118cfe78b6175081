import numpy as np
import pytest

import skewless as sk


def column(page, at):
    return page.locator(f".long tbody tr:visible td:nth-child({at + 1})").all_text_contents()


def test_sorting_search_and_the_label_picker(show, awkward, names):
    result = sk.compare(awkward, ["plain", "nanuml-100"], folds=3)
    page = show(result.to_html())
    assert column(page, 0) == page.locator("option").all_text_contents() == names
    counts = sorted(awkward.Y.sum().astype(int))
    for expected in (counts[::-1], counts):
        page.get_by_role("button", name="positives").click()
        assert [int(cell) for cell in column(page, 1)] == expected
    page.get_by_role("searchbox").fill("[RED")
    assert column(page, 0) == ["[red]"]

    drawn = set()
    for label in ("故障", "$x_1$"):
        page.get_by_role("combobox").select_option(label=label)
        assert f"minority ({awkward.Y[label].sum():.0f})" in page.inner_text(".projection .key")
        assert (
            page.get_attribute(".projection g .minority", "d").count("M") == awkward.Y[label].sum()
        )
        drawn.add(page.get_attribute(".curves g .after", "d"))
    assert len(drawn) == 2


@pytest.mark.parametrize("kind", ["profile", "compare", "select", "several"])
def test_every_page_fits_a_phone_and_shows_names_as_typed(show, awkward, skewed, kind):
    result = {
        "profile": lambda: sk.profile(awkward),
        "compare": lambda: sk.compare(awkward, keep=[2, 3], folds=3),
        "select": lambda: sk.select(awkward, 2, resamples=3),
        "several": lambda: sk.compare([awkward, sk.Dataset(*skewed)], ["plain", "mlknn", "mlros"]),
    }[kind]()
    page = show(result.to_html())
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((part) => { part.open = true })")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "<b>bold</b>" in page.inner_text("body")
    in_figures = {text.rstrip("!") for text in page.locator("figure text").all_text_contents()}
    assert {"$x_1$", "[red]", "故障", "_a&b"} <= in_figures


def test_it_works_in_a_notebooks_frame(show, awkward, names):
    frame = show("<meta charset=utf-8>" + sk.profile(awkward)._repr_html_()).frame_locator("iframe")
    frame.get_by_role("searchbox").fill("故")
    assert frame.locator(".tools span").inner_text() == "1 of 5"


def test_a_thousand_labels_stay_small(show):
    random = np.random.default_rng(0)
    data = sk.Dataset(random.normal(size=(1600, 5)), random.random((1600, 983)) < 0.03)
    html = sk.compare(data, ["plain:C=0.01", "mlknn"], half_splits=True, repeats=1).to_html()
    assert len(html.encode()) < 5e6
    assert len(column(show(html), 0)) == 983
