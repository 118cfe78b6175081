"""A comparison's table of labels and its threshold slider, in a real browser."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import skewless as sk


def label_rows(page):
    """Return the table of labels, by label and heading."""
    table = page.get_by_role("region", name="Each label").first
    headings = table.locator("th").all_text_contents()
    cells = np.reshape(table.locator("td").all_text_contents(), (-1, len(headings)))
    return pd.DataFrame(cells, columns=headings).set_index("label")


def slide(page, label, steps_down):
    """Choose a label and a floor on its recall, and return the best method's readout."""
    page.get_by_role("combobox").select_option(label=label)
    slider = page.get_by_role("slider")
    slider.press("End")
    for _ in range(steps_down):
        slider.press("ArrowLeft")
    return page.locator(".readout tbody tr").last.locator("td").all_text_contents()


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 3)), columns=list("abc"))
    table["hot"] = (table["a"] + 0.4 * random.normal(size=600) > 1) * 1
    table["it's $1"] = (table["b"] + 0.4 * random.normal(size=600) > 1) * 1
    noise = pd.DataFrame((random.random((600, 10)) < 0.05) * 1).add_prefix("noise")
    return table.join(noise)


@pytest.fixture
def data(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", index=False)
    return sk.read("t.csv", labels="hot,it's $1,noise*")


@pytest.mark.slow
def test_the_labels_follow_a_baseline_that_wins(show, data):
    methods = {"plain": "plain", "blind": DummyClassifier()}
    result = sk.compare(data, methods, folds=3, metric="macro_auc")
    assert result.verdict.best == "plain"
    page = show(result.to_html(), viewport={"width": 1280, "height": 800})
    rows = label_rows(page)
    expected = result.verdict.labels.set_index("name")
    assert rows.columns[:4].tolist() == ["caution", "positives", "threshold", "plain precision"]
    assert "blind F1" in rows
    assert rows.loc["hot", "plain precision"] == f"{expected.loc['hot', 'precision']:.2f}"
    assert rows.loc["hot", "threshold"] == f"{expected.loc['hot', 'threshold']:.3g}"
    assert len(result.verdict.unlearnt) > 8
    assert rows.index[rows["caution"] != ""].tolist() == result.verdict.unlearnt
    assert slide(page, "hot", 0)[0] == "plain"
    assert "--method plain" in page.inner_text(".policy code")
    scroll = page.get_by_role("region", name="Each label").first
    assert scroll.evaluate("box => box.scrollWidth <= box.clientWidth")


@pytest.mark.slow
def test_the_slider_counts_at_one_threshold_for_all_folds(show, data, table):
    result = sk.compare(data, "plain", folds=3, predictions=True)
    scores = result.predictions["hot_score"].to_numpy()
    alerts = (scores >= scores[table["hot"] == 1].min()).sum()
    page = show(result.to_html())
    _, recall, _, shown, false_alarms = slide(page, "hot", 0)
    assert recall == "100%"
    assert int(shown) == pytest.approx(alerts, rel=0.03)
    assert int(shown) - int(false_alarms) == table["hot"].sum()
    assert "lowest-scoring cases" in page.inner_text(".threshold")


@pytest.mark.slow
def test_the_sliders_command_runs_and_keeps_the_other_policies(show, data, run):
    policies = {"*": "rate<=0.1", "it's $1": "precision>=0.5", "noise0": "off"}
    page = show(sk.compare(data, "plain", folds=2, threshold=policies).to_html())
    slide(page, "it's $1", 3)
    run(*shlex.split(page.inner_text(".policy code"))[1:])
    trained = sk.load("model.skw").to_frame().set_index("name")["policy"]
    assert trained[["hot", "it's $1", "noise0"]].tolist() == ["rate<=0.1", "recall>=0.85", "off"]


@pytest.mark.slow
@pytest.mark.parametrize("label", ["故障", "</script><script>alert(1)</script>"])
def test_without_a_file_the_slider_gives_python(show, awkward, label, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = show(sk.compare(awkward, "plain", folds=2).to_html())
    slide(page, label, 10)
    exec(page.inner_text(".policy code"), {"sk": sk, "data": awkward})
    assert sk.load("model.skw").threshold == ["f1", f"{label}:recall>=0.5"]


@pytest.mark.slow
def test_a_test_file_has_its_own_positives_and_a_policy_that_fails_says_so(show, data, table):
    test = table[:200]
    result = sk.compare(data, "plain", test=test, threshold={"noise1": "precision>=0.9"})
    assert result.verdict.unreached == ["noise1"]
    page = show(result.to_html())
    rows = label_rows(page)
    assert rows.loc["hot", "positives"] == str(test["hot"].sum())
    assert rows.loc["noise1", "threshold"] == "off"
    assert "cannot reach precision>=0.9" in rows.loc["noise1", "caution"]
    assert "Cannot reach precision>=0.9" in page.inner_text(".answer")
    slide(page, "hot", 0)
    assert f"of the 200 test rows, and finds {test['hot'].sum()} of" in page.inner_text(".outcome")
