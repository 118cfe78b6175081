"""How well a model's scores tell its training rows from other rows of the same table.

The attacker knows a row and its label, and guesses that it was a training row if the model fits it
well (Yeom, Giacomelli, Fredrikson and Jha, "Privacy Risk in Machine Learning"). The figure is the
AUC of that guess among a label's positives, and among its negatives, as a mean over the labels.
"""

import warnings

import numpy as np
import pandas as pd
from harness import DATA, print_table
from sklearn.metrics import roc_auc_score

import skewless as sk

TABLES = {
    "kc1": ("field/kc1.csv.gz", "target"),
    "emotions": ("multilabel/emotions.arff", None),
    "medical": ("multilabel/medical.arff", None),
}
METHODS = ["auto", "boosting", "plain"]
#: A label counts if it has this many rows of the class on each side.
FEWEST_ROWS = 10


def attack(Y, scores, is_member, value):
    """Return the attack's mean AUC among the rows whose label has this value."""
    aucs = []
    for y, score in zip(Y.T, scores.T, strict=True):
        rows = y == value
        if np.bincount(is_member[rows], minlength=2).min() >= FEWEST_ROWS:
            aucs.append(roc_auc_score(is_member[rows], score[rows] if value else -score[rows]))
    return np.mean(aucs)


def main():
    rows = []
    for name, (path, labels) in TABLES.items():
        data = sk.read(DATA / path, labels)
        is_member = np.random.default_rng(0).random(len(data)) < 0.5
        rows.append({"table": name, "training rows": is_member.sum()})
        for method in METHODS:
            model = sk.train(data.take(np.flatnonzero(is_member)), method, split="random", n_jobs=1)
            scores = model.predict_scores(data).to_numpy()
            aucs = [attack(data.Y.to_numpy(), scores, is_member, value) for value in (1, 0)]
            rows[-1][method] = "{:.2f}, {:.2f}".format(*aucs)
    print_table(pd.DataFrame(rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
