"""Each command's time and peak memory at ten times the rows, columns or labels."""

import os
import subprocess
import sys
import tempfile
import time

import pandas as pd
from harness import print_table, skewed_table

SHAPES = {
    "5,000 × 20 × 4": (5000, 20, 4),
    "10× rows": (50_000, 20, 4),
    "10× columns": (5000, 200, 4),
    "10× labels": (5000, 20, 40),
}
COMMANDS = {
    "profile": "profile t.csv --labels y*",
    "compare": "compare t.csv --labels y* --folds 2",
    "select": "select t.csv --labels y* -o out.parquet",
    "resample": "resample t.csv --labels y* -o out.parquet",
    "train": "train t.csv --labels y* -o m.skw",
    "evaluate": "evaluate m.skw t.csv",
    "predict": "predict m.skw t.csv -o out.parquet",
}


def footprint(line, folder):
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    child = subprocess.Popen(
        [sys.executable, "-m", "skewless", *line.split()], cwd=folder, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, line
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f"{time.perf_counter() - start:.1f} s, {peak:.2f} GB"


def main():
    table = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            X, Y = skewed_table(*shape)
            parts = [pd.DataFrame(X.round(4)).add_prefix("x"), pd.DataFrame(Y * 1).add_prefix("y")]
            pd.concat(parts, axis=1).to_csv(f"{folder}/t.csv", index=False)
            table[name] = {command: footprint(line, folder) for command, line in COMMANDS.items()}
    print_table(pd.DataFrame(table).rename_axis("command").reset_index())


if __name__ == "__main__":
    main()
