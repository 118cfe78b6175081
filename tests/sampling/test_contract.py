"""What every sampler that returns one table must do."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import TABLE_SAMPLERS, exported
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import skewless as sk

pytestmark = pytest.mark.filterwarnings("ignore:.*found fewer rows")


@pytest.fixture(params=TABLE_SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def sampler(request):
    made = clone(request.param)
    return made.set_params(random_state=0) if "random_state" in made.get_params() else made


@pytest.fixture
def mixed(skewed):
    X, Y = skewed
    index = np.random.default_rng(0).permutation(200).astype(str)
    columns = {
        "size": np.where(np.arange(200) % 9, X[:, 0], np.nan).astype("f"),
        "count": (3 * X[:, 1]).astype(int),
        "flag": X[:, 2] > 0,
        "colour": pd.Categorical(np.where(X[:, 3] > 0, "red", "blue")),
        "site": np.array(["north", "south", None])[np.arange(200) % 3],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) % 2, "s"),
    }
    labels = pd.DataFrame(Y, index[::-1], list("xyz")).astype(
        {"x": bool, "y": "int8", "z": "Int64"}
    )
    return pd.DataFrame(columns, index), labels


def test_every_public_sampler_is_here():
    expected = exported(lambda kind: hasattr(kind, "fit_resample")) - {sk.NaNUML}
    assert {type(sampler) for sampler in TABLE_SAMPLERS} == expected


def test_it_changes_the_table_and_says_where_rows_came_from(sampler, skewed):
    X, Y = skewed
    before = X.copy(), Y.copy()
    X_new, Y_new = sampler.fit_resample(X, Y)
    old, sources = ~sampler.synthetic_, sampler.sample_indices_
    assert len(X_new) == len(Y_new) == len(sources) != 200
    assert (np.diff(sources[old]) > 0).all()
    assert (np.diff(sampler.synthetic_.astype(int)) >= 0).all()
    np.testing.assert_array_equal(X_new[old], X[sources[old]])
    assert (Y_new[old] <= Y[sources[old]]).all()
    assert Y_new.dtype == Y.dtype
    assert all(map(np.array_equal, (X, Y), before))


def test_sparse_input_stays_sparse_and_gives_the_same(sampler, skewed):
    X, Y = skewed[0] * (np.abs(skewed[0]) > 0.7), skewed[1]
    X[:, 5] = np.arange(200) % 3 * 7
    if "categorical_features" in sampler.get_params():
        sampler.set_params(categorical_features=[5])
    X_dense, Y_dense = sampler.fit_resample(X, Y)
    X_new, Y_new = sampler.fit_resample(sparse.csc_array(X), sparse.csr_matrix(Y))
    assert (type(X_new), type(Y_new)) == (sparse.csc_array, sparse.csr_matrix)
    np.testing.assert_allclose(X_new.toarray(), X_dense)
    np.testing.assert_array_equal(Y_new.toarray(), Y_dense)
    assert set(X_dense[:, 5]) == {0, 7, 14}


def test_frames_come_back_with_their_names_types_and_values(sampler, mixed):
    X, Y = mixed
    X_new, Y_new = sampler.fit_resample(X, Y)
    for new, given_ in ((X_new, X), (Y_new, Y)):
        pd.testing.assert_series_equal(new.dtypes, given_.dtypes)
        assert new.index.equals(given_.index[sampler.sample_indices_])
    assert set(X_new["site"].dropna()) == {"north", "south"}
    assert X_new["size"].isna().tolist() == X["size"].isna().iloc[sampler.sample_indices_].tolist()
    from_polars = sampler.fit_resample(pl.from_pandas(X), pl.from_pandas(Y))
    assert from_polars[0].schema == pl.from_pandas(X).schema
    assert from_polars[0]["count"].to_list() == X_new["count"].tolist()
    assert from_polars[1]["z"].to_list() == Y_new["z"].tolist()


def test_a_column_of_classes_and_imbalanced_learns_pipeline(sampler, skewed):
    X, Y = skewed
    y = pd.Series(
        np.array(["common", "some", "few"])[np.maximum(Y[:, 1], 2 * Y[:, 2])], name="kind"
    )
    X_new, y_new = sampler.fit_resample(X, y)
    assert (y_new.name, set(y_new), len(y_new)) == ("kind", set(y), len(X_new))
    assert (y_new.to_numpy() == y.to_numpy()[sampler.sample_indices_])[~sampler.synthetic_].all()
    assert make_pipeline(sampler, LogisticRegression()).fit(X, y).score(X, y) > 0.7
    assert make_pipeline(sampler, DecisionTreeClassifier()).fit(X, Y).predict(X).shape == Y.shape


def test_weights_follow_the_rows_of_each_label(sampler, skewed):
    class Weighed(LogisticRegression):
        def fit(self, X, y, sample_weight):
            self.seen_ = X, sample_weight
            return super().fit(X, y, sample_weight)

    X, Y = skewed
    model = sk.PerLabelClassifier(Weighed(), sampler=sampler).fit(X, Y, sample_weight=9 + X[:, 0])
    rows, weights = model.estimators_[2].seen_
    old = np.isin(rows[:, 0], X[:, 0])
    np.testing.assert_allclose(weights[old], 9 + rows[old, 0])


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), rows=st.integers(1, 14), unknown=st.sampled_from([0, 0.3]))
def test_tiny_tables_with_copies_and_unknowns_lose_no_label(sampler, seed, rows, unknown):
    random = np.random.default_rng(seed)
    X = random.integers(3, size=(rows, 2)).astype(float)
    Y = (random.random((rows, 4)) < [0.8, 0.4, 0.15, 0]).astype(float)
    Y[1:][random.random((rows - 1, 4)) < unknown] = np.nan
    if "share" in sampler.get_params():
        sampler.set_params(share=0.9)
    X_new, Y_new = sampler.fit_resample(X, Y)
    assert ((Y_new == 1).any(axis=0) == (Y == 1).any(axis=0)).all()
    assert ((X_new >= 0) & (X_new <= 2)).all()
    assert not np.isnan(Y_new[~np.isnan(Y[sampler.sample_indices_])]).any()
    assert set(np.flatnonzero(np.isnan(Y).all(axis=1))) <= set(sampler.sample_indices_)


def test_bad_input_is_named(sampler, skewed):
    X, Y = skewed
    with pytest.raises(ValueError, match="inconsistent"):
        sampler.fit_resample(X[1:], Y)
    for name, value in sampler.get_params().items():
        if type(value) in (int, float, str) and name != "random_state":
            with pytest.raises(ValueError, match=name):
                clone(sampler).set_params(**{name: -1}).fit_resample(X, Y)


def test_imbalanced_learns_samplers_run_per_label(skewed):
    X, Y = skewed
    plain = sk.PerLabelClassifier(LogisticRegression()).fit(X, Y)
    smoted = sk.PerLabelClassifier(LogisticRegression(), sampler=SMOTE(), random_state=0).fit(X, Y)
    assert (smoted.predict(X).sum(axis=0) > plain.predict(X).sum(axis=0)).all()


@pytest.mark.parametrize("as_polars", [False, True])
def test_nanuml_takes_the_same_frames(mixed, as_polars):
    X, y = mixed[0], mixed[1]["y"]
    sampler = sk.NaNUML(random_state=0)
    X_new, y_new = sampler.fit_resample(pl.from_pandas(X) if as_polars else X, y)
    assert len(X_new) == len(y_new) < 200
    assert list(sampler.feature_names_in_) == list(X.columns)
    if not as_polars:
        pd.testing.assert_frame_equal(X_new, X.iloc[sampler.sample_indices_])


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"a": [[1], [2]]}),
        pd.DataFrame({"a": [1, 2], 0: [3, 4]}),
        [[1], [np.inf]],
        [["a"], ["b"]],
        [1, 2],
    ],
)
@pytest.mark.parametrize("kind", [sk.NaNUML, sk.MLSMOTE])
def test_unusable_features_are_the_users_mistake(kind, X):
    with pytest.raises(sk.InputError):
        kind().fit_resample(X, [0, 1])
