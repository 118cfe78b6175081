"""What top places, a cooldown and costs do on public event tables, and how long they take.

Name the parts to run, or none for all: daily, failures, money, speed.
"""

import warnings

import numpy as np
import pandas as pd
from harness import DATA, best_times, print_table, report_ratio, run_parts

import skewless as sk
from skewless.thresholds.alerts import AlertRule, Events


def read_events(name, entity, one_in=1):
    """Return the rows of one in so many of a table's entities."""
    table = pd.read_csv(DATA / f"events/{name}.csv.gz")
    return table[pd.factorize(table[entity], sort=True)[0] % one_in == 0]


def measured(model, rows, **reading):
    result = sk.evaluate(model, rows, **reading)
    return (
        result.alerts.iloc[0].to_dict() | result.labels.iloc[0][["precision", "recall"]].to_dict()
    )


def caught(figures):
    return f"{figures['entities_caught']:.0f} of {figures['entities_with_cases']:.0f}"


def daily():
    """Aim at 20 alerts a day for cancelled flights: by a rate, and by top places."""
    table = pd.read_csv(DATA / "events/flights.csv.gz")[::3]
    table = table.drop(columns=["tailnum", "dep_delay", "arr_delay", "diverted", "late_2h"])
    day = table["scheduled_utc"].str[:10]
    past, later = table[day < "2013-09"], table[day.between("2013-09", "2013-12-31")]
    data = sk.read(past, "cancelled", time_column="scheduled_utc")
    model = sk.train(data, "boosting", split="time")
    rate = 20 * day[past.index].nunique() / len(past)
    records = []
    for policy in (f"rate<={rate:.3f}", "top=20/day"):
        flags = model.retune(policy).predict(later)["cancelled"]
        counts = flags.groupby(day).sum()
        records.append(
            {
                "policy": policy,
                "alerts a day": f"{counts.mean():.1f} ({counts.min()} to {counts.max()})",
                "days with none": f"{(counts == 0).sum()} of {len(counts)}",
                "precision": later["cancelled"][flags == 1].mean(),
                "recall": flags[later["cancelled"] == 1].mean(),
            }
        )
    print_table(pd.DataFrame(records))


def money():
    table = read_events("handbook-fraud", "CUSTOMER_ID", one_in=3)
    past, later = table.query("TX_DATETIME < '2018-08'"), table.query("TX_DATETIME >= '2018-08'")
    roles = {"labels": "TX_FRAUD", "time_column": "TX_DATETIME", "label_delay": "7d"}
    entities = "CUSTOMER_ID,TERMINAL_ID"
    costs = {"cost_column": "TX_AMOUNT", "alert_cost": 5}
    records = []
    for features, data, reading in (
        ("the row alone", sk.read(past, drop=entities, **roles), {}),
        ("--entity", sk.read(past, entity=entities, **roles), {"history": past}),
    ):
        model = sk.train(data, "boosting", split="time", **costs)
        figures = measured(model, later, **reading)
        by_threshold = model.predict_scores(later, **reading)["TX_FRAUD"] > model.thresholds[0]
        records.append(
            {
                "features": features,
                "at stake": f"{figures['money_at_stake']:,.0f}",
                "saved": f"{figures['money_saved']:,.0f}",
                "alerts": f"{figures['alerts']:,.0f}",
                "saved by one threshold": f"{figures['money_saved_by_threshold']:,.0f}",
                "its alerts": f"{by_threshold.sum():,}",
            }
        )
    print_table(pd.DataFrame(records))


def failures():
    engines = read_events("cmapss-fd001", "engine").drop(columns=["rul", "split"])
    drives = read_events("backblaze-readings", "serial_number", one_in=4)
    tables = {
        "C-MAPSS": (
            sk.read(engines.query("engine <= 50"), "fails_30"),
            engines.query("50 < engine <= 100"),
            30,
        ),
        "backblaze": (
            sk.read(drives.query("date < '2015-12'"), "fails_30d"),
            drives.query("date >= '2016'"),
            "30d",
        ),
    }
    records = []
    for name, (data, later, span) in tables.items():
        model = sk.train(data, "boosting")
        for cooldown in ("off", span):
            figures = measured(model.retune(cooldown=cooldown), later)
            records.append(
                {
                    "table": name,
                    "cooldown": cooldown,
                    "alerts": f"{figures['alerts']:,.0f}",
                    "precision": figures["precision"],
                    "recall": figures["recall"],
                    "caught": caught(figures),
                    "lead time": f"{figures['lead_time']:g}",
                    "others alerted": f"{figures['entities_falsely_alerted']:.0f}",
                }
            )
    print_table(pd.DataFrame(records))


def speed(n_rows=2_000_000):
    """Pick each day's top 20 with a cooldown. The peer, pandas, picks them without one."""
    random = np.random.default_rng(0)
    time = np.datetime64("2025-01-01", "s") + random.integers(365 * 86_400, size=n_rows)
    card = np.where(random.random(n_rows) < 0.5, 1, random.integers(1, 20_000, size=n_rows))
    hashes = random.integers(2**63, size=(2, n_rows), dtype=np.uint64)
    events = Events(time, card.astype(np.uint64), None, *hashes)
    scores = random.random((n_rows, 1))
    rule = AlertRule(["top=20/day"], entity_column="card", cooldown="7d")
    by_day = pd.Series(scores[:, 0], time.astype("datetime64[D]"))
    ours, peer = best_times(
        lambda: rule.flags(scores > 0.5, scores, events),
        lambda: by_day.groupby(level=0).rank(method="first", ascending=False) <= 20,
    )
    report_ratio("top=20/day with a cooldown, against pandas without one", ours, peer, 1)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sk.InputWarning)  # these tables do drift
    run_parts(daily, failures, money, speed)
