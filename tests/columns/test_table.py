import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

import skewless as sk
from skewless.columns.encoder import TableEncoder
from skewless.columns.text import NgramEncoder, TextEncoder


def test_columns_become_features_learnt_from_training_rows_alone():
    train = pd.DataFrame(
        {"n": [2, None, 6], "c": ["Red", "red ", None], "t": ["a bb cc", "bb bb dd cc", "cc"]}
    )
    encoding = TableEncoder.fit(sk.Dataset(train, [0, 1, 1], kinds={"t": "text"}))
    new = pd.DataFrame({"n": [None, 10], "c": ["RED", "green"], "t": ["BB bb cc zz", None]})
    found = encoding.transform(sk.Dataset(new, [0, 1]).features).toarray()
    assert_array_equal(found[:, :3], [[0.5, 0, 1], [2, 0, 0]])
    peer = TfidfVectorizer(min_df=2, sublinear_tf=True).fit(train["t"])
    assert_allclose(found[:, 3:], peer.transform(new["t"].fillna("")).toarray())


@given(st.text(st.sampled_from("aAİß_1é -\t\n\u00a0.²’\u0301\ud800\x1f中")))
def test_texts_are_split_as_scikit_learn_splits_them(text):
    words = TfidfVectorizer().build_analyzer()
    runs = TfidfVectorizer(analyzer="char", lowercase=False, ngram_range=(1, 4)).build_analyzer()
    assert TextEncoder(["t"], [], np.empty(0)).split(text) == words(text)
    assert NgramEncoder(["t"], [], np.empty(0)).split(text) == runs(text)
