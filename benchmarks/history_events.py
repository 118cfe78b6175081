"""What history features gain on event tables, beside features made by hand for LightGBM.

Name the parts to run, or none for all: quality, related, speed, memory, train_handbook.
"""

import subprocess
import sys
import tempfile
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from harness import DATA, best_times, print_table, report, report_footprint, report_ratio, run_parts
from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score, roc_auc_score

import skewless as sk
from skewless.history.features import Clock, Feature, compute
from skewless.history.log import EventLog


class Events(NamedTuple):
    """A table's roles, the queries for its training and test rows, and a user's own windows."""

    label: str
    time: str
    entities: list[str]
    training: str
    test: str
    windows: list
    delay: str | None = None
    outcomes: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()


TABLES = {
    "handbook-fraud": Events(
        "TX_FRAUD",
        "TX_DATETIME",
        ["CUSTOMER_ID", "TERMINAL_ID"],
        "TX_DATETIME < '2018-08-01'",
        "'2018-08-08' <= TX_DATETIME < '2018-08-15' and not is_blocked",
        ["1D", "7D", "30D"],
        delay="7D",
    ),
    # A blank plane means that the flight was cancelled, so planes are left out.
    "flights": Events(
        "cancelled",
        "scheduled_utc",
        ["origin", "carrier"],
        "scheduled_utc < '2013-09-01'",
        "scheduled_utc >= '2013-09-01'",
        ["3h", "1D", "7D"],
        delay="3h",
        outcomes=("dep_delay",),
        dropped=("tailnum", "arr_delay", "diverted", "late_2h"),
    ),
    "backblaze-readings": Events(
        "fails_30d",
        "date",
        ["serial_number"],
        "date < '2015-12-01'",
        "date >= '2016'",
        ["7D", "30D"],
    ),
    "sepsis": Events(
        "SepsisLabel",
        "ICULOS",
        ["patient"],
        "patient.str[-1] < '5'",
        "patient.str[-1] >= '5'",
        [6, 24],
    ),
    "cmapss-fd001": Events(
        "fails_30",
        "cycle",
        ["engine"],
        "engine <= 100",
        "engine > 100",
        [5, 30],
        dropped=("rul", "split"),
    ),
}


def read_events(name, about):
    table = pd.read_csv(DATA / f"events/{name}.csv.gz").drop(columns=list(about.dropped))
    if table[about.time].dtype.kind != "i":
        table[about.time] = pd.to_datetime(table[about.time]).dt.tz_localize(None)
    return table.sort_values(about.time, kind="stable", ignore_index=True)


def blocked_cards(table):
    """Mark the rows whose card had a fraud since 07-25, and eight or more days before."""
    day = table["TX_DATETIME"].dt.floor("D")
    frauds = day.where((table["TX_FRAUD"] == 1) & (day >= "2018-07-25"))
    return frauds.groupby(table["CUSTOMER_ID"]).transform("min") <= day - pd.Timedelta("8D")


def card_precision(rows, scores):
    """Return the daily share of compromised cards among the 100 highest not yet caught."""
    caught, shares = set(), []
    for _, day in rows.assign(score=scores).groupby(rows["TX_DATETIME"].dt.date):
        cards = day.groupby("CUSTOMER_ID")[["score", "TX_FRAUD"]].max()
        top = cards.drop(list(caught), errors="ignore").nlargest(100, "score")
        caught |= set(top.index[top["TX_FRAUD"] == 1])
        shares.append(top["TX_FRAUD"].mean())
    return np.mean(shares)


def by_hand(table, about):
    """Return the row's own columns, with counts, rolling means, ratios and delayed rates."""
    late = [about.label, *about.outcomes]
    own = table.drop(columns=[about.time, *late])
    numbers = [name for name in own.select_dtypes("number") if name not in about.entities]
    made = {name: own[name].astype("category") for name in own.select_dtypes(exclude="number")}
    made = {name: cells for name, cells in made.items() if len(cells.cat.categories) < 200}
    made |= {name: own[name] for name in numbers}
    is_date = table[about.time].dtype.kind == "M"
    made["clock"] = table[about.time].dt.hour if is_date else table[about.time]
    frame = pl.from_pandas(table)
    for entity in about.entities:
        for window in about.windows:
            span = window.lower() if is_date else f"{window}i"
            means = rolled(frame, about, entity, numbers, span)
            made |= {f"{entity} {window} {name}": means[name] for name in means}
            if about.delay:
                rates = rolled(frame, about, entity, late, span, about.delay.lower())
                made |= {f"{entity} {window} past {name}": rates[name] for name in rates}
        for name in numbers:
            made[f"{entity} ratio {name}"] = table[name] / means[name].replace(0, np.nan)
            if table[name].isna().any():
                made[f"{entity} last {name}"] = table.groupby(entity)[name].ffill()
    return pd.DataFrame(made)


def rolled(frame, about, entity, columns, span, delay=None):
    """Count each row's window and average it, with polars."""
    frame = frame.with_row_index("position").sort(entity, about.time)
    offset = f"-{span}{delay or ''}"
    windows = frame.rolling(about.time, period=span, offset=offset, group_by=entity)
    means = windows.agg(pl.len().alias("rows"), pl.col(columns).mean())
    means = means.sort(entity, about.time).drop(entity, about.time)
    return means.to_pandas().set_axis(frame["position"].to_numpy()).sort_index()


def hand_model():
    return LGBMClassifier(n_estimators=400, learning_rate=0.03, min_child_weight=1, verbose=-1)


def scores_of_each_method(table, about, is_training, is_test):
    is_known = table[about.label].notna()
    training = table[is_training]
    how = {"labels": about.label, "time_column": about.time, "label_delay": about.delay}
    alone = sk.train(sk.read(training, drop=list(about.outcomes), **how), "boosting")
    yield "the row alone", alone.predict_scores(table[is_test]).iloc[:, -1].to_numpy()

    X = by_hand(table, about)
    rival = hand_model()
    rival.fit(X[is_training & is_known], table[about.label][is_training & is_known])
    yield "by hand", rival.predict_proba(X[is_test])[:, 1]

    data = sk.read(training, entity=about.entities, outcomes=list(about.outcomes), **how)
    scores = sk.train(data, "boosting").predict_scores(table[is_test], history=table[~is_test])
    yield "--entity", scores.iloc[:, -1].to_numpy()


def quality():
    warnings.simplefilter("ignore", sk.InputWarning)  # these tables do drift
    records = []
    for name, about in TABLES.items():
        table = read_events(name, about)
        is_fraud = name == "handbook-fraud"
        marked = table.assign(is_blocked=blocked_cards(table)) if is_fraud else table
        is_test = marked.eval(about.test, engine="python") & table[about.label].notna()
        is_training = table.eval(about.training, engine="python")
        rows = table[is_test]
        record = {"table": name}
        for method, scores in scores_of_each_method(table, about, is_training, is_test):
            record[method] = average_precision_score(rows[about.label], scores)
        if is_fraud:
            precision = card_precision(rows, scores)
            ours = record["--entity"]
            report("handbook-fraud, PR-AUC", f"{ours:.3f}", "0.70", ours >= 0.7)
            report("card precision at 100", f"{precision:.3f}", "0.29", precision >= 0.29)
        records.append(record)
    print_table(pd.DataFrame(records))


def related():
    """Predict a top-three qualifying from a table that has no features of its own."""
    warnings.simplefilter("ignore", sk.InputWarning)
    table = pd.read_csv(DATA / "events/f1-top3.csv.gz", parse_dates=["date"])
    split = table.pop("split")
    training, test = table[split == "train"], table[split == "test"]
    names = ("results", "qualifying", "driver-standings", "drivers")
    paths = [DATA / f"events/f1-{name}.csv.gz" for name in names]

    X = related_by_hand(table, paths[:3])
    rival = hand_model().fit(X[split == "train"], training["top3"])
    theirs = roc_auc_score(test["top3"], rival.predict_proba(X[split == "test"])[:, 1])
    how = {"time_column": "date", "entity": "driverId", "label_delay": "30d"}
    model = sk.train(sk.read(training, "top3", related=paths, **how))
    ours = roc_auc_score(test["top3"], model.predict_scores(test, history=table, related=paths))
    report("f1-top3, AUC", f"{ours:.3f} (by hand {theirs:.3f})", "0.86", ours >= 0.86)


def related_by_hand(table, paths):
    """Return each driver's mean positions and points over the last 1, 3 and 10 races."""
    made = table[["date", "driverId"]].reset_index().sort_values("date")
    for path in paths:
        log = pd.read_csv(path, parse_dates=["date"], date_format="ISO8601")
        log = log.sort_values("date", ignore_index=True)
        numbers = log.filter(["position", "grid", "points", "wins"]).groupby(log["driverId"])
        means = [
            numbers.rolling(n, min_periods=1).mean().droplevel(0).add_suffix(f" {n} {path.stem}")
            for n in (1, 3, 10)
        ]
        log = pd.concat([log[["date", "driverId"]], *means], axis=1)
        made = pd.merge_asof(made, log, on="date", by="driverId", allow_exact_matches=False)
    return made.set_index("index").sort_index().drop(columns=["date", "driverId"]).to_numpy()


def payments(n_rows):
    """Return 116 days of payments, of which one card has half."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "card": np.where(random.random(n_rows) < 0.5, 0, random.integers(20_000, size=n_rows)),
            "terminal": random.integers(50_000, size=n_rows),
            "time": np.sort(random.integers(10**7, size=n_rows)),
            "amount": random.lognormal(size=n_rows),
            "fraud": (random.random(n_rows) < 0.01).astype(np.int8),
        }
    )


def builders(n_rows):
    """Return what builds counts and means over three windows: our way, and with polars."""
    table = payments(n_rows)
    windows = [86_400 * days for days in (1, 7, 30)]
    log = EventLog(table["time"].to_numpy(float), table[["card", "amount"]], pd.DataFrame())
    features = [
        Feature(f"{s}{w}", "card", s, w, "amount") for w in windows for s in ("count", "mean")
    ]
    frame = pl.from_pandas(table).with_columns(one=1)
    columns = [
        rolling("time", f"{window}i", closed="left").over("card").alias(f"{at}{window}")
        for window in windows
        for at, rolling in enumerate(
            [pl.col("one").rolling_sum_by, pl.col("amount").rolling_mean_by]
        )
    ]
    return lambda: compute(features, log, n_rows, Clock()), lambda: frame.select(columns)


def speed():
    ours, peer, of_a_quarter = best_times(*builders(2_000_000), builders(500_000)[0])
    report_ratio("six features of two million rows, against polars", ours, peer, 1)
    growth = ours / of_a_quarter
    report("four times the rows", f"{growth:.1f}× the time", "5×", growth <= 5)


def read_ten_million():
    table = payments(10_000_000)
    table["time"] = table["time"].to_numpy().astype("datetime64[s]")
    sk.read(table, "fraud", time_column="time", entity="card,terminal", label_delay="7d")


def memory():
    report_footprint("the history of ten million rows", read_ten_million, gigabytes=8)


def train_handbook():
    """Time the whole default command, beside LightGBM on features made by hand."""
    about = TABLES["handbook-fraud"]
    command = [sys.executable, "-m", "skewless", "train", DATA / "events/handbook-fraud.csv.gz"]
    command += ["--labels", about.label, "--time-column", about.time, "--label-delay", about.delay]

    def ours():
        with tempfile.TemporaryDirectory() as folder:
            output = ["--entity", ",".join(about.entities), "-o", f"{folder}/model.skw"]
            subprocess.run([*command, *output], check=True, capture_output=True)

    def theirs():
        table = read_events("handbook-fraud", about)
        hand_model().fit(by_hand(table, about), table[about.label])

    seconds, peer = best_times(ours, theirs, rounds=1)
    figure = f"{seconds:.0f} s (by hand {peer:.0f} s)"
    report("train on all of handbook-fraud", figure, "180 s", seconds < 180)


if __name__ == "__main__":
    run_parts(quality, related, speed, memory, train_handbook)
