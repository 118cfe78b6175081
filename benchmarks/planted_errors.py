"""The tables of the labelling benchmarks, and wrong labels to plant in them."""

import numpy as np
from harness import DATA

import skewless as sk
from skewless.columns.encoder import TableEncoder

KINDS = ("missing", "extra", "swapped")


def read_table(name):
    """Return a public table by its short name."""
    if name in ("nlupp-banking", "goemotions"):
        labels = "last:48" if name == "nlupp-banking" else "last:28"
        return sk.read(DATA / "field" / f"{name}.csv.gz", labels)
    if name == "ai4i2020":
        return sk.read(DATA / "formats" / "ai4i2020.csv", "TWF,HDF,PWF,OSF", "Machine failure,RNF")
    return sk.read(DATA / "multilabel" / f"{name}.arff")


def subsample(data, rows, random):
    """Return at most so many rows, drawn at random."""
    return data.take(np.sort(random.permutation(len(data))[:rows]))


def plant(data, kind, count, random):
    """Return the labels with one error in each of `count` rows.

    A missing or swapped tag is any of the tags given. Half of the extra tags are any label alike,
    and half are drawn by the labels' frequency. A swap gives one of the three most similar labels
    that the row lacks.
    """
    Y = data.Y.to_numpy().copy()
    shares = Y.sum(axis=0) / Y.sum()
    similarity = label_similarity(data)
    untouched = np.ones(len(Y), bool)
    for _ in range(count):
        if kind == "extra":
            label = random.choice(Y.shape[1], p=shares if random.random() < 0.5 else None)
            row = random.choice(np.flatnonzero(untouched & (Y[:, label] == 0)))
        else:
            has_room = untouched & ~Y.all(axis=1)
            row, label = random.choice(np.argwhere((Y == 1) & has_room[:, None]))
        if kind == "swapped":
            lacking = np.flatnonzero(Y[row] == 0)
            Y[row, random.choice(lacking[np.argsort(-similarity[label, lacking])[:3]])] = 1
        Y[row, label] = 1 - Y[row, label]
        untouched[row] = False
    return Y


def label_similarity(data):
    """Return the cosine between each two labels' mean rows, measured from the table's mean."""
    X = encoded(data)
    Y = data.Y.to_numpy(float)
    means = (X.T @ Y).T / np.maximum(Y.sum(axis=0), 1)[:, None]
    means -= np.asarray(X.mean(axis=0))
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    return means @ means.T


def encoded(data):
    """Return the features as Skewless encodes them: TF-IDF, one-hot, and numbers from 0 to 1."""
    return TableEncoder.fit(data).transform(data.features)
