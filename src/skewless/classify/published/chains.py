"""Ensembles of classifier chains, in which each link also sees the labels before it."""

from collections.abc import Sequence

import numpy as np

from skewless.classify.base import Probabilities
from skewless.classify.learners import Ensemble, Learner, balanced_draw, known_rows
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Chain, mean_of, with_column

#: A chain's links in order, by label.
Links = dict[int, Learner]

#: The probability above which a link tells the later ones that its label is present.
_PASSED_ON_ABOVE = 0.5


class Chains(Probabilities, Ensemble):
    """A label's score is its mean probability over the chains that hold it."""

    def _fit_chain(
        self,
        X: Matrix,
        Y: Array,
        weights: Array | None,
        order: Sequence[int] | Array,
        random: np.random.Generator,
        *,
        bootstrap: bool = True,
        balanced: bool = False,
    ) -> Links:
        """Fit one chain. A balanced link passes on its predictions, and any other the truth."""
        if bootstrap:
            sample = random.integers(len(Y), size=len(Y))
            X = X[sample]
            Y = Y[sample]
            weights = None if weights is None else weights[sample]
        links = {}
        for label in order:
            y = Y[:, label]
            rows = known_rows(y)
            if balanced:
                rows = rows[balanced_draw(y[rows], random)]
            link = self._learn(X, y, rows, weights, random)
            links[int(label)] = link
            guessed = np.isnan(y) | balanced
            if guessed.any():
                y = np.where(guessed, link.votes(np.arange(2)).scores(X)[:, 0], y)
            X = with_column(X, y)
        return links


def mean_of_chains(chains: Sequence[Links]) -> Predictor:
    """Return each label's mean probability."""
    members = [
        Chain([link.probability() for link in links.values()], _PASSED_ON_ABOVE) for links in chains
    ]
    return mean_of(members, [list(links) for links in chains])
