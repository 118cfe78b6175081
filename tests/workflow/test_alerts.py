import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import skewless as sk
from skewless.data.schema import TableSchema
from skewless.workflow import review


@pytest.fixture(scope="module")
def model():
    return sk.train(sk.read(sk.make_sample(400), "faults"), "plain")


@pytest.fixture(scope="module")
def today():
    return sk.make_sample(300, random_state=1).drop(columns="faults")


def test_the_alerts_are_the_rows_that_predict_flags_with_its_reasons(model, today):
    result = sk.alerts(model, today, why=2)
    predicted = model.predict(today, why=2)
    flags = predicted[model.label_names].to_numpy()
    assert result.labels["alerts"].tolist() == flags.sum(axis=0).tolist()
    assert len(result.review.items) == result.flagged_rows == flags.any(axis=1).sum()
    for item in result.review.items:
        assert item.proposed == np.flatnonzero(flags[item.row - 1]).tolist()
        assert item.view.ids == {"id": today["id"][item.row - 1]}
        first = model.label_names[item.proposed[0]]
        assert item.reasons[0].endswith(predicted[f"{first}_why"][item.row - 1])


def test_a_short_queue_has_each_labels_best_rows_from_any_chunk(model, today, monkeypatch):
    monkeypatch.setattr(review, "MOST_ITEMS", 8)
    whole = sk.alerts(model, today)
    best = model.predict_scores(today).idxmax()[whole.labels["alerts"].to_numpy() > 0]
    assert set(best + 1) <= {item.row for item in whole.review.items[:4]}

    def in_chunks(schema, source, options):
        return (schema.read(source[start : start + 7], options) for start in range(0, 300, 7))

    monkeypatch.setattr(TableSchema, "read_chunks", in_chunks)
    for one, other in zip(sk.alerts(model, today).review.items, whole.review.items, strict=True):
        assert (one.row, one.view, one.reasons) == (other.row, other.view, other.reasons)
    assert len(whole.review.items) == 8


def test_a_day_without_alerts_has_a_page_without_rows(model, today):
    page = sk.alerts(model, today[~model.predict(today).any(axis=1)]).to_html()
    assert "The model flags 0 of" in page
    assert "holds rows" not in page


def test_a_sparse_row_shows_the_columns_that_it_has():
    X = sparse.random(200, 50, 0.1, "csr", random_state=0, data_rvs=np.ones)
    model = sk.train(sk.Dataset(X, X[:, :2].toarray()), "plain")
    item = sk.alerts(model, X).review.items[0]
    assert item.view.values == {f"x{at}": "1" for at in X[item.row - 1].indices}


def test_lists_are_saved_as_the_training_file_has_them(file):
    table = pd.DataFrame(
        {"v": [f"[{at % 2}.5, {at}.5]" for at in range(60)], "t": ["", "a|b"] * 30}
    )
    model = sk.train(sk.read(file("old.csv", table.to_csv(index=False)), "t"), "plain")
    result = sk.alerts(model, table[["v"]]).review
    assert result.header == ["v", "t"]
    assert [item.cells[0] for item in result.items] == [table["v"][i.row - 1] for i in result.items]


@pytest.mark.slow
def test_gathering_alerts_needs_neither_scikit_learn_nor_numba(model, today, tmp_path):
    model.save(tmp_path / "m.skw")
    sk.write(today, tmp_path / "t.csv")
    script = (
        "import sys, skewless as sk; sk.alerts(sk.load('m.skw'), 't.csv');"
        "assert not {'sklearn', 'numba'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0
