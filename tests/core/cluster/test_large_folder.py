"""Sampling a large Parquet folder on a cluster."""

import numpy as np
import pandas as pd
import pytest

import skewless as sk
from skewless.data import large, scanning


@pytest.mark.slow
def test_workers_draw_the_rows_that_this_process_would(tmp_path, monkeypatch, client):
    load = np.random.default_rng(0).normal(size=20_000)
    table = pd.DataFrame({"load": load, "part": np.arange(20_000) % 4, "fault": load > 2.5})
    table.to_parquet(tmp_path / "parts", partition_cols=["part"])
    monkeypatch.setattr(large, "KEPT_ROWS", (2000, 2000))
    here = sk.read(tmp_path / "parts", "fault", rows_needed="auto")
    monkeypatch.delattr(scanning, "map_threads")
    there = sk.read(tmp_path / "parts", "fault", rows_needed="auto", scheduler=client)
    assert len(np.unique(here.sample_weight)) > 2  # the pilot's pass was made too
    assert there.source_rows.tolist() == here.source_rows.tolist()
    assert there.sample_weight.tolist() == here.sample_weight.tolist()
