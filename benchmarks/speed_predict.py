"""The speed of a saved model on ai4i2020, beside LightGBM's own predictor.

    python benchmarks/speed_predict.py            one row, and rows in bulk
    python benchmarks/speed_predict.py stream     ten million rows of CSV through `skewless predict`

Skewless is given raw rows, as a dict or a frame, and checks them. LightGBM has a booster with its
default settings for each label, and is given an array that is already encoded.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from harness import DATA, best_times

import skewless as sk

LABELS = ["TWF", "HDF", "PWF", "OSF", "RNF"]
SINGLE_ROWS = 1000
BULK_ROWS = 100_000
STREAMED_ROWS = 10_000_000


def read_table():
    table = pd.read_csv(DATA / "formats" / "ai4i2020.csv").sample(frac=1, random_state=0)
    return table.drop(columns="Machine failure")


def saved_model(table, method, folder):
    path = Path(folder, f"{method}.skw")
    sk.train(sk.read(table, labels=LABELS), method).save(path)
    return path


def lightgbm_contender(table, features):
    X = pd.get_dummies(table[features]).to_numpy(float)
    settings = {"objective": "binary", "verbose": -1}
    boosters = [lightgbm.train(settings, lightgbm.Dataset(X, table[name])) for name in LABELS]

    def predict(rows):
        return np.column_stack([booster.predict(rows) > 0.5 for booster in boosters])

    return predict, list(X[:SINGLE_ROWS, None]), np.resize(X, (BULK_ROWS, X.shape[1]))


def median_time(predict, rows):
    times = []
    for row in rows:
        start = time.perf_counter()
        predict(row)
        times.append(time.perf_counter() - start)
    return np.median(times)


def compare_speeds(table, folder):
    rows = table.drop(columns=LABELS)
    single = rows[:SINGLE_ROWS].to_dict("records")
    bulk = pd.concat([rows] * (BULK_ROWS // len(rows)), ignore_index=True)
    contenders = {}
    for method in ("auto", "boosting", "plain"):
        model = sk.load(saved_model(table, method, folder))
        contenders[f"`{method}`"] = (model.predict, single, bulk)
    contenders["LightGBM"] = lightgbm_contender(table, model.feature_names)

    one_row = [median_time(predict, rows) for predict, rows, _ in contenders.values()]
    in_bulk = best_times(*(lambda one=one: one[0](one[2]) for one in contenders.values()))
    print("| model | one row, ms | × LightGBM's time | rows a second | × LightGBM's time |")
    print("|---|--:|--:|--:|--:|")
    for name, alone, together in zip(contenders, one_row, in_bulk, strict=True):
        print(
            f"| {name} | {1000 * alone:.2f} | {alone / one_row[-1]:.2f} "
            f"| {round(BULK_ROWS / together, -3):,.0f} | {together / in_bulk[-1]:.2f} |"
        )


def stream(table, folder):
    model = saved_model(table, "plain", folder)
    source = Path(folder, "rows.csv")
    header, body = table.drop(columns=LABELS).to_csv(index=False).split("\n", 1)
    with source.open("w") as file:
        file.writelines([f"{header}\n", *[body] * (STREAMED_ROWS // len(table))])
    command = [sys.executable, "-m", "skewless", "predict", model, source]
    process = subprocess.Popen([*command, "-o", Path(folder, "out.csv")])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(
        f"{STREAMED_ROWS:,} rows ({source.stat().st_size / 1e6:.0f} MB) took "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU and {usage.ru_maxrss / 1e3:.0f} MB."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (stream if sys.argv[1:] == ["stream"] else compare_speeds)(read_table(), folder)
