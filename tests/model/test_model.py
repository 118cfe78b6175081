import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import skewless as sk
from skewless.core.checks import draw_seeds
from skewless.encoding.table import TableEncoder
from skewless.methods.spec import Setup
from skewless.methods.table import METHODS
from skewless.model import archive
from skewless.model import model as trained

MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture
def model(frame):
    return sk.train(sk.read(frame, "faults"))


@pytest.mark.parametrize("version", range(1, archive.FORMAT_VERSION + 1))
def test_every_format_version_still_predicts_the_same(version):
    rows = MODELS / f"format-{version}.csv"
    found = sk.load(MODELS / f"format-{version}.skw").predict(rows, scores=True)
    assert_allclose(found, pd.read_csv(rows)[found.columns], atol=1e-9)


def test_columns_become_features_learnt_from_training_rows_alone():
    train = pd.DataFrame(
        {"n": [2, None, 6], "c": ["Red", "red ", None], "t": ["a bb cc", "bb bb dd cc", "cc"]}
    )
    encoding = TableEncoder.fit(sk.Dataset(train, [0, 1, 1], kinds={"t": "text"}))
    new = pd.DataFrame({"n": [None, 10], "c": ["RED", "green"], "t": ["BB bb cc zz", None]})
    found = encoding.transform(sk.Dataset(new, [0, 1]).features).toarray()
    assert_array_equal(found[:, :3], [[0.5, 0, 1], [2, 0, 0]])
    peer = TfidfVectorizer(min_df=2, sublinear_tf=True).fit(train["t"])
    assert_allclose(found[:, 3:], peer.transform(new["t"].fillna("")).toarray())


@pytest.mark.parametrize("labels", ["faults", "site", "hot"])
def test_a_saved_model_predicts_as_the_estimator_did(frame, tmp_path, labels):
    frame["hot"] = np.where(frame["temperature"] > 78, "hot", "mild")
    data = sk.read(frame, labels)
    sk.train(data, "class-weight", threshold=None).save(tmp_path / "m.skw")
    X, target = TableEncoder.fit(data).transform(data.features), data.target()
    expected = METHODS["class-weight"].new_classifier(Setup(), 0)
    predicted = expected.fit(X, target.unchecked()).predict(X)
    loaded = sk.load(tmp_path / "m.skw")
    scores = loaded.predict_scores(frame).to_numpy()
    assert_allclose(
        scores[:, 1] if labels == "hot" else scores, expected.predict_scores(X), atol=1e-12
    )
    found = loaded.predict(frame).to_numpy()
    assert_array_equal(found if labels == "faults" else found.argmax(axis=1), predicted)


def test_columns_are_matched_by_name_and_batches_change_nothing(model, frame, monkeypatch):
    expected = model.predict(frame, scores=True)
    monkeypatch.setattr(trained, "BATCH_CELLS", 1)
    other = pd.concat([frame] * 5).iloc[:, ::-1].rename(columns=str.upper).assign(extra="x")
    pd.testing.assert_frame_equal(model.predict(other, scores=True), pd.concat([expected] * 5))
    with pytest.raises(ValueError, match="lack 2 columns that training had: 'site', 'load'"):
        model.predict(frame.drop(columns=["site", "load"]))
    with pytest.raises(ValueError, match="row 1: 'load' holds numbers"):
        model.predict(frame.assign(load="heavy"))


def test_top_k_at_least_one_and_ids(model, frame):
    scores, plain = model.predict_scores(frame), model.predict(frame)
    assert_array_equal(model.predict(frame, top_k=2), scores.rank(axis=1) > 2)
    assert_array_equal(
        model.predict(frame, at_least_one=True).sum(axis=1), plain.sum(axis=1).clip(1)
    )
    assert model.predict(frame, ids=True, carry="site").iloc[:, :2].equals(frame[["id", "site"]])


def test_sparse_and_dense_rows_are_interchangeable(skewed):
    X, Y = np.maximum(skewed[0], 0.5) - 0.5, skewed[1]
    X[3, 2] = np.nan
    for given_as in (np.asarray, sparse.csr_matrix):
        model = sk.train(sk.Dataset(given_as(X), Y))
        assert_allclose(model.predict_scores(sparse.csr_matrix(X)), model.predict_scores(X))


def test_a_model_with_selection_needs_only_its_columns(frame):
    model = sk.train(sk.read(frame, "faults"), keep=3)
    assert len(model.feature_names) == 3
    assert model.predict(frame[model.feature_names]).equals(model.predict(frame))


def test_floors_carry_over_to_new_rows():
    data, new = sk.read(sk.make_sample(3000), "faults"), sk.make_sample(3000, random_state=1)
    for measure, floor in (("recall", 0.9), ("precision", 0.5)):
        found = sk.evaluate(sk.train(data, threshold=f"{measure}>={floor}"), new).to_frame()
        assert found[measure].mean() == pytest.approx(floor, abs=0.07)


def test_evaluate_takes_tags_written_as_columns(model, frame, tmp_path):
    sk.write(sk.read(frame, "faults"), tmp_path / "new.arff")
    assert sk.evaluate(model, tmp_path / "new.arff").scores == sk.evaluate(model, frame).scores


def test_evaluate_aligns_labels_and_names_new_ones(model, frame):
    truth = sk.read(frame, "faults").Y
    assert (
        sk.evaluate(model, frame).scores["macro_f1"]
        == sk.score(truth, model.predict(frame))["macro_f1"]
    )
    found = sk.evaluate(model, frame[:3].assign(faults=["WEAR", "fire", ""]))
    assert found.to_frame()["positives"].tolist() == [0, 0, 0, 1]
    assert "'fire'" in found.notes[0]


def rewritten(changes):
    stream = io.BytesIO()
    with zipfile.ZipFile(MODELS / "format-1.skw") as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name, bytes)(old.read(name)))
    return stream.getvalue()


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return lambda _: stream.getvalue()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.json": lambda _: "[]"}, "not a Skewless model"),
        (
            {"model.json": lambda text: json.dumps(json.loads(text) | {"format_version": 99})},
            "newer",
        ),
        ({"model.json": lambda text: text.replace(b'"linear"', b'"os.system"')}, "damaged"),
        ({"model.json": lambda text: text.replace(b'"terms": [', b'"terms": [1, ')}, "damaged"),
        ({"arrays/0.npy": npy(np.array([print], dtype=object))}, "damaged"),
        ({"arrays/0.npy": npy(np.zeros(77))}, "damaged"),
    ],
)
def test_foreign_newer_and_damaged_files_are_refused(file, changes, message):
    with pytest.raises(ValueError, match=message):
        sk.load(file("m.skw", rewritten(changes)))


@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_flipped_file_is_refused_or_unharmed(file, place, cut):
    content = bytearray((MODELS / "format-1.skw").read_bytes())
    content[at := int(place * len(content))] ^= 0x55
    try:
        found, message = sk.load(file("m.skw", bytes(content[:at] if cut else content))), "m.skw"
        assert_array_equal(found.scorer.coef, sk.load(MODELS / "format-1.skw").scorer.coef)
    except ValueError as error:
        message = str(error)
    assert "m.skw" in message


@pytest.mark.parametrize("labels", ["faults", "site", "hot"])
def test_a_saved_auto_predicts_as_the_estimator_does(frame, tmp_path, labels):
    frame["hot"] = np.where(frame["temperature"] > 68, "hot", "mild")
    data = sk.read(frame, labels)
    sk.train(data).save(tmp_path / "m.skw")
    X, target = TableEncoder.fit(data).transform(data.features), data.target()
    expected = sk.AutoClassifier(random_state=draw_seeds(0, 1)[0]).fit(X, target.unchecked())
    loaded = sk.load(tmp_path / "m.skw")
    assert_allclose(loaded.predict_scores(frame), expected.predict_proba(X), atol=1e-6)
    found = loaded.predict(frame).to_numpy()
    assert_array_equal(found if labels == "faults" else found.argmax(axis=1), expected.predict(X))


@pytest.mark.parametrize("method", ["rml", "threshl", "mlsmote:n_neighbors=3", "plain:C=0.1/10"])
def test_every_linear_method_can_be_saved(frame, tmp_path, method):
    sk.train(sk.read(frame, "faults"), method).save(tmp_path / "m.skw")
    assert sk.evaluate(sk.load(tmp_path / "m.skw"), frame).scores["macro_auc"] > 0.8


def test_a_method_that_cannot_be_saved_is_refused(frame):
    with pytest.raises(ValueError, match="cocoa does not reduce"):
        sk.train(sk.read(frame, "faults"), "cocoa")


@pytest.mark.parametrize(
    "damage",
    [
        lambda trees: trees.children.fill(0),
        lambda trees: trees.children.fill(10**6),
        lambda trees: trees.columns.fill(10**6),
        lambda trees: trees.roots.fill(-5),
        lambda trees: trees.leaves.indices.fill(99),
    ],
)
def test_trees_that_would_loop_or_leave_their_arrays_are_refused(tmp_path, damage):
    model = sk.load(MODELS / "format-2.skw")
    damage(model.scorer.members[0])
    model.save(tmp_path / "m.skw")
    with pytest.raises(ValueError, match="damaged"):
        sk.load(tmp_path / "m.skw")
