"""Label names as a prior for text, which matters less as a label gets more positives.

A logistic model per label adds the `NameScores` to the log odds of the trained model. Its weights
are drawn towards weights that all labels share, and those towards `USUAL_WEIGHTS`. So with no
labels the names decide alone, and a few labels soon show how far these names can be trusted.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.encoder import TableEncoder
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.model.model import Model
from skewless.model.name_scores import NameScores
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Mean, compose
from skewless.predictors.derived import Subset
from skewless.predictors.linear import Scaler
from skewless.predictors.links import Link, VoteLogOdds, sum_to_one
from skewless.thresholds.choice import expected_f1_threshold
from skewless.thresholds.held_out import ScoreScale
from skewless.thresholds.rule import DecisionRule

#: A label with this many positives no longer uses its name.
PLENTY = 30
#: The weights on the model's log odds, the keywords and the similarity, and the intercept.
USUAL_WEIGHTS = np.array([0.8, 4.0, 0.8, -3.8])
#: How hard the shared weights are drawn to those, and each label's to the shared ones.
_SHARED_PRECISION = np.array([4.0, 1.0, 4.0, 1.0])
_LABEL_PRECISION = np.array([10.0, 0.3, 8.0, 1.5])
#: The threshold for F1 of a label without positives. It counts as much as so many positives.
USUAL_THRESHOLD = 0.25
_THRESHOLD_POSITIVES = 10
#: Names are used only if they go with the labels by this many standard errors; or, of a few
#: positives, by the square root of their number.
_STANDARD_ERRORS = 3
#: Of a larger table, only the rarest labels use their names: those that fill so many cells.
_MOST_CELLS = 500_000
_MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class NamePrior:
    """The names' scores on the training rows, for the labels that need them.

    Attributes
    ----------
    labels : int array
        The labels that use their names. The others keep the trained model's probabilities.
    scores : array of shape (rows, len(labels), 2)
    """

    data: Dataset
    names: NameScores
    labels: Array
    scores: Array

    @classmethod
    def of(cls, data: Dataset, encoding: TableEncoder) -> Self | None:
        """Return None unless there is text, a label with few positives, and names that help."""
        texts = [one.columns[0] for one in encoding.encoders if one.kind == "text"]
        Y = data.Y.to_numpy(np.float32)
        positives = (Y == 1).sum(axis=0)
        is_scarce = (positives < PLENTY) & ((positives == 0) | (Y == 0).any(axis=0))
        if not texts or not is_scarce.any() or (data.codec.exclusive and Y.shape[1] < 3):
            return None
        names = NameScores.of(data, texts, encoding.encoders)
        scarce = np.flatnonzero(is_scarce & names.has_scores)
        if len(scarce) == 0:
            return None
        seen = scarce[positives[scarce] > 0]
        seen = seen[np.argsort(positives[seen], kind="stable")[: _MOST_CELLS // len(Y)]]
        labels = np.union1d(seen, scarce[positives[scarce] == 0])
        prior = cls(data, names, labels, names.scores(data.features, labels))
        return prior if prior._names_help() else prior._for_new_keywords()

    @cached_property
    def _positives(self) -> Array:
        """Each label's number of positives, among all labels."""
        return (self.data.Y.to_numpy() == 1).sum(axis=0)

    @property
    def name_only_labels(self) -> list[str]:
        """The labels that no training row has, and that are predicted from their names alone."""
        return [self.data.label_names[at] for at in self.labels if not self._positives[at]]

    def _names_help(self) -> bool:
        """Whether positive rows fit their labels' names better than other rows do."""
        n_positives = self._positives[self.labels].sum()
        if n_positives == 0:
            return True
        Y = self.data.Y.to_numpy(np.float32)[:, self.labels]
        is_known = ~np.isnan(Y)
        counts = np.maximum(is_known.sum(axis=0), 1)
        rates = np.nansum(Y, axis=0) / counts
        fit = self.scores @ USUAL_WEIGHTS[1:3]
        fit = (fit - (fit * is_known).sum(axis=0) / counts) * is_known
        variance = np.square(fit).sum(axis=0) @ (rates * (1 - rates))
        standard_errors = min(np.sqrt(n_positives), _STANDARD_ERRORS)
        return bool(fit[Y == 1].sum() > standard_errors * np.sqrt(variance))

    def _for_new_keywords(self) -> Self | None:
        """Keep only what cannot mislead a trained label, nor flag a row for no visible reason."""
        has_keywords = self.names.keywords.coef.max(axis=1).toarray().ravel() >= 0.5
        is_kept = ((self._positives == 0) & has_keywords)[self.labels]
        if not is_kept.any():
            return None
        nothing = self.names.weighted(np.zeros((len(has_keywords), 3)))
        names = replace(self.names, similarity=nothing)
        scores = self.scores[:, is_kept] * [1, 0]
        return replace(self, names=names, labels=self.labels[is_kept], scores=scores)

    @cached_property
    def _log_odds(self) -> VoteLogOdds:
        """Turns the model's probabilities into their distance from each label's base rate."""
        known = self.data.Y.notna().sum().to_numpy()
        return VoteLogOdds((self._positives + 0.5) / (known + 1), smoothing=1e-6)

    def _inputs(self, held_out: Array) -> Array:
        """Return what `USUAL_WEIGHTS` apply to, as a labels × rows × 4 array."""
        log_odds = self._log_odds.scores(held_out) * (self._positives > 0)
        parts = [log_odds[:, self.labels], self.scores, np.ones(self.scores.shape[:2])]
        return np.dstack(parts).transpose(1, 0, 2)

    def _weights(self, inputs: Array, rows: Array) -> Array:
        """Fit the weights on some rows. A label that no row has keeps the usual ones.

        Its zeros prove little, since the rows may have been labelled before anyone used that tag.
        """
        is_seen = self._positives[self.labels] > 0
        rows = rows[~np.isnan(inputs[0, rows, 0])]
        Y = self.data.Y.to_numpy(np.float32)[np.ix_(rows, self.labels[is_seen])].T
        row_weights = np.ones(len(rows))
        if self.data.sample_weight is not None:
            row_weights = self.data.sample_weight[rows] / self.data.sample_weight.mean()
        weights = np.tile(USUAL_WEIGHTS, (len(self.labels), 1))
        if Y.size:
            weights[is_seen] = fit_weights(inputs[is_seen][:, rows], Y, row_weights)
        return weights

    def held_out_scores(self, held_out: Array, folds: list[tuple[Array, Array]]) -> Array:
        """Add the names to a model's held-out scores, by weights fitted without each row."""
        inputs = self._inputs(held_out)
        scores = np.full(held_out.shape, np.nan)
        for train, test in folds:
            scores[test] = held_out[test]
            log_odds = inputs[:, test] @ self._weights(inputs, train)[..., None]
            scores[np.ix_(test, self.labels)] = expit(log_odds[..., 0].T)
        return sum_to_one(scores) if self.data.codec.exclusive else scores

    def f1_thresholds(self, held_out: Array) -> dict[int, float]:
        """Return thresholds for F1, drawn to the usual one, since so few rows cannot settle it."""
        held_out = held_out[~np.isnan(held_out).all(axis=1)]
        thresholds = {}
        for label in self.labels.tolist():
            own = expected_f1_threshold(held_out[:, label], np.ones(len(held_out)))
            trust = self._positives[label] / (self._positives[label] + _THRESHOLD_POSITIVES)
            thresholds[label] = trust * own + (1 - trust) * USUAL_THRESHOLD
        return thresholds

    def added_to(self, model: Model, held_out: Array) -> Model:
        """Return a model that gives probabilities, with the names added to them."""
        rates = self._log_odds.rates
        weights = np.zeros((len(rates), len(USUAL_WEIGHTS)))
        weights[:, 0] = 1
        weights[:, -1] = logit(rates)
        weights[self.labels] = self._weights(self._inputs(held_out), np.arange(len(held_out)))
        weights[self.labels, 0] *= self._positives[self.labels] > 0
        trained = compose(
            Subset(np.arange(len(model.encoding.sources()))),
            model.predictor,
            self._log_odds,
            Scaler(np.zeros(len(rates)), weights[:, 0]),
        )
        members = [trained, self.names.weighted(weights[:, 1:])]
        total = Mean(members, np.tile(np.arange(len(rates)), 2), np.ones(len(rates)))
        return replace(
            model,
            encoding=self.names.encoding,
            predictor=_as_probabilities(total, self.data),
            rule=replace(model.rule, name_only_labels=self.name_only_labels),
        )


def _as_probabilities(log_odds: Predictor, data: Dataset) -> Predictor:
    links = ["sigmoid", "sum_to_one"] if data.codec.exclusive else ["sigmoid"]
    return compose(log_odds, *map(Link, links))


def fit_weights(inputs: Array, Y: Array, row_weights: Array) -> Array:
    """Return each label's most probable weights, by Newton's method.

    `inputs` is labels × rows × weights, and `Y` is labels × rows, with NaN where unknown. Each step
    solves for the shared weights first, and then for each label's given those.
    """
    row_weights = row_weights * ~np.isnan(Y)
    penalty = np.diag(_LABEL_PRECISION)
    weights = np.tile(USUAL_WEIGHTS, (len(Y), 1))[..., None]
    for _ in range(_MOST_STEPS):
        probabilities = expit(inputs @ weights)[..., 0]
        gradient = inputs.mT @ (row_weights * (probabilities - (Y == 1)))[..., None]
        curvature = row_weights * probabilities * (1 - probabilities)
        hessian = (inputs * curvature[..., None]).mT @ inputs
        covariance = np.linalg.inv(hessian + penalty)
        evidence = hessian @ weights - gradient
        shared = np.linalg.solve(
            np.diag(_SHARED_PRECISION) + (penalty - penalty @ covariance @ penalty).sum(axis=0),
            (_SHARED_PRECISION * USUAL_WEIGHTS)[:, None] + (penalty @ covariance @ evidence).sum(0),
        )
        step = covariance @ (evidence + penalty @ shared) - weights
        size = np.abs(step).max(axis=1, keepdims=True)
        weights += step / np.maximum(size, 1)  # a long step would overshoot
        if size.max() < 1e-3:
            break
    return weights[..., 0]


def model_from_names(data: Dataset, method: str) -> Model:
    """Return the model for rows that have no labels yet, which goes by the names alone."""
    texts = [name for name in data.learnt_columns if data.kinds[name] == "text"]
    if not texts:
        raise InputError(
            f"With no labels to learn from, the names of the tags must be matched to text, but "
            f'{data.name} has none; name a column of text in `kinds={{...: "text"}}`.'
        )
    models = {name: data.embedding_of(name) for name in texts}
    embedders = [EmbeddingEncoder.fit(data.features, [n], m) for n, m in models.items() if m]
    names = NameScores.of(data, texts, [*embedders])
    if not names.has_scores.any():
        raise InputError("The names of the tags hold no word to look for; describe each tag.")
    labels = data.label_names
    thresholds = np.full(len(labels), USUAL_THRESHOLD)
    rule = DecisionRule(labels, False, ScoreScale(0.5), thresholds, "f1", name_only_labels=labels)
    log_odds = names.weighted(np.tile(USUAL_WEIGHTS[1:], (len(labels), 1)))
    predictor = compose(log_odds, Link("sigmoid"))
    return Model(method, data.schema.select(texts), names.encoding, predictor, rule)
