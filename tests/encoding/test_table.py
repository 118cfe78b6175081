import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

import skewless as sk
from skewless.encoding.table import TableEncoder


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
