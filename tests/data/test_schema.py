"""A saved model reads new files as its training table was read."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import skewless as sk
from skewless.columns.category import CategoryEncoder
from skewless.table.table import Table

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(60, 2)).round(3), columns=["x", "z"])
Y = pd.DataFrame({"leak": X["x"] > 0, "rust": X["z"] > 0}).astype(int)
TAGS = [list(Y.columns[row == 1]) for row in Y.to_numpy()]
KEYS = [f"P{row:03}" for row in range(60)]


def csv(table, **options):
    return table.to_csv(index=False, **options)


def long_table(rows):
    return X.assign(part=KEYS, fault=TAGS)[rows].explode("fault")


def libsvm(rows):
    lines = [
        f"{','.join(map(str, np.flatnonzero(flags)))} 1:{x} 2:{z}" + " 5:1" * (row == 59) + "\n"
        for row, (flags, (x, z)) in enumerate(zip(Y.to_numpy(), X.to_numpy(), strict=True))
    ]
    return "".join(lines[rows])


SPACED = X.assign(t=[" ".join(tags) for tags in TAGS])
#: The text of some rows, and the arguments that training is given.
FILES = {
    "spaces": (lambda rows: csv(SPACED[rows]), {"labels": "t", "tag_separator": "space"}),
    "vectors": (lambda rows: csv(X.assign(t=Y.to_numpy().tolist())[rows]), {"labels": "t"}),
    "marks": (lambda rows: csv(X.join(Y.replace(0, np.nan))[rows]), {"labels": "last:2"}),
    "embedding": (lambda rows: csv(Y.assign(v=X.to_numpy().tolist())[rows]), {"labels": "first:2"}),
    "no header": (
        lambda rows: csv(Y.join(X)[rows], header=False),
        {"labels": "1,2", "no_header": True},
    ),
    "transposed": (
        lambda rows: X.join(Y).set_axis(KEYS)[rows].T.to_csv(),
        {"labels": "leak,rust", "transpose": True},
    ),
    "long": (lambda rows: csv(long_table(rows)), {"labels": "fault", "one_row_per": "part"}),
    "libsvm": (libsvm, {}),
}


def trained(tmp_path, path, **arguments):
    sk.train(sk.read(path, **arguments), "plain").save(tmp_path / "model.skw")
    return sk.load(tmp_path / "model.skw")


@pytest.mark.slow
@pytest.mark.parametrize("way", FILES)
def test_a_few_new_rows_are_read_alike(file, tmp_path, way):
    text, arguments = FILES[way]
    model = trained(tmp_path, file("all.txt", text(slice(None))), **arguments)
    expected = model.predict_scores(tmp_path / "all.txt")[:4]
    few = file("few.txt", text(slice(4)))
    pd.testing.assert_frame_equal(model.predict_scores(few), expected)
    assert sk.evaluate(model, few).to_frame()["positives"].tolist() == Y[:4].sum().tolist()


def test_a_headerless_file_may_lack_its_labels(file, tmp_path):
    text, arguments = FILES["no header"]
    model = trained(tmp_path, file("all.csv", text(slice(None))), **arguments)
    expected = model.predict(tmp_path / "all.csv")
    assert_array_equal(model.predict(file("new.csv", csv(X, header=False))), expected)
    with pytest.raises(sk.InputError, match="no header and 3 columns"):
        model.predict(file("new.csv", csv(X.assign(more=1.5), header=False)))


def test_the_positive_class_and_unknown_values_are_remembered(tmp_path):
    table = X.assign(dx=np.where(Y["leak"], "sick", "well"))
    model = trained(tmp_path, table, labels="dx", positive="sick", unknown="unsure")
    new = X[:3].assign(dx=["well", "unsure", "well"])
    truth, unseen = model.schema.read(new).labels()
    assert_array_equal(truth["sick"], [0, np.nan, 0])
    assert unseen == []


def test_new_labels_come_from_another_joined_file(file, tmp_path):
    features = file("x.csv", csv(X.assign(part=KEYS)))
    labels = file("y.csv", csv(Y.assign(part=KEYS)[::-1]))
    model = trained(tmp_path, features, labels="leak,rust", join=labels, on="part")
    assert len(model.predict(features)) == 60
    assert sk.evaluate(model, features, join=labels).scores["macro_f1"] > 0.9
    with pytest.raises(sk.InputError, match="`join`"):
        sk.evaluate(model, features)


def test_what_settled_the_training_file_settles_only_an_ambiguous_new_one(file, tmp_path):
    text = X.join(Y).to_csv(index=False, sep=";", decimal=",")
    model = trained(tmp_path, file("all.csv", text), labels="last:2", decimal="comma")
    expected = model.predict_scores(pd.DataFrame({"x": [1.234], "z": [2]}))
    for new in ("x;z\n1,234;2\n", "x,z\n1.2340,2\n"):
        pd.testing.assert_frame_equal(model.predict_scores(file("new.csv", new)), expected)


def test_unicode_forms_are_one_category_except_in_older_models():
    table = Table.of(pd.DataFrame({"city": ["Zürich", "ZU\u0308RICH", "\uff3aürich"]}))
    assert CategoryEncoder.fit(table, ["city"]).categories == ["zürich"]
    assert CategoryEncoder.fit(table, ["city"]).transform(table).sum() == 3
    assert CategoryEncoder(["city"], ["zürich"]).transform(table).sum() == 1
