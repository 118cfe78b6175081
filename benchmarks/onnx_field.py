"""Exported models against the models themselves, on the field tables. It needs the extra "onnx".

Each model learns from a random sample. It is compared on other rows of its table, and on rows that
are made up to have missing values, unseen values and values on the edges of splits.
Name the tables to run, or none for all.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from harness import DATA, print_table, report

import skewless as sk
from skewless.core.parallel.threads import one_thread
from skewless.deploy.onnx.inputs import Inputs
from skewless.deploy.onnx.verification import TOLERANCE, run

METHODS = ["auto", "boosting", "plain"]
#: Rows to learn from, by the kind of table, and the most to compare on.
TRAINING_ROWS = {"table": 3000, "text": 800, "molecule": 200}
TEST_ROWS = 1000
TIMED_ROWS = 250


def least_cpu_time(work):
    """Return the quickest of five calls, in milliseconds."""
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) * 1000


def timings(model, path, rows):
    """Time the file and the model on one thread, for one row and for a batch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    figures = {}
    for heading, some in {"1 row": rows[:1], f"{TIMED_ROWS} rows": rows[:TIMED_ROWS]}.items():
        feed = Inputs(model).feed(some)
        given = some[model.feature_names].to_dict("records")[0] if len(some) == 1 else some
        of_file = least_cpu_time(lambda feed=feed: session.run(None, feed))
        of_model = least_cpu_time(lambda given=given: model.predict_scores(given))
        figures[f"ms for {heading}"] = f"{of_file:.1f} ({of_model:.1f})"
    return figures


def compare(model, rows, path):
    """Return the largest difference on real and on made-up rows, and the labels that differ."""
    made_up = sk.export(model, path).largest_difference
    scores, labels = run(path.read_bytes(), Inputs(model), rows)
    real = np.abs(scores - model.predict_scores(rows).to_numpy()).max()
    return real, made_up, int((labels != model.predict(rows).to_numpy()).sum())


def measure(name, kind, n_labels, path):
    """Return a table's row of results, and its largest difference."""
    table = pd.read_csv(DATA / f"field/{name}.csv.gz").sample(frac=1, random_state=0)
    n_training = min(TRAINING_ROWS[kind], len(table) * 2 // 3)
    kinds = {"smiles": "smiles"} if kind == "molecule" else None
    data = sk.read(table[:n_training], f"last:{n_labels}", kinds=kinds)
    rows = table[n_training:][:TEST_ROWS]
    record = {"table": name, "training rows": n_training}
    if kind == "molecule":
        try:
            sk.export(sk.train(data, "plain", threshold=None, split="random"), path)
        except sk.InputError as refusal:
            print(f"{name}: {refusal}", flush=True)
            return None, 0
    results = []
    for method in METHODS:
        model = sk.train(data, method, split="random")
        results.append(compare(model, rows, path))
        if method == "auto":
            of_auto = {"MB": f"{path.stat().st_size / 1e6:.1f}"} | timings(model, path, rows)
    real, made_up, n_labels_wrong = np.max(results, axis=0)
    record |= {"real rows": f"{real:.0e}", "made-up rows": f"{made_up:.0e}"}
    return record | {"labels that differ": int(n_labels_wrong)} | of_auto, max(real, made_up)


def main():
    warnings.simplefilter("ignore")
    tables = pd.read_csv(DATA / "field/tables.tsv", sep="\t", index_col=0)
    with tempfile.TemporaryDirectory() as folder, one_thread():
        results = [
            measure(name, tables["kind"][name], tables["labels"][name], Path(folder, "model.onnx"))
            for name in sys.argv[1:] or tables.index
        ]
    print_table(pd.DataFrame([record for record, _ in results if record]))
    worst = max(difference for _, difference in results)
    report("largest difference in a score", f"{worst:.0e}", f"{TOLERANCE:.0e}", worst <= TOLERANCE)


if __name__ == "__main__":
    main()
