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


def test_select_reports_and_writes_the_users_own_columns(frame, tmp_path):
    frame["day"] = pd.date_range("2024-01-01", periods=300)
    found = sk.select(sk.read(frame, "faults"), 4, resamples=3)
    assert sorted(found.ranking["name"]) == sorted(frame.columns.drop(["id", "faults"]))
    assert "temperature" in found.kept
    assert found.ranking["reason"][0].startswith("strong on")
    assert found.ranking["frequency"].sum() == pytest.approx(4)
    sk.write(found.data, tmp_path / "out.csv")
    expected = frame[[name for name in frame if name in ("id", "faults", *found.kept)]]
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out.csv", keep_default_na=False), expected
    )


def test_resample_gives_keep_columns_or_one_labels_rows(frame, tmp_path):
    data = sk.read(frame, "faults")
    marks = sk.resample(data, "nanuml-100").X["keep_overheating"]
    sk.write(sk.resample(data, "nanuml-100", label="Overheating"), tmp_path / "one.csv")
    back = sk.read(tmp_path / "one.csv", "overheating")
    assert back.X["id"].tolist() == frame["id"][marks == 1].tolist()
    assert back.feature_names == data.feature_names
    assert back.Y["overheating"].mean() == 0.5
    assert sk.resample(sk.read(frame, "site"), "random-under").Y.sum().nunique() == 1
