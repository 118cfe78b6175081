"""How well `audit` finds planted wrong labels, beside cleanlab's multi-label ranking.

Each table is cut to `ROWS`, and gets one error in 5% of its rows (but in at most a fifth of those
that have a tag), once for each kind of error. A ranking is scored by average precision. Errors that
the table had before count as false alarms for all alike.

    python benchmarks/quality_audit.py [SEED ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from cleanlab.multilabel_classification import rank
from harness import print_table, report
from planted_errors import KINDS, encoded, plant, read_table, subsample
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

import skewless as sk
from skewless.workflow.audit import Evidence, suspect

TEXTS = ("nlupp-banking", "goemotions", "medical", "enron")
NUMBERS = ("emotions", "yeast", "scene-train", "ai4i2020")
ROWS = dict.fromkeys(TEXTS + NUMBERS, 2500) | {"ai4i2020": 5000}
RARE = 0.02
OURS = "audit"
RIVAL = "cleanlab, logistic"


def logistic_probabilities(data, seed):
    """Cross-validate a logistic model per label, on TF-IDF or on standardised numbers."""
    X = encoded(data)
    X = X if sparse.issparse(X) else StandardScaler().fit_transform(X)
    model = OneVsRestClassifier(LogisticRegression(max_iter=200))
    folds = sk.MultilabelStratifiedKFold(5, shuffle=True, random_state=seed)
    return cross_val_predict(model, X, data.Y.to_numpy(), cv=folds, method="predict_proba")


def by_cleanlab(Y, probabilities):
    """Return its suspicion of each row, and of each cell."""
    tags = [np.flatnonzero(row).tolist() for row in Y]
    by_row = rank.get_label_quality_scores(tags, probabilities)
    return -by_row, -rank.get_label_quality_scores_per_class(tags, probabilities)


def trial(data, kind, seed):
    """Plant one kind of error, and yield a record for each ranking."""
    truth = data.Y.to_numpy()
    count = int(min(0.05 * len(data), 0.2 * truth.any(axis=1).sum()))
    Y = plant(data, kind, count, np.random.default_rng(seed))
    noisy = data.with_label_values(Y)
    result = sk.audit(noisy, random_state=seed, n_jobs=1)
    scores = result.scores.to_numpy()
    held_out = result.held_out_scores.to_numpy()
    no_neighbors = suspect(Evidence(Y.astype(np.float32), held_out, None, None, False), 1).wrong
    rankings = {
        RIVAL: by_cleanlab(Y, logistic_probabilities(noisy, seed)),
        "cleanlab, our scores": by_cleanlab(Y, held_out.astype(float)),
        "audit without neighbours": (no_neighbors.max(axis=1), no_neighbors),
        OURS: (scores.max(axis=1), scores),
    }
    wrong = truth != Y
    is_rare_and_right = (Y == 1) & ~wrong & (truth.mean(axis=0) < RARE)
    for name, (by_row, by_cell) in rankings.items():
        top = np.argsort(-by_cell, axis=None)[: wrong.sum()]
        yield {
            "kind": kind,
            "ranking": name,
            "rows": average_precision_score(wrong.any(axis=1), by_row),
            "cells": average_precision_score(wrong.ravel(), by_cell.ravel()),
            "rare": is_rare_and_right.ravel()[top].mean(),
            "estimated": result.estimated_wrong / wrong.sum(),
        }


def main(seeds):
    records = []
    for name, rows in ROWS.items():
        for seed in seeds:
            data = subsample(read_table(name), rows, np.random.default_rng(seed))
            records += [one | {"table": name} for kind in KINDS for one in trial(data, kind, seed)]
        print(name, file=sys.stderr)
    records = pd.DataFrame(records)

    def means(by, measure):
        return records.pivot_table(measure, by, "ranking", sort=False)

    overall = records.groupby("ranking", sort=False)[["rows", "cells"]].mean()
    totals = overall.T.rename(index="all, by {}".format)
    table = pd.concat([means("table", "rows"), means("kind", "rows"), totals])
    print_table(table.rename_axis("average precision").reset_index())
    rare = means("table", "rare").rename_axis("share of the top that is right, rare tags")
    print_table(rare.reset_index())
    estimates = records.groupby("table", sort=False)["estimated"].mean()
    print_table(estimates.rename("estimated / planted").reset_index())
    for measure, gain in (overall.loc[OURS] - overall.loc[RIVAL]).items():
        report(f"gain over {RIVAL}, by {measure}", f"{gain:.3f}", 0.05, gain >= 0.05)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # a rare label may be absent from a fold
    main([int(seed) for seed in sys.argv[1:]] or [0])
