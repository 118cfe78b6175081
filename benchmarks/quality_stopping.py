"""Which folds should stop boosting early, on tables of events.

    python benchmarks/quality_stopping.py

`boosting` learns from the earlier rows, or from half of the entities, and is scored by PR-AUC on
the rest. Its number of trees comes from one of three kinds of folds:

- random folds, whose models are averaged;
- folds of whole entities or spans of time, whose models are averaged. Skewless uses these;
- forward folds, after which one model is fitted on all training rows.
"""

import numpy as np
import pandas as pd
from harness import DATA, print_table

import skewless as sk
from skewless.classify.boosting import classifier as boosting
from skewless.classify.boosting.folds import FoldBooster, grow_in_step
from skewless.classify.boosting.table import NativeTable
from skewless.columns.encoder import TableEncoder
from skewless.splitting.splitter import Splitter

#: Each table's label, entity, time and the columns that are known only afterwards.
TABLES = {
    "sepsis": ("SepsisLabel", "patient", None, []),
    "cmapss-fd001": ("fails_30", "engine", None, ["rul", "split"]),
    "backblaze-readings": ("fails_30d", "serial_number", "date", []),
    "handbook-fraud": ("TX_FRAUD", "TERMINAL_ID", "TX_DATETIME", []),
    "flights": ("late_2h", "tailnum", "scheduled_utc", ["dep_delay", "arr_delay", "cancelled"]),
}
ROWS = 40_000
SAMPLES = 3


def sample_entities(table, entity, random):
    """Return the rows of random entities, about `ROWS` in all, and each row's entity number."""
    codes = pd.factorize(table[entity])[0]
    numbers = random.permutation(codes.max() + 1)[codes]
    kept = numbers <= numbers.max() * ROWS / len(table)
    return table[kept], numbers[kept]


def forward_then_refit(model, X, Y, splitter):
    """Return trees fitted on all rows, as many as forward folds choose."""
    table = NativeTable.of(X, model.layout, is_optional=model.layout.has_kind("fingerprint"))
    settings = model._settings(table.values.shape[1], 0)
    given = (table, table.binned(settings), Y[:, 0], np.ones(len(Y)))
    boosters = [FoldBooster(*given, f, settings) for f in splitter.folds(Y, boosting.FOLDS, 0)]
    n_trees = grow_in_step(boosters, model.max_trees, boosting.PATIENCE, 1)
    final = FoldBooster(*given, (np.arange(len(Y)), np.arange(0)), settings)
    final.grow(n_trees)
    return final.export(n_trees)


def trial(table, label, entity, time, random):
    table, entities = sample_entities(table, entity, random)
    data = sk.read(table.drop(columns=[time] if time else []), label).with_ids([entity])
    if time:
        times = pd.to_datetime(table[time]).to_numpy()
        splitter, is_train = Splitter(time=times), times <= np.sort(times)[len(times) * 2 // 3]
    else:
        splitter, is_train = Splitter(entities), entities % 2 == 0
    train, test = data.take(np.flatnonzero(is_train)), data.take(np.flatnonzero(~is_train))
    splitter = splitter.take(np.flatnonzero(is_train))
    encoder = TableEncoder.fit(train)
    X, Y = encoder.transform(train.features), train.Y.to_numpy(np.float32)[:, -1:]
    model = sk.BoostingClassifier(layout=encoder.layout(), random_state=0, n_jobs=1)
    predictors = {
        "random folds": model.fit(X, Y).export(),
        "whole entities or spans": model.fit(X, Y, groups=splitter).export(),
    }
    if time:
        predictors["forward folds"] = forward_then_refit(model, X, Y, splitter)
    truth = test.Y.to_numpy()[:, -1:]
    new_rows = encoder.transform(test.features)
    return {
        name: sk.score(truth, truth == 1, predictor.scores(new_rows))["macro_pr_auc"]
        for name, predictor in predictors.items()
    }


def main():
    rows = []
    for name, (label, entity, time, outcomes) in TABLES.items():
        table = pd.read_csv(DATA / "events" / f"{name}.csv.gz").dropna(subset=[label, entity])
        table = table.drop(columns=[*outcomes, "diverted"], errors="ignore")
        trials = [
            trial(table, label, entity, time, np.random.default_rng(seed))
            for seed in range(SAMPLES)
        ]
        tested_on = "later rows" if time else "new entities"
        rows.append({"table": name, "tested on": tested_on, **pd.DataFrame(trials).mean()})
    print_table(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
