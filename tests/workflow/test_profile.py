import numpy as np
import pandas as pd
import pytest
import slow
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.preprocessing import minmax_scale

import skewless as sk
from skewless.workflow import profile as overlap


def test_overlap_and_beta_equal_the_slow_version(skewed):
    X, Y = skewed
    beta, size, graph = slow.natural_neighbors(minmax_scale(X))
    result = sk.profile(sk.Dataset(X, Y))
    assert (result.summary["beta"], result.summary["lambda"]) == (beta, size)
    shares = [1 - Y[near, 1].mean() for near in graph[Y[:, 1] == 1] if near.any()]
    assert result.labels["overlap"][1] == pytest.approx(np.mean(shares))
    assert result.warnings == []


def test_warnings(frame):
    frame["ticket"] = np.where(
        frame["faults"].str.contains("leak"),
        np.tile(["a", "b", "c"], 100),
        np.tile(["d", "e", "f"], 100),
    )
    copies = frame[:2].assign(id=["x", "y"], faults=["once", frame["faults"][1]])
    result = sk.profile(sk.read(pd.concat([frame, copies]), "faults"))
    assert result.leaks == {"ticket": ["leak"]}
    assert (result.summary["copied_rows"], result.summary["conflicting_rows"]) == (2, 2)
    assert "'once'" in result.warnings[1]


@pytest.mark.parametrize(
    ("name", "labels", "leaks"),
    [
        ("ai4i2020", "last:5", {"Machine failure"}),
        ("bob_ross_paintings", "colors", {"color_hex", "Sap_Green"}),
    ],
)
def test_public_leaks_are_found(public, name, labels, leaks):
    assert leaks <= set(sk.profile(sk.read(public / f"formats/{name}.csv", labels)).leaks)


def test_columns_that_say_little_are_named(frame):
    frame = frame.assign(
        none=np.nan,
        plant="A",
        again=frame["load"],
        rare=frame["load"].where(frame.index < 30),
        city=np.resize(["St. Gallen", "St Gallen", "Bern", "BERN", "A+", "A-"], 300),
    )
    result = sk.profile(sk.read(frame, "faults"))
    problems = result.columns.set_index("name")["problem"].dropna().to_dict()
    assert problems == {
        "none": "empty",
        "plant": "constant",
        "again": "copy",
        "rare": "mostly blank",
    }
    text = " ".join(result.warnings)
    assert "'again' of 'load'" in text
    assert "read as one: 'Bern', 'BERN'." in text
    assert "kept apart: 'St. Gallen', 'St Gallen'; correct" in text


def test_sparse_columns_are_described_as_dense_ones(skewed):
    X, Y = skewed
    X = np.column_stack([X * (X > 1), X[:, 0] * (X[:, 0] > 1), np.zeros(200), np.full(200, np.nan)])
    dense, thin = (sk.profile(sk.Dataset(form(X), Y)) for form in (np.array, sparse.csr_matrix))
    pd.testing.assert_frame_equal(*(one.columns.drop(columns="kind") for one in (dense, thin)))


def test_rows_with_no_features_are_counted(frame):
    frame.loc[[3, 4], "remark"] = ["", "zzzz qqqq"]
    frame.loc[5:, "remark"] = frame["remark"][5:].fillna("").add(" checked")
    frame.loc[:2, "remark"] = "checked"
    result = sk.profile(sk.read(frame[["remark", "faults"]], "faults", kinds={"remark": "text"}))
    assert result.summary["featureless_rows"] == 2


def test_the_seed_picks_the_sample(skewed):
    data = sk.Dataset(*skewed)
    first, same, other = (sk.profile(data, sample=50, random_state=seed) for seed in (1, 1, 2))
    assert first.searched_rows.tolist() == same.searched_rows.tolist()
    assert first.searched_rows.tolist() != other.searched_rows.tolist()


def test_a_large_table_is_sampled_by_default_and_says_so():
    X = np.random.default_rng(0).random((20_001, 1))
    result = sk.profile(sk.Dataset(X, X > 0.9))
    assert len(result.searched_rows) == 20_000
    assert "a random 20,000 of the rows" in result.warnings[-1]


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_estimated_overlap_equals_mutual_neighbours_among_all_rows(skewed, form):
    X, Y = skewed
    ranks = cdist(minmax_scale(X), minmax_scale(X)).argsort().argsort()
    is_near = (ranks > 0) & (ranks <= overlap.N_NEAREST)
    graph = is_near & is_near.T
    shares = [1 - Y[near, 1].mean() for near in graph[Y[:, 1] == 1] if near.any()]
    result = sk.profile(sk.Dataset(form(minmax_scale(X)), Y), sample=50)
    assert result.labels["overlap"][1] == pytest.approx(np.mean(shares))


def test_a_sample_does_not_hide_that_a_rare_label_stands_apart():
    random = np.random.default_rng(0)
    X = random.random((5000, 2))
    in_a_corner = X.max(axis=1) < 0.08
    scattered = random.random(5000) < 0.006
    result = sk.profile(sk.Dataset(X, np.column_stack([in_a_corner, scattered])), sample=100)
    assert result.labels["overlap"][0] < 0.25
    assert result.labels["overlap"][1] > 0.95


def test_pairs_of_labels_are_counted_on_the_rows_that_know_both():
    random = np.random.default_rng(0)
    Y = pd.DataFrame(
        random.random((200, 3)) + random.random((200, 1)) > [1.2, 1.4, 1.6], dtype=float
    )
    Y = Y.add_prefix("y").mask(random.random(Y.shape) < 0.2)
    pairs = sk.profile(sk.Dataset(random.normal(size=(200, 2)), Y)).label_pairs()
    assert len(pairs) == 3
    for pair in pairs.itertuples():
        own, other = Y[[pair.label, pair.other]].dropna().to_numpy().T
        assert (pair.rows, pair.share) == (own @ other, own @ other / own.sum())
        assert pair.lift == pytest.approx(pair.share / other.mean())
