import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import skewless as sk
from skewless.model import scoring


@pytest.fixture
def model(frame):
    return sk.train(sk.read(frame, "faults"))


@pytest.mark.slow
def test_columns_are_matched_by_name_and_batches_change_nothing(model, frame, monkeypatch):
    expected = model.predict(frame, scores=True)
    monkeypatch.setattr(scoring, "BATCH_VALUES", 1)
    other = pd.concat([frame] * 5).iloc[:, ::-1].rename(columns=str.upper).assign(extra="x")
    pd.testing.assert_frame_equal(model.predict(other, scores=True), pd.concat([expected] * 5))
    with pytest.raises(ValueError, match="lack 2 columns that training had: 'site', 'load'"):
        model.predict(frame.drop(columns=["site", "load"]))
    with pytest.raises(ValueError, match="row 1: 'load' holds numbers"):
        model.predict(frame.assign(load="heavy"))


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_model_with_selection_needs_only_its_columns(frame):
    model = sk.train(sk.read(frame, "faults"), keep=3)
    assert len(model.feature_names) == 3
    assert model.predict(frame[model.feature_names]).equals(model.predict(frame))


@pytest.mark.slow
def test_floors_carry_over_to_new_rows():
    data, new = sk.read(sk.make_sample(3000), "faults"), sk.make_sample(3000, random_state=1)
    for measure, floor in (("recall", 0.9), ("precision", 0.5)):
        found = sk.evaluate(sk.train(data, threshold=f"{measure}>={floor}"), new).to_frame()
        assert found[measure].mean() == pytest.approx(floor, abs=0.07)


@pytest.mark.slow
def test_dicts_and_arrays_are_rows_too(model, frame):
    expected = model.predict(frame[:3], scores=True)
    needed = frame[model.feature_names][:3]
    whole = frame.drop(columns="faults")[:3]
    for rows in (
        needed.to_dict("list"),
        whole.to_dict("records"),
        needed.to_numpy(),
        whole.to_numpy(),
        needed.to_numpy().tolist(),
    ):
        pd.testing.assert_frame_equal(model.predict(rows, scores=True), expected)
    for row in (
        frame.iloc[0],
        frame.iloc[0].to_dict(),
        needed.to_numpy()[0],
        needed.iloc[0].tolist(),
    ):
        pd.testing.assert_frame_equal(model.predict(row, scores=True), expected[:1])
    with pytest.raises(sk.InputError, match="needs the model's 8 columns"):
        model.predict(np.zeros((2, 3)))


@pytest.mark.parametrize(
    "policy", ["f1", "precision>=0.6", "rate<=0.05", "cost=20", 0.3, None, ["f1", "wear:off"]]
)
@pytest.mark.parametrize("method", [pytest.param("auto", marks=pytest.mark.slow), "plain"])
def test_retuning_equals_training_with_that_policy(frame, tmp_path, method, policy):
    data = sk.read(frame, "faults")
    sk.train(data, method, threshold="recall>=0.9").save(tmp_path / "m.skw")
    before = sk.load(tmp_path / "m.skw")
    retuned, trained = before.retune(policy), sk.train(data, method, threshold=policy)
    assert retuned.thresholds.tolist() == trained.thresholds.tolist()
    assert (retuned.threshold, before.threshold) == (trained.threshold, "recall>=0.9")


@pytest.mark.slow
def test_retuning_on_new_rows_meets_the_policy_there(model):
    new = sk.make_sample(1000, random_state=1)
    retuned = model.retune("recall>=0.9", new)
    recall = sk.evaluate(retuned, new).to_frame()["recall"]
    assert recall.between(0.9, 0.99).all()
    assert retuned.to_frame()["recall"].tolist() == pytest.approx(recall.tolist(), abs=0.05)


@pytest.mark.slow
def test_retuning_on_training_rows_is_refused(model, frame):
    with pytest.raises(sk.InputError, match="were used to train the model"):
        model.retune("recall>=0.9", pd.concat([frame, sk.make_sample(100, random_state=1)]))


def test_training_names_leaks_and_labels_that_it_did_not_learn(frame):
    frame["ticket"] = frame["faults"].str.contains("leak") * 1.0
    frame.loc[::9, "faults"] += "|luck"
    frame.loc[:2, "faults"] += "|thrice"
    model = sk.train(sk.read(frame, "faults"), "plain")
    status = model.to_frame().set_index("name")["status"]
    assert status[["leak", "luck", "thrice"]].tolist() == [
        "learnt",
        "not above chance",
        "too few to tell",
    ]
    assert "'ticket' may give labels away" in model.notes[0]
    assert "luck:off" in sk.Report(model).to_markdown()


def test_a_lone_text_is_not_called_a_leak(frame):
    frame["remark"] += " " + frame["faults"].fillna("").str.replace("|", " ")
    with_others = sk.train(sk.read(frame, "faults", kinds={"remark": "text"}), "plain")
    alone = sk.train(
        sk.read(frame[["remark", "faults"]], "faults", kinds={"remark": "text"}), "plain"
    )
    assert "give labels away" in " ".join(with_others.notes)
    assert "give labels away" not in " ".join(alone.notes)


@pytest.mark.parametrize(
    "policy",
    [
        {"threshold": None},
        {"threshold": {"*": "recall>=0.7", "wear": "cost=5", "leak": "f1"}, "confidence": 0.9},
    ],
)
def test_retuning_one_label_leaves_the_others_as_they_were(frame, policy):
    model = sk.train(sk.read(frame, "faults"), "plain", **policy)
    retuned = model.retune("Leak:off")
    changed = np.array(model.label_names)[retuned.thresholds != model.thresholds]
    assert changed.tolist() == ["leak"]
    assert retuned.confidence == model.confidence
