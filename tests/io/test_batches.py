import numpy as np
import pandas as pd
import pytest

import skewless as sk


def stacked(file, *contents, **reading):
    paths = [file(f"{at}.csv", "id,load,faults\n" + rows) for at, rows in enumerate(contents)]
    return sk.read(paths, "faults", label_style="tags", **reading)


def test_a_row_in_two_files_is_taken_once_with_its_last_labels(file):
    data = stacked(file, "a,1.50,leak\nb,2,rust\nc,3,?\nd,4,leak\n", "b,2.0,leak\nc,3,rust\n",
                   "a,1.5,leak\nd,4,?\ne,4,\n")  # fmt: skip
    assert data.table.column("id").tolist() == list("adbce")
    assert data.Y.to_dict("list") == {"leak": [1, 1, 1, 0, 0], "rust": [0, 0, 0, 1, 0]}
    assert "Left out: 4 rows" in data.origin.notes[0]


def test_the_same_batch_twice_counts_once_in_any_format(frame, tmp_path):
    paths = [tmp_path / name for name in ("train.csv", "next.csv", "next.xlsx")]
    for path, rows in zip(paths, (frame[:250], frame[250:], frame[250:]), strict=True):
        sk.write(rows, path)
    assert sk.read(paths, "faults").Y.equals(sk.read(frame, "faults").Y)


def test_rows_that_are_equal_by_chance_all_stay(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 4)), columns=list("abcy"))
    sk.write(table[:150], tmp_path / "may.csv")
    sk.write(table[150:], tmp_path / "june.csv")
    assert len(sk.read([tmp_path / "may.csv", tmp_path / "june.csv"], "y")) == 200


@pytest.mark.parametrize("blank_labels", [None, "no", "unknown"])
def test_a_question_mark_is_never_read_as_no_tags(file, blank_labels):
    data = stacked(file, "a,1,leak\nb,2,rust\nc,3,?\n", blank_labels=blank_labels)
    assert data.Y.isna().all(axis=1).tolist() == [False, False, True]
