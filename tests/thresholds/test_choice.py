import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import average_precision_score, f1_score

import skewless as sk
from skewless.core.arrays.targets import check_target
from skewless.thresholds.choice import (
    NEVER,
    Promise,
    best_f1_threshold,
    choose_threshold,
)
from skewless.thresholds.curve import ScoreCurve
from skewless.thresholds.held_out import HeldOutScores, ScoreScale
from skewless.thresholds.policy import Policies, ThresholdPolicy

tables = st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=25).map(
    lambda rows: np.array([(1, 0), (1, 3), (0, 2), *rows], float).T
)


def choose(truth, scores, policy, confidence=None, guarded=False):
    curve = ScoreCurve.of(np.asarray(truth, float), np.asarray(scores))
    if policy == "f1":
        return best_f1_threshold(curve, 2, guarded=guarded), True
    return choose_threshold(
        curve, ThresholdPolicy.parse(policy), 2, confidence and Promise(confidence)
    )


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("f1", 0.5),
        ("precision>=0.9", 0.85),
        ("Recall >= 50%", 0.85),
        ("cost=0.5", 0.85),
        ("cost=20", 0.5),
        ("balanced", 0.5),
        ("rate<=0.4", 0.7),
        (0.3, 0.3),
        ("off", NEVER),
    ],
)
def test_examples(policy, expected):
    assert choose([1, 0, 1, 0, 0], [0.9, 0.8, 0.6, 0.4, 0.2], policy) == pytest.approx(
        (expected, True)
    )


@given(tables)
def test_no_other_threshold_does_better(table):
    truth, scores = table
    candidates = [scores >= score for score in [*set(scores), np.inf]]

    def cost(flags):
        return 3 * (truth @ ~flags) + (1 - truth) @ flags

    def flagged(policy):
        return scores > choose(truth, scores, policy)[0]

    assert f1_score(truth, flagged("f1")) == max(f1_score(truth, flags) for flags in candidates)
    assert cost(flagged("cost=3")) == min(map(cost, candidates))
    precise = [flags for flags in candidates if truth @ flags >= 0.75 * flags.sum()]
    assert truth @ flagged("precision>=0.75") == max(truth @ flags for flags in precise)
    assert flagged("rate<=0.3").sum() == max(f.sum() for f in candidates if f.mean() <= 0.3)
    assert ScoreCurve.of(truth, scores).pr_auc() == pytest.approx(
        average_precision_score(truth, scores)
    )


def test_an_unlearnt_rare_label_does_not_flag_most_rows():
    scores = np.linspace(1, -1, 300)
    learnt, unlearnt = (np.isin(np.arange(300), rows) for rows in ([3, 5], [200, 290]))
    assert scores[6] < choose(learnt, scores, "f1", guarded=True)[0] < scores[5]
    assert choose(unlearnt, scores, "f1", guarded=True) == (2, True)
    assert choose(unlearnt, scores, "recall>=1")[0] < scores[290]


def test_a_precision_out_of_reach_flags_nothing_and_the_best_is_known():
    truth, scores = np.array([0, 1, 1, 0, 0.0]), np.arange(5.0)[::-1]
    assert choose(truth, scores, "precision>=0.8") == (NEVER, False)
    held_out = HeldOutScores.of(check_target(truth[:, None]), scores[:, None], ScoreScale(0))
    assert held_out.best_precision(0, None) == 0.66


@pytest.mark.parametrize("policy", ["precision>=0.7", "recall>=0.8", "rate<=0.05"])
def test_a_promise_holds_at_its_stated_rate_and_a_bare_bound_does_not(policy):
    random, rate, shift = np.random.default_rng(0), 0.1, 2.5
    kept = {None: [], 0.9: []}
    for _ in range(300):
        truth = random.random(2000) < rate
        scores = random.normal(size=2000) + shift * truth
        for confidence, record in kept.items():
            threshold, reached = choose(truth, scores, policy, confidence)
            recall = norm.sf(threshold - shift)
            flagged = rate * recall + (1 - rate) * norm.sf(threshold)
            holds = {
                "p": rate * recall >= 0.7 * flagged,
                "re": recall >= 0.8,
                "ra": flagged <= 0.05,
            }
            record.append((next(v for k, v in holds.items() if policy.startswith(k)), reached))
    assert np.mean(kept[0.9], axis=0).min() >= 0.88
    assert np.mean(kept[None], axis=0)[0] < 0.75


@pytest.mark.parametrize(
    "threshold", ["f2", "precision<=0.8", "recall>=1.5", "cost=0", "nan", ["f1", "off"], True]
)
def test_a_bad_policy_is_refused(threshold):
    with pytest.raises(sk.InputError, match="threshold"):
        Policies.parse(threshold)


def test_policies_survive_being_spelt_out():
    policies = Policies.parse({"a:b": 1e-7, "*": "rate <= 1%", "c": "OFF"})
    assert policies.format() == ["rate<=0.01", "a:b:1e-07", "c:off"]
    assert Policies.parse(policies.format()) == policies


@pytest.mark.parametrize("rare", ["a", "z"])
def test_of_two_classes_the_rarer_has_the_policy_unless_the_other_is_named(skewed, rare):
    X, y = skewed[0], np.where(skewed[1][:, 1], rare, "m")
    for threshold, label in (("recall>=0.97", rare), ({"m": "recall>=0.97"}, "m")):
        model = sk.NaNUMLClassifier(threshold=threshold, random_state=0).fit(X, y)
        assert (model.predict(X)[y == label] == label).mean() > 0.9
    assert set(model.set_params(threshold="off").fit(X, y).predict(X)) == {"m"}


@given(tables, st.integers(0, 10**6))
def test_counts_by_block_are_those_of_the_rows(table, seed):
    truth, scores = table
    random = np.random.default_rng(seed)
    blocks = random.integers(3, size=len(truth))
    cuts = random.integers(-1, 10, size=blocks.max() + 1) + random.choice([0, 0.5])
    curve = ScoreCurve.of(truth, scores, blocks=blocks, exact_at=cuts)
    flagged = scores > cuts[blocks]
    expected = [np.bincount(blocks, flagged), np.bincount(blocks, flagged * truth)]
    np.testing.assert_array_equal(curve.counts_at(cuts), expected)


@pytest.mark.parametrize("policy", ["recall>=0.8", "rate<=0.2"])
def test_a_promise_on_entities_holds_only_if_they_are_counted_as_such(policy):
    random = np.random.default_rng(0)
    entity = np.arange(200).repeat(10)
    kept = {"rows": [], "entities": []}
    for _ in range(150):
        truth = (random.random(200) < 0.25)[entity] * 1.0
        own = random.normal(size=200)[entity]
        scores = 0.96 * own + 0.28 * random.normal(size=2000) + 2 * truth
        curve = ScoreCurve.of(truth, scores, blocks=entity % 10)
        for unit, record in kept.items():
            cut, _ = choose_threshold(curve, ThresholdPolicy.parse(policy), 0, Promise(0.9, unit))
            recall = norm.sf(cut - 2)
            rate = 0.25 * recall + 0.75 * norm.sf(cut)
            record.append(recall >= 0.8 if policy.startswith("recall") else rate <= 0.2)
    assert np.mean(kept["entities"]) >= 0.88
    assert np.mean(kept["rows"]) < 0.8
