"""The speed of a saved model on ai4i2020, beside LightGBM's own predictor.

    python benchmarks/speed_predict.py            one row, and rows in bulk
    python benchmarks/speed_predict.py cells      one row with a date, an amount or a text besides
    python benchmarks/speed_predict.py documents  long texts, beside `HashingVectorizer`
    python benchmarks/speed_predict.py stream     ten million rows of CSV through `skewless predict`

Skewless is given raw rows, as a dict or a frame, and checks them. LightGBM has a booster with its
default settings for each label, and is given an array that is already encoded.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from harness import DATA, best_times, print_table, report_ratio
from sklearn.feature_extraction.text import HashingVectorizer

import skewless as sk

LABELS = ["TWF", "HDF", "PWF", "OSF", "RNF"]
SINGLE_ROWS = 1000
TRAINING_ROWS = 2000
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


def other_cells(n_rows):
    """Return columns that need parsing, by what they hold."""
    random = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(10**7, size=n_rows), "s")
    return {
        "an ISO date": times.strftime("%Y-%m-%d %H:%M:%S"),
        "a date as 25/03/2024": times.strftime("%d/%m/%Y"),
        "an amount as $1,250.50": [f"${value:,.2f}" for value in random.lognormal(7, 1, n_rows)],
        "a sentence": pd.read_csv(DATA / "field" / "nlupp-banking.csv.gz")["utterance"][:n_rows],
    }


def cells(table, folder):
    table = table[:TRAINING_ROWS].reset_index(drop=True)
    tables = {"plain values": table}
    tables |= {name: table.assign(more=own) for name, own in other_cells(len(table)).items()}
    figures = pd.DataFrame({"the row has": list(tables)})
    for method in ("auto", "plain"):
        models = [sk.load(saved_model(one, method, folder)) for one in tables.values()]
        rows = [one.drop(columns=LABELS)[:200].to_dict("records") for one in tables.values()]
        # The models take short turns, so that a change in the machine's speed meets them all.
        turns = [[own[start : start + 40] for own in rows] for start in range(0, 200, 40)] * 10
        calls = [model.predict for model in models]
        times = np.median([list(map(median_time, calls, turn)) for turn in turns], axis=0)
        figures[f"`{method}`, ms"] = [f"{1000 * taken:.2f}" for taken in times]
        figures[f"× `{method}` on plain values"] = [f"{ratio:.2f}" for ratio in times / times[0]]
    print_table(figures)


def documents(table, folder):
    """Score texts of 20,000 words, and let scikit-learn only count the same kinds of terms."""
    comments = pd.read_csv(DATA / "field" / "goemotions.csv.gz")
    rows = comments[:TRAINING_ROWS][["utterance", "gratitude"]]
    model = sk.train(sk.read(rows, labels="gratitude"))
    texts = [" ".join(part) for part in np.array_split(comments["utterance"].to_numpy(), 28)]
    vectorizers = [
        HashingVectorizer(),
        HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4)),
        HashingVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(2, 2)),
    ]
    with warnings.catch_warnings(action="ignore", category=sk.InputWarning):
        ours, peer = best_times(
            lambda: [model.predict({"utterance": text}) for text in texts],
            lambda: [one.transform([text]) for text in texts for one in vectorizers],
        )
    report_ratio("a long document", ours / len(texts), peer / len(texts), 1)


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
        parts = {part.__name__: part for part in (cells, documents, stream)}
        (parts[sys.argv[1]] if sys.argv[1:] else compare_speeds)(read_table(), folder)
