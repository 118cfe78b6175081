"""`AutoClassifier` beside four strong peers, on the first half split of the twelve sets."""

import contextlib
import io
import time

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from harness import print_table, report, report_ratio
from libmultilabel import linear
from paper_sets import SETS, halves
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

import skewless as sk
from skewless.core.arrays.targets import check_target
from skewless.metrics.prediction import measure
from skewless.thresholds.held_out import HeldOutScores, ScoreScale

MEASURES = ["macro_f1", "label_ranking_average_precision"]


def auto(X, Y, X_test):
    model = sk.AutoClassifier(random_state=0).fit(X, Y)
    return model.predict_scores(X_test), model.thresholds_


def tuned(probabilities):
    """Give a peer thresholds from three inner folds, as our other classifiers get."""

    def run(X, Y, X_test):
        held_out = np.empty(Y.shape)
        for train, test in sk.MultilabelStratifiedKFold(3, random_state=0).split(X, Y):
            held_out[test] = probabilities(X[train], Y[train], X[test])
        tuning = HeldOutScores.of(check_target(Y), held_out, ScoreScale(0.5))
        return probabilities(X, Y, X_test), tuning.f1_thresholds

    return run


def xgboost(X, Y, X_test):
    return XGBClassifier().fit(X, Y).predict_proba(X_test)


def catboost(X, Y, X_test):
    """Its default 1,000 rounds would take hours here, most of all on the three widest sets."""
    quick = {"iterations": 300, "learning_rate": 0.1, "border_count": 32}
    if X.shape[1] * Y.shape[1] > 10_000:
        quick |= {"iterations": 150, "learning_rate": 0.2, "depth": 4}
    model = CatBoostClassifier(
        loss_function="MultiLogloss", verbose=False, allow_writing_files=False, **quick
    )
    return model.fit(X, Y).predict_proba(X_test)


def forest(X, Y, X_test):
    trees = RandomForestClassifier(class_weight="balanced")
    return sk.PerLabelClassifier(trees, random_state=0, n_jobs=-1).fit(X, Y).predict_proba(X_test)


class Labels(sparse.csr_matrix):
    """LibMultiLabel 0.10 orders labels by `sum(axis=2)`, which today's SciPy refuses."""

    def sum(self, axis=None, dtype=None, out=None):
        return np.ravel(super().sum(0)) if axis == 2 else super().sum(axis, dtype, out)

    def tocsc(self, copy=False):
        return self


def libmultilabel(X, Y, X_test):
    """Its thresholds are added to the intercepts, so its scores turn at 0."""
    with contextlib.redirect_stderr(io.StringIO()):
        model = linear.train_thresholding(
            Labels(Y.astype(int)), sparse.csr_matrix(X), options="-s 2 -B 1 -q"
        )
    return model.predict_values(sparse.csr_matrix(X_test)), 0


METHODS = {
    "auto": auto,
    "XGBoost": tuned(xgboost),
    "CatBoost": tuned(catboost),
    "random forest": tuned(forest),
    "LibMultiLabel": libmultilabel,
}


def main():
    auto(*next(halves("emotions", 1))[:3])  # loads the kernels
    records = []
    splits = {name: next(halves(name, 1)) for name in SETS}
    for method, run in METHODS.items():
        for name, (X, Y, X_test, Y_test) in splits.items():
            start = time.perf_counter()
            scores, thresholds = run(X, Y, X_test)
            seconds = time.perf_counter() - start
            measures = measure(Y_test, scores > thresholds, np.asarray(scores), [""] * Y.shape[1])
            records.append({"dataset": name, "method": method, "seconds": seconds} | measures)
            print(
                name,
                method,
                f"{seconds:.1f} s",
                *(f"{measures[m]:.3f}" for m in MEASURES),
                flush=True,
            )

    by_method = pd.DataFrame(records).groupby("method", sort=False)
    table = by_method[MEASURES].mean().join(by_method["seconds"].sum())
    print_table(table.reset_index())
    for name in MEASURES:
        ours, best = table.loc["auto", name], table[name].drop("auto").max()
        report(name, f"{ours:.3f}", f"above {best:.3f}", ours > best)
    report_ratio("time against XGBoost", *table.loc[["auto", "XGBoost"], "seconds"], 3)


if __name__ == "__main__":
    main()
