import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score

from skewless.metrics.paired import Answers, paired_differences


def answers(random, truth, separation=2.5, noise=None):
    noise = random.normal(size=truth.shape) if noise is None else noise
    scores = separation * np.nan_to_num(truth) + noise
    return Answers(scores > 1.8, scores)


def labels(random, n_rows, rates):
    return (random.random((n_rows, len(rates))) < rates).astype(np.float32)


def verdicts(*frames):
    return {verdict for frame in frames for verdict in frame["verdict"].dropna()}


def test_it_is_the_jackknife_of_scikit_learns_measures():
    random = np.random.default_rng(0)
    blocks = np.arange(400) % 8
    truth = (np.arange(400) < 80).astype(np.float32)[:, None]  # ten positives in each block
    truth[-30:] = np.nan
    new, old = answers(random, truth), answers(random, truth, 1.5)
    _, table = paired_differences(truth, new, old, [blocks])
    for metric, measure, part in (("f1", f1_score, 0), ("pr_auc", average_precision_score, 1)):
        kept = [(truth[:, 0] >= 0) & (blocks != block) for block in range(9)]
        *without, whole = (
            measure(truth[rows, 0], new[part][rows, 0])
            - measure(truth[rows, 0], old[part][rows, 0])
            for rows in kept
        )
        low, high = stats.t.interval(0.95, 7, whole, np.sqrt(7 * np.var(without)))
        found = table.set_index("metric").loc[metric, ["difference", "low", "high"]]
        assert found.tolist() == pytest.approx([whole, low, high])


@given(st.integers(0, 1000), st.integers(1, 80), st.integers(1, 3))
def test_swapping_the_models_mirrors_the_result(seed, n_rows, n_labels):
    random = np.random.default_rng(seed)
    truth = labels(random, n_rows, random.random(n_labels))
    one, other = answers(random, truth), answers(random, truth, 0)
    pairs = zip(paired_differences(truth, one, other), paired_differences(truth, other, one))  # noqa: B905
    for forward, back in pairs:
        np.testing.assert_allclose(forward["low"], -back["high"], atol=1e-12)
        assert (forward["verdict"] == "worse").equals(back["verdict"] == "better")


def test_a_model_is_no_worse_than_itself():
    random = np.random.default_rng(0)
    truth = labels(random, 500, [0.1, 0.2])
    same = answers(random, truth)
    assert verdicts(*paired_differences(truth, same, same)) == {"cannot tell"}


@pytest.mark.slow
def test_equal_models_are_seldom_called_worse_and_a_worse_one_usually_is():
    random = np.random.default_rng(0)

    def called_worse(separation):
        truth = labels(random, 1500, np.geomspace(0.1, 0.005, 6))
        new = answers(random, truth, np.array([separation] + [2.5] * 5))
        return "worse" in verdicts(*paired_differences(truth, new, answers(random, truth)))

    assert np.mean([called_worse(2.5) for _ in range(60)]) <= 0.05
    assert np.mean([called_worse(1.5) for _ in range(15)]) >= 0.9


def test_copies_of_a_row_are_not_more_evidence():
    random = np.random.default_rng(1)
    entities = np.repeat(np.arange(150), 30)
    truth = labels(random, 150, [0.2])
    new, old = (Answers(*(part[entities] for part in answers(random, truth))) for _ in range(2))
    by_row, _ = paired_differences(truth[entities], new, old)
    by_entity, _ = paired_differences(truth[entities], new, old, [entities])
    widths = [one["high"] - one["low"] for one in (by_entity, by_row)]
    assert (widths[0] > 3 * widths[1]).all()  # about the root of 30


def test_a_negligible_difference_gets_no_verdict_however_sure():
    truth = (np.arange(50_000) < 20_000).astype(np.float32)[:, None]
    slightly_worse = np.where(np.arange(50_000)[:, None] < 200, 0, truth)
    _, table = paired_differences(truth, Answers(slightly_worse, truth), Answers(truth, truth))
    assert table["high"][0] < 0
    assert table["verdict"][0] == "cannot tell"


def test_a_flood_on_a_label_with_no_cases_is_worse_overall():
    random = np.random.default_rng(0)
    truth = labels(random, 2000, [0.1, 0])
    old = answers(random, truth)
    flooding = Answers(old.predicted | [False, True], old.scores)
    overall, table = paired_differences(truth, flooding, old)
    assert verdicts(table) == {"cannot tell", "too few to tell"}
    assert overall.set_index("metric")["verdict"]["micro_f1"] == "worse"
