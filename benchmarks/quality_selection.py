"""AUC with a tenth of the columns, for both strategies and their rivals, on the same folds.

Every selector sees the training rows of a fold alone. A rival that takes one target scores each
label in turn, and the labels count equally. It takes about ten minutes on one core.
"""

import time
import warnings

import numpy as np
import pandas as pd
from harness import DATA, SELECTION_SETS, print_table, read_selection_set, report
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

import skewless as sk

MULTILABEL_SETS = {
    "medical": "medical.arff",
    "enron": "enron.arff",
    "llog": "llog.arff",
    "slashdot": "SLASHDOT-F.arff",
}
#: These played no part in designing the greedy strategy.
UNSEEN_SETS = {
    "scene": ["scene-train.arff", "scene-test.arff"],
    "rcv1": "rcv1subset1_top944.mat",
    "corel5k": "Corel5k-sparse.arff",
}
FEWEST_POSITIVES = 20
MOST_LABELS = 20
MOST_ROWS = 3000
BORUTA_ROUNDS = 10


def load(name):
    """Return X, a 0/1 column per label or class, and the target as a selector takes it."""
    if name in SELECTION_SETS:
        data = read_selection_set(name)
    else:
        files = np.atleast_1d((MULTILABEL_SETS | UNSEEN_SETS)[name])
        data = sk.read([DATA / "multilabel" / file for file in files])
    rows = np.sort(np.random.default_rng(0).permutation(len(data))[:MOST_ROWS])
    X = (data.X.toarray() if sparse.issparse(data.X) else data.X.to_numpy(float))[rows]
    Y = data.Y.to_numpy(int)[rows]
    if name in SELECTION_SETS:
        return X, Y[:, 1:] if Y.shape[1] == 2 else Y, Y.argmax(axis=1)
    by_count = np.argsort(Y.sum(axis=0), kind="stable")
    usable = by_count[Y.sum(axis=0)[by_count] >= FEWEST_POSITIVES]
    evenly = np.linspace(0, len(usable) - 1, min(len(usable), MOST_LABELS)).astype(int)
    return X, Y[:, usable[evenly]], Y[:, usable[evenly]]


def folds(y):
    """Three folds, or five folds three times where the rows are few."""
    n_splits, repeats = (5, 3) if len(y) < 200 else (3, 1)
    for seed in range(repeats):
        yield from sk.MultilabelStratifiedKFold(n_splits, random_state=seed).split(y, y)


def compact(X):
    return sparse.csr_matrix(X) if np.mean(X != 0) < 0.1 else X


def f_scores(X, y):
    with warnings.catch_warnings(action="ignore"):  # of constant columns
        scores = [f_classif(X, column)[0] for column in y.reshape(len(y), -1).T]
    return np.nan_to_num(scores, posinf=1e6).mean(axis=0)


def anova(X, Y, y, count):
    return np.argsort(-f_scores(X, y))[:count]


def mrmr(X, Y, y, count):
    """mrmr-selection's default, F over mean |r|, in NumPy: the package takes minutes per fold."""
    relevance = f_scores(X, y)
    standard = StandardScaler().fit_transform(X).astype(np.float32)
    total = np.zeros(X.shape[1])
    chosen = []
    for _ in range(count):
        merit = relevance / (total / len(chosen) if chosen else 1)
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        total += np.maximum(np.abs(standard[:, chosen[-1]] @ standard) / len(X), 0.001)
    return chosen


def boruta(X, Y, y, count):
    """Kursa and Rudnicki's rounds against shuffled copies, with one forest for all labels.

    To give a fixed size, columns rank by how often they beat the best copy, then by importance.
    """
    random = np.random.default_rng(0)
    importances = []
    for seed in range(BORUTA_ROUNDS):
        forest = RandomForestRegressor(50, max_depth=7, max_features="sqrt", random_state=seed)
        both = compact(np.hstack([X, random.permuted(X, axis=0)]))
        forest.fit(both, StandardScaler().fit_transform(Y).squeeze())
        importances.append(forest.feature_importances_)
    real, shadow = np.hsplit(np.array(importances), 2)
    wins = (real > shadow.max(axis=1, keepdims=True)).sum(axis=0)
    return np.lexsort((-real.mean(axis=0), -wins))[:count]


def boosting(X, Y, y, count):
    """LightGBM's total gain, as a share of each label's."""
    model = LGBMClassifier(
        n_estimators=60,
        num_leaves=15,
        min_child_samples=5,
        colsample_bytree=0.5,
        max_bin=63,
        importance_type="gain",
        n_jobs=1,
        verbose=-1,
    )
    X = compact(X)
    gains = np.array([model.fit(X, column).feature_importances_ for column in Y.T])
    return np.argsort(-(gains / gains.sum(axis=1, keepdims=True)).sum(axis=0))[:count]


def ours(strategy):
    def choose(X, Y, y, count):
        selector = sk.EnsembleSelector(count, strategy=strategy, n_jobs=1)
        return selector.fit(compact(X), y).get_support(indices=True)

    return choose


RIVALS = {
    "all": lambda X, Y, y, count: np.arange(X.shape[1]),
    "ANOVA": anova,
    "mRMR": mrmr,
    "Boruta": boruta,
    "boosting": boosting,
}
SELECTORS = {"greedy": ours("greedy"), "paper": ours("paper")} | RIVALS


def held_out_aucs(X, Y, train, test, kept):
    """Return the macro-AUC of logistic regression and of a random forest on some columns."""
    is_sparse = sparse.issparse(compact(X))
    X = X[:, np.sort(kept)]
    # Counts and flags share a scale already.
    X = sparse.csr_matrix(X) if is_sparse else StandardScaler().fit(X[train]).transform(X)
    linear = LogisticRegression(solver="liblinear", random_state=0)
    forest = RandomForestRegressor(60, max_features="sqrt", min_samples_leaf=2, random_state=0)
    scores = {
        "linear": np.column_stack(
            [linear.fit(X[train], column).decision_function(X[test]) for column in Y[train].T]
        ),
        "forest": forest.fit(X[train], Y[train].squeeze()).predict(X[test]).reshape(len(test), -1),
    }
    scored = np.ptp(Y[test], axis=0) > 0
    truth = Y[test][:, scored]
    return {model: roc_auc_score(truth, values[:, scored]) for model, values in scores.items()}


def cross_validate(name):
    X, Y, y = load(name)
    count = round(X.shape[1] / 10)
    for train, test in folds(y):
        for selector, choose in SELECTORS.items():
            start = time.process_time()
            kept = choose(X[train], Y[train], y[train], count)
            run = {"set": name, "selector": selector, "seconds": time.process_time() - start}
            for model, auc in held_out_aucs(X, Y, train, test, kept).items():
                yield run | {"model": model, "auc": auc}


def noise_tables():
    """Yield twenty tables whose labels are unrelated to their columns, in several shapes."""
    for seed in range(20):
        random = np.random.default_rng(seed)
        rows, columns, labels = [(100, 300, 1), (300, 50, 3), (600, 10, 1), (200, 40, 1)][seed % 4]
        X = random.normal(size=(rows, columns))
        Y = random.random((rows, labels)) < 0.2
        groups = None
        if seed % 4 == 3:  # each subject has one label, and rows that are alike
            groups = random.integers(30, size=rows)
            X += 2 * X[groups]
            Y = np.arange(30)[groups, None] < 10
        yield sk.Dataset(X, Y.astype(int), groups=groups)


def main():
    claims = sum(sk.select(table, strategy="greedy", n_jobs=1).signal for table in noise_tables())
    report("noise tables with a signal", f"{claims} of 20", "at most 2", claims <= 2)
    print()
    names = [*SELECTION_SETS, *MULTILABEL_SETS, *UNSEEN_SETS]
    runs = pd.DataFrame([run for name in names for run in cross_validate(name)])
    means = runs.pivot_table("auc", ["model", "set"], "selector", sort=False)
    for model in ("linear", "forest"):
        table = means.loc[model].copy()
        table.loc["mean"] = table.mean()
        table.loc["mean of the unseen"] = table.loc[list(UNSEEN_SETS)].mean()
        print_table(table.rename_axis(model).reset_index())
    seconds = runs.pivot_table("seconds", "set", "selector", sort=False).sum()
    print_table(seconds.to_frame("CPU seconds, one fold of each set").T.reset_index())
    for model in ("linear", "forest"):
        overall = means.loc[model].mean()
        best = overall[list(RIVALS)].idxmax()
        figure = f"{overall['greedy']:.4f} against {overall[best]:.4f} for {best}"
        is_met = overall["greedy"] > overall[best]
        report(f"mean AUC of greedy, {model}", figure, "above every rival", is_met)


if __name__ == "__main__":
    main()
