import pandas as pd
import pytest

import skewless as sk


def test_select_reports_and_writes_the_users_own_columns(frame, tmp_path):
    frame["day"] = pd.date_range("2024-01-01", periods=300)
    found = sk.select(sk.read(frame, "faults"), 4, resamples=3)
    assert sorted(found.ranking["name"]) == sorted(frame.columns.drop(["id", "faults"]))
    assert "temperature" in found.kept
    assert found.ranking["reason"][0].startswith("strong on")
    assert found.ranking["frequency"].sum() == pytest.approx(4)
    sk.write(found.data, tmp_path / "out.csv")
    expected = frame[[name for name in frame if name in ("id", "faults", *found.kept)]]
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out.csv", keep_default_na=False), expected
    )
