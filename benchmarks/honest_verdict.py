"""Whether what `compare` and `evaluate` print can be believed, by simulation.

    python benchmarks/honest_verdict.py [equal_methods] [false_alarms] [training_rows]

`equal_methods` gives seven methods a column each, and every column is equally useful, so "better"
is always wrong. `false_alarms` sets the comparison's count beside that of its own command.
`training_rows` tries the sketch by which `evaluate` recognises them.
"""

import numpy as np
import pandas as pd
from harness import DATA, print_table, report, run_parts
from sklearn.base import BaseEstimator, ClassifierMixin

import skewless as sk
from skewless.model.provenance import RowSketch
from skewless.table.table import Table

METHODS = 7
ROWS = 600
TABLES = 200
RIVALS = METHODS - 1


class OneColumn(ClassifierMixin, BaseEstimator):
    """Flags the rows beyond the midpoint between the two classes' means of one column."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.middle_ = np.mean([X[y == value, self.column].mean() for value in self.classes_])
        return self

    def decision_function(self, X):
        return X[:, self.column] - self.middle_

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def equal_columns(random, rows_each=1, lead=0.0):
    """Return rows whose columns all tell the label equally well, but for the last one's `lead`.

    The rows of an entity share their label and half of the variance of their columns.
    """
    entity = np.arange(ROWS) // rows_each
    y = (random.random(ROWS) < 0.15)[entity]
    noise = random.normal(size=(ROWS, METHODS))[entity] + random.normal(size=(ROWS, METHODS))
    signal = 1 + lead * (np.arange(METHODS) == METHODS - 1)
    table = pd.DataFrame(noise / np.sqrt(2) + y[:, None] * signal).add_prefix("x")
    return table.assign(y=y.astype(int), entity=entity, day=np.arange(ROWS))


def compare_columns(random, splits, lead):
    reading = {"drop": ["entity", "day"]}
    how = {"split": "random"}
    rows_each = 1
    if splits == "5 folds by entity":
        reading = {"drop": ["day"], "groups": "entity"}
        rows_each = 4
    elif splits == "5 steps in time":
        reading = {"drop": ["entity"], "time_column": "day"}
        how = {"split": "time"}
    elif splits == "5 folds, 3 times":
        how["repeats"] = 3
    elif splits == "a test set":
        how["test"] = equal_columns(random, lead=lead)
    data = sk.read(equal_columns(random, rows_each, lead), "y", **reading)
    methods = {f"x{column}": OneColumn(column) for column in range(METHODS)}
    return sk.compare(data, methods, tune_thresholds=False, n_jobs=1, **how)


def equal_methods():
    """Count the verdicts of "better", with equal methods and with one that is truly better."""
    random = np.random.default_rng(0)
    shares = {}
    for splits in (
        "5 folds",
        "5 folds, 3 times",
        "5 folds by entity",
        "5 steps in time",
        "a test set",
    ):
        wrong, uncorrected = [], []
        for _ in range(TABLES):
            result = compare_columns(random, splits, 0)
            best = result.standings().set_index("method").loc[result.verdict.best]
            wrong.append(result.verdict.outcome == "better")
            uncorrected.append(best["p_value"] / (RIVALS / 2) < 0.05)
        right = [
            compare_columns(random, splits, 1).verdict.outcome == "better"
            for _ in range(TABLES // 4)
        ]
        shares[splits] = {
            "equal methods": np.mean(wrong),
            "the same, uncorrected": np.mean(uncorrected),
            "one is better": np.mean(right),
        }
    table = pd.DataFrame(shares).T
    print_table(table.reset_index(names="splits"))
    worst = table["equal methods"].max()
    report('"better" among equal methods', f"{worst:.1%}", "at most 5%", worst <= 0.05)


def with_a_hopeless_label(seed):
    """Return the sample table, with one more rare label that is pure noise."""
    table = sk.make_sample(4000, random_state=seed)
    is_drawn = np.random.default_rng(seed).random(len(table)) < 0.004
    tags = table["faults"].mask(is_drawn, (table["faults"] + "|chance").str.lstrip("|"))
    return table.assign(faults=tags)


def per_100_cases(labels):
    positives, flagged, found = labels[["positives", "flagged", "true_positives"]].sum()
    return 100 * (flagged - found) / positives


def false_alarms():
    """Count false alarms for 100 real cases, in the verdict and from the model that it trains."""
    machines = {"labels": "TWF,HDF,PWF,OSF,RNF", "drop": "Machine failure"}
    tables = {
        "ai4i2020": (sk.read(DATA / "formats" / "ai4i2020.csv", **machines), None),
        "made up": (sk.read(with_a_hopeless_label(0), "faults"), with_a_hopeless_label(1)),
    }
    counts = {}
    for name, (data, new_rows) in tables.items():
        for method in ("boosting", "auto"):
            model = sk.train(data, method)
            counts[name, method] = {
                "compare": per_100_cases(sk.compare(data, [method]).verdict.labels),
                "train": per_100_cases(model.to_frame()),
            }
            if new_rows is not None:
                counts[name, method]["new rows"] = per_100_cases(
                    sk.evaluate(model, new_rows).labels
                )
    print_table(pd.DataFrame(counts).T.reset_index(names=["table", "method"]))


def training_rows():
    """Count how often shuffled training rows are noticed among new ones."""
    random = np.random.default_rng(0)
    kinds = {
        "numbers": lambda rows: random.normal(size=(rows, 6)),
        "6 columns of 4 categories": lambda rows: random.integers(4, size=(rows, 6)),
    }
    shares = {}
    for kind, draw in kinds.items():
        for old, new in ((0, 2000), (50, 0), (500, 1500), (2000, 0), (2000, 20_000)):
            noticed = []
            for _ in range(TABLES):
                training = draw(2000)
                rows = random.permutation(np.vstack([training[:old], draw(new)]))
                sketch = RowSketch.of(Table.of(training, None))
                noticed.append(sketch.count_in(Table.of(rows, None)) > 0)
            shares.setdefault(kind, {})[f"{old:,} training rows, {new:,} new"] = np.mean(noticed)
    print_table(pd.DataFrame(shares).reset_index(names="rows"))


if __name__ == "__main__":
    run_parts(equal_methods, false_alarms, training_rows)
