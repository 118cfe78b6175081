"""The default `compare` on public tables: its time, its verdict, and the command it suggests."""

import json
import shlex
import subprocess
import sys
import tempfile
import time

import pandas as pd
from harness import DATA, print_table, report

#: Each table's file and flags. "Machine failure" gives the labels away.
TABLES = {
    "ai4i2020": ["formats/ai4i2020.csv", "--labels", "last:5", "--drop", "Machine failure"],
    "yeast": ["multilabel/yeast.arff"],
    "bank": ["field/bank.csv.gz", "--labels", "target"],
    "page-blocks": ["field/page-blocks.csv.gz", "--labels", "target"],
    "kc1": ["field/kc1.csv.gz", "--labels", "target"],
    "red-wine": ["field/red-wine.csv.gz", "--labels", "target"],
    "emotions": ["multilabel/emotions.arff"],
}
SECONDS = 90


def skewless(folder, *arguments):
    line = [sys.executable, "-m", "skewless", *map(str, arguments)]
    return subprocess.run(line, cwd=folder, check=True, capture_output=True, text=True).stdout


def main(folder):
    skewless(folder, "sample", "--rows", 7000, "-o", "sample.csv")
    skewless(folder, "compare", "sample.csv", "--labels", "faults", "--folds", 2)  # compiles
    rows = []
    for name, (file, *flags) in TABLES.items():
        start = time.perf_counter()
        result = json.loads(skewless(folder, "compare", DATA / file, *flags, "--json"))
        seconds = time.perf_counter() - start
        verdict = result["verdict"]
        skewless(folder, *shlex.split(verdict["command"])[1:])
        skewless(folder, "predict", "model.skw", DATA / file, "-o", "predicted.csv")
        means = {row["method"]: f"{row['mean']:.3f}" for row in result["standings"]}
        means[verdict["best"]] = f"**{means[verdict['best']]}**"
        size = f"{result['datasets'][0]['rows']:,}"
        ending = {"against plain": verdict["outcome"], "seconds": round(seconds)}
        rows.append({"table": name, "rows": size} | means | ending)
    table = pd.DataFrame(rows)
    print_table(table)
    slowest = table["seconds"].max()
    report("the slowest comparison", f"{slowest} s", f"{SECONDS} s", slowest < SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
