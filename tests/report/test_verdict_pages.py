"""What the pages of `select`, `explain`, `evaluate`, `check` and `profile` tell their reader."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

import skewless as sk


def saved(page, title):
    box = page.locator(".table", has=page.get_by_role("region", name=title))
    with page.expect_download() as download:
        box.get_by_role("button", name="Save CSV").click()
    return pd.read_csv(download.value.path(), encoding="utf-8-sig")


@pytest.fixture(scope="module")
def table():
    """`power` fails at high torque with low speed, or the reverse. `noise` is just that."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(900, 2)).round(3), columns=["torque", "speed"])
    table.insert(0, "id", [f"part-{number}" for number in range(900)])
    table["site"] = random.choice(["North", "South"], 900)
    table["power"] = (table["torque"] * table["speed"] < -1) * 1
    return table.assign(noise=(random.random(900) < 0.05) * 1)


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    table[:600].to_csv(folder / "old.csv", index=False)
    table[600:].to_csv(folder / "new.csv", index=False)
    data = sk.read(folder / "old.csv", labels="power,noise")
    model = sk.train(data, "plain", classifier="forest", threshold={"noise": "precision>=0.9"})
    model.save(folder / "m.skw")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return sk.load(folder / "m.skw")


@pytest.mark.slow
def test_a_summary_is_true_of_the_rows_and_noise_says_so(show, model, folder, table):
    result = sk.explain(model, folder / "new.csv")
    rows = table[600:].iloc[result.scores.query("label == 'power'")["row"] - 1]
    low, high = table[:600][["torque", "speed"]].quantile([1 / 3, 2 / 3]).to_numpy()
    levels = np.select(
        [rows[["torque", "speed"]] <= low, rows[["torque", "speed"]] >= high], [-1, 1]
    )
    power, noise = show(result.to_html()).locator(".answer dd").all_text_contents()
    patterns = re.findall(r"(\w+) is (high|low) and \w+ is (high|low) \((\d+)", power)
    assert len(patterns) == 2
    for column, first, second, count in patterns:
        assert first != second
        sign = 1 if (column == "torque") == (first == "high") else -1
        assert int(count) == (levels == [sign, -sign]).all(axis=1).sum()
    assert noise.startswith("May be noise")
    assert "noise" not in power


@pytest.mark.slow
def test_an_explanation_shows_its_rows_and_says_so(show, model, folder, table):
    result = sk.explain(model, folder / "new.csv", labels="power")
    page = show(result.to_html(), viewport={"width": 390, "height": 800})
    assert re.search("m.skw.*new.csv", page.inner_text("header"), re.DOTALL)
    assert "rows of your data" in page.inner_text("header")
    rows = saved(page, "The explained rows")
    assert sorted(rows["row"]) == sorted(result.scores["row"])
    first = table.iloc[600 + rows["row"][0] - 1]
    assert rows["id"][0] == first["id"]
    assert f"torque = {first['torque']:g} (" in rows["reasons"][0]
    assert f"site = {first['site']}" in rows["text and values"][0]
    assert "part-" not in sk.Report(result).to_markdown() + str(result.to_dict())
    assert "rows of your data" not in sk.explain(model).to_html()


def test_an_evaluation_shows_thresholds_and_a_policy_that_cannot_be_met(show, model, folder):
    page = show(sk.evaluate(model, folder / "new.csv").to_html())
    assert re.search("m.skw.*new.csv", page.inner_text("header"), re.DOTALL)
    rows = saved(page, "Each label").set_index("label")
    assert float(rows.loc["power", "threshold"]) == pytest.approx(model.thresholds[0], rel=0.01)
    assert "cannot reach precision>=0.9" in rows.loc["noise", "caution"]
    assert rows.filter(like="recall").dtypes.tolist() == [float] * 3


def test_a_check_advises_on_each_kind_of_finding_and_looks_different(show, model, table):
    new = table[600:]
    look = "box => [getComputedStyle(box).borderLeftColor, getComputedStyle(box).backgroundColor]"
    calm = show(model.check(new).to_html()).locator(".answer").evaluate(look)
    page = show(model.check(new.assign(torque=new["torque"] * 100, speed=None)).to_html())
    assert page.locator(".answer").evaluate(look) != calm
    texts = [page.locator(f".answer {tag}").all_text_contents() for tag in ("dt", "dd")]
    advice = dict(zip(*texts, strict=True))
    assert re.match("In 'torque'. .*unit", advice["Unit or scale"])
    assert re.match("In 'speed'. .*join", advice["Missing values"])
    assert "m.skw" in page.inner_text("header")


@pytest.mark.slow
def test_all_the_kept_columns_are_saved(show):
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 130))
    result = sk.select(sk.Dataset(X, X[:, :1] > 0), 120, strategy="paper")
    assert saved(show(result.to_html()), "Kept 120 of 130")["column"].tolist() == result.kept


def test_a_profile_counts_pairs_and_its_command_drops_the_leak(show, table, run, tmp_path):
    leaky = table[:300].assign(refund=table["power"] * 9.5, stop=table["power"] * table.index % 2)
    leaky.to_csv(tmp_path / "t.csv", index=False)
    result = sk.profile(sk.read(tmp_path / "t.csv", labels="power,noise,stop", drop="site"))
    page = show(result.to_html())
    pair = saved(page, "go together").iloc[0].tolist()
    lift = pytest.approx(300 / leaky["power"].sum(), abs=0.05)
    assert [*pair[:3], pair[4]] == ["stop", "power", leaky["stop"].sum(), lift]
    words = shlex.split(page.inner_text(".answer code"))
    assert words[words.index("--drop") + 1] == "site,refund"
    assert "2 features" in run(*words[1:-2], "--methods", "plain", "--folds", "2").out


def test_a_models_card_names_it_and_marks_each_label(show, model):
    page = show(sk.Report(model).to_html(), viewport={"width": 1280, "height": 800})
    assert "m.skw (plain" in page.inner_text("header")
    cautions = saved(page, "Each label").set_index("label")["caution"]
    assert pd.isna(cautions["power"])
    assert cautions["noise"] == "not above chance; cannot reach precision>=0.9"


def test_an_evaluation_says_when_probabilities_are_off(model, table):
    rows = table[600:]
    report = sk.Report(sk.evaluate(model, rows.assign(noise=rows.index % 2))).to_markdown()
    assert "clearly too low in" in report
