"""What users would run instead of `auto`. Each takes training and test rows, and gives scores."""

import lightgbm
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_union

from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.checks import to_dense

STRENGTHS = (1, 5, 30)


def per_label(fit, X, Y, X_test):
    """Fit each label on the rows where it is known."""
    scores = np.zeros((X_test.shape[0], Y.shape[1]))
    for label, y in enumerate(Y.T):
        known = ~np.isnan(y)
        if len(np.unique(y[known])) == 2:
            scores[:, label] = fit(X[known], y[known]).predict_proba(X_test)[:, 1]
    return scores


def labels_of(data):
    return data.Y.to_numpy(float)


def mean_pr_auc(Y, scores):
    """Return the mean over the labels that have a positive."""
    pairs = [(y[y == y], s[y == y]) for y, s in zip(Y.T, scores.T, strict=True) if (y == 1).any()]
    return np.mean([average_precision_score(*pair) for pair in pairs])


def _booster(new_model):
    """Run a library at its defaults, with its own handling of categories and missing values."""

    def run(train, test):
        parts = [data.features.select(train.learnt_columns).frame() for data in (train, test)]
        frame = pd.concat(parts, ignore_index=True)
        categories = [at for at, name in enumerate(frame) if train.kinds[name] == "category"]
        frame.columns = [f"column_{at}" for at in range(frame.shape[1])]
        for name in frame.columns[categories]:
            frame[name] = frame[name].astype(object).fillna("").astype("category")

        def fit(X, y):
            return new_model(categories).fit(X, y)

        return per_label(fit, frame[: len(train)], labels_of(train), frame[len(train) :])

    return run


def _catboost(categories):
    import catboost

    return catboost.CatBoostClassifier(
        cat_features=categories, thread_count=1, verbose=False, allow_writing_files=False
    )


def _xgboost(categories):
    import xgboost

    return xgboost.XGBClassifier(n_jobs=1, enable_categorical=True)


BOOSTERS = {
    "CatBoost": _booster(_catboost),
    "LightGBM": _booster(lambda _: lightgbm.LGBMClassifier(n_jobs=1, verbosity=-1)),
    "XGBoost": _booster(_xgboost),
}


def tuned_logistic(X, Y, X_test):
    """Choose C on the last quarter of the rows. Return test scores, and that quarter's."""

    def scores(strength, rows, X_new):
        model = LogisticRegression(C=strength, solver="liblinear", dual=True, tol=0.1)
        return per_label(model.fit, X[rows], Y[rows], X_new)

    cut = len(Y) * 3 // 4
    held_out = {strength: scores(strength, slice(cut), X[cut:]) for strength in STRENGTHS}
    best = max(held_out, key=lambda strength: mean_pr_auc(Y[cut:], held_out[strength]))
    return scores(best, slice(None), X_test), held_out[best]


def tfidf(train, test):
    """Return features of one or two words, and of two to five characters."""
    texts = [data.features.column("utterance").fillna("") for data in (train, test)]
    union = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    )
    return union.fit_transform(texts[0]), union.transform(texts[1])


def tfidf_logistic(train, test):
    X, X_test = tfidf(train, test)
    return tuned_logistic(X, labels_of(train), X_test)[0]


def embedding_logistic(train, test):
    encoder = TableEncoder.fit(train).encoders[-1]
    X, X_test = (encoder.transform(data.features) for data in (train, test))
    return tuned_logistic(X, labels_of(train), X_test)[0]


def extra_trees(train, test):
    """Grow 100 trees, scikit-learn's default, for each label, on the features that `auto` gets."""
    encoder = TableEncoder.fit(train)
    X, X_test = (to_dense(encoder.transform(data.features).astype("f")) for data in (train, test))
    model = ExtraTreesClassifier(min_samples_leaf=2, random_state=0)
    return per_label(model.fit, X, labels_of(train), X_test)
