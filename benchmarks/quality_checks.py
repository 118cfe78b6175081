"""False alarms and detections of `Model.check` on the field tables.

    python benchmarks/quality_checks.py [BATCHES]

Each table is cut into random halves, and `plain` is trained on one. Random batches of the other
should give no finding. Then each fault is put into 200 of its rows, one column at a time, and
should be found in that column.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from harness import DATA

import skewless as sk

SIZES = (1, 5, 20, 200)
LARGEST = 20_000
FAULTY_ROWS = 200
#: Where the text of another subject comes from.
OTHER_TEXT = {"goemotions": "nlupp-banking", "nlupp-banking": "goemotions"}


def read_table(name):
    return pd.read_csv(DATA / "field" / f"{name}.csv.gz").sample(frac=1, random_state=0)


def faults(name, column, kind):
    """Yield the name of each fault that suits a column, and the column with that fault."""
    yield "missing in 10%", column.mask(np.arange(len(column)) % 10 == 0)
    if kind == "number":
        yield "× 1000", column * 1000.0
        yield "÷ 1000", column / 1000
        yield "× 10", column * 10.0
        yield "− 273.15", column - 273.15
        yield "stuck", column * 0 + column.median()
    elif kind == "category":
        yield "renamed", column.replace(column.mode()[0], "renamed")
    elif kind == "ngrams":
        yield "vocabulary", column.str.lower()
    else:
        yield "vocabulary", column.str[::-1]
        other = read_table(OTHER_TEXT[name])[column.name]
        yield "vocabulary", other[: len(column)].to_numpy()


def with_many_alerts(model, rows):
    """Return a batch in which the label with most alerts is flagged far more often."""
    predicted = model.predict(rows)
    flagged = rows[predicted[predicted.sum().idxmax()] == 1]
    added = flagged.sample(FAULTY_ROWS // 4, replace=True, random_state=0)
    return pd.concat([added, rows[: FAULTY_ROWS - len(added)]])


def measure(name, n_labels, n_batches):
    """Return the batches, those with a finding, and whether each fault was caught."""
    table = read_table(name)
    half = len(table) // 2
    model = sk.train(sk.read(table[:half], labels=f"last:{n_labels}"), "plain")
    new = table[half:].iloc[:, :-n_labels]
    batches = [new.sample(size, random_state=seed) for size in SIZES for seed in range(n_batches)]
    batches.append(new[:LARGEST])
    alarms = [finding for batch in batches for finding in model.check(batch).findings[:1]]
    for finding in alarms:
        print(f"False alarm in {name}: {finding.message}", file=sys.stderr)

    caught = defaultdict(list)
    rows = new[:FAULTY_ROWS]
    for column, kind in model.schema.kinds.items():
        for fault, values in faults(name, rows[column], kind):
            findings = model.check(rows.assign(**{column: values})).findings
            caught[fault].append(any(finding.column == column for finding in findings))
            if not caught[fault][-1]:
                print(f"Missed in {name}: {fault} in {column}", file=sys.stderr)
    result = model.check(with_many_alerts(model, new[:5000]))
    caught["alert rate"].append(any(finding.kind == "alert_rate" for finding in result.findings))
    if not caught["alert rate"][-1]:
        print(f"Missed in {name}: {result.labels.max().to_dict()}", file=sys.stderr)
    return len(batches), len(alarms), caught


def main(n_batches=30):
    tables = pd.read_csv(DATA / "field" / "tables.tsv", sep="\t")
    totals = defaultdict(list)
    batches = alarms = 0
    for name, n_labels in zip(tables["name"], tables["labels"], strict=True):
        own_batches, own_alarms, caught = measure(name, n_labels, n_batches)
        batches += own_batches
        alarms += own_alarms
        for fault, outcomes in caught.items():
            totals[fault] += outcomes
    print("| rows | trials | with a finding |\n|---|--:|--:|")
    print(f"| unchanged | {batches:,} | {alarms} |")
    for fault, outcomes in totals.items():
        print(f"| {fault} | {len(outcomes)} | {sum(outcomes)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
