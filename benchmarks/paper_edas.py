"""The EDAS paper's experiment on LSVT, then with grouped folds and other classifiers and sets."""

from pathlib import Path

import numpy as np
import pandas as pd
from harness import SELECTION_SETS, print_table, read_selection_set
from matplotlib.figure import Figure
from scipy import stats

import skewless as sk

PICTURE = Path(__file__).parents[1] / "docs" / "edas-violins.png"
SHARES = ["10%", "15%", "20%", "25%"]

#: Table 1 of the paper: median AUC, interquartile range and mean rank.
PRINTED = pd.DataFrame(
    [[0.792, 0.253, 21.55], [0.763, 0.089, 16.8], [0.764, 0.147, 22.55], [0.757, 0.142, 21.1]],
    index=["all", "edas-10%", "edas-15%", "edas-20%"],
    columns=["paper: median", "paper: IQR", "paper: mean rank"],
)


def run(data, keep, classifier, discretize="auto", **splits):
    """Compare on random folds, as the paper does. Groups stay whole only if `data` has them."""
    selector = sk.EnsembleSelector(discretize=discretize)
    return sk.compare(
        data,
        keep=keep,
        classifier=classifier,
        selector=selector,
        metric="macro_auc",
        split="random",
        **splits,
    )


def short(methods):
    return methods.str.removeprefix("plain+").str.replace("plain", "all")


def table_one(lsvt):
    folds = run(lsvt, SHARES, "cart", "kde", folds=10).folds
    aucs = folds.assign(method=short(folds["method"])).pivot(
        index="fold", columns="method", values="macro_auc"
    )
    aucs = aucs[[*PRINTED.index, "edas-25%", "random-10%"]].round(12)
    tested = aucs[PRINTED.index]  # the paper's four groups
    ours = {
        "median": aucs.median(),
        "IQR": aucs.quantile(0.75) - aucs.quantile(0.25),
        "mean rank": tested.stack().rank().unstack().mean(),
    }
    table = pd.DataFrame(ours).loc[aucs.columns].join(PRINTED)
    print_table(table.astype(object).fillna("").rename_axis("features").reset_index())
    normal, alike = stats.shapiro((tested - tested.mean()).stack()), stats.kruskal(*tested.T.values)
    print(f"Shapiro-Wilk p = {normal.pvalue:.3f} (paper: 0.03575)")
    print(f"Kruskal-Wallis χ² = {alike[0]:.2f}, p = {alike[1]:.3f} (paper: 1.4252, 0.6996)\n")
    return aucs


def draw(aucs):
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes, places = figure.subplots(), np.arange(1, aucs.shape[1] + 1)
    axes.violinplot(aucs, places, showextrema=False, widths=0.8)
    axes.boxplot(aucs, widths=0.12, medianprops={"color": "black"}, tick_labels=aucs.columns)
    printed = PRINTED["paper: median"]
    axes.plot(
        places[: len(printed)] + 0.16, printed, "<", color="#d55e00", label="the paper's median"
    )
    axes.set(ylabel="AUC in ten folds", xlabel="features kept", title="CART on LSVT, with KDE bins")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower right", frameon=False)
    figure.savefig(PICTURE, dpi=110)


def summary(name, classifier, result):
    rows = result.standings().pipe(lambda frame: frame.set_index(short(frame["method"])))
    gain = "{difference:+.3f} ({low:+.3f} to {high:+.3f})".format_map(rows.loc["edas-10%"])
    return {"set": name, "classifier": classifier, **rows["mean"], "edas-10% − all": gain}


def main():
    lsvt = read_selection_set("LSVT")
    draw(table_one(lsvt))
    rows = [summary("LSVT, KDE bins", "cart", run(lsvt, "10%", "cart", "kde", folds=10, repeats=5))]
    sets = {"LSVT": lsvt, "LSVT by subject": read_selection_set("LSVT", groups="Subject_index")}
    sets |= {name: read_selection_set(name) for name in SELECTION_SETS if name != "LSVT"}
    for name, data in sets.items():
        splits = {"folds": 10, "repeats": 5} if name.startswith("LSVT") else {"folds": 5}
        for classifier in ("cart", "linear", "forest"):
            rows.append(summary(name, classifier, run(data, "10%", classifier, **splits)))
    print_table(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
