"""AUC with a tenth of the features, for the default selector and its rivals, on the same folds."""

import warnings

import numpy as np
import pandas as pd
from harness import SELECTION_SETS, print_table, read_selection_set, report
from mrmr import mrmr_classif
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import skewless as sk

CLASSIFIERS = {
    "cart": DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7, random_state=0),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "extra trees": ExtraTreesClassifier(200, random_state=0, n_jobs=-1),
}
RIVALS = ["all", "ANOVA F", "ReliefF", "mRMR"]


def anova(X, y):
    with warnings.catch_warnings(action="ignore"):  # of constant columns
        return np.nan_to_num(f_classif(X, y)[0])


def mrmr(X, y, count):
    """mrmr-selection's default, F over mean |r|, in NumPy: the package takes minutes per fold."""
    relevance, total, chosen = anova(X, y), np.zeros(X.shape[1]), []
    standard = StandardScaler().fit_transform(X)
    for _ in range(count):
        merit = relevance / (total / len(chosen) if chosen else 1)
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        total += np.maximum(np.abs(standard[:, chosen[-1]] @ standard) / len(X), 0.001)
    return chosen


def selections(X, y):
    default = sk.EnsembleSelector().fit(X, y)
    count = default.n_features_
    return {
        "default": default.get_support(),
        "redundancy=chosen": sk.EnsembleSelector(redundancy="chosen").fit(X, y).get_support(),
        "all": slice(None),
        "ANOVA F": np.argsort(-anova(X, y))[:count],
        "ReliefF": np.argsort(-sk.relieff(X, y))[:count],
        "mRMR": mrmr(X, y, count),
    }


def cross_validate(name):
    data = read_selection_set(name)
    X, y = data.X.to_numpy(), data.Y.to_numpy().argmax(axis=1)
    if name == "LSVT":
        peer = mrmr_classif(pd.DataFrame(X), pd.Series(y), 10, n_jobs=1, show_progress=False)
        assert mrmr(X, y, 10) == peer, "our mRMR no longer picks what the package picks"
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4 if len(y) < 200 else 1, random_state=0)
    for train, test in folds.split(X, y):
        for method, kept in selections(X[train], y[train]).items():
            for classifier, model in CLASSIFIERS.items():
                fitted = clone(model).fit(X[train][:, kept], y[train])
                auc = sk.scorer("macro_auc")(fitted, X[test][:, kept], y[test])
                yield {"set": name, "classifier": classifier, "method": method, "auc": auc}


def main():
    folds = pd.DataFrame([row for name in SELECTION_SETS for row in cross_validate(name)])
    means = folds.pivot_table("auc", ["set", "classifier"], "method", sort=False)
    overall = means.mean()
    parts = [means.groupby(level, sort=False).mean() for level in ("set", "classifier")]
    print_table(pd.concat([*parts, overall.to_frame("mean").T]).rename_axis("").reset_index())
    best = overall[RIVALS].idxmax()
    figure = f"{overall['default']:.4f} against {overall[best]:.4f} for {best}"
    report(
        "mean AUC of the default",
        figure,
        "at least the best rival",
        overall["default"] >= overall[best],
    )


if __name__ == "__main__":
    main()
