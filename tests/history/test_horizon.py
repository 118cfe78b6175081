import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import skewless as sk

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")

START = pd.Timestamp("2025-01-01")
HORIZON = pd.Timedelta("5D")
ROLES = {"time_column": "day", "entity": "drive", "horizon": "5d"}


def drives(seed=0, n_drives=40):
    """A row a day. Drives warm up before they fail, and are repaired; some are taken out early."""
    random = np.random.default_rng(seed)
    parts = []
    for drive in range(n_drives):
        failed = random.random(90 if drive % 4 else random.integers(20, 80)) < 0.02
        warmth = pd.Series(failed[::-1]).rolling(6, min_periods=1).max()[::-1].to_numpy()
        days = pd.date_range(START, periods=len(failed))
        heat = (2 * warmth + random.normal(size=len(failed))).round(2)
        parts.append(
            pd.DataFrame({"drive": f"D{drive}", "day": days, "heat": heat, "failed": failed})
        )
    return (
        pd.concat(parts).sample(frac=1, random_state=0, ignore_index=True).astype({"failed": int})
    )


def slow_labels(table, time="day", length=HORIZON):
    labels = []
    for row in table.itertuples():
        own, now = table[table["drive"] == row.drive], getattr(row, time)
        marks = own["failed"][own[time].between(now, now + length)]
        is_clear = own[time].max() >= now + length and marks.notna().all()
        labels.append(1 if (marks == 1).any() else 0 if is_clear else np.nan)
    return np.array(labels)


TABLE = drives()
READINGS = TABLE.drop(columns="failed")
FAILURES = TABLE.query("failed == 1")[["drive", "day"]]
DATA = sk.read(TABLE, "failed", **ROLES)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("horizon") / "m.skw"
    sk.train(DATA, "plain").save(path)
    return sk.load(path)


@pytest.mark.slow
@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_labels_match_a_loop_even_with_missing_days_and_unknown_marks(seed):
    table = drives(seed, 6).sample(frac=0.7, random_state=seed, ignore_index=True)
    table["failed"] = table["failed"].mask(table.index % 41 == 0)
    assert_array_equal(sk.read(table, "failed", **ROLES).Y["failed"], slow_labels(table))


def test_a_numeric_clock_that_restarts_sends_folds_by_entity():
    table = drives(n_drives=12)
    table["cycle"] = (table.pop("day") - START).dt.days
    data = sk.read(table, "failed", time_column="cycle", groups="drive", horizon=5)
    assert_array_equal(data.Y["failed"], slow_labels(table, "cycle", 5))
    assert sk.train(data, "plain").split["kind"] == "entity"


def test_a_related_log_of_events_gives_the_same_labels():
    related = {"table": FAILURES, "name": "failures"}
    for labels in ("failures", None):
        data = sk.read(READINGS, labels, **ROLES, related=related)
        assert_array_equal(data.Y["failures"], DATA.Y["failed"])


def test_a_related_table_may_mark_its_events_or_name_their_kinds():
    status = TABLE[["drive", "day", "failed"]]
    assert_array_equal(sk.read(READINGS, "failed", **ROLES, related=status).Y, DATA.Y)
    parts = FAILURES.assign(part=np.resize(["fan", "disk", "board"], len(FAILURES)))
    Y = sk.read(READINGS, "part", **ROLES, related=parts).Y
    assert Y.shape[1] == 3
    assert_array_equal(Y.max(axis=1), DATA.Y["failed"])


def test_the_usual_class_of_a_column_is_no_event():
    kinds = np.resize(["fan", "disk"], len(TABLE))
    table = READINGS.assign(failure=np.where(TABLE["failed"], kinds, "fine"))
    data = sk.read(table, "failure", **ROLES)
    assert data.Y.shape[1] == 2
    assert_array_equal(data.Y.max(axis=1), DATA.Y["failed"])
    positives = sk.evaluate(sk.train(data, "plain"), table).to_frame()["positives"]
    assert_array_equal(positives, data.Y[TABLE["day"] <= TABLE["day"].max() - HORIZON].sum())


def test_the_horizon_and_any_delay_leave_a_gap_before_each_test_period(model):
    assert "a gap of 5 days" in model.split["sentence"]
    assert sk.read(TABLE, "failed", **ROLES, label_delay="2d").label_delay == np.timedelta64(7, "D")


def test_no_later_row_and_no_mark_of_the_moment_changes_a_score(model):
    now = START + pd.Timedelta("50D")
    earlier, today, other = TABLE[TABLE["day"] < now], TABLE[TABLE["day"] == now], drives(1)
    changed = pd.concat([earlier, today.assign(failed=1), other[other["day"] > now]])
    found = model.predict_scores(changed.reset_index(drop=True))[len(earlier) :][: len(today)]
    assert_array_equal(found, model.predict_scores(TABLE).loc[today.index])
    assert_array_equal(found, model.predict_scores(today.drop(columns="failed"), history=earlier))


def test_evaluate_makes_labels_alike_and_leaves_out_the_days_with_only_positives(model):
    is_settled = TABLE["day"] <= TABLE["day"].max() - pd.Timedelta("5D")
    assert DATA.Y["failed"][~is_settled].sum() > 0
    for rows in (TABLE, DATA):
        positives = sk.evaluate(model, rows).to_frame()["positives"].iloc[0]
        assert positives == DATA.Y["failed"][is_settled].sum()


def test_training_leaves_those_days_out_too(model):
    is_open = TABLE["day"] > TABLE["day"].max() - pd.Timedelta("5D")
    hidden = DATA.with_label_values(DATA.Y.mask(is_open, axis=0))
    assert_array_equal(sk.train(hidden, "plain").predict_scores(TABLE), model.predict_scores(TABLE))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time_column": None}, "`horizon` needs `time_column`"),
        ({"entity": None}, "needs `entity` or `groups`"),
        ({"horizon": 5}, "must be a duration"),
        ({"horizon": "0d"}, "longer than 0"),
        ({"horizon": "100d"}, "No row is known to be without an event"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(sk.InputError, match=message):
        sk.read(TABLE, "failed", **ROLES | changes)


def test_commands_take_the_events_from_a_file(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sk.write(READINGS, "readings.csv")
    sk.write(FAILURES, "failures.csv")
    related = ["--related", "failures.csv"]
    roles = [
        "readings.csv",
        "--time-column",
        "day",
        "--entity",
        "drive",
        "--horizon",
        "5d",
        *related,
    ]
    compared = run("compare", *roles, "--methods", "plain", "--folds", "2")
    assert "within 5 days" in compared.err
    assert "--horizon 5d" in compared.out
    assert "--label-delay" not in compared.out
    run("train", *roles, "--method", "plain", "-o", "m.skw")
    assert "failures" in run("evaluate", "m.skw", "readings.csv", *related).out
    run("profile", *roles)
    run("audit", *roles)


def test_with_several_entities_the_events_are_those_of_the_first():
    table = TABLE.assign(rack=np.resize(["a", "b", "c"], len(TABLE)))
    data = sk.read(table, "failed", **ROLES | {"entity": "drive,rack"})
    assert_array_equal(data.Y, DATA.Y)
