import pandas as pd
import pytest

import skewless as sk

ROWS = pd.DataFrame({"load": [1.5, 2.5, 3.5]})


def test_a_file_lists_names_with_or_without_descriptions(file):
    tags = file(
        "tags.txt", "\ufeffleak: oil or water: dripping\n\ntype: bug\tcrashes\nrust:\nwear\n"
    )
    data = sk.read(ROWS, tags=tags)
    assert data.label_names == ["leak", "type: bug", "rust", "wear"]
    texts = ["oil or water: dripping", "crashes", "", ""]
    assert data.codec.descriptions == dict(zip(data.label_names, texts, strict=True))
    assert data.Y.isna().all(axis=None)
    assert data.origin.inputs == [tags]


def test_a_listed_tag_is_absent_from_labelled_rows_and_matched_in_any_case():
    data = sk.read(ROWS.assign(tags=["leak", "", "?"]), tags={"LEAK": "drips", "rust": ""})
    assert data.Y.fillna(-1).to_dict("list") == {"leak": [1, 0, -1], "rust": [0, 0, -1]}
    assert data.codec.descriptions == {"leak": "drips", "rust": ""}


def test_a_listed_tag_that_has_no_column_of_its_own_is_unknown():
    data = sk.read(ROWS.assign(leak=[1, 0, 1]), "leak", tags=["leak", "rust"])
    assert data.Y.fillna(-1).to_dict("list") == {"leak": [1, 0, 1], "rust": [-1, -1, -1]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [("\n", "no tag"), ("a\nA\n", "twice"), (": what\n", "needs a name"), (b"\xff\xfe", "UTF-8")],
)
def test_a_bad_list_is_refused(file, content, cause):
    with pytest.raises(sk.InputError, match=cause):
        sk.read(ROWS, tags=file("tags.txt", content))
