"""Whether `train`, with no flags, tells the truth on tables with time and entities.

Name the parts to run, or none for all: events, field.
"""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import DATA, print_table, report, run_parts
from sklearn.metrics import average_precision_score

import skewless as sk
from skewless.workflow.split import choose_split

#: Training takes whole entities with about this many rows, and the truth is measured on more.
TRAINING_ROWS = 30_000
TEST_ROWS = 100_000
FORMS = ("as given", "shuffled", "renamed")


class Events(NamedTuple):
    """A table, and the queries for the rows that training is given and for those that follow."""

    labels: list[str]
    entity: str
    before: str
    after: str
    outcomes: tuple[str, ...] = ()


TABLES = {
    "handbook-fraud": Events(
        ["TX_FRAUD"], "TERMINAL_ID", "TX_DATETIME < '2018-08-01'", "TX_DATETIME >= '2018-08-08'"
    ),
    "flights": Events(
        ["cancelled", "diverted", "late_2h"],
        "flight",
        "scheduled_utc < '2013-09'",
        "scheduled_utc >= '2013-09'",
        ("dep_delay", "arr_delay"),
    ),
    "backblaze-readings": Events(
        ["fails_30d"], "serial_number", "date < '2015-12'", "date >= '2016'"
    ),
    "sepsis": Events(["SepsisLabel"], "patient", "patient.str[-1] < '5'", "patient.str[-1] >= '5'"),
    "cmapss-fd001": Events(
        ["fails_30"], "engine", "split == 'train'", "split == 'test'", ("rul", "split")
    ),
    "f1-top3": Events(["top3"], "driverId", "split != 'test'", "split == 'test'", ("split",)),
}


def training_and_test(table, events, form, seed):
    """Draw entities to train on, and return their rows and the rows that come after."""
    if "tailnum" in table:  # a flight with no plane was cancelled, so the blank is an outcome too
        table = table.assign(tailnum=table["tailnum"].fillna(table["tailnum"].ffill()))
    random = np.random.default_rng(seed)
    codes = pd.factorize(table[events.entity])[0]
    draws = pd.Series(random.random(codes.max() + 1)[codes], table.index)
    parts = []
    for query, most in ((events.before, TRAINING_ROWS), (events.after, TEST_ROWS)):
        rows = table.query(query).drop(columns=list(events.outcomes))
        parts.append(rows[draws[rows.index] < most / len(rows)])
    if form == "shuffled":
        parts[0] = parts[0].sample(frac=1, random_state=seed)
    if form == "renamed":
        names = {name: f"c{at}" for at, name in enumerate(table) if name not in events.labels}
        parts = [part.rename(columns=names) for part in parts]
    return parts


def cpu_seconds(work):
    start = time.process_time()
    return work(), time.process_time() - start


def measure(name, form, training, test, labels):
    """Yield, for each label, what training printed and what was true afterwards."""
    data = sk.read(training, labels=labels)
    model, training_seconds = cpu_seconds(lambda: sk.train(data, "boosting", n_jobs=1))
    choice, deciding_seconds = cpu_seconds(lambda: choose_split(data))
    shuffling = sk.train(data, "boosting", split="random", n_jobs=1) if form == FORMS[0] else None
    scores = model.predict(test.drop(columns=labels), scores=True)
    for at, printed in enumerate(model.to_frame().itertuples()):
        known = test[printed.name].notna().to_numpy()
        yield {
            "table": name,
            "label": printed.name,
            "form": form,
            "folds by": choice.summary.kind,
            "random folds": shuffling.to_frame()["pr_auc"][at] if shuffling else np.nan,
            "printed": printed.pr_auc,
            "low": printed.pr_auc_low,
            "high": printed.pr_auc_high,
            "truth": average_precision_score(
                test[printed.name][known], scores[f"{printed.name}_score"][known]
            ),
            "deciding": deciding_seconds / training_seconds,
        }


def events():
    records = []
    for name, about in TABLES.items():
        table = pd.read_csv(DATA / f"events/{name}.csv.gz")
        for seed, form in enumerate(FORMS):
            records += measure(
                name, form, *training_and_test(table, about, form, seed), about.labels
            )
    cases = pd.DataFrame(records)
    print_table(cases)
    covered = cases["truth"].between(cases["low"], cases["high"])
    figure = f"{covered.sum()} of {len(cases)}"
    report("intervals that cover the truth", figure, "4 in 5", covered.mean() >= 0.8)
    flattering = int((cases["printed"] > 1.4 * cases["truth"] + 0.02).sum())
    report("figures above 1.4 × truth + 0.02", flattering, "none", not flattering)
    share = cases["deciding"].max()
    report("deciding, as a share of boosting's time", f"{share:.0%}", "20%", share <= 0.2)


def field():
    """Independent tables must keep random folds, and so their scores."""
    counts = pd.read_csv(DATA / "field/tables.tsv", sep="\t", index_col=0)["labels"]
    records = []
    for name, n_labels in counts.items():
        data = sk.read(DATA / f"field/{name}.csv.gz", f"last:{n_labels}")
        choose_split(data)  # loads the compiled code
        choice, seconds = cpu_seconds(lambda data=data: choose_split(data))
        share = np.nan
        if len(data.feature_names) > 1:  # one text or molecule leaves nothing to examine
            share = seconds / cpu_seconds(lambda data=data: sk.train(data, n_jobs=1))[1]
        is_unchanged = choice.splitter.is_random and choice.data.kinds == data.kinds
        records.append((name, is_unchanged, seconds, share))
    tables = pd.DataFrame(records, columns=["table", "random folds", "seconds", "deciding"])
    print_table(tables)
    kept = tables["random folds"]
    report("tables that keep random folds", f"{kept.sum()} of {len(kept)}", "all", kept.all())
    share = tables["deciding"].max()
    report("deciding, as a share of auto's time", f"{share:.0%}", "20%", share <= 0.2)


if __name__ == "__main__":
    run_parts(events, field)
