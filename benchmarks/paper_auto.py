"""`auto` against the best printed figure in each of 48 cells, and then as a user would run it."""

import sys

import pandas as pd
from harness import DATA, print_table, report
from paper_sets import SETS, compare_on, printed, read_set

import skewless as sk
from skewless.metrics.prediction import LOSSES, PAPER_METRICS

#: Each table's labels, and the columns that give them away. The others there repeat a set of the
#: paper, or are no multi-label task.
TABLES = {
    "ai4i2020.csv": ("last:5", "Machine failure"),
    "amphibians.csv": ("last:7", None),
    "bob_ross_paintings.csv": ("colors", "num_colors,color_hex,last:18"),
    "Music.arff": (None, None),
    "tox21.csv": ("NR-*,SR-*", None),
    "wikipedia_movies_2020s_derived.csv": ("genres", None),
}
CACHE = sys.argv[1] if sys.argv[1:] else None


def cells():
    paper, rows, won = printed(), [], 0
    for name in SETS:
        ours = compare_on(name, ["auto"], cache=CACHE).folds[list(PAPER_METRICS)].mean()
        rows.append({"dataset": name})
        for metric, value in ours.items():
            theirs = paper[metric][name]
            best = theirs.min() if metric in LOSSES else theirs.max()
            wins = value < best if metric in LOSSES else value > best
            won += wins
            digits = 4 if abs(value - best) < 0.001 else 3
            rows[-1][metric] = ("**{}**" if wins else "{}").format(
                f"{value:.{digits}f}"
            ) + f" ({best:.3f})"
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(pd.DataFrame(rows))
    report("cells won", f"{won} of 48", 36, won >= 36)


def as_a_user():
    datasets = [read_set(name) for name in ("llog", "slashdot", "enron", "medical")]
    datasets += [sk.read(DATA / "formats" / name, *columns) for name, columns in TABLES.items()]
    methods = ["plain", "class-weight", "nanuml-50", "auto"]
    result = sk.compare(datasets, methods, folds=3, cache=CACHE)
    for metric in ("macro_f1", "macro_auc", "label_ranking_average_precision"):
        print(f"### {metric}\n")
        print_table(result.means(metric).reset_index())


if __name__ == "__main__":
    cells()
    as_a_user()
