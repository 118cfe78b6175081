"""Every sampler before logistic regression, on the first half split of the twelve sets."""

import sys

import pandas as pd
from harness import print_table
from paper_sets import SETS, compare_on

import skewless as sk
from skewless.metrics.prediction import PAPER_METRICS

OVERSAMPLERS = ["natural-smote", "mlsmote", "mlsol"]
METHODS = [
    *("plain", "class-weight", "random-under"),
    *(
        f"nanuml-{share}{spare}"
        for share in (50, 100)
        for spare in ("", ":spare=rarer", ":spare=correlated")
    ),
    *OVERSAMPLERS,
    *(f"{name}:per_label=true" for name in OVERSAMPLERS),
    *("mlros", "lpros", "remedial", "mlrus", "lprus", "mlenn", "mltl", "mlul"),
]


def main():
    how = {"repeats": 1, "classifier": "logistic", "cache": sys.argv[1] if sys.argv[1:] else None}
    folds = pd.concat(compare_on(name, METHODS, **how).folds for name in SETS)
    table = folds.groupby("method", sort=False)[list(PAPER_METRICS)].mean()
    pairs = sk.rank_methods(folds.pivot(index="dataset", columns="method", values="macro_f1")).pairs
    for other in ("plain", "class-weight"):
        table[f"wins over {other}"] = pairs[pairs["other"] == other].set_index("method")["wins"]
    print_table(table.astype(dict.fromkeys(table.columns[-2:], "Int64")).reset_index())


if __name__ == "__main__":
    main()
