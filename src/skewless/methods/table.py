"""The table of named methods."""

from skewless.classify.auto import AutoClassifier
from skewless.classify.clr import CLR
from skewless.classify.cocoa import COCOA
from skewless.classify.ecc import ECC
from skewless.classify.eccru import ECCRU
from skewless.classify.hellinger import HellingerForest
from skewless.classify.irus import IRUS
from skewless.classify.liiml import LIIML
from skewless.classify.mlknn import MLkNN
from skewless.classify.rakel import RAkEL
from skewless.classify.rml import RML
from skewless.classify.threshl import THRESHL
from skewless.methods.spec import Method
from skewless.sampling.lpros import LPROS
from skewless.sampling.lprus import LPRUS
from skewless.sampling.mlenn import MLeNN
from skewless.sampling.mlros import MLROS
from skewless.sampling.mlrus import MLRUS
from skewless.sampling.mlsmote import MLSMOTE
from skewless.sampling.mlsol import MLSOL
from skewless.sampling.mltl import MLTL
from skewless.sampling.mlul import MLUL
from skewless.sampling.nanuml import NaNUML
from skewless.sampling.natural_smote import NaturalSMOTE
from skewless.sampling.random_under import RandomUndersampler
from skewless.sampling.remedial import REMEDIAL

METHODS = {
    "plain": Method("no treatment; the baseline"),
    "class-weight": Method("weighs both classes of each label equally", balanced=True),
    "random-under": Method(
        "removes random negatives until classes are equal", RandomUndersampler()
    ),
    "nanuml-50": Method("NaNUML, closing half of each label's gap", NaNUML(alpha=0.5)),
    "nanuml-100": Method("NaNUML, closing all of each label's gap", NaNUML(alpha=1.0)),
    "auto": Method("a calibrated blend of forests and kernels", AutoClassifier()),
    "natural-smote": Method("adds rows between natural neighbours", NaturalSMOTE()),
    "mlrus": Method("deletes random rows without a rare label", MLRUS()),
    "mlros": Method("copies random rows with a rare label", MLROS()),
    "lprus": Method("deletes random rows of common labelsets", LPRUS()),
    "lpros": Method("copies random rows of rare labelsets", LPROS()),
    "mlenn": Method("deletes rows unlike their neighbours", MLeNN()),
    "mltl": Method("deletes rows unlike their nearest neighbour", MLTL()),
    "mlsmote": Method("adds rows between neighbours with a rare label", MLSMOTE()),
    "remedial": Method("splits rows that have rare and common labels", REMEDIAL()),
    "mlsol": Method("adds rows where neighbours disagree", MLSOL()),
    "mlul": Method("deletes rows that mislead their neighbours", MLUL()),
    "cocoa": Method("balanced three-class models of label pairs", COCOA()),
    "threshl": Method("a threshold per label, tuned for F1", THRESHL()),
    "irus": Method("many models, each with the imbalance inverted", IRUS()),
    "rml": Method("linear models that optimise F1", RML()),
    "clr": Method("votes of a model for each pair of labels", CLR()),
    "ecc": Method("chains in which each label sees the earlier ones", ECC()),
    "eccru": Method("chains with balanced links", ECCRU()),
    "eccru2": Method("the same, with more links for rarer labels", ECCRU(variant=2)),
    "eccru3": Method("the same, with a floor for common labels", ECCRU(variant=3)),
    "rakel": Method("votes of models of small label sets", RAkEL()),
    "mlknn": Method("Bayes' rule on the neighbours' labels", MLkNN()),
    "liiml": Method("distances to each label's class lattices", LIIML()),
    "hellinger": Method("oblique trees split by Hellinger distance", HellingerForest()),
}

DEFAULT_METHODS = ("plain", "class-weight", "random-under", "nanuml-50", "nanuml-100", "auto")


def can_save(method: Method) -> bool:
    """Whether the method, on the linear classifier, is `auto` or one line of weights per label."""
    if method.foreign or method.settings.get("per_label") or "per_label" in method.grid:
        return False
    return not method.whole or isinstance(method.estimator, AutoClassifier | RML | THRESHL)
