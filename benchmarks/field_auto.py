"""`auto` beside what users already have, on business tables, text and molecules.

Name the parts to run, or none for all: tables, text, molecules, goemotions, tox21.
"""

import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import field_rivals as rivals
import numpy as np
import pandas as pd
from harness import DATA, print_table, report
from sklearn.model_selection import train_test_split

import skewless as sk
from skewless.core.arrays.targets import check_target
from skewless.core.parallel.threads import one_thread
from skewless.thresholds.held_out import HeldOutScores, ScoreScale

TABLES = ["bank", "income", "ai4i2020", "page-blocks", "kc1", "red-wine"]
TEXTS = ["goemotions", "nlupp-banking"]
MOLECULE_SPLITS = [("hiv", 0), ("tox21", 0), ("clintox", 0), ("clintox", 1), ("clintox", 2)]
LARGE_ROWS = 5000
TOX21 = DATA / "formats/tox21.csv"


def read(name, **how):
    if name == "ai4i2020":
        return sk.read(DATA / "formats/ai4i2020.csv", "last:5", "Machine failure")
    if name == "tox21":
        return sk.read(TOX21, "NR-*,SR-*", **how)
    n_labels = pd.read_csv(DATA / "field/tables.tsv", sep="\t", index_col=0)["labels"][name]
    return sk.read(DATA / f"field/{name}.csv.gz", f"last:{n_labels}", **how)


def split(data, seed, test_size=0.5, most_rows=None):
    """Split at random, with the same share of rows that have no label on each side."""
    rows = np.random.default_rng(seed).permutation(len(data))[:most_rows]
    is_labelled = (data.Y == 1).any(axis=1).to_numpy()[rows]
    parts = train_test_split(rows, test_size=test_size, stratify=is_labelled, random_state=seed)
    return [data.take(part) for part in parts]


def ours(method):
    def run(train, test):
        model = sk.train(train, method, random_state=0)
        scores = model.predictor.scores_in_batches(model.encoding.transform(test.features))
        return scores[:, -len(train.label_names) :]

    return run


METHODS = rivals.BOOSTERS | {
    "auto": ours("auto"),
    "auto, embedded": ours("auto"),
    "boosting": ours("boosting"),
    "TF-IDF logistic": rivals.tfidf_logistic,
    "MiniLM logistic": rivals.embedding_logistic,
    "extra trees": rivals.extra_trees,
}


def log_loss(Y, scores):
    right = np.where(Y == 1, scores, 1 - scores.astype(float))[~np.isnan(Y)]
    return -np.log(right.clip(1e-15)).mean()


def trial(name, seed, methods, how):
    """Run some methods on one split, in one thread."""
    warnings.simplefilter("ignore")
    with one_thread():
        ours("auto")(*split(sk.read(sk.make_sample(200), "faults"), 0))  # loads the kernels
        data = read(name, **how)
        train, test = split(data, seed, most_rows=6000 if name == "goemotions" else None)
        records = []
        for method in methods:
            start = time.process_time()
            scores = METHODS[method](train, test)
            record = {"table": name, "rows": len(data), "method": method}
            record["seconds"] = time.process_time() - start
            record["PR-AUC"] = rivals.mean_pr_auc(rivals.labels_of(test), scores)
            record["log loss"] = log_loss(rivals.labels_of(test), scores)
            records.append(record)
            print(*record.values(), file=sys.stderr, flush=True)
    return records


def means(jobs):
    """Run the trials two at a time. Print each measure by table and method, and return them."""
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        records = pd.DataFrame(
            record for part in pool.map(trial, *zip(*jobs, strict=True)) for record in part
        )
    results = {}
    for measure in ("PR-AUC", "log loss", "seconds", "rows"):
        results[measure] = records.pivot_table(measure, "table", "method", sort=False)
    for measure, spelling in (("PR-AUC", "{:.3f}"), ("log loss", "{:.4f}"), ("seconds", "{:.1f}")):
        table = results[measure].copy()
        table.loc["mean"] = table.mean()
        print_table(table.map(spelling.format).rename_axis(measure).reset_index())
    return results


def report_lead(what, lead, target=0):
    report(what, f"{lead:+.4f}", f"{target:+}", lead >= target)


def tables():
    methods = ["auto", "boosting", *rivals.BOOSTERS]
    results = means([(name, seed, methods, {}) for name in TABLES for seed in range(3)])
    is_large = results["rows"]["auto"] > LARGE_ROWS
    leads = results["PR-AUC"]["auto"] - results["PR-AUC"]["CatBoost"]
    report_lead("mean PR-AUC against CatBoost", leads.mean(), 0.01)
    report_lead("the same on the worst large table", leads[is_large].min(), -0.01)
    own, theirs = results["seconds"][is_large].sum()[["auto", "CatBoost"]]
    report("CPU time on the large tables", f"{own:.0f} s", f"{theirs:.0f} s", own <= theirs)
    losses = results["log loss"].mean()
    report_lead("log loss against the best rival", losses.drop("auto").min() - losses["auto"])


def text():
    kinds = [
        (["auto", "TF-IDF logistic"], {}),
        (["auto, embedded", "MiniLM logistic"], {"embed": True}),
    ]
    jobs = [(name, seed, *kind) for name in TEXTS for seed in range(2) for kind in kinds]
    pr_auc = means(jobs)["PR-AUC"]
    report_lead("against TF-IDF, at worst", (pr_auc["auto"] - pr_auc["TF-IDF logistic"]).min())
    embedded = pr_auc.loc["nlupp-banking", "auto, embedded"]
    report("nlupp-banking with embeddings", f"{embedded:.3f}", 0.93, embedded >= 0.93)


def molecules():
    methods = ["auto", "boosting", "extra trees"]
    pr_auc = means([(*one, methods, {"smiles": "smiles"}) for one in MOLECULE_SPLITS])["PR-AUC"]
    for name in ("hiv", "tox21"):
        report_lead(
            f"{name} against extra trees", pr_auc["auto"][name] - pr_auc["extra trees"][name]
        )


def goemotions():
    start = time.perf_counter()
    train, test = split(read("goemotions", embed=True), 0, test_size=0.1)
    f1 = sk.evaluate(sk.train(train, random_state=0), test).scores["macro_f1"]
    minutes = (time.perf_counter() - start) / 60
    report("macro-F1 on all of goemotions, embedded", f"{f1:.3f}", 0.46, f1 >= 0.46)
    report("its time", f"{minutes:.1f} minutes", 15, minutes < 15)
    X, X_test = rivals.tfidf(train, test)
    Y = rivals.labels_of(train)
    scores, held_out = rivals.tuned_logistic(X, Y, X_test)
    tuning = HeldOutScores.of(check_target(Y[-len(held_out) :]), held_out, ScoreScale(0.5))
    theirs = sk.score(rivals.labels_of(test), scores > tuning.f1_thresholds)["macro_f1"]
    report(
        "against TF-IDF logistic with tuned thresholds", f"{f1:.3f}", f"{theirs:.3f}", f1 > theirs
    )


def tox21():
    flags = ["--labels", "NR-*,SR-*", "--smiles", "smiles"]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "skewless", "compare", TOX21, *flags], check=True)
    seconds = time.perf_counter() - start
    report("the default compare on tox21", f"{seconds:.0f} s", "180 s", seconds < 180)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (tables, text, molecules, goemotions, tox21):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            print(f"## {part.__name__}\n", flush=True)
            part()
