import pytest

import skewless as sk


@pytest.mark.parametrize("labels", ["leak,rust", "last:2"])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("x", "")])
def test_a_label_column_of_a_later_file_is_unknown_in_the_earlier(file, labels, yes, no):
    old = file("old.csv", f"load,leak\n0.5,{yes}\n0.6,{no}\n")
    new = file("new.csv", f"load,leak,rust\n0.7,{no},{yes}\n0.8,{yes},{no}\n")
    data = sk.read([old, new], labels)
    assert data.Y.fillna(-1).to_dict("list") == {"leak": [1, 0, 0, 1], "rust": [-1, -1, 1, 0]}
    assert "old.csv has no column for 'rust'" in data.origin.notes[0]


@pytest.mark.parametrize("text", ["load\n0.7\n", "load,tags,site\n0.7,a,north\n"])
def test_files_that_differ_otherwise_are_refused(file, text):
    with pytest.raises(sk.InputError, match="must share their columns"):
        sk.read([file("old.csv", "load,tags\n0.5,a|b\n"), file("new.csv", text)], "tags")
