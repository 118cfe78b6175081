"""Ensembles of classifier chains, in which each link also sees the labels before it."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from skewless.classify.base import Probabilities
from skewless.classify.learners import Ensemble, Fitted, balanced_draw, known_rows
from skewless.core.types import Array, Matrix

#: The links in order, by label.
Chain = dict[int, Fitted]


class Chains(Probabilities, Ensemble):
    """A label's score is its mean probability over the chains that hold it."""

    chains_: list[Chain]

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
    ) -> Chain:
        """Fit one chain. A balanced link passes on its predictions, and any other the truth."""
        if bootstrap:
            sample = random.integers(len(Y), size=len(Y))
            X = X[sample]
            Y = Y[sample]
            weights = None if weights is None else weights[sample]
        chain = {}
        for label in order:
            y = Y[:, label]
            rows = known_rows(Y[:, label])
            rows = rows[balanced_draw(y[rows], random)] if balanced else rows
            chain[int(label)] = link = self._learn(X, y, rows, weights, random)
            guessed = np.isnan(y) | balanced
            X = _beside(X, np.where(guessed, link.predict(X), y) if guessed.any() else y)
        return chain

    def _score_labels(self, X: Matrix) -> Array:
        def walk(chain: Chain) -> list[Array]:
            seen = X
            chances = []
            for link in chain.values():
                chances.append(link.chance(seen))
                seen = _beside(seen, chances[-1] > 0.5)
            return chances

        links = np.bincount([label for chain in self.chains_ for label in chain])
        totals = np.zeros((len(links), X.shape[0]))
        for chain, chances in zip(self.chains_, self._map(walk, self.chains_), strict=True):
            totals[list(chain)] += chances
        return totals.T / links


def _beside(X: Matrix, column: Array) -> Matrix:
    added = column[:, None].astype(X.dtype)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_matrix(added)], format="csr")
    return np.hstack([X, added])
