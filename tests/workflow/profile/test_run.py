import numpy as np
import pandas as pd
import pytest
import slow
from sklearn.preprocessing import minmax_scale

import skewless as sk


def test_overlap_and_beta_equal_the_slow_version(skewed):
    X, Y = skewed
    beta, size, graph = slow.natural_neighbors(minmax_scale(X))
    found = sk.profile(sk.Dataset(X, Y))
    assert (found.summary["beta"], found.summary["lambda"]) == (beta, size)
    shares = [1 - Y[near, 1].mean() for near in graph[Y[:, 1] == 1] if near.any()]
    assert found.labels["overlap"][1] == pytest.approx(np.mean(shares))
    assert found.warnings == []


def test_warnings(frame):
    frame["ticket"] = np.where(
        frame["faults"].str.contains("leak"),
        np.tile(["a", "b", "c"], 100),
        np.tile(["d", "e", "f"], 100),
    )
    copies = frame[:2].assign(id=["x", "y"], faults=["once", frame["faults"][1]])
    found = sk.profile(sk.read(pd.concat([frame, copies]), "faults"))
    assert found.leaks == {"ticket": ["leak"]}
    assert (found.summary["copied_rows"], found.summary["conflicting_rows"]) == (2, 2)
    assert "'once'" in found.warnings[1]


@pytest.mark.parametrize(
    ("name", "labels", "leaks"),
    [
        ("ai4i2020", "last:5", {"Machine failure"}),
        ("bob_ross_paintings", "colors", {"color_hex", "Sap_Green"}),
    ],
)
def test_public_leaks_are_found(public, name, labels, leaks):
    assert leaks <= set(sk.profile(sk.read(public / f"formats/{name}.csv", labels)).leaks)
