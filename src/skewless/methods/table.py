"""The table of named methods."""

from skewless.classify.auto.classifier import AutoClassifier
from skewless.classify.boosting.classifier import BoostingClassifier
from skewless.classify.published.clr import CLR
from skewless.classify.published.cocoa import COCOA
from skewless.classify.published.ecc import ECC
from skewless.classify.published.eccru import ECCRU
from skewless.classify.published.hellinger import HellingerForest
from skewless.classify.published.irus import IRUS
from skewless.classify.published.liiml import LIIML
from skewless.classify.published.mlknn import MLkNN
from skewless.classify.published.rakel import RAkEL
from skewless.classify.published.rml import RML
from skewless.classify.published.threshl import THRESHL
from skewless.methods.spec import MethodSpec
from skewless.sampling.label_powerset import LPROS, LPRUS
from skewless.sampling.local_imbalance import MLSOL, MLUL
from skewless.sampling.mlenn import MLeNN
from skewless.sampling.mlsmote import MLSMOTE
from skewless.sampling.mltl import MLTL
from skewless.sampling.nanuml import NaNUML
from skewless.sampling.natural_smote import NaturalSMOTE
from skewless.sampling.random import MLROS, MLRUS, RandomUndersampler
from skewless.sampling.remedial import REMEDIAL

METHODS = {
    "plain": MethodSpec("no resampling or weights; the baseline", accepts_sample_weight=True),
    "class-weight": MethodSpec("weighs both classes of each label equally", balanced=True),
    "random-under": MethodSpec(
        "removes random negatives until classes are equal", RandomUndersampler()
    ),
    "nanuml-50": MethodSpec(
        "NaNUML, removing half of each label's excess negatives", NaNUML(alpha=0.5)
    ),
    "nanuml-100": MethodSpec(
        "NaNUML, removing all of each label's excess negatives", NaNUML(alpha=1.0)
    ),
    "boosting": MethodSpec(
        "gradient-boosted trees (LightGBM)", BoostingClassifier(), accepts_sample_weight=True
    ),
    "auto": MethodSpec(
        "a calibrated blend of trees and linear models",
        AutoClassifier(),
        accepts_sample_weight=True,
    ),
    "natural-smote": MethodSpec("adds rows between natural neighbours", NaturalSMOTE()),
    "mlrus": MethodSpec("deletes random rows without a rare label", MLRUS()),
    "mlros": MethodSpec("copies random rows with a rare label", MLROS()),
    "lprus": MethodSpec("deletes random rows of common labelsets", LPRUS()),
    "lpros": MethodSpec("copies random rows of rare labelsets", LPROS()),
    "mlenn": MethodSpec("deletes rows unlike their neighbours", MLeNN()),
    "mltl": MethodSpec("deletes rows unlike their nearest neighbour", MLTL()),
    "mlsmote": MethodSpec("adds rows between neighbours with a rare label", MLSMOTE()),
    "remedial": MethodSpec("splits rows that have rare and common labels", REMEDIAL()),
    "mlsol": MethodSpec("adds rows where neighbours disagree", MLSOL()),
    "mlul": MethodSpec("deletes rows that mislead their neighbours", MLUL()),
    "cocoa": MethodSpec("balanced three-class models of label pairs", COCOA()),
    "threshl": MethodSpec(
        "a threshold per label, tuned for F1", THRESHL(), accepts_sample_weight=True
    ),
    "irus": MethodSpec("many models, each with the imbalance inverted", IRUS()),
    "rml": MethodSpec("linear models that optimise F1", RML()),
    "clr": MethodSpec(
        "votes of a model for each pair of labels", CLR(), accepts_sample_weight=True
    ),
    "ecc": MethodSpec(
        "chains in which each label sees the earlier ones", ECC(), accepts_sample_weight=True
    ),
    "eccru": MethodSpec("chains with balanced links", ECCRU()),
    "eccru2": MethodSpec("the same, with more links for rarer labels", ECCRU(variant=2)),
    "eccru3": MethodSpec("the same, with a floor for common labels", ECCRU(variant=3)),
    "rakel": MethodSpec("votes of models of small label sets", RAkEL(), accepts_sample_weight=True),
    "mlknn": MethodSpec("Bayes' rule on the neighbours' labels", MLkNN()),
    "liiml": MethodSpec("distances to each label's class lattices", LIIML()),
    "hellinger": MethodSpec("oblique trees split by Hellinger distance", HellingerForest()),
}

DEFAULT_METHODS = (
    "plain",
    "class-weight",
    "random-under",
    "nanuml-50",
    "nanuml-100",
    "boosting",
    "auto",
)
