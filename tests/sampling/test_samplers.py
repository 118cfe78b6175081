"""Each sampler on worked examples."""

import numpy as np
import pandas as pd
import pytest

import skewless as sk

LINE = (
    np.array([[0], [1], [2.5], [4.5], [10], [11], [13]]),
    np.array([1, 1, 0, 0, 0, 0, 0])[:, None],
)


def labelsets(*sets):
    return np.array([[label in held for label in "ABCDE"] for held in sets], int)


def resampled(sampler, Y, X=None):
    return sampler.fit_resample(np.arange(len(Y))[:, None] if X is None else X, Y)[1]


def test_mlrus_and_mlros():
    Y = labelsets(*"AAAAAAAABB")
    assert resampled(sk.MLRUS(0.5), Y).sum(axis=0).tolist() == [3, 2, 0, 0, 0]
    with pytest.warns(UserWarning, match="fewer rows"):
        assert resampled(sk.MLROS(0.5), Y).sum(axis=0).tolist() == [8, 4, 0, 0, 0]


def test_lprus_and_lpros():
    Y = labelsets(*"A" * 10, *"B" * 6, *"CCDE")
    assert resampled(sk.LPRUS(0.25), Y).sum(axis=0).tolist() == [7, 4, 2, 1, 1]
    assert sorted(resampled(sk.LPROS(0.25), Y).sum(axis=0)) == [2, 3, 4, 6, 10]
    for sampler in (sk.LPRUS(0.5), sk.LPROS(0.5)):
        with pytest.warns(UserWarning, match="fewer rows"):
            assert len(resampled(sampler, labelsets("A", "B", "AB", "C"))) == 4


@pytest.mark.parametrize(
    ("sampler", "odd", "deleted"),
    [
        (sk.MLeNN(), "CD", True),
        (sk.MLeNN(unlike=0.5), "AC", False),
        (sk.MLeNN(unlike=0.49), "AC", True),
        (sk.MLTL(unlike=0.67, cleaning=True), "AC", False),
        (sk.MLTL(unlike=0.66, cleaning=True), "AC", True),
    ],
)
def test_distances_between_labelsets(sampler, odd, deleted):
    X = np.array([0, 1, 2, 3, 5, 50, 51, 52, 53])[:, None]
    Y = labelsets(*["AB"] * 4, odd, *["CD"] * 3, "CDE")
    assert resampled(sampler, Y, X)[:, 4].sum() == 1
    assert (4 not in sampler.sample_indices_) == deleted


@pytest.mark.parametrize(
    ("name", "limit"), [("emotions", 0.5), ("enron", 0.5), ("yeast", 0.3), ("medical", 0.15)]
)
def test_mltl_chooses_the_published_limits(public, name, limit):
    data = sk.read(public / "multilabel" / f"{name}.arff")
    assert sk.MLTL().fit(data.X, data.Y).unlike_ == limit


def test_mlsmote_adds_a_row_for_each_row_of_a_minority_label():
    Y = labelsets(*"A" * 30, "AB", "AB", "B", "B", "C", *"D" * 30)
    X = pd.DataFrame({"x": np.arange(65.0), "kind": [*"p" * 30, *"rssr", *"p" * 31]})
    Y[:2, 4], Y[34, 1] = 1, 0
    X_new, Y_new = sk.MLSMOTE(random_state=0).fit_resample(X, Y[:, [0, 1, 3]])
    assert Y_new[65:].tolist() == [[0, 1, 0]] * 4  # two of four is not more than half
    assert X_new["x"][65:].between(30, 33).all()
    assert X_new["kind"][65:].tolist() == list("srrs")
    assert resampled(sk.MLSMOTE(labels="union"), Y[:, [0, 1, 3]])[65:].tolist() == [[1, 1, 0]] * 4
    assert len(resampled(sk.MLSMOTE(), Y)) == 65 + 2  # E has two rows, and C too few


def test_remedial_splits_rows_and_keeps_the_counts():
    Y = labelsets("A", "A", "AB", "ABC")
    assert resampled(sk.REMEDIAL(), Y).tolist() == labelsets("A", "A", "AB", "C", "AB").tolist()
    literal = resampled(sk.REMEDIAL(literal=True), Y)
    assert (len(literal), literal.sum(axis=0).tolist()) == (6, [4, 2, 1, 0, 0])


def test_mlsol_weighs_hard_rows_and_labels_by_distance():
    sampler = sk.MLSOL(1, n_neighbors=2, random_state=0)
    assert sampler.fit(*LINE).weights_.tolist() == [0.5, 0.5, 0, 0, 0, 0, 0]
    for seed in range(20):
        X, y = sampler.set_params(random_state=seed).fit_resample(*LINE)
        reach = np.where(sampler.sample_indices_[7:] == 0, 0.75 * 2.5, 1 + 0.75 * 1.5)
        assert y[7:, 0].tolist() == (X[7:, 0] <= reach).tolist()
    with pytest.warns(UserWarning, match="fewer rows"):
        assert len(resampled(sk.MLSOL(0.5, n_neighbors=1), labelsets(*"AAAA"))) == 4


def test_mlul_deletes_the_row_that_misleads():
    for seed in range(10):
        sampler = sk.MLUL(0.15, n_neighbors=2, random_state=seed).fit(*LINE)
        assert sampler.sample_indices_.tolist() == [0, 1, 3, 4, 5, 6]
    assert sampler.weights_ == pytest.approx([4 / 3, 1, 0, 1 / 3, 1 / 3, 1 / 3, 1 / 3])


def test_natural_smote_stays_on_the_edges_of_the_graph(skewed):
    X, y = np.vstack([skewed[0], np.full(6, 50)]), np.append(skewed[1][:, 1], 1)
    sampler = sk.NaturalSMOTE(random_state=0)
    X_new, y_new = sampler.fit_resample(X, y)
    assert np.bincount(y_new).tolist() == [(y == 0).sum()] * 2
    graph = sk.NaturalNeighbors().fit(X).graph().toarray()
    for row, source in zip(X_new[201:], sampler.sample_indices_[201:], strict=True):
        ends = X[(graph[source] == 1) & (y == 1)]
        steps = (row - X[source]) / (ends - X[source])
        assert ((np.ptp(steps, axis=1) < 1e-6) & (steps[:, 0] >= 0) & (steps[:, 0] <= 0.5)).any()


def test_natural_smote_raises_rare_labels_towards_the_mean(skewed):
    X, Y = skewed
    counts = sk.NaturalSMOTE(random_state=0).fit_resample(X, Y)[1].sum(axis=0)
    assert counts.min() >= Y.sum() // 3 > Y.sum(axis=0).min()


@pytest.mark.parametrize(("spare", "label", "other"), [("rarer", 0, 2), ("correlated", 3, 1)])
def test_nanuml_can_spare_rows_with_related_labels(skewed, spare, label, other):
    X, Y = skewed[0], np.column_stack([skewed[1], skewed[0][:, 1] > 1.2])
    paper, sparing = (
        sk.NaNUML(spare=s, random_state=0).fit(X, Y).sample_mask_ for s in (None, spare)
    )
    assert (paper.sum(axis=0) == sparing.sum(axis=0)).all()
    assert sparing[Y[:, other] == 1, label].all()
    assert not paper[Y[:, other] == 1, label].all()
