"""The NaNUML paper's protocol on its twelve sets: ours beside the paper's figures."""

import pandas as pd
from harness import DATA, print_table, report

import skewless as sk
from skewless.metrics.prediction import PAPER_METRICS
from skewless.workflow.protocol import PAPER_PROTOCOL

#: Each set's files, and how many of its columns the paper keeps.
SETS = {
    "cal500": ("cal500.arff", None),
    "emotions": ("emotions.arff", None),
    "scene": ("scene-*.arff", None),
    "yeast": ("yeast.arff", None),
    "image": ("image-*.arff", None),
    "rcv1-s1": ("rcv1subset1_top944.mat", 472),
    "rcv1-s2": ("rcv1subset2_top944.mat", 472),
    "medical": ("medical.arff", 144),
    "llog": ("llog.arff", 100),
    "enron": ("enron.arff", 50),
    "slashdot": ("SLASHDOT-F.arff", 53),
    "corel5k": ("Corel5k-sparse.arff", None),
}
KEY = ["metric", "dataset", "method"]


def run(name):
    pattern, columns = SETS[name]
    data = sk.read(sorted((DATA / "multilabel").glob(pattern)))
    return sk.compare(data, top_columns=columns, **PAPER_PROTOCOL).to_frame().assign(dataset=name)


def main():
    ours = pd.concat(map(run, SETS)).set_index(KEY)["mean"].sort_index()
    paper = pd.read_csv(DATA.parent / "papers" / "nanuml-results.csv")
    paper["method"] = paper["method"].str.lower().str.rstrip("%")
    paper = paper.set_index(KEY)["value"].sort_index()
    for metric in PAPER_METRICS:
        table = ours[metric].unstack().loc[list(SETS)]
        table = table[["plain", "class-weight", "random-under", "nanuml-50", "nanuml-100"]]
        printed = paper[metric].unstack()[["nanuml-50", "nanuml-100"]]
        print(f"### {metric}\n")
        print_table(table.join(printed.add_prefix("paper: ")).reset_index())

    reference = pd.read_csv(DATA.parent / "spec" / "nanuml-reference.csv")
    reference = reference.melt(KEY[1:], ["macro_f1", "macro_auc"], "metric").set_index(KEY)["value"]
    gaps = (ours - reference).dropna().abs()
    figure = f"{gaps.max():.3f} at {gaps.idxmax()}; mean {gaps.mean():.3f} over {len(gaps)}"
    report("largest gap to the reference", figure, 0.03, gaps.max() <= 0.03)


if __name__ == "__main__":
    main()
