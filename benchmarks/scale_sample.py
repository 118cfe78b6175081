"""Training on a weighted sample of a large table.

Name the parts to run, or none for all: million, million_unsampled, negatives, parquet_folder,
time_limit.
SKEWLESS_ROWS sets the rows of `parquet_folder`, which writes 4 GB for each hundred million.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import hidden_factors, print_table, report, run_parts
from history_events import TABLES, by_hand, read_events
from lightgbm import LGBMClassifier
from pyarrow import parquet
from sklearn.metrics import average_precision_score, pairwise_distances_argmin_min

import skewless as sk
from skewless.stats import weighted_sample

MILLION = 10**6


def risk(X, random):
    """Return a noisy function of the first ten columns, with a product, a kink and a wave."""
    a, b, c, d, e = X[:, :5].T
    shape = a + b * c / 5 - np.abs(d) + 2 * np.sin(e) + X[:, 5:10].sum(axis=1) / 4
    return shape + 1.5 * random.standard_normal(len(X), np.float32)


def synthetic():
    """Return a million rows of 30 columns, of which 0.3% are positive, and half as many to test."""
    X = hidden_factors(3 * MILLION // 2, 30)
    risks = risk(X, np.random.default_rng(1))
    table = pd.DataFrame(X).add_prefix("x").assign(y=1 * (risks > np.quantile(risks, 0.997)))
    return table[:MILLION], table[MILLION:]


def timed(work):
    """Return the result, the seconds on the clock, and the seconds of CPU."""
    start = np.array([time.perf_counter(), time.process_time()])
    return work(), *(np.array([time.perf_counter(), time.process_time()]) - start)


def against_lightgbm(max_rows):
    table, test = synthetic()
    X = table.drop(columns="y")
    sk.train(sk.read(table[:5000], "y"))  # loads the kernels
    peer, *peer_times = timed(lambda: LGBMClassifier(verbose=-1).fit(X, table["y"]))
    model, *times = timed(lambda: sk.train(sk.read(table, "y"), max_rows=max_rows))
    for clock, ours, theirs in zip(("clock", "CPU"), times, peer_times, strict=True):
        figure = f"{ours:.0f} s against {theirs:.0f} s: {ours / theirs:.1f}×"
        report(
            f"max_rows={max_rows}, {clock} time against LightGBM", figure, "3×", ours <= 3 * theirs
        )
    scores = model.predict_scores(test)["y"]
    of_peer = average_precision_score(test["y"], peer.predict_proba(test[X.columns])[:, 1])
    print(f"PR-AUC {average_precision_score(test['y'], scores):.4f}; LightGBM's {of_peer:.4f}")
    print(f"It expects {scores.sum():.0f} positives, and there are {test['y'].sum()}.")


def million():
    against_lightgbm("auto")


def million_unsampled():
    against_lightgbm("all")


class NearPositives:
    """In place of the pilot: favour the negatives that lie among positives, which NaNUML seeks."""

    @classmethod
    def fit(cls, X, Y, weights, random):
        pilot = cls()
        pilot.scale = X.std(axis=0) + 1e-9
        pilot.positives = random.permutation(X[Y[:, 0] == 1])[:500] / pilot.scale
        return pilot

    def odds(self, X):
        rows = (X / self.scale).astype(np.float32)
        distances = pairwise_distances_argmin_min(rows, self.positives.astype(np.float32))[1]
        return 1 / pd.Series(distances).rank().to_numpy()


def matrices():
    """Yield each table's name, and its features and label for training and for testing."""
    table, test = synthetic()
    sides = (table[:300_000], test[:100_000])
    yield "synthetic", *((one.drop(columns="y").to_numpy(), one["y"]) for one in sides)
    for name in ("handbook-fraud", "flights"):
        about = TABLES[name]
        table = read_events(name, about).assign(is_blocked=False)
        X = by_hand(table.drop(columns="is_blocked"), about).select_dtypes("number")
        X = np.nan_to_num(X.to_numpy(float, na_value=np.nan), nan=-1, posinf=-1, neginf=-1)
        sides = (table.query(side, engine="python").index for side in (about.training, about.test))
        yield name, *((X[rows], table[about.label][rows]) for rows in sides)


def negatives():
    """Set three ways to draw the negatives against each other, by the PR-AUC of LightGBM."""

    def pr_auc(X, Y, test, features):
        weights = weighted_sample.draw_sample(Y, size, 0, X=features)
        rows = np.flatnonzero(weights)
        model = LGBMClassifier(
            n_estimators=200, num_leaves=16, reg_lambda=30, max_bin=63, verbose=-1, n_jobs=1
        )
        model.fit(X[rows], Y[rows, 0], weights[rows])
        return average_precision_score(test[1], model.predict_proba(test[0])[:, 1])

    records = []
    for name, (X, y), test in matrices():
        Y = y.to_numpy(np.float32)[:, None]
        size = weighted_sample.sample_size(Y, "auto")
        with patch.object(weighted_sample, "Pilot", NearPositives):
            near = pr_auc(X, Y, test, X)
        records.append([name, len(Y), size, pr_auc(X, Y, test, None), near, pr_auc(X, Y, test, X)])
    columns = ["table", "rows", "sample", "even", "near positives", "pilot"]
    print_table(pd.DataFrame(records, columns=columns))


def write_parts(folder, n_rows, rate):
    """Write a table of ten columns and a label, in parts of a million rows."""
    random = np.random.default_rng(0)
    cut = None
    for number in range(n_rows // MILLION):
        X = 3 * random.standard_normal((10, MILLION), np.float32).T
        risks = risk(X, random)
        cut = cut or np.quantile(risks, 1 - rate)
        columns = {f"x{at}": X[:, at] for at in range(10)} | {"y": (risks > cut).astype(np.int8)}
        path = Path(folder, f"part.{number}.parquet")
        parquet.write_table(pa.table(columns), path, use_dictionary=["y"])


def run(*words):
    """Run Python. Return its seconds on the clock and of CPU, and its peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, words)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def parquet_folder():
    n_rows = int(os.environ.get("SKEWLESS_ROWS", 100 * MILLION))
    with tempfile.TemporaryDirectory() as folder:
        parts = Path(folder, "parts")
        parts.mkdir()
        write_parts(parts, n_rows, 0.001)
        read = run("-c", f"import pandas; pandas.read_parquet({str(parts)!r})")
        sample = run(
            "-c", f"import skewless; skewless.read({str(parts)!r}, 'y', rows_needed='auto')"
        )
        train = run("-m", "skewless", "train", parts, "--labels", "y", "-o", Path(folder, "m.skw"))
    for what, (seconds, cpu, peak) in {"drawing the sample": sample, "all of train": train}.items():
        figure = f"{seconds:.0f} s against {read[0]:.0f} s; CPU {cpu:.0f} s against {read[1]:.0f} s"
        report(f"{what}, {n_rows:,} rows, against pandas", figure, "4×", seconds <= 4 * read[0])
        report(f"{what}, memory", f"{peak:.1f} GB against {read[2]:.1f}", "4 GB", peak < 4)


def time_limit():
    table, test = synthetic()
    test = test[:100_000]
    sk.train(sk.read(table[:5000], "y"))
    data = sk.read(table, "y")
    for limit in (10, 20, 30):
        model, seconds, _ = timed(lambda limit=limit: sk.train(data, time_limit=limit))
        quality = average_precision_score(test["y"], model.predict_scores(test)["y"])
        figure = f"{seconds:.1f} s, PR-AUC {quality:.3f}"
        report(f"time_limit={limit}", figure, f"{1.1 * limit:.1f} s", seconds <= 1.1 * limit)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sk.InputWarning)
    run_parts(million, million_unsampled, negatives, parquet_folder, time_limit)
