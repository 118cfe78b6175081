import pytest

import skewless as sk


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "labels", "shape"),
    [
        ("multilabel/cal500.arff", None, (502, 68, 174)),
        ("multilabel/emotions.arff", None, (593, 72, 6)),
        ("multilabel/scene-*.arff", None, (2407, 294, 6)),
        ("multilabel/yeast.arff", None, (2417, 103, 14)),
        ("multilabel/image-*.arff", None, (2000, 294, 5)),
        ("multilabel/rcv1subset1*", None, (6000, 944, 101)),
        ("multilabel/rcv1subset2*", None, (6000, 944, 101)),
        ("multilabel/medical.arff", None, (978, 1449, 45)),
        ("multilabel/llog.arff", None, (1460, 1004, 75)),
        ("multilabel/enron.arff", None, (1702, 1001, 53)),
        ("multilabel/SLASHDOT-F.arff", None, (3782, 1079, 22)),
        ("multilabel/Corel5k-sparse.arff", None, (5000, 499, 374)),
        ("multilabel/delicious.arff", None, (16105, 500, 983)),
        ("selection/LSVT*", "Binary response", (126, 310, 2)),
        ("selection/colon.mat", None, (62, 2000, 2)),
        ("selection/lung_small.mat", None, (73, 325, 7)),
        ("formats/Music.arff", None, (592, 71, 6)),
        ("formats/Music-t*.arff", None, (592, 71, 6)),
        ("formats/Enron.arff.bz2", None, (1702, 1001, 53)),
        ("formats/ai4i2020.csv", "TWF,HDF,PWF,OSF,RNF", (10000, 9, 5)),
        ("formats/amphibians.csv", "last:7", (189, 16, 7)),
        ("formats/bob_ross_paintings.csv", "colors", (403, 27, 17)),
        ("formats/wikipedia*", "genres", (1090, 3, 37)),
    ],
)
def test_shapes(public, pattern, labels, shape):
    data = sk.read(sorted(public.glob(pattern)), labels)
    assert (*data.X.shape, data.Y.shape[1]) == shape


def test_untested_molecules_are_unknown(public):
    data = sk.read(public / "formats/tox21.csv", "NR-*,SR-*")
    assert data.Y.isna().to_numpy().sum() == data.origin.blank_labels == 16_026
    assert data.kinds == {"mol_id": "id", "smiles": "ngrams"}


def test_several_valued_targets_are_refused(public):
    with pytest.raises(ValueError, match="not a multi-label task"):
        sk.read(public / "formats/solar_flare.arff")


@pytest.mark.slow
def test_unlabelled_rows_are_predicted_but_not_trained_on(public):
    path = public / "formats/Music_missing_classes.arff"
    with pytest.raises(ValueError, match="rows to predict"):
        sk.train(sk.read(path))
    model = sk.train(sk.read(public / "formats/Music-train.arff"))
    assert model.predict(path).shape == (592, 6)
    assert sk.evaluate(model, public / "formats/Music-test.arff").scores["macro_f1"] > 0.6
