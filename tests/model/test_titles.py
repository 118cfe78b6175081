"""Results name the model and the rows that they are about."""

import skewless as sk


def test_a_model_is_named_by_its_file_which_is_not_saved(frame, tmp_path):
    frame.to_csv(tmp_path / "week1.csv", index=False)
    model = sk.train(sk.read(tmp_path / "week1.csv", labels="faults"), "plain")
    about = f"plain, trained on week1, {model.provenance.date}"
    assert model.title == about
    model.save(tmp_path / "m.skw")
    opened = sk.load(tmp_path / "m.skw")
    assert opened.title == f"m.skw ({about})"
    assert opened.retune("recall>=0.5").title == about
    opened.save(tmp_path / "copy.skw")
    assert (tmp_path / "copy.skw").read_bytes() == (tmp_path / "m.skw").read_bytes()
    assert opened.check(tmp_path / "week1.csv").source == "week1.csv"
    assert opened.check(frame).source == "a table in memory"
