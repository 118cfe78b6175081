import pickle
import traceback
import zipfile
from urllib.parse import quote

import pytest
from postgres import PASSWORD

import skewless as sk

ENCODED = quote(PASSWORD, safe="")


def assert_clean(*contents):
    for content in contents:
        text = content if isinstance(content, str) else content.decode("latin-1")
        assert "Opening" not in text
        assert "Closing" not in text


def with_parameter(url):
    return f"{url.replace(f':{ENCODED}', '')}?password={ENCODED}&sslmode=disable"


@pytest.mark.slow
@pytest.mark.parametrize("form", [str, with_parameter])
def test_no_output_has_the_password(form, pg, machines, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pg.fill("machines", machines[:150].drop(columns="faults"))
    pg.fill("answers", machines[["id", "faults"]])
    pg.fill("later", machines[150:])
    url = form(pg.address)
    data = [url, "--table", "machines", f"--join={url}#answers", "--on", "id", "--labels", "faults"]
    comparing = ["--methods", "plain", "--test", f"{url}#later", "--cache", "cache"]
    printed = [
        run("compare", *data, *comparing, "--report", "compare.html", "--export", "compare.md"),
        run("train", *data, "--method", "plain", "-o", "model.skw", "--report", "train.html"),
        run("predict", "model.skw", f"{url}#later", f"-o{url}#alerts", "--report", "alerts.html"),
        run("evaluate", "model.skw", f"{url}#later", "--json"),
        run("info", "model.skw", "--json"),
    ]
    assert "#answers" in printed[0].out
    assert "postgresql://ann@127.0.0.1" in (tmp_path / "compare.html").read_text()
    assert_clean(*(one.out + one.err for one in printed))
    assert_clean(*(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()))
    with zipfile.ZipFile("model.skw") as archive:
        assert_clean(*map(archive.read, archive.namelist()))


@pytest.mark.slow
def test_no_python_result_has_the_password(pg, machines):
    pg.fill("machines", machines.drop(columns="faults"))
    pg.fill("answers", machines[["id", "faults"]])
    pg.fill("whole", machines)
    data = sk.read(pg.address, "faults", table="machines", join=f"{pg.address}#answers", on="id")
    result = sk.compare(data, ["plain"], test=f"{pg.address}#whole")
    assert "#whole" in result.call.text
    model = sk.train(data, "plain")
    assert_clean(repr(data.origin), result.to_html(), *map(pickle.dumps, (data, model)))


@pytest.mark.slow
def test_a_related_table_keeps_its_password_to_itself(pg, run, tmp_path):
    events = sk.make_sample(600, events=True).astype({"at": str})
    pg.fill("payments", events)
    pg.fill("calls", events[["card", "at", "amount"]][::3])
    calls = f"{pg.address}#calls"
    reading = {"table": "payments", "time_column": "at", "entity": "card"}
    for related in (f"{calls}:key=card:time=at", {"table": calls, "key": "card"}):
        data = sk.read(pg.address, "fraud", related=related, **reading)
        assert any("calls" in name for name in data.feature_names)
        assert_clean(repr(data.schema.options), pickle.dumps(data))
    sk.train(data, "plain").save(model := tmp_path / "model.skw")
    printed = run("predict", model, f"{pg.address}#payments", "--related", calls, "-o", "-")
    assert len(printed.out.splitlines()) == 601
    assert_clean(printed.err)


def test_no_error_has_the_password(pg, model_file, run):
    url = pg.address
    for arguments in (
        ["profile", url.replace("Opening", "Openingx")],
        ["profile", with_parameter(url).replace("Closing", "Closing%zz")],
        ["profile", url.replace("Closing", "%00Closing")],
        ["profile", url.replace(ENCODED, PASSWORD)],
        ["profile", f"{url}?colour=red"],
        ["profile", f"{url}_absent"],
        ["profile", url, "--query", "SELECT nope"],
        ["profile", url.replace("postgresql", "mysql")],
        ["profile", url, url],
        ["profile", url, "--report", url],
        ["profile", url, "--seed", url],
        ["train", url, "-o", url],
        ["info", url],
        ["predict", model_file, url, "-o", url],
        [url],
    ):
        printed = run(*arguments, "--debug", code=2)
        assert_clean(printed.out, printed.err)
    with pytest.raises(sk.InputError, match="password authentication failed") as refusal:
        sk.read(url.replace("Closing", "Closing%"), "faults")
    assert_clean(*traceback.format_exception_only(refusal.value), str(refusal.value.__context__))


def test_the_password_may_come_from_the_environment(pg, monkeypatch):
    pg.sql("CREATE TABLE t AS SELECT g AS x, g % 2 AS y FROM generate_series(1, 9) AS g")
    url = pg.address.replace(f":{ENCODED}", "")
    monkeypatch.delenv("PGPASSWORD", raising=False)
    with pytest.raises(sk.InputError, match="set PGPASSWORD"):
        sk.read(url, "y")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert len(sk.read(url, "y")) == 9
