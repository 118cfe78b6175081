"""How often a threshold policy holds on new rows, with and without `confidence`.

    python benchmarks/quality_promise.py [TABLES]

Each made-up table trains the real pipeline once per method, and `retune` makes that model serve
every policy. It is judged on fresh rows against their true probabilities, which leaves far less
noise than their labels would.
"""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

import skewless as sk

METHODS = ("plain", "boosting", "auto")
POLICIES = {
    "precision": ("precision>=", 0.7),
    "recall": ("recall>=", 0.8),
    "rate": ("rate<=", 0.05),
}
CONFIDENCE = 0.9
SHARES = (0.2, 0.15, 0.1, 0.07, 0.05, 0.03)
ROWS = 2000
FRESH_ROWS = 30_000
COLUMNS = 10


def make_world(random):
    """Return rows, and each label's true probability: partly linear, and partly an interaction."""
    X = random.normal(size=(ROWS + FRESH_ROWS, COLUMNS))
    probabilities = []
    for share in SHARES:
        a, b, c, d = X[:, random.permutation(COLUMNS)[:4]].T
        signal = 3 * a + 2 * b + 1.5 * c * d
        bias = brentq(
            lambda bias, s, wanted: expit(s + bias).mean() - wanted, -30, 30, (signal, share)
        )
        probabilities.append(expit(signal + bias))
    return X, np.column_stack(probabilities)


def trials(seed):
    """Yield the outcome for each method, policy, confidence and label on one table."""
    random = np.random.default_rng(seed)
    X, probabilities = make_world(random)
    data = sk.Dataset(X[:ROWS], random.random((ROWS, len(SHARES))) < probabilities[:ROWS])
    truth = probabilities[ROWS:]
    for method in METHODS:
        model = sk.train(data, method, random_state=seed)
        scores = model.predict_scores(X[ROWS:]).to_numpy()
        for measure, (words, bound) in POLICIES.items():
            for confidence in (None, CONFIDENCE):
                flagged = model.retune(f"{words}{bound}", confidence=confidence).decide(scores)
                hits = (flagged * truth).sum(axis=0)
                alerts = flagged.sum(axis=0)
                recall = hits / truth.sum(axis=0)
                holds = {
                    "precision": hits >= bound * alerts,
                    "recall": recall >= bound,
                    "rate": alerts <= bound * FRESH_ROWS,
                }
                yield pd.DataFrame(
                    {
                        "policy": f"{words}{bound}",
                        "method": method,
                        "promised": confidence is not None,
                        "holds": holds[measure],
                        "recall": recall,
                        "alerts": alerts / FRESH_ROWS,
                        "silent": alerts == 0,
                    }
                )


def main(n_tables=25):
    outcomes = pd.concat([trial for seed in range(n_tables) for trial in trials(seed)])
    means = outcomes.groupby(["policy", "method", "promised"]).mean()
    print(
        f"{n_tables * len(SHARES)} labels. Each cell is without → with confidence={CONFIDENCE}.\n"
    )
    print("| policy | method | holds | recall | rows flagged | labels left with no alerts |")
    print("|---|---|--:|--:|--:|--:|")
    formats = {"holds": ".0%", "recall": ".2f", "alerts": ".1%", "silent": ".0%"}
    for policy in outcomes["policy"].unique():
        for method in METHODS:
            pair = means.loc[policy, method]
            cells = [
                " → ".join(format(v, spec) for v in pair[name]) for name, spec in formats.items()
            ]
            print(f"| `{policy}` | {method} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
