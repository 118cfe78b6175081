"""How many labelled rows `suggest` saves, beside random rows and plain uncertainty sampling.

Each run starts from 200 random rows, and asks for 100 at a time. Their true labels are revealed,
and the default model is trained again. The target is to match 1,000 random rows with 600, by macro
PR-AUC on test rows that are never in the pool.

    python benchmarks/quality_suggest.py [SEED ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from harness import print_table, report
from planted_errors import read_table

import skewless as sk

#: The rows of the pool, and of the test set.
SIZES = {"nlupp-banking": (1471, 600), "goemotions": (5000, 4000), "ai4i2020": (6000, 4000)}
START = 200
BATCH = 100
BUDGET = 600
RANDOM_SIZES = (600, 800, 1000)


def by_suggest(model, pool, seed):
    return sk.suggest(model, pool.X, BATCH, random_state=seed, n_jobs=1).picks["row"].to_numpy() - 1


def by_uncertainty(model, pool, seed):
    """Take the rows that have a probability nearest to one half."""
    doubt = np.abs(model.predict_scores(pool.X).to_numpy() - 0.5).min(axis=1)
    return np.argsort(doubt, kind="stable")[:BATCH]


def simulate(data, sizes, seed):
    """Return the macro PR-AUC that each way of choosing rows reaches."""
    order = np.random.default_rng(seed).permutation(len(data))
    pool = data.take(order[: sizes[0]])
    test = data.take(order[sizes[0] :][: sizes[1]])

    def train(rows):
        return sk.train(pool.take(rows), random_state=seed, n_jobs=1)

    def measure(model):
        scores = model.predict_scores(test.X).to_numpy()
        return sk.score(test.Y, model.decide(scores), scores)["macro_pr_auc"]

    first = train(np.arange(START))
    results = {f"random {size}": measure(train(np.arange(size))) for size in RANDOM_SIZES}
    for name, choose in {"uncertainty": by_uncertainty, "suggest": by_suggest}.items():
        labelled = np.arange(START)
        model = first
        while len(labelled) < BUDGET:
            rest = np.setdiff1d(np.arange(len(pool)), labelled)
            labelled = np.append(labelled, rest[choose(model, pool.take(rest), seed)])
            model = train(labelled)
        results[f"{name} {BUDGET}"] = measure(model)
    return results


def main(seeds):
    means = {}
    for name, sizes in SIZES.items():
        data = read_table(name)
        runs = pd.DataFrame([simulate(data, sizes, seed) for seed in seeds])
        print(name, runs.round(3), sep="\n", file=sys.stderr)
        means[name] = runs.mean()
    table = pd.DataFrame(means).T
    print_table(table.rename_axis("macro PR-AUC").reset_index())
    for name, row in table.iterrows():
        ours = row[f"suggest {BUDGET}"]
        report(name, f"{ours:.3f}", f"{row['random 1000']:.3f}", ours >= row["random 1000"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # a model of 200 rows finds new rows unlike its own
    main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2])
