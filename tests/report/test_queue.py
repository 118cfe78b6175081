"""The review queue in a real browser, through to the file and the command that it gives."""

import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewless as sk

pytestmark = pytest.mark.slow

FLIPPED = [3, 40, 77]
HOSTILE = ["=HYPERLINK(1)", "<img src=x onerror=alert(1)>", 'a "b", c\nd', "</script>@故障"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def truth():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": [f"P-{at}" for at in range(200)]})
    table["heat"] = random.integers(0, 2, 200) + random.normal(0, 0.05, 200).round(3)
    table["=note"] = [f"{HOSTILE[at % 4]} seen on day {at} of the year" for at in range(200)]
    return table.assign(hot=(table["heat"] > 0.5).astype(int))


@pytest.fixture(scope="module")
def flawed(truth):
    return truth.assign(hot=truth["hot"] ^ truth.index.isin(FLIPPED))


@pytest.fixture(scope="module")
def audit(flawed, tmp_path_factory):
    sk.write(flawed, path := tmp_path_factory.mktemp("audit") / "my table.csv")
    return sk.audit(sk.read(path, "hot", kinds={"=note": "text"}), top=6, n_jobs=1)


def press(page, keys):
    page.locator(".card").scroll_into_view_if_needed()
    for key in keys:
        page.keyboard.press(key)


def save(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="reviewed row").click()
    download.value.save_as(name := download.value.suggested_filename)
    return name


def copied_command(page):
    page.locator(".queue").get_by_role("button", name="Copy").click()
    page.get_by_text("Copied.").wait_for()
    return shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:]


def test_an_audit_is_reviewed_by_keys_and_its_file_corrects_the_table(show, run, audit, truth):
    page = show(audit.to_html())
    assert page.inner_text("body").startswith("This page holds rows of your data.")
    first = truth.iloc[audit.suspects["row"][0] - 1]
    assert all(str(cell) in page.text_content(".card") for cell in first[["id", "heat", "=note"]])
    press(page, "aaxuaxs")
    page.reload()
    assert page.inner_text(".tally") == "4 of 6 reviewed, 1 skipped"

    name = save(page)
    assert len(pd.read_csv(name)) == 4
    data = sk.read(truth.assign(hot=audit.data.Y["hot"]), "hot", corrections=name)
    assert data.Y["hot"].tolist() == truth["hot"].tolist()
    assert f"3 labels changed by {name}" in run(*copied_command(page), "--method", "plain").err


@pytest.mark.parametrize("columns", [["id", "heat", "hot"], ["heat", "hot"]])
def test_an_audits_file_is_refused_once_the_table_has_lost_a_row(show, audit, flawed, columns):
    page = show(audit.to_html())
    press(page, "aaa")
    with pytest.raises(sk.InputError, match="audit"):
        sk.read(flawed[columns][1:], "hot", corrections=save(page))


def test_a_users_text_stays_text_in_the_page_and_in_the_file(show, audit, truth):
    page = show(audit.to_html())
    notes = truth["=note"][audit.suspects["row"] - 1].tolist()
    for note in notes:
        assert page.text_content(".card .text") == f"=note{note}"
        assert page.locator(".card img").count() == 0
        press(page, "x")
    with Path(save(page)).open(encoding="utf-8-sig", newline="") as stream:
        lines = list(csv.DictReader(stream))
    assert any(note.startswith("=") for note in notes)
    assert [line["'=note"] for line in lines] == ["'" * (note[0] == "=") + note for note in notes]


def test_skipped_rows_come_round_again_and_each_save_has_its_own_name(show, audit):
    page = show(audit.to_html(), viewport={"width": 390, "height": 700}, has_touch=True)
    assert page.get_by_role("button", name="Save 0 reviewed rows").is_disabled()
    first = page.inner_text(".card")
    for words in ["Skip", *["No, keep it"] * 5]:
        page.locator(".decisions").get_by_role("button", name=words).tap()
    earlier = save(page)
    page.get_by_role("button", name="Review the skipped").tap()
    assert page.inner_text(".card") == first
    page.get_by_role("button", name="Yes, change it").tap()
    assert page.inner_text(".tally") == "6 of 6 reviewed"
    assert earlier != save(page) in copied_command(page)


def test_typing_in_a_search_box_decides_nothing_and_finds_any_column(show, audit):
    page = show(audit.to_html())
    box = page.locator(".long").first
    box.get_by_role("searchbox").press_sequentially("natural neighbours with it")
    assert box.locator("tbody tr:visible").count() > 0
    assert page.inner_text(".tally") == "0 of 6 reviewed"


def test_a_class_can_be_changed_to_any_other(show, flawed):
    classes = np.where(flawed["hot"], "-hot", "cold")
    classes[:2] = "odd"
    table = flawed[["id", "heat"]].assign(state=classes)
    result = sk.audit(sk.read(table, "state"), top=2, n_jobs=1)
    page = show(result.to_html())
    page.locator(".options").get_by_role("button", name="odd").click()
    press(page, "ax")
    classes[result.suspects["row"][0] - 1] = "odd"
    data = sk.read(table, "state", corrections=save(page))
    assert data.Y.idxmax(axis=1).tolist() == classes.tolist()


def test_the_queue_works_in_a_notebooks_frame_which_has_no_storage(show, audit):
    frame = show("<meta charset=utf-8>" + audit._repr_html_()).frame_locator("iframe")
    frame.get_by_role("button", name="Yes, change it").click()
    assert frame.locator(".tally").inner_text() == "1 of 6 reviewed"
    assert "save before you leave" in frame.locator(".kept").inner_text()


def readings(n_rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, 3)).round(4), columns=list("xyz"))
    return table.assign(id=[f"S{seed}-{at}" for at in range(n_rows)])


def as_tags(write, names=("a", "b", "c")):
    return lambda Y: {"t": [write([*np.array(names, object)[row]]) for row in Y]}


def as_columns(yes, no):
    return lambda Y: dict(zip("abc", np.where(Y.T, yes, no), strict=True))


#: Ways to write three labels, and the flags that read them.
STYLES = {
    "bars": (as_tags("|".join), "--labels t"),
    "lists": (as_tags(str), "--labels t"),
    "spaces": (as_tags(" ".join), "--labels t --tag-separator space"),
    "awkward names": (as_tags(json.dumps, ["=a|b", "<b>it's, 故</b>", "@c"]), "--labels t"),
    "vectors": (lambda Y: {"t": [str(row.tolist()) for row in Y.astype(int)]}, "--labels t"),
    "blank is unknown": (
        as_tags(lambda tags: ";".join(tags) or "[]"),
        "--labels t --blank-labels unknown",
    ),
    "0 and 1": (as_columns(1, 0), "--labels a,b,c"),
    "-1 and 1": (as_columns(1, -1), "--labels a,b,c"),
    "marks": (as_columns("x", ""), "--labels a,b,c"),
}


@pytest.mark.parametrize("style", STYLES)
def test_a_labelled_batch_stacks_however_the_training_file_writes_labels(show, run, style):
    write, flags = STYLES[style]
    old = readings(150, 0)
    sk.write(old.assign(**write(old[list("xyz")].to_numpy() > 0.6)), "old.csv")
    sk.write(readings(60, 1), "pool.csv")
    run("train", "old.csv", *flags.split(), "--method", "plain", "-o", "model.skw")
    run("suggest", "model.skw", "pool.csv", "-n", "6", "--report", "page.html")
    page = show(Path("page.html").read_text("utf-8"))
    wanted = [[1, 1, 1], [0, 1, 0], [1, 0, 1]]
    ids = []
    for labels in wanted:
        ids.append(page.inner_text(".card .muted").split()[-1])
        ticks = page.locator(".options button").evaluate_all("all => all.map(b => b.ariaPressed)")
        press(page, [str(at + 1) for at in range(3) if (ticks[at] == "true") != labels[at]])
        press(page, "a")
    press(page, "sx")
    name = save(page)

    run(*copied_command(page))
    assert sk.load("model.skw").provenance.rows == 154
    arguments = dict(zip(flags.replace("--", "").split()[::2], flags.split()[1::2], strict=True))
    data = sk.read(["old.csv", name], **{k.replace("-", "_"): v for k, v in arguments.items()})
    assert data.Y[150:].to_numpy().tolist() == [*wanted, [0, 0, 0]]
    assert data.table.column("id")[150:153].tolist() == ids


def test_one_of_many_labels_is_found_by_typing(show):
    old = readings(150, 0).assign(t=[f"tag{at % 12}|all" for at in range(150)])
    page = show(sk.suggest(sk.train(sk.read(old, "t"), "plain"), readings(9, 1), 2).to_html())
    while (ticked := page.locator(".options [aria-pressed=true]")).count():
        ticked.first.click()
    press(page, [*"/tag1", "Enter", *"/g11", "Enter", "a"])
    assert pd.read_csv(save(page))["t"].tolist() == ["tag1|tag11"]


@pytest.mark.parametrize(
    ("values", "flags"), [(["fraud", "ok"], []), ([1, 0], []), (["Y", "ok"], ["--positive", "Y"])]
)
def test_confirming_and_dismissing_alerts_makes_new_labels(show, run, values, flags):
    old = readings(150, 0)
    sk.write(old.assign(state=np.where(old["x"] > 0.8, *values)), "old.csv")
    sk.write(today := readings(60, 1), "today.csv")
    training = ["--labels", "state", *flags, "--method", "plain", "-o", "model.skw"]
    run("train", "old.csv", *training, "--report", "card.html")
    card = Path("card.html").read_text("utf-8")
    assert "Where it came from" in card
    assert "holds rows" not in card
    run("predict", "model.skw", "today.csv", "-o", "out.csv", "--report", "page.html")
    page = show(Path("page.html").read_text("utf-8"))
    assert re.search(
        r"holds rows.*Model: model.skw.*File: today.csv", page.inner_text("header"), re.S
    )
    assert "has the score" in page.inner_text(".card li")
    press(page, "asx")
    saved = pd.read_csv(name := save(page))
    scores = sk.load("model.skw").predict_scores(today)
    highest = scores[scores.mean().idxmin()].nlargest(3).index
    assert saved["id"].tolist() == today["id"][highest[::2]].tolist()
    run(*copied_command(page))
    data = sk.read(["old.csv", name], "state", positive=values[0] if flags else None)
    assert data.Y[data.Y.sum().idxmin()][150:].tolist() == [1, 0]
