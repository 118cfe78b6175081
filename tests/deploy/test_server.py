"""The server's routes, without a socket. test_serve.py runs the command."""

import json
import logging

import numpy as np
import pandas as pd
import pytest
from history.test_related import LATER, PAST, ROLES, TABLES
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from splitting import event_tables

import skewless as sk

pytest.importorskip("fastapi_offline")
schemathesis = pytest.importorskip("schemathesis")

from prometheus_client.parser import text_string_to_metric_families  # noqa: E402
from starlette.testclient import TestClient  # noqa: E402

from skewless.deploy.server.app import build_app  # noqa: E402
from skewless.deploy.server.scorer import Scorer  # noqa: E402


def connect(model, token=None, max_bytes=10**6, **reading):
    app = build_app(Scorer(model, reading), max_bytes, token, "127.0.0.1")
    return TestClient(app, base_url="http://localhost")


def records(table):
    return json.loads(table.to_json(orient="records", date_format="iso", double_precision=15))


def varied(n_rows, seed):
    """Numbers, a category, text, a date, a vector, a list and an object."""
    random = np.random.default_rng(seed)
    return sk.make_sample(n_rows, random_state=seed).assign(
        built=event_tables.dates(random.integers(900, size=n_rows)).strftime("%Y-%m-%d"),
        shape=random.random((n_rows, 3)).tolist(),
        parts=[["belt"], ["belt", "fan"]] * (n_rows // 2),
        owner=[{"age": int(age), "town": "Ely"} for age in random.integers(20, 70, n_rows)],
    )


@pytest.fixture(scope="module")
def model():
    return sk.train(sk.read(varied(600, 0), "faults"), "class-weight", split="random")


@pytest.fixture(scope="module")
def rows():
    return records(varied(300, 1))


@pytest.fixture
def client(model):
    return connect(model)


def refusal(response, status=422):
    assert response.status_code == status, response.text
    return response.json()


def scores_of(response):
    assert response.status_code == 200, response.text
    return pd.DataFrame([answer["scores"] for answer in response.json()]).to_numpy()


def test_it_answers_as_the_model_does_in_the_shape_of_the_request(client, model, rows):
    expected = model.predict(rows, format="records", scores=True, why=2)
    answers = client.post("/predict?why=2", json=rows).json()
    assert [answer["labels"] for answer in answers] == expected["tags"].tolist()
    assert [answer["scores"] for answer in answers] == expected["scores"].tolist()
    at = next(at for at, answer in enumerate(answers) if answer["labels"])
    label = answers[at]["labels"][0]
    assert answers[at]["why"][label]["reasons"] == expected["why"][at][label]["reasons"]
    one = client.post("/predict", json=rows[at]).json()
    assert one == {"labels": answers[at]["labels"], "scores": pytest.approx(answers[at]["scores"])}
    assert client.post("/predict", json=[]).json() == []


def test_each_row_may_spell_its_keys_in_its_own_way(client, rows):
    respelt = [rows[0], {key.upper(): value for key, value in rows[1].items()} | {"other": 1}]
    assert (
        client.post("/predict", json=respelt).json()
        == client.post("/predict", json=rows[:2]).json()
    )


def test_a_bad_row_is_refused_with_its_column_and_cause(client, rows):
    error = refusal(client.post("/predict", json=[rows[0], rows[1] | {"hours": "many"}]))
    assert (error["column"], error["row"]) == ("hours", 2)
    assert "'many'" in error["error"]
    lacking = {key: value for key, value in rows[1].items() if key != "load"}
    for body in (lacking, [rows[0], lacking]):
        assert refusal(client.post("/predict", json=body))["column"] == "load"
    assert client.post("/predict", json=lacking | {"load": None}).status_code == 200
    assert "why" in refusal(client.post("/predict?why=0", json=rows[0]))["error"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff\xfe", b"3", b"null", b"[[1]]", b"{}", b'{"\\ud800": 1}', b"[" * 50_000],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_that_is_not_rows_is_refused(client, body):
    assert refusal(client.post("/predict", content=body))["error"]


def test_a_string_is_never_opened_as_a_path(client, tmp_path):
    varied(10, 1).to_json(path := tmp_path / "rows.jsonl", orient="records", lines=True)
    for body in (str(path), [str(path)]):
        assert "JSON objects" in refusal(client.post("/predict", json=body))["error"]


def test_keys_that_the_model_does_not_know_make_no_columns(client):
    body = [{f"key {number}": 0} for number in range(40_000)]  # as a table, 1.6 billion cells
    assert "lack" in refusal(client.post("/predict", json=body))["error"]


def test_a_body_past_the_limit_gets_413_with_or_without_a_length(model, rows):
    client, body = connect(model, max_bytes=1000), json.dumps(rows).encode()
    assert client.post("/predict", content=body).status_code == 413
    assert client.post("/predict", content=iter([body[:600], body[600:]])).status_code == 413
    assert client.post("/predict", json=rows[0]).status_code == 200


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**400), 10**400)
    | st.floats()
    | st.text()
    | st.from_regex(r"[-+0-9.,:/TZe$% \[\]{}]{1,25}", fullmatch=True)
    | st.datetimes().map(str),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["age", "town", ""]), inner)
    ),
    max_leaves=4,
)


def with_any_values(data, rows):
    changes = st.dictionaries(st.sampled_from(list(rows[0])), VALUES, max_size=2)
    return [row | data.draw(changes) for row in rows[: data.draw(st.integers(1, 2))]]


def test_a_whole_number_too_large_for_a_float_is_a_missing_value(client, rows):
    answers = client.post("/predict", json=[rows[0], rows[1] | {"load": 10**400}]).json()
    assert answers[1]["scores"] == pytest.approx(
        client.post("/predict", json=rows[1] | {"load": None}).json()["scores"]
    )
    assert "'load'" in answers[1]["notes"][0]


@pytest.mark.slow
@given(data=st.data())
def test_no_value_in_a_row_gives_500(client, rows, data):
    response = client.post("/predict?why=1", content=json.dumps(with_any_values(data, rows)))
    assert response.status_code in (200, 422)


def test_a_bug_is_logged_without_the_row(client, rows, monkeypatch, caplog):
    monkeypatch.setattr(Scorer, "answer", lambda self, body, why: float(body["site"]))
    monkeypatch.setattr(logging.getLogger("uvicorn"), "propagate", True)
    site = "a private place"
    assert client.post("/predict", json=rows[0] | {"site": site}).status_code == 500
    assert "ValueError" in caplog.text
    assert site not in caplog.text


def test_a_token_guards_all_but_the_health_check(model, rows):
    client = connect(model, token="s3cret")
    for path in ("/info", "/check", "/metrics", "/openapi.json", "/docs"):
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"Authorization": "Bearer s3cret"}).status_code == 200
    for wrong in ("Bearer s3cre", "Bearer", "s3cret", "Basic !", "Token s3cret"):
        refusal(client.post("/predict", json=rows[0], headers={"Authorization": wrong}), 401)
    assert client.get("/docs", auth=("anyone", "s3cret")).status_code == 200
    assert client.get("/health").json() == {"status": "ok"}


def test_without_a_token_it_answers_only_under_local_names(client):
    assert client.get("/info").json()["method"] == "class-weight"
    assert client.get("/info", headers={"Host": "elsewhere.example"}).status_code == 400


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_count_alerts_and_check_only_recent_rows(client, model, rows):
    assert samples(client)["skewless_rows_total",] == 0
    client.post("/predict", json=[row | {"hours": None} for row in rows])
    client.post("/predict", content="{")
    found = samples(client)
    assert found["skewless_input_finding", "hours", "gaps"] == 1
    assert found["skewless_request_seconds_count", "422"] == 1
    assert "'hours' is blank" in client.get("/check").json()["findings"][0]["message"]

    before = found["skewless_alerts_total", "leak"]
    for _ in range(10):
        client.post("/predict", json=rows)
    found, leaks = samples(client), model.predict(rows)["leak"]
    assert found["skewless_alerts_total", "leak"] - before == 10 * leaks.sum()
    assert found["skewless_alert_rate", "leak"] == pytest.approx(leaks.mean())
    assert (found["skewless_rows_total",], found["skewless_recent_rows",]) == (3300, 3000)
    assert ("skewless_input_finding", "hours", "gaps") not in found


def test_the_schema_has_the_columns_as_a_client_sends_them(client):
    row = client.get("/openapi.json").json()["components"]["schemas"]["Row"]
    assert set(row["required"]) == set(varied(2, 0)) - {"id", "faults"}
    assert row["properties"]["shape"]["maxItems"] == 3
    assert row["properties"]["owner"]["properties"]["age"]["type"] == ["number", "null"]


# Models that depend on earlier rows.


@pytest.fixture(scope="module")
def events():
    table = event_tables.machines(np.random.default_rng(0), 20).sort_values("when", kind="stable")
    return table[:1400], table[1400:1420], table[1420:1440]  # 70 days, and then a day each


@pytest.fixture(scope="module")
def with_history(events):
    data = sk.read(events[0], "y", time_column="when", entity="who", label_delay="1d")
    return sk.train(data, "class-weight")


@pytest.fixture(scope="module")
def with_cooldown(events):
    data = sk.read(events[0], "y", time_column="when", groups="who")
    return sk.train(data, "class-weight", threshold="recall>=0.9", cooldown="7d")


@pytest.mark.slow
def test_history_comes_from_the_start_and_from_the_request(with_history, events, tmp_path):
    past, yesterday, today = events
    past.to_csv(path := tmp_path / "past.csv", index=False)
    client = connect(with_history, history=[path])
    path.unlink()  # it is not read again
    body = {"rows": records(today.drop(columns="y")), "history": records(yesterday)}
    alone = scores_of(client.post("/predict", json=body["rows"]))
    expected = with_history.predict_scores(today, history=pd.concat([past, yesterday]))
    np.testing.assert_allclose(scores_of(client.post("/predict", json=body)), expected, atol=1e-6)
    assert not np.allclose(alone, expected, atol=1e-3)
    np.testing.assert_array_equal(scores_of(client.post("/predict", json=body["rows"])), alone)


@pytest.mark.slow
def test_history_that_is_missing_or_misplaced_is_refused(with_history, events, tmp_path):
    client, row = connect(with_history), records(events[1])[0]
    assert "earlier rows" in refusal(client.post("/predict", json=row))["error"]
    events[0].to_csv(path := tmp_path / "past.csv", index=False)
    for history in (str(path), [str(path)]):
        error = refusal(client.post("/predict", json={"rows": row, "history": history}))
        assert error["error"].startswith("In history: Rows must be JSON objects")
    for body in (row | {"history": []}, {"rows": row, "histories": []}):
        assert "histor" in refusal(client.post("/predict", json=body))["error"]
    assert refusal(client.post("/predict", json=row | {"who": ["e1"]}))["column"] == "who"
    body = {"rows": row, "history": records(events[0][events[0]["who"] == row["who"]])}
    assert client.post("/predict", json=body).status_code == 200


@pytest.mark.slow
def test_a_related_table_in_the_request_takes_the_place_of_that_of_the_start():
    model = sk.train(sk.read(PAST, **ROLES, related=TABLES), "class-weight")
    client, row = connect(model, related=TABLES), LATER[:1]
    usual = scores_of(client.post("/predict", json=records(row)))
    np.testing.assert_allclose(usual, model.predict_scores(row, related=TABLES))
    errors = TABLES[0]["table"]
    own = errors[errors["machine"] == row["machine"].item()]
    for sent, is_same in ((own, True), (own[:0], False)):
        body = {"rows": records(row), "related": {"errors": records(sent)}}
        assert np.allclose(scores_of(client.post("/predict", json=body)), usual) == is_same
    for related in ({"errors": "errors.csv"}, {"others": []}, ["errors.csv"]):
        error = refusal(client.post("/predict", json={"rows": records(row), "related": related}))
        assert error["error"].startswith("In related")


def test_history_is_refused_for_a_model_that_has_none(model):
    with pytest.raises(sk.InputError, match="`history` has no effect"):
        Scorer(model, {"history": ["past.csv"]})


@pytest.mark.slow
def test_a_cooldown_needs_the_alerts_that_went_out(with_cooldown, events):
    client, (_, yesterday, today) = connect(with_cooldown), events
    assert "past_alerts" in refusal(client.post("/predict", json=records(today)))["error"]
    first = client.post("/predict", json={"rows": records(yesterday), "past_alerts": []}).json()
    sent = [row | answer for row, answer in zip(records(yesterday), first, strict=True)]
    second = client.post("/predict", json={"rows": records(today), "past_alerts": sent}).json()
    together = with_cooldown.predict(pd.concat([yesterday, today]), format="records")["tags"]
    assert [answer["labels"] for answer in first + second] == together.tolist()
    assert together[20:].tolist() != with_cooldown.predict(today, format="records")["tags"].tolist()


@pytest.mark.slow
def test_top_ranks_the_rows_of_a_request_and_refuses_a_single_one(with_cooldown, events):
    client, rows = connect(with_cooldown.retune("top=3/day", cooldown="off")), records(events[1])
    answers = client.post("/predict", json={"rows": rows, "past_alerts": []}).json()
    ranked = sorted(answers, key=lambda answer: -answer["scores"]["y"])
    assert [answer["labels"] for answer in ranked] == [["y"]] * 3 + [[]] * 17
    error = refusal(client.post("/predict", json={"rows": rows[0], "past_alerts": []}))
    assert "cannot be decided alone" in error["error"]


@pytest.fixture(scope="module")
def client_with_both(with_history, events):
    return connect(with_history.retune(cooldown="7d"), history=events[0])


@pytest.mark.slow
@given(data=st.data())
def test_no_value_among_earlier_rows_gives_500(client_with_both, events, data):
    alerts = [row | {"labels": ["y"]} for row in records(events[1][["when", "who"]])]
    body = {
        "rows": records(events[2])[:2],
        "history": records(events[1])[:2],
        "past_alerts": alerts[:2],
    }
    part = data.draw(st.sampled_from(list(body)))
    body[part] = with_any_values(data, body[part])
    assert client_with_both.post("/predict", content=json.dumps(body)).status_code in (200, 422)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model", "with_history", "with_cooldown"])
def test_schemathesis_finds_no_fault(name, request):
    client = connect(request.getfixturevalue(name), token="s3cret")
    headers = {"Authorization": "Bearer s3cret"}
    schema = schemathesis.openapi.from_asgi("/openapi.json", client.app, headers=headers)
    schema.validate()
    # Its other checks expect a body to pass if and only if it has the types of the document. But
    # the server reads "1,250" as a number, as `predict` does, and not every string is a date.
    names = ["not_a_server_error", "status_code_conformance", "response_schema_conformance"]
    checks = [getattr(schemathesis.checks, name) for name in [*names, "content_type_conformance"]]
    modes = map(schema["/predict"]["POST"].as_strategy, schemathesis.GenerationMode)
    pages = [schema[path]["GET"].as_strategy() for path in ("/info", "/check", "/metrics")]

    @settings(suppress_health_check=list(HealthCheck))
    @given(st.one_of(*modes, st.one_of(pages)))
    def send(case):
        case.call_and_validate(headers=headers, checks=checks)

    send()
