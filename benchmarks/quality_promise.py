"""How often a threshold policy holds on new rows, and whether the printed measures are true.

    python benchmarks/quality_promise.py [numbers] [text] [entities] [time]

Each table trains the real pipeline once per method, and `retune` makes that model serve every
policy. Made-up rows are judged against their true probabilities, which leaves far less noise than
their labels would.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import DATA, print_table, run_parts
from scipy.optimize import brentq
from scipy.special import expit

import skewless as sk

METHODS = ("plain", "boosting", "auto", "mlknn")
BOUNDS = (("precision", 0.7), ("recall", 0.8), ("recall", 0.4), ("rate", 0.05))
CONFIDENCE = 0.9
SHARES = (0.2, 0.15, 0.1, 0.07, 0.05, 0.03)
COLUMNS = 10
NEW_ROWS = 20_000


class World(NamedTuple):
    """Training rows, new rows, and the probability or the value of each new row's labels."""

    data: sk.Dataset
    new_rows: object
    truth: np.ndarray


def label_probabilities(X, random, hidden=0):
    """Return each label's probability: partly linear, partly an interaction, and partly hidden."""
    probabilities = []
    for share, unseen in zip(SHARES, np.broadcast_to(hidden, (len(X), len(SHARES))).T, strict=True):
        a, b, c, d = X[:, random.permutation(COLUMNS)[:4]].T
        signal = 3 * a + 2 * b + 1.5 * c * d + unseen
        bias = brentq(
            lambda bias, s, wanted: expit(s + bias).mean() - wanted, -30, 30, (signal, share)
        )
        probabilities.append(expit(signal + bias))
    return np.column_stack(probabilities)


def independent_world(random, rows=2000):
    X = random.normal(size=(rows + NEW_ROWS, COLUMNS))
    truth = label_probabilities(X, random)
    Y = random.random(truth.shape) < truth
    return World(sk.Dataset(X[:rows], Y[:rows]), X[rows:], truth[rows:])


def entity_world(random, entities=400, visits=6):
    """An entity's rows share most of their values, and a risk that no column shows."""
    rows = entities * visits
    who = np.append(np.arange(entities).repeat(visits), entities + np.arange(NEW_ROWS))
    X = 0.9 * random.normal(size=(who[-1] + 1, COLUMNS))[who]
    X += 0.44 * random.normal(size=X.shape)
    truth = label_probabilities(X, random, random.normal(size=(who[-1] + 1, len(SHARES)))[who])
    Y = random.random(truth.shape) < truth
    return World(sk.Dataset(X[:rows], Y[:rows], groups=who[:rows]), X[rows:], truth[rows:])


def drifting_world(random, days=40, daily=60):
    """The columns and a hidden risk wander from day to day. New rows are from the next 4 days."""
    rows = days * daily
    day = np.append(np.arange(days).repeat(daily), days + np.arange(NEW_ROWS) % 4)
    drift = random.normal(size=(days + 4, COLUMNS + len(SHARES))).cumsum(axis=0)[day]
    X = random.normal(size=(len(day), COLUMNS)) + 0.03 * drift[:, :COLUMNS]
    truth = label_probabilities(X, random, 0.1 * drift[:, COLUMNS:])
    Y = random.random(truth.shape) < truth
    table = pd.DataFrame(X).add_prefix("x").assign(day=day)
    return World(sk.Dataset(table[:rows], Y[:rows]).with_time("day"), table[rows:], truth[rows:])


def text_world(random, rows=2000):
    """Random comments from goemotions, with its twelve commonest labels."""
    table = pd.read_csv(DATA / "field" / "goemotions.csv.gz")
    labels = table.drop(columns="utterance").sum().nlargest(12).index.tolist()
    table = table[["utterance", *labels]].sample(rows + NEW_ROWS, random_state=random)
    return World(sk.read(table[:rows], labels), table[rows:], table[labels][rows:].to_numpy())


def measure(model, scores, truth):
    """Return each label's precision, recall and alert rate on the new rows."""
    flagged = model.decide(scores)
    found = (flagged * truth).sum(axis=0)
    alerts = flagged.sum(axis=0)
    precision = np.where(alerts > 0, found / alerts.clip(1), 1)
    return {
        "precision": precision,
        "recall": found / truth.sum(axis=0),
        "rate": alerts / len(truth),
    }


def policy_outcomes(model, scores, truth, confidence):
    for name, bound in BOUNDS:
        policy = f"rate<={bound}" if name == "rate" else f"{name}>={bound}"
        true = measure(model.retune(policy, confidence=confidence), scores, truth)
        holds = true[name] <= bound if name == "rate" else true[name] >= bound
        outcome = {"policy": f"`{policy}`", "promised": confidence is not None, "holds": holds}
        yield pd.DataFrame(outcome | true | {"silent": true["rate"] == 0})


def trial(world, method, seed):
    """Return how each policy fared, and the default policy's printed and true F1."""
    model = sk.train(world.data, method, random_state=seed)
    scores = model.predict_scores(world.new_rows).to_numpy()
    outcomes = list(policy_outcomes(model, scores, world.truth, None))
    printed = model.to_frame()
    true = measure(model, scores, world.truth)
    f1 = {
        "printed F1": 2 * printed["true_positives"] / (printed["flagged"] + printed["positives"]),
        "true F1": 2
        * true["precision"]
        * true["recall"]
        / (true["precision"] + true["recall"] + 1e-12),
    }
    if not model.rule.held_out.backs_promises:
        how = {"threshold": "rate<=0.05", "confidence": CONFIDENCE, "random_state": seed}
        model = sk.train(world.data, method, **how)
        scores = model.predict_scores(world.new_rows).to_numpy()
    outcomes += policy_outcomes(model, scores, world.truth, CONFIDENCE)
    return pd.concat(outcomes).assign(method=method), pd.DataFrame(f1).assign(method=method)


def report(title, make_world, n_tables):
    trials = []
    for seed in range(n_tables):
        world = make_world(np.random.default_rng(seed))
        trials += [trial(world, method, seed) for method in METHODS]
    outcomes, f1 = map(pd.concat, zip(*trials, strict=True))
    print(f"{title}: {len(f1) // len(METHODS)} labels, without → with confidence={CONFIDENCE}\n")
    formats = {"holds": ".0%", "recall": ".2f", "rate": ".1%", "silent": ".0%"}
    means = outcomes.groupby(["policy", "method", "promised"]).mean()
    cells = {
        name: means[name].map(f"{{:{spec}}}".format).groupby(["policy", "method"]).agg(" → ".join)
        for name, spec in formats.items()
    }
    print_table(pd.DataFrame(cells).reset_index())
    print_table(f1.groupby("method").mean().reset_index())


def numbers():
    report("Independent rows of numbers", independent_world, 20)


def text():
    report("Text", text_world, 8)


def entities():
    report("Entities", entity_world, 12)


def time():
    report("Drift in time", drifting_world, 12)


if __name__ == "__main__":
    run_parts(numbers, text, entities, time)
