import fast_select
import numpy as np
import pandas as pd
import pytest
import slow
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.feature_selection import chi2, f_classif
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

import skewless as sk
from skewless.selection import kendall, manhattan, redundancy, relief
from skewless.selection.bins import kde_bins, quantile_bins
from skewless.selection.levels import encode_levels, level_matrix

CONTAINERS = st.sampled_from([np.asarray, sparse.csr_matrix])


def table(seed, rows=50):
    """Columns that are continuous, few-valued, mostly zero and mostly not zero."""
    random = np.random.default_rng(seed)
    few = random.integers(-1, 3, (rows, 4)) * (random.random((rows, 4)) < [0.4, 0.5, 0.9, 1])
    few[:2] = [[0], [1]]
    return np.hstack([random.normal(size=(rows, 2)), few]), np.arange(rows) ** 2 % 5 // 2 + (
        few[:, 0] > 0
    )


def scipy_taus(X):
    return np.array(
        [[stats.kendalltau(a, b, nan_policy="omit").statistic for a in X.T] for b in X.T]
    )


@pytest.mark.slow
@given(st.integers(0, 999), CONTAINERS, st.sampled_from([(0, 1), (1, 0), (1e99, 1e99)]))
def test_each_way_to_tau_equals_scipy(monkeypatch, seed, container, work):
    monkeypatch.setattr(kendall, "table_work", lambda _: work[0])
    monkeypatch.setattr(kendall, "sign_work", lambda *_: work[1])
    monkeypatch.setattr(kendall, "SIGNS_HELD", 2000)
    X = table(seed, rows=20 + seed % 30)[0]
    assert_allclose(sk.kendall_matrix(container(X)), scipy_taus(X), atol=1e-12)


def test_tau_of_a_frame_with_missing_values_and_a_constant_column():
    X = pd.DataFrame(table(0)[0], columns=list("abcdef")).assign(g=1)
    X.iloc[::4, 1] = np.nan
    found = sk.kendall_matrix(X)
    assert_allclose(found, scipy_taus(X.to_numpy()), atol=1e-12)
    assert found.columns.equals(X.columns)


@given(st.integers(0, 999), CONTAINERS, st.integers(1, 15), st.sampled_from([0, 2]), st.booleans())
def test_relieff_equals_the_slow_version(monkeypatch, seed, container, k, first, whole):
    monkeypatch.setattr(manhattan, "HELD_ROWS", 100 * whole)
    X, y = table(seed)
    X, nominal = X[:, first:], np.arange(first, 6) == 4
    found = sk.relieff(container(X), y, k, categorical_features=nominal)
    assert_allclose(found, slow.relieff(X, y, k, nominal), atol=1e-9)


@pytest.mark.parametrize("held", [0, 1000])
@pytest.mark.parametrize("kind", ["plain", "far row", "heavy tails", "close together"])
def test_rounded_bounds_lose_no_neighbour(monkeypatch, kind, held):
    monkeypatch.setattr(manhattan, "HELD_ROWS", held)
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 37))
    if kind == "far row":
        X[7] = 100
    elif kind == "heavy tails":
        X = np.exp(3 * X)
    elif kind == "close together":
        X = X / 1000 + random.integers(2, size=(300, 1))
    y = random.integers(3, size=300)
    assert_allclose(sk.relieff(X, y, 4), slow.relieff(X, y, 4), atol=1e-12)


@given(st.integers(0, 999), CONTAINERS)
def test_levels_are_places_among_the_distinct_values(seed, container):
    X = table(seed, rows=2 + seed % 60)[0]
    X[:, 1] *= X[:, 1] > 1  # mostly 0.0 and -0.0
    places = np.column_stack([np.unique_inverse(column).inverse_indices for column in X.T])
    assert (level_matrix(encode_levels(container(X), 1), dense=True) == places).all()


@pytest.mark.parametrize("first", [0, 2])
def test_relieff_of_many_labels_is_their_mean(first):
    X = table(1, rows=150)[0][:, first:]
    Y = np.random.default_rng(0).choice([0, 1, np.nan], (150, 5), p=[0.8, 0.15, 0.05])
    Y[:12] = [0, 1, 0, 1, 0]  # keeps every column's range among the known rows
    X[:2] = X.min(axis=0), X.max(axis=0)
    expected = [slow.relieff(X[~np.isnan(y)], y[~np.isnan(y)], 3) for y in Y.T]
    assert_allclose(sk.relieff(X, Y, 3), np.mean(expected, axis=0), atol=1e-9)


@pytest.mark.slow
def test_relieff_equals_fast_select(skewed):
    X, y = skewed[0], skewed[0][:, :3].argmax(axis=1)
    peer = fast_select.ReliefF(n_neighbors=10, discrete_limit=1, backend="cpu").fit(X, y)
    assert_allclose(sk.relieff(X, y), peer.feature_importances_, atol=1e-4)


@pytest.mark.slow
@given(st.integers(0, 999), CONTAINERS)
def test_filter_scores_equal_their_definitions(seed, container):
    X, y = table(seed)
    X, filters = (
        np.abs(X),
        [
            "relevance",
            "redundancy",
            "symmetric_uncertainty",
            "mutual_information",
            "anova_f",
            "chi2",
        ],
    )
    found = sk.EnsembleSelector(filters=filters).fit(container(X), y).filter_scores_
    bins = [pd.qcut(x, 5, labels=False) if len(set(x)) > 10 else x.astype(int) for x in X.T]
    expected = [
        [np.mean([abs(stats.kendalltau(x, y == c).statistic) for c in set(y)]) for x in X.T],
        (np.abs(scipy_taus(X)).sum(axis=0) - 1) / 5,
        [normalized_mutual_info_score(x, y) for x in bins],
        [mutual_info_score(x, y) for x in bins],
        f_classif(X, y)[0],
        chi2(X, y)[0],
    ]
    assert_allclose(found.T, expected, atol=1e-9)


def test_sampled_redundancy_is_close_and_says_so(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 300)) + random.normal(size=(500, 1)) * np.linspace(0, 2, 300)
    selector = sk.EnsembleSelector(filters=["redundancy"])
    exact = selector.fit(X, X[:, 0] > 0).filter_scores_
    assert (selector.sampled_pairs_, selector.sampled_partners_) == (None, None)
    monkeypatch.setattr(redundancy, "EXACT_WORK", 1)
    monkeypatch.setattr(redundancy, "SAMPLED_WORK", 1)
    assert_allclose(selector.fit(X, X[:, 0] > 0).filter_scores_, exact, atol=0.025)
    assert (selector.sampled_pairs_, selector.sampled_partners_) == (20_000, 256)


def test_a_mostly_zero_column_keeps_several_bins():
    bins = quantile_bins(np.array([180] + [1] * 20))
    assert np.bincount(bins).tolist() == [5, 5, 5, 5, 1]


def test_kde_cuts_between_modes_even_where_the_density_is_flat():
    values = np.append(np.linspace(0, 1, 40), [500, 500.1])
    assert kde_bins(values, np.ones(42, int)).tolist() == [0] * 40 + [1, 1]


def test_kde_bins_of_lsvt(public):
    X = sk.read(public / "selection/LSVT_voice_rehabilitation.xlsx", "Binary response").X
    columns = [np.unique_counts(column) for column in X.to_numpy().T]
    largest = np.array([np.bincount(kde_bins(*column), column.counts).max() for column in columns])
    assert ((largest == 126).sum(), (largest > 0.9 * 126).sum()) == (58, 157)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_sampled_relieff_is_the_full_score_on_average(skewed, container):
    X, Y = container(skewed[0]), skewed[1]
    full = sk.relieff(X, Y)
    drawn = np.array([sk.relieff(X, Y, n_samples=51, random_state=seed) for seed in range(60)])
    assert (np.abs(drawn.mean(axis=0) - full) < 3 * drawn.std(axis=0) / 60**0.5).all()
    assert (drawn[7] == sk.relieff(X, Y, n_samples=51, random_state=7, n_jobs=1)).all()


@pytest.mark.slow
def test_a_large_table_is_sampled_and_select_says_so(frame, monkeypatch):
    monkeypatch.setattr(relief, "ALL_SCORED", 100)
    monkeypatch.setattr(relief, "FEWEST_SCORED", 50)
    assert "seeded sample of 50 rows" in sk.select(sk.read(frame, "faults")).notes[-1]


@given(st.integers(0, 10**6))
def test_relevance_over_several_labels_is_the_mean_tau(seed):
    random = np.random.default_rng(seed)
    X = np.vstack([np.eye(4), random.integers(-1, 3, (20, 4))])
    Y = np.vstack([np.eye(3), random.random((21, 3)) < 0.3])
    found = sk.EnsembleSelector(filters=["relevance"]).fit(X, Y).filter_scores_["relevance"]
    assert_allclose(
        found, [np.mean([abs(stats.kendalltau(x, y)[0]) for y in Y.T]) for x in X.T], atol=1e-12
    )
