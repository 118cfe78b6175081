"""The twelve sets of the NaNUML paper, its protocol, and its printed figures."""

import numpy as np
import pandas as pd
from harness import DATA

import skewless as sk
from skewless.cli.parsing import PAPER
from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.seeds import draw_seeds
from skewless.model import features as filters
from skewless.workflow.compare.tasks import random_halves

#: Each set's files, and how many of its columns the paper keeps.
SETS = {
    "cal500": ("cal500.arff", None),
    "emotions": ("emotions.arff", None),
    "scene": ("scene-*.arff", None),
    "yeast": ("yeast.arff", None),
    "image": ("image-*.arff", None),
    "rcv1-s1": ("rcv1subset1_top944.mat", 472),
    "rcv1-s2": ("rcv1subset2_top944.mat", 472),
    "medical": ("medical.arff", 144),
    "llog": ("llog.arff", 100),
    "enron": ("enron.arff", 50),
    "slashdot": ("SLASHDOT-F.arff", 53),
    "corel5k": ("Corel5k-sparse.arff", None),
}


def read_set(name):
    data = sk.read(sorted((DATA / "multilabel").glob(SETS[name][0])))
    data.name = name
    return data


def compare_on(name, methods, **how):
    """Run `compare` under the paper's protocol."""
    how = {"top_columns": SETS[name][1], **PAPER, **how}
    return sk.compare(read_set(name), methods, **how)


def halves(name, repeats):
    """Yield X, Y, X_test and Y_test of the first splits that `compare_on` uses."""
    data, columns = filters.filter_labels(read_set(name), 20, 50), SETS[name][1]
    for split in random_halves(None, len(data), repeats, draw_seeds(0, 2)[0]):
        train, test = data.take(split.train), data.take(split.test)
        encoding = TableEncoder.fit(filters.commonest_columns(train, columns) if columns else train)
        yield tuple(
            part
            for rows in (train, test)
            for part in (encoding.transform(rows.features), rows.Y.to_numpy(np.float32))
        )


def printed():
    """Return the figures of Tables 2 to 5, by measure, data set and method."""
    paper = pd.read_csv(DATA.parent / "papers" / "nanuml-results.csv")
    paper["method"] = paper["method"].str.lower().str.rstrip("%")
    return paper.set_index(["metric", "dataset", "method"])["value"].sort_index()
