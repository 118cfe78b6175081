"""The predictor of each kind that a model file can name."""

from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend, CoOccurrence
from skewless.predictors.compositions import Chain, Mean, Sequential
from skewless.predictors.derived import Pairs, Subset
from skewless.predictors.kernel import Distances, Kernel
from skewless.predictors.linear import Constant, Linear, Scaler
from skewless.predictors.links import Link, ResidualLogOdds, VoteLogOdds
from skewless.predictors.neighbors import NeighborCounts
from skewless.predictors.oblique import ObliqueTree
from skewless.predictors.trees import Trees

_ALL: list[type[Predictor]] = [
    *(Constant, Linear, Scaler, Link, ResidualLogOdds, VoteLogOdds),
    *(Trees, ObliqueTree, Kernel, Distances, NeighborCounts),
    *(Subset, Pairs),
    *(Sequential, Mean, Chain, Blend, CoOccurrence),
]
PREDICTORS = {predictor.kind: predictor for predictor in _ALL}
