"""`AutoClassifier` on large tables, ML-kNN beside its peer, and every sampler on 100,000 rows."""

import sys
import warnings
from functools import partial

from harness import DATA, best_times, report_footprint, report_ratio, skewed_table

import skewless as sk

SAMPLERS = "MLRUS MLROS LPRUS LPROS MLeNN MLTL MLSMOTE REMEDIAL MLSOL MLUL NaturalSMOTE"


def large():
    sk.AutoClassifier(random_state=0).fit(*skewed_table(100_000, 100, 20))


def delicious():
    data = sk.read(DATA / "multilabel" / "delicious.arff")
    sk.AutoClassifier(random_state=0).fit(data.X, data.Y)


def auto():
    report_footprint("AutoClassifier, 100,000 × 100 × 20", large, 300, 4)
    report_footprint("AutoClassifier, delicious", delicious, 300, 4)


def mlknn():
    from skmultilearn.adapt import MLkNN

    data = sk.read(DATA / "multilabel" / "yeast.arff")
    X, Y = data.X.to_numpy(), data.Y.to_numpy(int)
    works = [
        lambda m=model: m.fit(X[:1500], Y[:1500]).predict(X[1500:])
        for model in (sk.MLkNN(), MLkNN())
    ]
    report_ratio("MLkNN on yeast, against scikit-multilearn-ng", *best_times(*works), 10)


def resample(name):
    warnings.simplefilter("ignore")
    getattr(sk, name)().fit_resample(*skewed_table(100_000, 50, 20))


def samplers():
    for name in SAMPLERS.split():
        report_footprint(f"{name}, 100,000 × 50 × 20", partial(resample, name), 30, 1)


if __name__ == "__main__":
    for part in (auto, mlknn, samplers):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
