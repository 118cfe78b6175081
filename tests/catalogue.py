"""Every public classifier and sampler, set up to be quick."""

from sklearn.linear_model import LogisticRegression

import skewless as sk

CLASSIFIERS = [
    sk.AutoClassifier(),
    sk.BoostingClassifier(max_trees=40),
    sk.NaNUMLClassifier(),
    sk.PerLabelClassifier(LogisticRegression()),
    sk.COCOA(),
    sk.THRESHL(),
    sk.IRUS(max_estimators=5),
    sk.RML(),
    sk.CLR(),
    sk.ECC(n_chains=3),
    sk.ECCRU(variant=3, n_chains=3),
    sk.RAkEL(),
    sk.MLkNN(),
    sk.LIIML(),
    sk.HellingerForest(6),
]

TABLE_SAMPLERS = [
    sk.MLRUS(),
    sk.MLROS(),
    sk.LPRUS(),
    sk.LPROS(),
    sk.MLeNN(),
    sk.MLTL(),
    sk.MLSMOTE(),
    sk.REMEDIAL(),
    sk.MLSOL(),
    sk.MLUL(),
    sk.NaturalSMOTE(),
]


def exported(wanted):
    """Return the public classes of some kind."""
    found = (getattr(sk, name) for name in sk.__all__)
    return {kind for kind in found if isinstance(kind, type) and wanted(kind)}
