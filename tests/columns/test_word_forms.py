import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import skewless as sk
from skewless.columns import text as word_forms

THINGS = ["card", "loan", "account", "transfer"]
TEXTS = [
    f"please {verb} my {thing} {when}!"
    for verb in ("cancel", "do not cancel", "renew", "do not renew")
    for thing in THINGS
    for when in ("now", "today", "next week", "for me")
]


@pytest.fixture(scope="module")
def data():
    frame = pd.DataFrame({"request": TEXTS})
    return sk.read(frame.assign(cancel=frame["request"].str.contains("please cancel")), "cancel")


def kinds(model):
    return [encoder.kind for encoder in model.encoding.encoders]


def test_subwords_are_those_of_scikit_learn(data):
    subwords, _ = word_forms.fit_word_forms(data.features, "request")
    slow = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True)
    expected = slow.fit_transform(TEXTS).toarray()
    np.testing.assert_allclose(subwords.transform(data.features).toarray(), expected)


def test_word_pairs_include_punctuation(data):
    _, pairs = word_forms.fit_word_forms(data.features, "request")
    assert pairs.split("Not now, ok") == ["not now", "now ,", ", ok"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "plain", "nanuml-50"])
def test_auto_and_its_linear_rivals_read_a_typo_and_explain_it_in_words(data, method, tmp_path):
    sk.train(data, method).save(tmp_path / "m.skw")
    model = sk.load(tmp_path / "m.skw")
    for_label_names = ["keywords"] if method == "auto" else []
    assert kinds(model) == ["text", "subwords", "word_pairs", *for_label_names]
    rows = pd.DataFrame({"request": ["please cancell my loan now!", "please reneww my loan now!"]})
    typo, other = model.predict_scores(rows)["cancel"]
    assert typo > other

    explanation = sk.explain(model, data)
    assert "cancel" in explanation.drivers["word"][:3].tolist()
    assert set(explanation.contributions["word"].dropna()) <= set(model.encoding.encoders[0].terms)
    sums = explanation.contributions.groupby("row")["contribution"].sum()
    assert (explanation.scores.set_index("row")["total"] - sums).std() < 1e-6


@pytest.mark.slow
def test_trees_and_very_long_columns_get_only_the_words(data, monkeypatch):
    assert kinds(sk.train(data, "boosting")) == ["text"]
    monkeypatch.setattr(word_forms, "MOST_CHARACTERS", 100)
    assert kinds(sk.train(data, "plain")) == ["text"]
