"""An empty text must change nothing for the other rows; a point at the origin must stay a point."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import slow
from hard_rows import HARD
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import skewless as sk
from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.checks import to_dense
from skewless.neighbors.featureless import featureless_rows
from skewless.neighbors.graphs import relative_neighbours, spanning_tree
from skewless.neighbors.knn import NearestRows, k_nearest

N = 200
EMPTY = 12
WEIGHTINGS = {
    "normalised": normalize,
    "counts": lambda counts: counts,
    "flags": np.sign,
    "two texts": lambda counts: np.hstack([normalize(counts), normalize(counts[:, ::2])]),
}


@pytest.fixture(params=WEIGHTINGS)
def texts(request):
    """Texts of twenty words, of which the positives' share a few, and then some empty ones."""
    random = np.random.default_rng(0)
    y = (np.arange(N + EMPTY) % 5 == 0).astype(int)
    counts = random.multinomial(20, np.full(400, 1 / 400), N + EMPTY).astype(float)
    counts[y == 1, :5] += 1
    counts[N:] = 0
    return WEIGHTINGS[request.param](counts), y


@pytest.fixture(params=[np.asarray, sparse.csr_matrix])
def container(request):
    return request.param


@pytest.mark.parametrize("algorithm", ["exact", "approximate"])
def test_natural_neighbours_are_those_of_the_other_rows(texts, container, algorithm):
    X = container(texts[0])
    search = sk.NaturalNeighbors(algorithm=algorithm)
    graph = search.fit(X).graph()
    assert not search.degrees_[N:].any()
    assert (graph[:N, :N] != search.fit(X[:N]).graph()).nnz == 0


def test_dask_leaves_out_the_same_rows(texts):
    X, _ = texts
    graph = sk.NaturalNeighbors().fit(da.from_array(X, (70, -1))).graph()
    assert (graph != sk.NaturalNeighbors().fit(X).graph()).nnz == 0


@pytest.mark.parametrize("n_empty", [1, 3, EMPTY])
def test_nearest_neighbours_are_those_of_the_other_rows(texts, container, n_empty):
    X = container(texts[0][: N + n_empty])
    neighbors = k_nearest(X, 5, "exact", 1)
    assert_array_equal(neighbors[:N], k_nearest(X[:N], 5, "exact", 1))
    assert all(len({row, *listed}) == 6 for row, listed in enumerate(neighbors))
    assert (neighbors[N:] >= N).sum() == n_empty * min(5, n_empty - 1)
    assert_array_equal(
        NearestRows(X, 5, "exact", 1)(X[:9]), NearestRows(X[:N], 5, "exact", 1)(X[:9])
    )


def test_an_empty_query_is_not_given_the_first_rows(texts, container):
    X = container(texts[0])
    assert NearestRows(X[:N], 3, "exact", 1)(X[N : N + 1]).tolist() == [[0, 99, 199]]


def test_ml_knn_still_finds_the_positives(texts, container):
    X, y = container(texts[0]), texts[1]
    assert f1_score(y[:50], sk.MLkNN().fit(X[50:], y[50:]).predict(X[:50])) > 0.9


def test_graphs_and_relieff_are_those_of_the_other_rows(texts, container):
    X, y = container(texts[0]), texts[1]
    for graph in (relative_neighbours, spanning_tree):
        assert_array_equal(graph(X), graph(X[:N]))
    assert_allclose(sk.relieff(X, y), sk.relieff(X[:N], y[:N]), atol=1e-12)


@pytest.mark.parametrize(
    "kind", [sk.MLeNN, sk.MLTL, sk.MLSMOTE, sk.MLSOL, sk.MLUL, sk.NaturalSMOTE]
)
def test_samplers_leave_them_alone(texts, container, kind):
    X, y = container(texts[0]), texts[1]
    sampler = kind(random_state=0) if "random_state" in kind().get_params() else kind()
    expected, _ = sampler.fit_resample(X[:N], y[:N])
    X_new, _ = sampler.fit_resample(X, y)
    is_empty = sampler.sample_indices_ >= N
    assert is_empty.sum() == EMPTY
    assert_array_equal(to_dense(X_new[~is_empty]), to_dense(expected))


@pytest.mark.parametrize("kind", ["continuous", "scaled integers", "copies", "words", "huge"])
def test_the_origin_is_an_ordinary_point_among_measurements_and_flags(kind, container):
    X = HARD[kind](np.random.default_rng(0))[:300]
    X[0] = 0
    assert not featureless_rows(container(X)).any()
    assert_array_equal(
        sk.NaturalNeighbors().fit(container(X)).graph().toarray(), slow.natural_neighbors(X)[2]
    )


def test_one_empty_text_does_not_change_the_overlap(public):
    with_empty, without = (
        sk.profile(sk.read(public / "cases" / f"text_{count}_empty_row.csv", "leak")).labels
        for count in ("one", "no")
    )
    assert with_empty["overlap"][0] == pytest.approx(without["overlap"][0], abs=0.03)


@pytest.mark.parametrize("wordless", ["", "hapax{}"])
def test_a_wordless_text_beside_other_columns_is_no_hub(wordless):
    random = np.random.default_rng(0)
    words = random.integers(400, size=(N + EMPTY, 20))
    texts = [" ".join(f"w{word}" for word in row) for row in words[:N]]
    texts += [wordless.format(row) for row in range(EMPTY)]
    frame = pd.DataFrame({"text": texts, "size": random.random(N + EMPTY)})
    data = sk.Dataset(frame, words[:, :2] % 2)
    X = TableEncoder.fit(data).transform(data.features)
    assert np.mean(k_nearest(X, 1, "exact", 1)[:N] >= N) < 2 * EMPTY / N
