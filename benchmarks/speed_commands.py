"""Reading files beside their peers, and whole commands."""

import subprocess
import sys
import tempfile
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
from harness import DATA, best_times, report, report_ratio
from pyarrow import csv

import skewless as sk


def reading():
    path = DATA / "multilabel" / "delicious.arff"
    times = best_times(
        lambda: sk.read(path),
        lambda: arff.loads(path.read_text(), encode_nominal=True, return_type=arff.COO),
        rounds=7,
    )
    report_ratio("reading delicious against liac-arff", *times, 3)

    random = np.random.default_rng(0)
    columns = {f"x{at}": random.normal(size=10**6).round(4) for at in range(45)}
    columns |= {f"y{at}": (random.random(10**6) < 0.05).astype(int) for at in range(5)}
    with tempfile.TemporaryDirectory() as folder:
        csv.write_csv(pa.table(columns), large := Path(folder, "large.csv"))
        times = best_times(lambda: sk.read(large, "y*"), lambda: pd.read_csv(large))
    report_ratio("reading a 1,000,000 × 50 CSV against pandas", *times, 1 / 1.5)


def command(what, arguments, limit):
    line = [sys.executable, "-m", "skewless", *arguments]
    (seconds,) = best_times(lambda: subprocess.run(line, check=True, capture_output=True), rounds=2)
    report(what, f"{seconds:.2f} s", f"{limit} s", seconds < limit)


if __name__ == "__main__":
    reading()
    command("skewless --help", ["--help"], 0.3)
