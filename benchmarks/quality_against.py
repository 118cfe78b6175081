"""How often `evaluate --against` calls a new model clearly worse: wrongly, and rightly.

    python benchmarks/quality_against.py [simulated] [retrained]

`simulated` draws scores from known distributions, so that two models can be exactly as good.
`retrained` trains real models on two samples of one made-up table.
"""

import warnings

import numpy as np
import pandas as pd
from harness import print_table, run_parts
from scipy import special

import skewless as sk
from skewless.metrics.paired import Answers, paired_differences

TRIALS = 400
#: The distance between the scores of positives and of negatives, in standard deviations.
SEPARATION = 2.5

#: Rows, each label's share of positives, and how the rows depend on each other.
TABLES = {
    "2,000 rows, 1 label, 10 cases": (2000, [0.005], None),
    "2,000 rows, 1 label, 100 cases": (2000, [0.05], None),
    "10,000 rows, 1 label, 500 cases": (10_000, [0.05], None),
    "2,000 rows, 10 labels, 6 to 200 cases": (2000, np.geomspace(0.1, 0.003, 10), None),
    "200 entities of 10 rows, 3 labels": (2000, [0.2, 0.1, 0.05], "entity"),
    "10 periods of 400 rows, 3 labels": (4000, [0.1, 0.05, 0.02], "time"),
}


def draw(random, n_rows, rates, unit, loss, common):
    """Return labels, two models' answers, and the units. `loss` weakens the new one's first label.

    `common` is the share of the noise that the two models have in common. An entity has one set of
    labels and most of its noise throughout. A period has its own separation for each model.
    """
    shape = (n_rows, len(rates))
    size = {None: 1, "entity": 10, "time": n_rows // 10}[unit]
    units = np.arange(n_rows) // size

    def of_units(draw):
        return draw(size=(units[-1] + 1, len(rates)))[units]

    def noise():
        own = random.normal(size=shape)
        return 0.6 * own + 0.8 * of_units(random.normal) if unit == "entity" else own

    chance = of_units(random.uniform) if unit == "entity" else random.uniform(size=shape)
    truth = (chance < rates).astype(np.float32)
    shared = np.sqrt(common) * noise()
    answers = []
    for own_loss in (loss, 0):
        separation = np.full(shape, SEPARATION)
        separation[:, 0] -= own_loss
        if unit == "time":
            separation += 0.3 * of_units(random.normal)
        scores = separation * truth + shared + np.sqrt(1 - common) * noise()
        answers.append(Answers(scores > -special.ndtri(np.divide(rates, 2)), scores))
    return truth, *answers, [units] if unit else []


def share_called_worse(table, loss, common, trials):
    """Return how often there is any verdict of "worse", and the first label's change in F1."""
    random = np.random.default_rng(0)
    called, losses = [], []
    for _ in range(trials):
        overall, labels = paired_differences(*draw(random, *table, loss, common))
        called.append("worse" in {*overall["verdict"], *labels["verdict"]})
        losses.append(labels["difference"][0])
    return np.mean(called), np.nanmean(losses)


def simulated():
    rows = []
    for name, table in TABLES.items():
        row = {"table": name}
        for title, common in (("equal, alike", 0.8), ("equal, unrelated", 0)):
            row[title] = f"{share_called_worse(table, 0, common, TRIALS)[0]:.1%}"
        for title, loss in (("a little worse", 0.3), ("much worse", 1)):
            share, change = share_called_worse(table, loss, 0.8, TRIALS // 4)
            row[title] = f"{share:.0%} (F1 {change:+.2f})"
        rows.append(row)
    print_table(pd.DataFrame(rows))


def retrained():
    """Each of ten models meets each other one, and is also compared with its training figures."""
    warnings.simplefilter("ignore")
    tables = [sk.make_sample(3000, random_state=seed) for seed in range(10)]
    data = [sk.read(table, labels="faults", drop="remark") for table in tables]
    models = [sk.train(one, "class-weight", split="random") for one in data]
    pairs = [(new, old) for new in models for old in models if new is not old]
    against, since_training = [], []
    for seed, (new, old) in enumerate(pairs, start=100):
        result = sk.evaluate(new, sk.make_sample(2000, random_state=seed), against=old)
        against.append(result.is_worse)
        since_training.append(len(result.declines) > 0)
    print(f"Of {len(pairs)} pairs, {np.mean(against):.1%} are called worse than the old model,")
    print(f"and {np.mean(since_training):.1%} worse than in training.")


if __name__ == "__main__":
    run_parts(simulated, retrained)
