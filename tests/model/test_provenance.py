import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import skewless as sk
from skewless.model.provenance import RowSketch, row_hashes
from skewless.table.table import Table


def table(values):
    return Table.of(values, None)


@pytest.mark.parametrize(("rows", "others"), [(100, 0), (300, 600), (20_000, 100_000)])
def test_shuffled_training_rows_are_counted_among_others(rows, others):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows + others, 3))
    sketch = RowSketch.of(table(X[:rows]))
    assert sketch.count_in(table(random.permutation(X))) == pytest.approx(rows, rel=0.3)
    assert sketch.count_in(table(random.normal(size=X.shape))) == 0
    assert sketch.counters.nbytes <= 65_536


@pytest.mark.parametrize("columns", [1, 3, 5, 6, 8])
@pytest.mark.parametrize("skew", [0.3, 5])
def test_rows_that_repeat_by_chance_are_not_training_rows(columns, skew):
    random = np.random.default_rng(columns)
    for new_rows in (200, 2000, 20_000) * 3:
        X = random.choice(
            4, (1000 + new_rows, columns), p=random.dirichlet([skew] * 4) * 0.8 + 0.05
        )
        sketch = RowSketch.of(table(X[:1000]))
        assert sketch.count_in(table(X[1000:])) == 0
        assert sketch.count_in(table(np.roll(X, 77, axis=0))) == 1000


@pytest.mark.parametrize("rows_each", [1, 50])
def test_it_is_no_reliable_test_of_one_person(rows_each):
    X = np.random.default_rng(0).normal(size=(2000 * rows_each, 2))
    people = np.arange(2000).repeat(rows_each)
    sketch = RowSketch.of(table(X[people < 1000]), people[people < 1000])
    mixed = pd.util.hash_array(row_hashes(table(X)))
    votes = np.where(mixed & 1, 1, -1) * sketch.counters[(mixed >> 1) % len(sketch.counters)]
    evidence = np.bincount(people, votes)
    accuracy = max(((evidence > cut) == (np.arange(2000) < 1000)).mean() for cut in range(-3, 4))
    assert 0.5 < accuracy < 0.77
    assert sketch.count_in(table(X[::-1]), people[::-1]) == pytest.approx(len(X) / 2, rel=0.2)


def test_hashes_ignore_spelling_and_storage():
    frame = pd.DataFrame({"load": [0.1, 0, np.nan], "zip": ["02134", "Zürich", None]})
    respelt = pd.DataFrame(
        {"zip": pd.Categorical(["2134.0", "ZU\u0308RICH", None]), "load": [0.1, -0.0, -np.nan]}
    ).astype({"load": "float32"})
    assert row_hashes(table(frame)).tolist() == row_hashes(table(respelt)).tolist()
    X = np.array([[0, 1.5], [1.5, 0], [0, 0], [np.nan, 0]])
    assert row_hashes(table(X)).tolist() == row_hashes(table(sparse.csr_matrix(X))).tolist()
    assert len(set(row_hashes(table(X)))) == 4


def test_the_sketch_is_saved_and_not_shown(frame, tmp_path):
    data = sk.read(frame, "faults")
    sk.train(data, "plain").save(tmp_path / "model.skw")
    model = sk.load(tmp_path / "model.skw")
    assert model.provenance.sketch.count_in(data.features.select(model.feature_names)) == 300
    assert "sketch" not in model.to_dict()["provenance"]
