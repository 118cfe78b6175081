"""`auto` against the best printed figure for each of twelve sets and four measures."""

import sys

import pandas as pd
from harness import print_table, report
from paper_sets import SETS, compare_on, printed

from skewless.metrics.prediction import LOSSES, PAPER_METRICS

CACHE = sys.argv[1] if sys.argv[1:] else None


def main():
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
    report("figures beaten", f"{won} of 48", 36, won >= 36)


if __name__ == "__main__":
    main()
