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

import skewless as sk
from skewless.model import archive

MODELS = Path(__file__).parents[1] / "models"


@pytest.mark.parametrize("version", range(1, archive.FORMAT_VERSION + 1))
def test_every_format_version_still_predicts_the_same(version):
    rows = MODELS / f"format-{version}.csv"
    found = sk.load(MODELS / f"format-{version}.skw").predict(rows, scores=True)
    assert_allclose(found, pd.read_csv(rows)[found.columns], atol=1e-9)


def test_a_model_of_events_still_predicts_the_same():
    """It has a horizon, a related table, target statistics, a daily top and a cooldown."""
    rows, errors = (MODELS / "events" / name for name in ("format-5.csv", "errors.csv"))
    model = sk.load(rows.with_suffix(".skw"))
    found = model.predict(rows, related=errors, scores=True)
    recorded = pd.read_csv(rows)
    assert_allclose(found, recorded[["alert", "failed_score"]], atol=1e-7)
    assert 0 < recorded["alert"].sum() < len(recorded) / 2
    assert sk.evaluate(model, rows, related=errors).to_frame()["positives"].iloc[0] > 0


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
        assert_array_equal(found.predictor.coef, sk.load(MODELS / "format-1.skw").predictor.coef)
    except ValueError as error:
        message = str(error)
    assert "m.skw" in message


@pytest.mark.parametrize(
    "damage",
    [
        lambda trees: trees.right.fill(0),
        lambda trees: trees.right.fill(10**6),
        lambda trees: trees.features.fill(10**6),
        lambda trees: trees.left.fill(0),
        lambda trees: trees.roots.fill(-5),
        lambda trees: trees.leaves.indices.fill(99),
    ],
)
def test_trees_that_would_loop_or_leave_their_arrays_are_refused(tmp_path, damage):
    model = sk.load(MODELS / "format-2.skw")
    damage(model.predictor.members[0].members[0])
    model.save(tmp_path / "m.skw")
    with pytest.raises(ValueError, match="damaged"):
        sk.load(tmp_path / "m.skw")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.encoding.encoders[0].span.fill(0), "is damaged"),
        (lambda model: model.predictor.coef.fill(1e308), "not finite"),
    ],
)
def test_a_file_that_gives_no_finite_scores_is_an_error(tmp_path, damage, message):
    damage(model := sk.load(MODELS / "format-1.skw"))
    model.save(tmp_path / "m.skw")
    with pytest.raises(sk.InputError, match=message):
        sk.load(tmp_path / "m.skw").predict(MODELS / "format-1.csv")


def test_a_saved_model_of_embeddings_and_molecules_still_predicts_the_same():
    rows = MODELS / "extras/format-4.csv"
    found = sk.load(MODELS / "extras/format-4.skw").predict_scores(rows)
    assert_allclose(found["toxic"], pd.read_csv(rows)["recorded"], atol=1e-3)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_saves_again_and_says_what_it_lacks(version, run, tmp_path):
    old, rows = MODELS / f"format-{version}.skw", MODELS / f"format-{version}.csv"
    sk.load(old).save(tmp_path / "m.skw")
    assert (
        sk.load(tmp_path / "m.skw").predict_scores(rows).equals(sk.load(old).predict_scores(rows))
    )
    assert "not recorded" in run("info", old).out
    with pytest.raises(sk.InputError, match="no held-out scores"):
        sk.load(old).retune("recall>=0.9")


@pytest.mark.slow
def test_the_file_and_not_the_code_holds_the_constants(frame, tmp_path, monkeypatch):
    sk.train(sk.read(frame, "faults")).save(tmp_path / "m.skw")
    expected = sk.load(tmp_path / "m.skw").predict_scores(frame)
    for member in ("forest", "ridge"):
        monkeypatch.setattr(f"skewless.classify.auto.{member}.SMOOTHING", 0.5)
    assert sk.load(tmp_path / "m.skw").predict_scores(frame).equals(expected)
    assert not sk.train(sk.read(frame, "faults")).predict_scores(frame).equals(expected)
