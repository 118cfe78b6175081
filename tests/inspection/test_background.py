"""A model keeps a small background, which holds no training row whole, and says so."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import skewless as sk
from skewless.inspection.background import held_rows


def test_no_row_is_kept_whole(skewed):
    data = sk.Dataset(*skewed)
    model = sk.train(data, "plain")
    X = model.encoding.transform(data.features)
    background = model.background
    assert background.examples.shape[0] == (data.Y.sum() // 5).sum()
    shared_values = 6 - 6 * cdist(background.examples.toarray(), X, "hamming")
    assert shared_values.max().round() == 0
    assert cdist(background.rows.toarray(), X).min() > 0.01


def test_the_background_has_one_category_a_row_and_no_words(frame):
    model = sk.train(sk.read(frame, labels="faults"), "plain")
    sources = model.encoding.sources()
    rows = model.background.rows.toarray()
    assert len(rows) == 8
    assert (rows[:, sources == "site"].sum(axis=1) == 1).all()
    assert not rows[:, sources == "remark"].any()


def test_text_alone_needs_one_empty_row():
    texts = [f"the pump {verb} again today {n}" for n in range(30) for verb in ("leaks", "hums")]
    data = sk.Dataset(pd.DataFrame({"note": texts}), [1, 0] * 30, kinds={"note": "text"})
    rows = sk.train(data, "plain").background.rows
    assert (rows.shape[0], rows.nnz) == (1, 0)


def test_a_blend_has_examples_since_it_holds_no_rows(frame):
    model = sk.train(sk.read(frame, labels="faults"))
    assert held_rows(model.predictor) is None
    sites = model.background.examples[:, model.encoding.sources() == "site"].toarray()
    assert len(sites) > 10
    assert (np.sort(sites)[:, -2:] == [0, 1]).all()


def test_info_says_what_is_kept(frame, run, tmp_path):
    sk.train(sk.read(frame, labels="faults"), "plain").save(tmp_path / "m.skw")
    printed = " ".join(run("info", tmp_path / "m.skw").out.split())
    assert "8 rows of medians" in printed
    assert "made-up rows, each the mean of five" in printed


def test_a_background_that_does_not_fit_is_refused(skewed, tmp_path):
    model = sk.train(sk.Dataset(*skewed), "plain")
    for rows in (model.background.rows[:, :3], model.background.rows[:0], np.zeros((1, 6))):
        replace(model, background=replace(model.background, rows=rows)).save(tmp_path / "m.skw")
        with pytest.raises(ValueError, match="damaged"):
            sk.load(tmp_path / "m.skw")
