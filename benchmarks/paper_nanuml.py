"""The NaNUML paper's protocol on its twelve sets: ours beside the paper's figures."""

import pandas as pd
from harness import DATA, print_table, report
from paper_sets import SETS, compare_on, printed

from skewless.metrics.prediction import PAPER_METRICS

KEY = ["metric", "dataset", "method"]
METHODS = ["plain", "class-weight", "random-under", "nanuml-50", "nanuml-100"]


def main():
    ours = pd.concat(compare_on(name, METHODS).to_frame() for name in SETS)
    ours, paper = ours.set_index(KEY)["mean"].sort_index(), printed()
    for metric in PAPER_METRICS:
        table = ours[metric].unstack().loc[list(SETS), METHODS]
        theirs = paper[metric].unstack()[["nanuml-50", "nanuml-100"]]
        print(f"### {metric}\n")
        print_table(table.join(theirs.add_prefix("paper: ")).reset_index())

    reference = pd.read_csv(DATA.parent / "spec" / "nanuml-reference.csv")
    reference = reference.melt(KEY[1:], ["macro_f1", "macro_auc"], "metric").set_index(KEY)["value"]
    errors = (ours - reference).dropna().abs()
    figure = f"{errors.max():.3f} at {errors.idxmax()}; mean {errors.mean():.3f} over {len(errors)}"
    report("largest difference from the reference", figure, 0.03, errors.max() <= 0.03)


if __name__ == "__main__":
    main()
