"""`auto` on 3,000 made-up texts with 2,000 tags: the model's size, and what pruning costs.

    python benchmarks/many_labels.py [pruned] [loss]

`loss` trains a second model that keeps every weight, which takes several GB.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import report, report_footprint, run_parts

import skewless as sk
from skewless.classify.auto import pruning

TRAINING_TEXTS = 3000


def tagged_texts(n_texts=5000, n_tags=2000, n_words=70_000):
    """Each tag has thirty words of its own, which make up a third of its texts."""
    random = np.random.default_rng(0)
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (n_words, 6))
    words = np.array(["".join(word) for word in letters])
    topics = random.integers(n_words, size=(n_tags, 30))
    tag_shares = 1 / (np.arange(n_tags) + 200)
    word_shares = np.cumsum((np.arange(n_words) + 1.0) ** -0.6)
    rows = []
    for _ in range(n_texts):
        tags = random.choice(n_tags, 5, replace=False, p=tag_shares / tag_shares.sum())
        others = np.searchsorted(word_shares, word_shares[-1] * random.random(80))
        text = words[random.permutation([*random.choice(topics[tags].ravel(), 40), *others])]
        rows.append({"text": " ".join(text), "tags": "|".join(f"t{tag}" for tag in tags)})
    return pd.DataFrame(rows)


def trained():
    return sk.train(sk.read(tagged_texts()[:TRAINING_TEXTS], labels="tags"))


def train_and_save(path):
    trained().save(path)


def measures(model):
    with warnings.catch_warnings(action="ignore"):
        rows = model.schema.read(tagged_texts()[TRAINING_TEXTS:])
    scores = np.vstack(list(model.score_batches(rows.features)))
    return sk.score(rows.labels()[0].to_numpy(), model.decide(scores), scores)


def pruned():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.skw")
        report_footprint("training", partial(train_and_save, path), gigabytes=1.5)
        megabytes = path.stat().st_size / 1e6
        report("the file", f"{megabytes:.1f} MB", "30 MB", megabytes < 30)


def loss():
    ours = measures(trained())
    pruning.KEPT = 10**12
    whole = measures(trained())
    for name in ("macro_f1", "micro_f1", "macro_pr_auc"):
        figure = f"{ours[name]:.3f}, against {whole[name]:.3f} with every weight"
        report(name, figure, "a loss of 0.005", whole[name] - ours[name] <= 0.005)


if __name__ == "__main__":
    run_parts(pruned, loss)
