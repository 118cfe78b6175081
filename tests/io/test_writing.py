import os
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import skewless as sk
from skewless.io.output.atomic import check_output

FORMULAS = ["=1+1", "+A1", "@SUM(A1)", "-x", "'=quoted", "{=A1}"]


@pytest.fixture
def risky():
    return sk.Dataset(pd.DataFrame({"=x": FORMULAS, "n": -1.5}), pd.DataFrame({"y": [0, 1] * 3}))


def test_text_does_not_become_a_formula_in_csv(risky, tmp_path):
    sk.write(risky, path := tmp_path / "out.csv")
    assert path.read_text().startswith("'=x,n,y\n'=1+1,-1.5,0\n'+A1,")
    assert sk.read(path, "y").X["=x"].tolist() == FORMULAS


def test_text_does_not_become_a_formula_in_excel(risky, tmp_path):
    sk.write(risky, path := tmp_path / "out.xlsx")
    assert b"<f" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert sk.read(path, "y").X["=x"].tolist() == FORMULAS


def test_a_failed_write_leaves_the_old_file_alone(file, tmp_path):
    path = file("out.xlsx", "old")
    with pytest.raises(ValueError, match="characters in a cell"):
        sk.write(pd.DataFrame({"x": ["a" * 40_000]}), path)
    assert [other.read_text() for other in tmp_path.iterdir()] == ["old"]


def test_the_input_is_never_replaced(risky, tmp_path):
    sk.write(risky, tmp_path / "set.arff")
    data = sk.read((tmp_path / "set.arff").rename(tmp_path / "set-train.arff"))
    (tmp_path / "link.csv").symlink_to(tmp_path / "set-train.arff")
    for name in ("set-train.arff", "link.csv", "set.arff"):  # the last would replace set.xml
        with pytest.raises(ValueError, match="would replace an input"):
            sk.write(data, tmp_path / name)


@pytest.mark.parametrize("xml", ["<notes/>", "not XML", '<labels><label name="other"/></labels>'])
def test_an_unrelated_xml_is_not_replaced(risky, file, tmp_path, xml):
    notes = file("notes.xml", xml)
    with pytest.raises(sk.InputError, match=r"notes\.xml, which already holds"):
        sk.write(risky, tmp_path / "notes.arff")
    assert [path.read_text() for path in tmp_path.iterdir()] == [xml]
    notes.unlink()
    sk.write(risky, tmp_path / "notes.arff")
    sk.write(sk.Dataset(risky.X, risky.Y.add_prefix("new_")), tmp_path / "notes.arff")
    assert "new_y" in notes.read_text()


def test_a_read_only_folder_is_refused_by_name(tmp_path):
    tmp_path.chmod(0o500)
    folder = Path("/proc") if os.access(tmp_path, os.W_OK) else tmp_path  # root writes anywhere
    if not folder.is_dir():
        pytest.skip("this system has no folder that is read-only for this user")
    with pytest.raises(sk.InputError, match=f"The folder {folder} cannot be written"):
        check_output(folder / "out.csv")


@pytest.mark.parametrize("labels", ["faults", "site"])
def test_tags_and_classes_go_to_arff(frame, tmp_path, labels):
    sk.write(data := sk.read(frame, labels), tmp_path / "out.arff")
    back = sk.read(tmp_path / "out.arff")
    pd.testing.assert_frame_equal(back.Y, data.Y)
    assert back.kinds == data.kinds
