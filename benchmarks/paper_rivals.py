"""Tables 1 to 6 of the NaNUML paper beside the printed figures, then all on one base learner.

The tables' finished folds are kept in the folder that is named first, so a stopped run goes on from
there. The last part is timed, and so is always run afresh.
"""

import sys
import time

import numpy as np
import pandas as pd
from harness import print_table, report
from paper_sets import SETS, compare_on, printed, read_set
from sklearn.tree import DecisionTreeClassifier

import skewless as sk
from skewless.cli.parsing import PAPER
from skewless.metrics.imbalance import label_imbalance
from skewless.metrics.prediction import LOSSES, MULAN_LOSS, PAPER_METRICS
from skewless.model.features import filter_labels

NANUML = ["nanuml-50", "nanuml-100"]
RIVALS = ["cocoa", "threshl", "irus", "rml", "clr", "ecc", "rakel"]
#: The rivals take minutes a split on the other sets, and so get one split of those.
SPLITS = {"emotions": 10}
#: The sets on which we explain the differences from the printed figures.
NUMERIC = ["emotions", "scene", "yeast", "image"]
CHEAPEST_FIRST = [
    *("medical", "llog", "enron", "slashdot", "emotions", "image", "yeast", "scene"),
    *("cal500", "corel5k", "rcv1-s2", "rcv1-s1"),
]
#: Table 1: rows, columns, labels, cardinality, labelsets and the mean imbalance.
TABLE_1 = {
    "cal500": (502, 68, 124, 25.058, 502, 3.846),
    "emotions": (593, 72, 6, 1.869, 27, 2.146),
    "scene": (2407, 294, 6, 1.074, 15, 4.566),
    "yeast": (2417, 103, 13, 4.233, 189, 2.778),
    "image": (2000, 294, 5, 1.236, 20, 3.117),
    "rcv1-s1": (6000, 472, 42, 2.458, 574, 24.966),
    "rcv1-s2": (6000, 472, 39, 2.170, 489, 26.370),
    "medical": (978, 144, 14, 1.075, 42, 11.236),
    "llog": (1460, 100, 18, 0.851, 109, 24.981),
    "enron": (1702, 50, 24, 3.113, 547, 5.348),
    "slashdot": (3782, 53, 14, 1.134, 118, 10.989),
    "corel5k": (5000, 499, 44, 2.241, 1037, 17.857),
}
#: Table 6: the best of both, NaNUML-50 and NaNUML-100 against each rival; ? was not tested.
TABLE_6 = {
    "macro_f1": ["↑↑↑↑↑↑↑", "–––––––", "–↑↑––↑↑"],
    "macro_auc": ["–↑↑?––↑", "–↑–?––↑", "–↑↑?––↑"],
    "label_ranking_average_precision": ["–↑↑?↑–↑", "–↑↑?↑–↑", "↓↑↑?––↑"],
    "ranking_loss": ["–↑↑?↑–↑", "–↑↑?↑–↑", "–↑↑?––↑"],
}
#: Logistic regression changes little from draw to draw, and ten draws take ten times as long.
SAME_LEARNER = [
    *("plain", "class-weight", "random-under", *NANUML),
    *("cocoa:n_draws=1", "threshl", "irus", "clr", "ecc", "eccru", "eccru2", "eccru3"),
    *("rakel", "liiml"),
]
NO_LEARNER = ["rml", "mlknn", "hellinger"]
SMALLER = [name for name in SETS if name not in ("cal500", "rcv1-s1", "rcv1-s2", "corel5k")]
MARKS = {"better": "↑", "worse": "↓", "cannot tell": "–"}


def run(methods):
    """Return each fold's scores."""
    folds = {}
    for name in CHEAPEST_FIRST:
        result = compare_on(name, methods, repeats=SPLITS.get(name, 1), cache=sys.argv[1])
        seconds = result.folds["seconds"].sum()
        print(name, f"{seconds:.0f} s", *result.failures.to_numpy(), file=sys.stderr, flush=True)
        folds[name] = result.folds
    return pd.concat(folds[name] for name in SETS)


def means(folds, column):
    return folds.pivot_table(column, "dataset", "method", sort=False)


def beside(ours, theirs):
    text = ours.map("{:.3f}".format)
    return (
        text + theirs.reindex_like(ours).map(lambda v: f" ({v:.3f})" if v == v else "")
    ).reset_index()


def table_1():
    headings, rows = ["rows", "columns", "labels", "cardinality", "labelsets", "imbalance"], []
    for name, theirs in TABLE_1.items():
        data = filter_labels(read_set(name), 20, 50)
        Y = data.Y.to_numpy(float)
        imbalance = 1 / (1 / label_imbalance(Y)["imbalance_ratio"]).mean()
        ours = [len(data), SETS[name][1] or len(data.learnt_columns), len(data.label_names)]
        ours += [round(Y.sum() / len(Y), 3), len(data.Y.drop_duplicates()), round(imbalance, 3)]
        rows.append(
            [name, *(f"{a}" if a == b else f"{a} ({b})" for a, b in zip(ours, theirs, strict=True))]
        )
    print_table(pd.DataFrame(rows, columns=["dataset", *headings]))


def table_6(metric, scores):
    higher, rows = metric not in LOSSES, ["Best", *NANUML]
    best = scores[NANUML].max(axis=1) if higher else scores[NANUML].min(axis=1)
    ranking = sk.rank_methods(scores.assign(Best=best), higher_is_better=higher, correction=None)
    verdicts = ranking.pairs.pivot(index="method", columns="other", values="verdict")
    ours = verdicts.loc[rows, RIVALS].map(MARKS.get)
    theirs = pd.DataFrame(map(list, TABLE_6[metric]), ours.index, RIVALS)
    return (ours + " (" + theirs + ")").reset_index().assign(measure=metric)


def explain_gaps(paper):
    """Run the three methods that beat their printed figures as the paper may have run them."""
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    methods = {"threshl": sk.THRESHL(tree), "irus": "irus:threshold=none", "rml": "rml:penalties=1"}
    found = [compare_on(name, methods, repeats=1, cache=sys.argv[1]).folds for name in NUMERIC]
    for metric in ("macro_f1", "macro_auc"):
        print_table(beside(means(pd.concat(found), metric), paper[metric].unstack()))


def timed(method):
    """Return a method's scores on the smaller sets, with the processor time of one core."""
    how = {"classifier": "logistic" if method in SAME_LEARNER else None, "n_jobs": 1}
    warm_up = {"half_splits": True, "repeats": 1, "tune_thresholds": False}  # loads its kernels
    sk.compare(read_set("emotions").take(np.arange(60)), [method], **warm_up, **how)
    folds = []
    for name in SMALLER:
        data = read_set(name)
        protocol = {"top_columns": SETS[name][1], "repeats": 1, **PAPER}
        start = time.process_time()
        result = sk.compare(data, [method], **protocol, **how)
        folds.append(result.folds.assign(seconds=time.process_time() - start))
    print(method, file=sys.stderr, flush=True)
    return pd.concat(folds)


def same_learner():
    folds = pd.concat(map(timed, [*SAME_LEARNER, *NO_LEARNER]))
    table = folds.groupby("method", sort=False)[list(PAPER_METRICS)].mean()
    for metric in ("macro_f1", "label_ranking_average_precision"):
        ranking = sk.rank_methods(means(folds, metric))
        table[f"rank by {metric}"] = ranking.mean_ranks.map("{:.1f}".format)
        print(
            metric,
            f"p = {ranking.p_value:.2g}, critical difference {ranking.critical_difference:.1f}",
        )
    table["seconds"] = folds.groupby("method")["seconds"].sum().round().astype(int)
    print_table(table.sort_values("macro_f1", ascending=False).reset_index())


def main():
    folds, paper = run([*NANUML, *RIVALS]), printed()
    table_1()
    for metric in PAPER_METRICS:
        print(f"### {metric}\n")
        print_table(beside(means(folds, metric), paper[metric].unstack()))
    print(f"### {MULAN_LOSS}\n")
    print_table(beside(means(folds, MULAN_LOSS), paper["ranking_loss"].unstack()))
    sixth = [table_6(metric, means(folds, metric)) for metric in PAPER_METRICS]
    print_table(pd.concat(sixth)[["measure", "method", *RIVALS]])
    differences = (means(folds, "macro_f1") - paper["macro_f1"].unstack()).loc[NUMERIC, RIVALS]
    for method, difference in differences.items():
        worst = difference.abs().idxmax()
        report(
            f"{method}'s largest difference",
            f"{difference[worst]:+.3f} on {worst}",
            0.05,
            abs(difference[worst]) <= 0.05,
        )
    explain_gaps(paper)
    same_learner()


if __name__ == "__main__":
    main()
