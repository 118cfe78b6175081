"""The size of a page and the time to make it, with 983 labels and with 10,000 columns."""

import sys
import time
from pathlib import Path

import numpy as np
from harness import DATA, report

import skewless as sk


def main():
    delicious = sk.read(DATA / "multilabel" / "delicious.arff")
    X = np.random.default_rng(0).normal(size=(200, 10_000))
    wide = sk.Dataset(X, X[:, :3].sum(axis=1) > 1)
    results = {
        "profile of delicious": lambda: sk.profile(delicious),
        "comparison on delicious": lambda: sk.compare(
            delicious, ["mlknn", "mlknn:threshold=f1"], folds=2
        ),
        "selection of 10,000 columns": lambda: sk.select(wide, resamples=5),
    }
    for name, make in results.items():
        result, start = make(), time.perf_counter()
        page = result.to_html().encode()
        seconds, size = time.perf_counter() - start, len(page) / 1e6
        report(name, f"{seconds:.1f} s, {size:.1f} MB", "10 s, 5 MB", seconds < 10 and size < 5)
        for folder in sys.argv[1:]:
            Path(folder, f"{name.split()[0]}.html").write_bytes(page)


if __name__ == "__main__":
    main()
