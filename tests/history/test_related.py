import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import skewless as sk

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")

START = pd.Timestamp("2025-01-01")
ROLES = {"labels": "down", "time_column": "at"}


def fleet(seed=0, n_machines=20, n_days=90):
    """A machine is down after an error E1 in the last two days, and more often if it is old."""
    random = np.random.default_rng(seed)
    names = [f"M-{number:02}" for number in range(n_machines)]
    n_errors = n_machines * n_days // 4
    errors = pd.DataFrame(
        {
            "machine": random.choice(names, n_errors),
            "logged": START + pd.to_timedelta(random.integers(n_days * 1440, size=n_errors), "min"),
            "code": random.choice(["E1", "E2", "E3"], n_errors),
            "severity": random.integers(1, 9, n_errors),
        }
    )
    makes = pd.DataFrame({"machine": names, "make": ["old", "new"] * (n_machines // 2)})
    makes["power"] = random.normal(5, 1, n_machines).round(2)
    days = pd.date_range(START + pd.Timedelta("12h"), periods=n_days)
    rows = pd.MultiIndex.from_product([days, names], names=["at", "machine"]).to_frame(index=False)
    rows["load"] = random.normal(size=len(rows)).round(2)
    bad = errors.query("code == 'E1'").sort_values("logged").astype({"logged": rows["at"].dtype})
    latest = pd.merge_asof(rows, bad, left_on="at", right_on="logged", by="machine")["logged"]
    chance = np.where(rows["machine"].isin(names[::2]), 0.95, 0.5)
    is_recent = rows["at"] - latest < pd.Timedelta("2D")
    return rows.assign(down=(is_recent & (random.random(len(rows)) < chance)) * 1), errors, makes


ROWS, ERRORS, MAKES = fleet()
PAST, LATER = ROWS.query("at < '2025-03-10'"), ROWS.query("at >= '2025-03-10'")
TABLES = [{"table": ERRORS, "name": "errors"}, {"table": MAKES, "name": "makes"}]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("related") / "m.skw"
    sk.train(sk.read(PAST, **ROLES, related=TABLES), "boosting").save(path)
    return sk.load(path)


@pytest.fixture(scope="module")
def scores(model):
    return model.predict_scores(LATER, related=TABLES)["down"]


def test_features_match_a_loop_over_the_earlier_rows():
    X = sk.read(ROWS, **ROLES, related=TABLES, windows="7d").X
    for row in ROWS.query("at > '2025-01-09'").sample(40, random_state=0).itertuples():
        own = ERRORS[(ERRORS["machine"] == row.machine) & (ERRORS["logged"] < row.at)]
        own = own.sort_values("logged")
        week = own[own["logged"] >= row.at - pd.Timedelta("7D")]
        found = X.loc[row.Index]
        assert found["machine's 7-day count of errors"] == len(week)
        assert found["machine's 7-day count of code=e1 in errors"] == (week["code"] == "E1").sum()
        assert_allclose(found["machine's 7-day mean severity in errors"], week["severity"].mean())
        if len(own):
            assert found["machine's last known code in errors"] == own["code"].iloc[-1].lower()
        make = MAKES.set_index("machine").loc[row.machine]
        assert found["machine's last known make in makes"] == make["make"]
        assert found["machine's last known power in makes"] == pytest.approx(make["power"])


def test_the_model_learns_from_them_and_their_recipe_holds_no_entity(model, scores):
    assert roc_auc_score(LATER["down"], scores) > 0.95
    with zipfile.ZipFile(model.path) as archive:
        recipe = json.loads(archive.read("model.json"))["model"]["schema"]["history"]
    assert "m-0" not in json.dumps(recipe).lower()


@settings(max_examples=10)
@given(st.integers(0, len(LATER) - 1), st.integers(1, 10**6))
def test_no_related_row_of_the_same_time_or_later_changes_a_bit(model, scores, at, seed):
    row = LATER.iloc[[at]]
    now = row["at"].iloc[0]
    others = fleet(seed)[1].query("logged > @now")
    same_time = others.head(3).assign(logged=now, machine=row["machine"].iloc[0])
    changed = pd.concat([others, ERRORS.query("logged < @now"), same_time])
    found = model.predict_scores(row, related=[changed.sample(frac=1, random_state=0), MAKES])
    assert_array_equal(found["down"], scores[row.index])


def test_tables_are_told_apart_by_their_columns_however_they_are_spelt(model, scores, tmp_path):
    ERRORS.rename(columns=str.upper).to_csv(tmp_path / "log.csv", index=False, sep=";")
    found = model.predict_scores(LATER, related=[MAKES, tmp_path / "log.csv"])
    assert_array_equal(found["down"], scores)


def test_one_row_needs_only_its_own_related_rows_and_a_prepared_past_serves_many(model, scores):
    past = model.prepare_history(related=TABLES)
    for at in (0, 50):
        row = LATER.iloc[at].to_dict()
        own = [table[table["machine"] == row["machine"]] for table in (ERRORS, MAKES)]
        assert model.predict_scores(row, related=own)["down"][0] == scores.iloc[at]
        assert model.predict_scores(row, history=past)["down"][0] == scores.iloc[at]


def test_a_new_entity_is_fine(model):
    row = LATER.iloc[0].to_dict() | {"machine": "new"}
    for errors in (ERRORS, ERRORS[:0]):
        assert np.isfinite(model.predict_scores(row, related=[errors, MAKES])["down"]).all()


@pytest.mark.parametrize(
    ("related", "message"),
    [
        (None, "table 'errors'; give it in `related`"),
        ([ERRORS], "table 'makes'"),
        (
            [ERRORS.query("logged < '2025-03-20'"), MAKES],
            "no rows between 2025-03-19 .* 2025-03-31",
        ),
        ([ERRORS.query("logged > '2025-03-08'"), MAKES], "no rows between 2025-0.* and 2025-03-08"),
        ([MAKES, ERRORS.drop(columns="code")], "lacks 'code', which 'errors' had"),
        ([ERRORS, MAKES, MAKES], "trained with only 'errors'"),
    ],
)
def test_a_table_that_is_missing_stale_or_short_is_refused(model, related, message):
    with pytest.raises(sk.InputError, match=message):
        model.predict(LATER, related=related)


def test_a_row_with_only_a_date_is_known_once_that_day_is_over():
    daily = ROWS.assign(at=ROWS["at"].dt.floor("D"), total=ROWS["load"])[["at", "machine", "total"]]
    X = sk.read(ROWS, **ROLES, related=daily).X
    yesterday = ROWS.groupby("machine")["load"].shift()
    assert_allclose(X["machine's last known total in table 1"], yesterday, rtol=1e-6)


def test_a_column_with_the_name_of_a_label_is_not_learnt_from():
    names = sk.read(ROWS, **ROLES, related=ROWS).feature_names
    assert any("load in" in name for name in names)
    assert not any("down" in name for name in names)


@pytest.mark.parametrize(
    ("related", "message"),
    [
        (ERRORS.rename(columns={"machine": "unit"}), "Name the key"),
        (ERRORS.assign(machine="other"), "No value of 'machine'"),
        (ERRORS.drop(columns="logged"), "several rows for one 'machine', so it needs a time"),
        (ERRORS.assign(fixed=ERRORS["logged"]), "has the dates 'logged'.* 'fixed'"),
        (ERRORS.assign(logged=ERRORS["logged"].dt.tz_localize("UTC")), "time zone"),
        (ERRORS.assign(logged=ERRORS["logged"] + pd.Timedelta("999D")), "is later than"),
        ({"table": ERRORS, "on": "machine"}, "A dict in `related`"),
        ([TABLES[0], TABLES[0]], "Two related tables are named 'errors'"),
    ],
)
def test_a_table_that_cannot_be_placed_is_refused(related, message):
    with pytest.raises(sk.InputError, match=message):
        sk.read(ROWS, **ROLES, related=related)


def test_commands_take_a_key_and_a_time_and_repeat_them(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sk.write(PAST, "past.csv")
    sk.write(LATER, "later.csv")
    sk.write(ERRORS.rename(columns={"machine": "unit"}).assign(fixed=START), "errors.csv")
    related = ["--related", "errors.csv:key=machine=unit:time=logged"]
    roles = ["past.csv", "--labels", "down", "--time-column", "at", *related]
    compared = run("compare", *roles, "--methods", "plain", "--test", "later.csv")
    assert "from errors" in compared.err
    assert related[1] in compared.out
    run("train", *roles, "--method", "plain", "-o", "m.skw")
    run("predict", "m.skw", "later.csv", "--related", "errors.csv", "--why", "1", "-o", "out.csv")
    assert pd.read_csv("out.csv")["down_why"].str.contains("in errors").any()
    assert "errors" in run("info", "m.skw").out
