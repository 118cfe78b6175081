import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import skewless as sk

SAMPLERS = [
    n
    for n in sk.list_methods().query("resample")["method"]
    if "nanuml" not in n and n != "random-under"
]


def test_resample_gives_keep_columns_or_one_labels_rows(frame, tmp_path):
    data = sk.read(frame, "faults")
    marks = sk.resample(data, "nanuml-100").X["keep_overheating"]
    sk.write(sk.resample(data, "nanuml-100", label="Overheating"), tmp_path / "one.csv")
    back = sk.read(tmp_path / "one.csv", "overheating")
    assert back.X["id"].tolist() == frame["id"][marks == 1].tolist()
    assert back.feature_names == data.feature_names
    assert back.Y["overheating"].mean() == 0.5
    assert sk.resample(sk.read(frame, "site"), "random-under").Y.sum().nunique() == 1


@pytest.mark.parametrize("method", SAMPLERS)
def test_resample_writes_one_table_of_the_users_own_columns(run, frame, tmp_path, method):
    frame.loc[::3, "faults"] = "wear|noise"
    sk.write(frame, path := tmp_path / "s.csv")
    run(
        "resample",
        path,
        "--labels",
        "faults",
        "--method",
        method,
        "--sources",
        "-o",
        tmp_path / "o.csv",
    )
    before, after = pd.read_csv(path), pd.read_csv(tmp_path / "o.csv")
    assert len(after) != len(before)
    sources, same = (
        before.iloc[after["source_row"] - 1].reset_index(drop=True),
        after["synthetic"] == 0,
    )
    features = before.columns.drop("faults")
    pd.testing.assert_frame_equal(after[same][features], sources[same][features])
    assert after["id"].equals(sources["id"])
    assert set(after["site"]) <= set(before["site"])
    assert after["hours"].between(before["hours"].min(), before["hours"].max()).all()


def test_resample_moves_sparse_values_and_keeps_classes(skewed, tmp_path):
    X, y = np.maximum(skewed[0], 0), np.where(skewed[1][:, 2], "few", "many")
    dense, packed = (
        sk.resample(sk.Dataset(form(X), y), "mlsol") for form in (np.asarray, sparse.csr_matrix)
    )
    np.testing.assert_allclose(packed.X.toarray(), dense.X, atol=1e-12)
    assert not np.isin(dense.X.to_numpy()[200:], X).all(axis=1).any()
    for result in (dense, packed):
        sk.write(result, tmp_path / "o.csv")
        assert sk.read(tmp_path / "o.csv", "class").Y.equals(result.Y)
