import shutil

import numpy as np
import pandas as pd
import pytest
import tiny_model

import skewless as sk

pytestmark = pytest.mark.slow


def test_workers_get_the_embeddings_and_need_no_model(client, tmp_path):
    words = np.random.default_rng(0).choice(tiny_model.WORDS[3:], (60, 5))
    table = pd.DataFrame({"note": [" ".join(row) for row in words], "hot": words[:, 0] == "red"})
    data = sk.read(table, "hot", embedding_model=tiny_model.write(tmp_path / "tiny"))
    here = sk.compare(data, ["plain", "auto"], folds=2, predictions=True)
    shutil.rmtree(tmp_path / "tiny")
    there = sk.compare(data, ["plain", "auto"], folds=2, predictions=True, scheduler=client)
    pd.testing.assert_frame_equal(there.predictions, here.predictions)
