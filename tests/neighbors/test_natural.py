import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import slow
from hard_rows import HARD
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.preprocessing import minmax_scale

import skewless as sk
from skewless.model.features import commonest_columns
from skewless.neighbors import exact, natural, nearest


def assert_as_slow(X, container=np.asarray, **settings):
    beta, size, graph = slow.natural_neighbors(X, **settings)
    found = sk.NaturalNeighbors(**settings).fit(container(X))
    assert (found.beta_, found.lambda_) == (beta, size)
    assert_array_equal(found.graph().toarray(), graph)
    Y = np.random.default_rng(0).integers(0, 2, (len(X), 3))
    assert_array_equal(found.count(Y), graph @ Y)
    assert found.isolated_share_ == np.mean(~graph.any(axis=1))


@pytest.mark.parametrize(
    ("x", "beta", "size", "pairs"),
    [
        ([0, 1, 3, 7, 15], 4, 2, "01 02 12"),
        ([0, 1, 2, 3, 10], 4, 2, "01 12 23"),
        ([0, 0, 0, 1, 5, 6], 1, 1, "01 02 03 12 13 23 45"),
        ([2, 2], 1, 1, "01"),
        ([2], 1, 1, ""),
    ],
)
def test_worked_examples(x, beta, size, pairs):
    found = sk.NaturalNeighbors().fit(np.array(x)[:, None])
    assert (found.beta_, found.lambda_) == (beta, size)
    assert [f"{i}{j}" for i, j in np.argwhere(np.triu(found.graph().toarray()))] == pairs.split()


@pytest.mark.slow
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("rule", ["sqrt", "stable"])
@pytest.mark.parametrize("kind", HARD)
def test_equals_brute_force(kind, rule, container):
    assert_as_slow(HARD[kind](np.random.default_rng(1)), container, rule=rule)


@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("kind", ["continuous", "scaled integers", "copies", "one-hot", "words"])
def test_cosine_equals_brute_force(kind, container):
    assert_as_slow(HARD[kind](np.random.default_rng(2)), container, metric="cosine")


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 40), st.integers(1, 4)),
        elements=st.integers(-3, 6),
        fill=st.nothing(),
    ),
    st.sampled_from(["sqrt", "stable"]),
    st.sampled_from(["euclidean", "cosine"]),
    st.sampled_from([np.asarray, sparse.csr_matrix]),
    st.sampled_from([2, 3, 6]),
)
def test_short_lists_and_streamed_ties_change_nothing(monkeypatch, X, rule, metric, container, k):
    monkeypatch.setattr(exact, "FIRST_LIST", k)
    monkeypatch.setattr(natural, "KEPT_TIES_PER_ROW", k % 2)
    assert_as_slow(X, container, rule=rule, metric=metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["continuous", "scaled integers", "copies", "outlier"])
def test_the_tree_equals_brute_force(kind, metric, monkeypatch):
    monkeypatch.setattr(nearest, "TREE_ROWS", 0)
    assert_as_slow(HARD[kind](np.random.default_rng(4)), metric=metric)


@pytest.mark.parametrize("kind", ["scaled integers", "copies", "words", "outliers"])
def test_row_order_and_threads_change_nothing(kind):
    random = np.random.default_rng(3)
    X = HARD[kind](random)
    order = random.permutation(len(X))
    expected = sk.NaturalNeighbors(n_jobs=1).fit(X).graph()[order][:, order]
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda jobs: sk.NaturalNeighbors(n_jobs=jobs).fit(X[order]), [2, 3]):
            assert (found.graph() != expected).nnz == 0


def test_a_quadratic_graph_is_counted_but_not_kept():
    found = sk.NaturalNeighbors().fit(sparse.eye(2000, format="csr"))
    saved = pickle.dumps(found)
    assert len(saved) < 300_000
    assert (pickle.loads(saved).count(np.ones((2000, 1))) == 1999).all()
    with pytest.raises(ValueError, match="3,998,000 edges"):
        found.graph(max_edges=10**6)


def test_counting_a_few_labels_at_a_time_changes_nothing(monkeypatch):
    monkeypatch.setattr(natural, "_COUNTED_AT_ONCE", 100)
    random = np.random.default_rng(0)
    search = sk.NaturalNeighbors().fit(random.integers(9, size=(200, 3)))
    Y = random.integers(2, size=(200, 70))
    assert_array_equal(search.count(Y), search.graph() @ Y)


@pytest.mark.parametrize("n_copies", [255, 256, 257])
def test_counts_in_small_integers_do_not_overflow(monkeypatch, n_copies):
    monkeypatch.setattr(natural, "_COUNTED_AT_ONCE", 100)
    search = sk.NaturalNeighbors().fit(np.ones((n_copies, 2)))
    assert_array_equal(search.count(np.ones((n_copies, 2))), n_copies - 1)


def test_counts_skip_unknown_labels_and_copies_on_request():
    found = sk.NaturalNeighbors().fit([[0], [0], [0], [1]])
    Y = np.array([[1], [np.nan], [1], [1]])
    assert found.count(Y).ravel().tolist() == [2, 3, 2, 2]
    assert found.count(Y, copies=False).ravel().tolist() == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [("emotions", 72, (149, 13)), ("yeast", 103, (40, 7)), ("medical", 144, (400, 20))],
)
def test_reference_values(public, name, columns, expected):
    X = commonest_columns(sk.read(public / "multilabel" / f"{name}.arff"), columns).X
    found = sk.NaturalNeighbors().fit(X if sparse.issparse(X) else minmax_scale(X))
    assert (found.beta_, found.lambda_) == expected


def test_full_columns_beside_sparse_ones_equal_brute_force():
    random = np.random.default_rng(0)
    X = random.normal(size=(530, 420))
    X[:, 20:] *= random.random((530, 400)) < 0.01
    assert_as_slow(X[:, random.permutation(420)], sparse.csr_matrix)
