import numpy as np
import pytest
from hard_rows import HARD
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import skewless as sk
from skewless.methods import search
from skewless.neighbors import approximate, nearest
from skewless.neighbors.knn import NearestRows, k_nearest


@pytest.fixture(scope="module")
def X():
    random = np.random.default_rng(0)
    return random.normal(size=(6000, 8)) @ random.normal(size=(8, 30))


@given(st.integers(0, 10**6), st.integers(1, 8), st.booleans(), st.sampled_from([0, 10**6]))
def test_exact_lists_give_ties_to_the_earlier_row(monkeypatch, seed, k, as_sparse, tree_rows):
    monkeypatch.setattr(nearest, "TREE_ROWS", tree_rows)
    random, given_as = np.random.default_rng(seed), sparse.csr_matrix if as_sparse else np.asarray
    X, new = random.integers(3, size=(2, random.integers(8, 40), 3))
    apart = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    expected = np.argsort(apart, kind="stable")[:, : min(k, len(X) - 1)]
    assert k_nearest(given_as(X / 7), k, "exact", 1).tolist() == expected.tolist()
    expected = np.argsort(cdist(new, X), kind="stable")[:, :k]
    assert (
        NearestRows(given_as(X / 7), k, "exact", 1)(given_as(new / 7)).tolist() == expected.tolist()
    )


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_graph_is_nearly_the_exact_one_on_any_threads(X, metric):
    exact = sk.NaturalNeighbors(rule="stable", metric=metric).fit(X).graph()
    one, two = (
        sk.NaturalNeighbors(algorithm="approximate", metric=metric, n_jobs=n).fit(X) for n in (1, 2)
    )
    graph = one.graph()
    assert (one.beta_, (graph != two.graph()).nnz, (graph != graph.T).nnz) == (None, 0, 0)
    assert graph.multiply(exact).nnz > 0.95 * max(exact.nnz, graph.nnz)
    assert 0.95 < one.recall_ < 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["copies", "outlier", "offset", "huge", "tiny", "sorted line"])
def test_awkward_rows(kind):
    X = HARD[kind](np.random.default_rng(1))
    exact = sk.NaturalNeighbors(rule="stable").fit(X).graph()
    assert (
        sk.NaturalNeighbors(algorithm="approximate").fit(X).graph().multiply(exact).nnz
        > 0.9 * exact.nnz
    )


@pytest.mark.parametrize("rows", [1, 2, 3, 9])
def test_a_few_rows_are_searched_in_full(X, rows):
    exact = sk.NaturalNeighbors(rule="stable").fit(X[:rows]).graph()
    assert (sk.NaturalNeighbors(algorithm="approximate").fit(X[:rows]).graph() != exact).nnz == 0


def test_the_other_neighbour_methods_agree_with_their_exact_selves(X):
    Y = X[:, :3] > [1, 3, 5]
    exact, near = (
        sk.MLkNN(algorithm=a).fit(X[:5000], Y[:5000]).predict(X[5000:])
        for a in approximate.ALGORITHMS
    )
    assert (exact == near).mean() > 0.99
    exact, near = (
        set(sk.MLeNN(algorithm=a).fit(X, Y).sample_indices_) for a in approximate.ALGORITHMS
    )
    assert len(exact ^ near) < 0.1 * (len(X) - len(exact))


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_looking_at_every_cell_finds_the_true_distances(seed, k):
    X = np.random.default_rng(seed).integers(6, size=(400, 3)).astype(float)
    index = approximate.Index(X, 1)
    apart = cdist(X[index.order], X[index.order]) + np.diag(np.full(400, np.inf))
    found = np.take_along_axis(apart, index.neighbors(np.arange(400), k, exactly=True), axis=1)
    np.testing.assert_allclose(found, np.sort(apart)[:, :k])


def test_a_poor_search_says_so(X, monkeypatch):
    monkeypatch.setattr(approximate, "MOST_COMPARED", 50)
    with pytest.warns(UserWarning, match="finds only about"):
        assert sk.NaturalNeighbors(algorithm="approximate").fit(X[:2000]).recall_ < 0.9


@pytest.mark.slow
def test_wide_sparse_rows_are_searched_exactly_which_is_said():
    random = np.random.default_rng(0)
    places = random.integers(3000, size=30_000), 10**5 * random.integers(400, size=30_000)
    X = sparse.csr_matrix((random.random(30_000), places), (3000, 4 * 10**7))  # dense: a terabyte
    exact = sk.NaturalNeighbors(rule="stable").fit(X).graph()
    with pytest.warns(UserWarning, match="searched exactly"):
        graph = sk.NaturalNeighbors(algorithm="approximate").fit(X).graph()
    assert exact.nnz > 0
    assert (graph != exact).nnz == 0
    with pytest.warns(UserWarning, match="searched exactly"):
        k_nearest(X[:50], 3, "approximate", 1)


def test_mlknn_builds_its_index_once_for_all_predictions(X, monkeypatch):
    model = sk.MLkNN(algorithm="approximate").fit(X[:500], X[:500, :2] > 1)
    first = model.predict(X[500:600])
    monkeypatch.setattr(approximate, "Clusters", None)  # building another would now fail
    assert (model.predict(X[500:600]) == first).all()


def test_commands_and_functions_switch_above_a_size_and_say_so(frame, run, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "APPROXIMATE_ROWS", 100)
    sk.write(frame, path := tmp_path / "s.csv")
    for command in (["compare", "--methods", "nanuml-50"], ["resample", "-o", tmp_path / "o.csv"]):
        assert "neighbours are approximate" in run(*command, path, "--labels", "faults").err
    assert (
        "approximate" not in run("profile", path, "--labels", "faults", "--algorithm", "exact").out
    )
    data = sk.read(path, "faults")
    assert "approximate" in " ".join(sk.profile(data).warnings)
    assert sk.profile(data, algorithm="exact").summary["beta"] > 0
    monkeypatch.setattr(approximate, "find_spec", lambda _: None)
    assert "pip install" in run("profile", path, "--labels", "faults").out
    assert (
        "needs faiss"
        in run("profile", path, "--labels", "faults", "--algorithm", "approximate", code=2).err
    )
