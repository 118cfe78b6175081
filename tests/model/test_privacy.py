"""What someone who is given a model file can read from it, with nothing but NumPy."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import skewless as sk
from skewless.classify.auto.forest import FEWEST_LEAF_ROWS, _Grower
from skewless.classify.auto.rows import TrainingRows
from skewless.columns.date import elapsed_days
from skewless.columns.rare import is_hashed
from skewless.core.arrays.checks import to_dense
from skewless.io.output.atomic import atomic
from skewless.model import archive
from skewless.model.loading import read_model

ROWS = 300


def patients():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(ROWS, 4))
    is_ill = numbers[:, 0] * numbers[:, 1] + random.normal(size=ROWS) > 1
    people = np.arange(ROWS)
    frame = pd.DataFrame(numbers, columns=["a", "b", "c", "d"]).assign(
        salary=random.lognormal(10, 0.5, ROWS).round(2),
        doctor=[f"Doctor{row // 3:03}x" if row < 60 else f"House{row % 3}" for row in people],
        postcode=[f"{70_000 + row:06}" if row < 30 else f"0123{row % 2}" for row in people],
        note=[f"seen with surname{row // 2:03}x at the clinic" for row in people],
        drugs=[
            ["aspirin", f"orphan{row}x"] if row < 9 else ["aspirin"][: row % 2] for row in people
        ],
    )
    kinds = {"doctor": "category", "postcode": "category", "note": "text"}
    return sk.read(frame.assign(ill=is_ill.astype(int)), labels="ill", kinds=kinds)


def parts_of(saved):
    """Yield everything in a file's tree of dicts and lists."""
    yield saved
    children = saved.values() if isinstance(saved, dict) else saved
    for child in children if isinstance(saved, dict | list) else ():
        yield from parts_of(child)


def saved_text(model, path):
    model.save(path)
    with zipfile.ZipFile(path) as opened:
        return json.dumps(json.loads(opened.read("model.json"))).lower()


def recovered_rows(saved):
    """Undo the scaler in front of each kernel. Yield its centres and their coefficients."""
    for steps in parts_of(saved):
        if isinstance(steps, list):
            by_kind = {step.get("kind"): step for step in steps if isinstance(step, dict)}
            if "kernel" in by_kind and not by_kind["scaler"]["unit_length"]:
                scaler, kernel = by_kind["scaler"], by_kind["kernel"]
                yield (
                    to_dense(kernel["centres"]) / scaler["scale"] + scaler["shift"],
                    kernel["coef"],
                )


@pytest.mark.slow
@pytest.mark.parametrize("columns", [["a", "b", "c", "d", "salary"], None], ids=["dense", "sparse"])
def test_no_row_or_label_can_be_read_from_the_kernels(columns, tmp_path):
    data = patients().with_features(columns) if columns else patients()
    are_right = []
    for seed in range(3):  # the centres are random, and one draw moves the share by 0.05
        model = sk.train(data, random_state=seed)
        model.save(tmp_path / "m.skw")
        saved, _ = archive.read(tmp_path / "m.skw")
        X = to_dense(model.encoding.transform(data.features))
        ((rows, coef),) = recovered_rows(saved)
        distances = cdist(X[:, :5], rows[:, :5])
        assert distances.min() > 0.005
        are_right.append((coef[distances.argmin(axis=1), 0] > 0) == data.Y["ill"])
        for matrix in (saved["background"]["rows"], saved["background"]["examples"]):
            assert not np.isin(to_dense(matrix)[:, :5], X[:, :5]).any()
    assert np.mean(are_right) < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [30, 300])
def test_no_number_of_a_row_is_kept_and_no_scaler_gives_an_extreme_away(n_rows, tmp_path):
    random = np.random.default_rng(0)
    salary = random.lognormal(10, 0.5, n_rows)
    frame = pd.DataFrame({"salary": salary, "debt": salary * (np.arange(n_rows) % 4 > 0)})
    frame["bonus"] = salary * (np.arange(n_rows) < 2)
    frame["born"] = pd.to_datetime(random.integers(10**9, size=n_rows), unit="s")
    model = sk.train(data := sk.Dataset(frame, salary > 25_000), split="random")
    model.save(tmp_path / "m.skw")
    parts = list(parts_of(archive.read(tmp_path / "m.skw")[0]))
    kept = np.concatenate([part.ravel() for part in parts if isinstance(part, np.ndarray)])
    spans = np.ptp(model.encoding.transform(data.features)[:, :4], axis=0)
    days = elapsed_days(frame["born"].to_numpy())
    secrets = np.concatenate([salary, days, [np.ptp(salary), np.ptp(days)], 1 / spans])
    assert not np.isclose(kept[:, None], secrets, rtol=1e-10, atol=0).any()
    numbers = model.encoding.encoders[0]
    assert numbers.low[1] == 0
    assert salary.max() <= numbers.low[0] + numbers.span[0] <= salary.max() + np.ptp(salary) / 20


def test_a_column_that_a_few_rows_fill_is_left_out():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 3)), columns=["full", "five", "one"])
    frame["day"] = pd.Timestamp("1971-03-04")
    frame.loc[5:, "five"] = frame.loc[1:, "one"] = np.nan
    frame.loc[4:, "day"] = pd.NaT
    model = sk.train(sk.Dataset(frame, frame["full"].to_numpy() > 0), "plain")
    assert model.feature_names == ["full", "five"]


@pytest.mark.parametrize("held_as", [int, bool, sparse.csr_matrix])
def test_a_one_hot_encoded_id_gives_no_label_away(held_as):
    marks = np.eye(60)
    marks[1, 0] = 1  # so the first column marks two rows
    X = held_as(marks) if held_as is sparse.csr_matrix else pd.DataFrame(marks.astype(held_as))
    model = sk.train(sk.Dataset(X, np.arange(60) % 4 == 0), "plain")
    assert len(model.feature_names) == 1
    assert np.ptp(model.predict_scores(X).to_numpy()[2:, -1]) == 0


def test_no_leaf_of_a_forest_belongs_to_one_row(skewed):
    X, _ = skewed
    own_label = np.eye(len(X), dtype=np.float32)
    training, _ = TrainingRows.of(X, own_label, None, None)
    tree = _Grower(training, "sqrt", 16, sees_all=True).grow(np.ones(len(X), bool), 0)
    assert tree[-1].getnnz(axis=1).min() >= FEWEST_LEAF_ROWS > 1


@pytest.mark.parametrize("method", ["auto", "plain"])
def test_nothing_rare_is_spelt_out(method, tmp_path):
    text = saved_text(sk.train(patients(), method), tmp_path / "m.skw")
    for rare in ("doctor0", "0700", "surname0", "orphan"):
        assert rare not in text
    for common in ("house1", "01231", "clinic", "aspirin"):
        assert common in text


def test_rare_values_still_count_and_reasons_take_them_from_the_row(tmp_path):
    rows = np.arange(400)
    frame = pd.DataFrame(
        {
            "note": [f"a call from caller{row // 4} about the bill" for row in rows],
            "branch": [f"{row // 4:04}" for row in rows],
            "urgent": (rows // 4 % 5 == 1).astype(int),
        }
    )
    for column, reason in [("note", 'note has "caller6"'), ("branch", "branch = 0006")]:
        kinds = {column: "text" if column == "note" else "category"}
        data = sk.read(frame[[column, "urgent"]], labels="urgent", kinds=kinds)
        text = saved_text(sk.train(data, "plain", split="random"), tmp_path / "m.skw")
        assert "caller6" not in text
        assert '"0006"' not in text
        model = sk.load(tmp_path / "m.skw")
        scores = model.predict_scores(frame)["urgent"]
        assert scores[frame["urgent"] == 1].min() > scores[frame["urgent"] == 0].max()
        assert model.predict(frame.iloc[[24]], why=1, top_k=1)["urgent_why"].item() == reason
        drivers = sk.explain(model, frame).drivers
        assert not drivers[["word", "raises"]].head(1).map(str).map(is_hashed).any(axis=None)
    assert model.predict_scores({"branch": 5}).equals(model.predict_scores({"branch": "0005"}))


def test_what_belongs_to_one_entity_is_hashed_and_never_a_centre(tmp_path):
    random = np.random.default_rng(0)
    person = np.arange(600) // 20
    frame = pd.DataFrame(random.normal(size=(30, 4))[person], columns=list("abcd"))
    frame["name"] = [f"person{number}x" for number in person]
    ill = random.random(600) < 0.1 + 0.3 * (person % 2)
    model = sk.train(data := sk.Dataset(frame, ill.astype(int), groups=person))
    assert "person" not in saved_text(model, tmp_path / "m.skw")
    X = to_dense(model.encoding.transform(data.features))
    ((rows, _),) = recovered_rows(archive.read(tmp_path / "m.skw")[0])
    assert cdist(X[:, :4], rows[:, :4]).min() > 0.005


def test_the_levels_of_a_sparse_table_are_concealed_and_still_read(file, tmp_path):
    levels = ["common", "usual", "scarcex", "uniquex"]
    cells = [levels[row % 2] for row in range(40)] + ["scarcex"] * 3 + ["uniquex"]
    lines = [f"{{0 {cell}, 1 {int(cell != 'common')}}}" for cell in cells]
    header = f"@relation r\n@attribute site {{{','.join(levels)}}}\n@attribute y {{0,1}}\n@data\n"
    path = file("rows.arff", header + "\n".join(lines))
    text = saved_text(sk.train(sk.read(path, labels="y"), "plain"), tmp_path / "m.skw")
    assert "scarcex" not in text
    assert "uniquex" not in text
    model = sk.load(tmp_path / "m.skw")
    by_code = model.predict_scores(sparse.csr_matrix(np.arange(4.0)[:, None]))
    assert by_code.equals(model.predict_scores(pd.DataFrame({"site": levels})))
    assert by_code["y"].nunique() == 4


def test_a_rare_substructure_is_spelt_only_from_the_row():
    pytest.importorskip("rdkit")
    molecules = ["C" * length + "O" for length in range(1, 31)] + ["CCI", "CCCI", "CCCCI"]
    frame = pd.DataFrame({"smiles": molecules, "toxic": [0] * 30 + [1] * 3})
    model = sk.train(sk.read(frame, labels="toxic", smiles="smiles"), "plain")
    fingerprint = model.encoding.encoders[0]
    assert not any("[I" in name for name in fingerprint.substructures)
    has = to_dense(fingerprint.transform(model.schema.read({"smiles": "CCI"}).features))[0] > 0
    groups = [group for group, is_in in zip(fingerprint.groups({}), has, strict=True) if is_in]
    assert 'smiles has "[IH0]"' in [group.reason("CCI", None, None).phrase for group in groups]


def test_a_method_that_is_its_rows_says_so(skewed):
    data = sk.Dataset(*skewed)
    neighbours, default = sk.train(data, "mlknn"), sk.train(data)
    assert "its training rows and their labels" in " ".join(neighbours.notes)
    assert neighbours.to_dict()["holds"]["labelled_rows"] == 200
    assert "training rows" not in " ".join(default.notes)
    assert default.to_dict()["holds"]["rows"] == default.to_dict()["holds"]["labelled_rows"] == 0


def test_an_older_file_admits_to_the_labels_in_its_kernels():
    paths = sorted((Path(__file__).parents[1] / "models").glob("format-[1-4].skw"))
    held = [read_model(path).to_dict()["holds"] for path in paths]
    assert any(one["rows"] for one in held)
    assert all(one["labelled_rows"] == one["rows"] for one in held)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_the_draft_of_a_private_file_is_private(file):
    path = file("m.txt", "old")
    path.chmod(0o640)
    with atomic(path) as draft:
        draft.write_text("new")
        assert draft.stat().st_mode & 0o077 == 0
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
