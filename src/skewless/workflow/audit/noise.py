"""From the evidence for each label to the probability that the given one is wrong.

By Bayes' rule, the odds of a mistake are its prior odds times how much likelier the row would be
without it. Before any evidence, each given tag is as likely to be wrong as any other, however rare
its label. So a rare tag is suspected only where it is much less likely than usual.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from skewless.core.targets import has_both_classes
from skewless.core.types import Array
from skewless.workflow.audit.evidence import Evidence, commonest_labels, log_odds

#: The first guess at the missing, extra and swapped tags for each tag that is given.
PRIOR_RATES = (0.03, 0.03, 0.01)
#: Rounds in which those rates are estimated again from the mistakes that they imply.
ROUNDS = 5
#: Two labels whose scores correlate fully are mixed up e to this power times as often as others.
CONFUSION = 4
#: What a row's other labels say counts this much for a swap, which changes one of them too.
SWAP_CONTEXT = 0.3

_LARGEST_LOG_ODDS = 14
_BINS_PER_UNIT = 10


class Suspicion(NamedTuple):
    """Arrays of rows × labels.

    Attributes
    ----------
    wrong : the probability that the given value is wrong
    swapped : the part of that which is due to a mix-up with another of the row's labels
    context : the log odds that the neighbours and other labels add to the model's
    """

    wrong: Array
    swapped: Array
    context: Array


def suspect(evidence: Evidence, n_jobs: int | None = None) -> Suspicion:
    """Return the probability that each given label is wrong."""
    Y = evidence.Y
    floor = _least_log_odds(Y)
    by_model = np.maximum(without_noise(Y, log_odds(evidence.held_out)), floor)
    combined = np.maximum(without_noise(Y, evidence.combined_log_odds(n_jobs)), floor)
    confusion = _confusion(Y, evidence.held_out)
    if evidence.exclusive:
        wrong = _wrong_classes(Y, combined, confusion)
        return Suspicion(wrong, wrong, combined - by_model)
    return _wrong_tags(Y, by_model, combined, confusion)


def _rates(Y: Array) -> Array:
    return (((Y == 1).sum(axis=0) + 1) / ((Y >= 0).sum(axis=0) + 2)).astype(np.float32)


def _least_log_odds(Y: Array) -> Array:
    """Return the least log odds of each given tag.

    Some of a label's positives are unlike all the others, so no model could score them well. The
    fewer positives there are, the larger that share, and the less a low score counts against one.
    """
    novel_share = 1 / ((Y == 1).sum(axis=0) ** 1.5 + 1)
    return np.where(Y == 1, log_odds(_rates(Y) * novel_share), -np.inf)


def without_noise(Y: Array, given_log_odds: Array) -> Array:
    """Turn the log odds that a label is given into the log odds that it is true.

    Mistakes keep a model from being sure. So this fits a steeper logistic curve, with a floor for
    the extra tags and a ceiling for the missing ones, and returns the curve without them.
    """
    rates = _rates(Y)
    usual_odds = (rates / (1 - rates))[:, None]
    centres, positives, negatives = _histograms(Y, given_log_odds)
    prior = -4.0

    def loss(parameters: Array) -> float:
        missing, extra = expit(parameters[:2])
        slope, shift = parameters[2:]
        true = expit(slope * centres + shift)
        given = np.clip((1 - missing) * true + extra * usual_odds * (1 - true), 1e-9, 1 - 1e-9)
        likelihood = (positives * np.log(given) + negatives * np.log1p(-given)).sum()
        return ((parameters - [prior, prior, 1, 0]) ** 2).sum() / 2 - likelihood

    slope, shift = minimize(loss, [prior, prior, 1, 0], method="L-BFGS-B").x[2:].tolist()
    return np.clip(slope * given_log_odds + shift, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)


def _histograms(Y: Array, values: Array) -> tuple[Array, Array, Array]:
    """Return the centres of narrow bins, and each label's positives and negatives in each."""
    last = _LARGEST_LOG_ODDS * _BINS_PER_UNIT
    bins = np.clip(np.rint(values * _BINS_PER_UNIT), -last, last).astype(np.int16) + last
    counts = np.zeros((2, Y.shape[1], 2 * last + 1))
    for label in np.flatnonzero(has_both_classes(Y)):
        for value in (0, 1):
            own_bins = bins[Y[:, label] == value, label]
            counts[value, label] = np.bincount(own_bins, minlength=2 * last + 1)
    return np.arange(-last, last + 1) / _BINS_PER_UNIT, counts[1], counts[0]


class _Confusion(NamedTuple):
    """For some `labels`, how readily the true one (row) is given as another (column)."""

    labels: Array
    weights: Array


def _confusion(Y: Array, held_out: Array) -> _Confusion:
    labels = commonest_labels(Y)
    centred = held_out[:, labels] - held_out[:, labels].mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    weights = np.exp(CONFUSION * (centred.T @ centred))
    np.fill_diagonal(weights, 0)
    rates = _rates(Y)[labels]
    # Each label then receives swaps in proportion to how often it is given.
    return _Confusion(labels, weights * rates / (rates @ weights + 1e-9))


def _wrong_tags(Y: Array, by_model: Array, combined: Array, confusion: _Confusion) -> Suspicion:
    varied = has_both_classes(Y)
    absent = (Y == 0) & varied
    present = (Y == 1) & varied
    rates = _rates(Y)
    usual_odds = rates / (1 - rates)
    missing = absent * np.exp(combined)
    extra = present * usual_odds * np.exp(-combined)

    context = combined - by_model
    odds = np.exp(by_model + SWAP_CONTEXT * np.clip(context, -4, 4))
    labels, weights = confusion
    wanted = (absent * odds)[:, labels]
    unwanted = (present / odds)[:, labels]
    swapped = np.zeros_like(missing)
    swapped[:, labels] = unwanted * (wanted @ weights) + wanted * (unwanted @ weights.T)

    # A swap stands in two cells.
    by_row = np.column_stack([missing.sum(axis=1), extra.sum(axis=1), swapped.sum(axis=1) / 2])
    mistake_rates = _estimate_rates(by_row, PRIOR_RATES, present.sum())
    missing_rate, extra_rate, swap_rate = mistake_rates.tolist()
    # One mistake makes the row's other labels look odd too, so the explanations compete.
    total = 1 + (by_row @ mistake_rates).astype(np.float32)[:, None]
    swapped *= swap_rate / total
    wrong = (missing_rate * missing + extra_rate * extra) / total + swapped

    # Mistakes that show without the other labels do not compete, since a row may have several.
    alone = missing_rate * np.exp(np.minimum(by_model, combined)) * absent
    alone += extra_rate * usual_odds * np.exp(-np.maximum(by_model, combined)) * present
    return Suspicion(np.maximum(wrong, alone / (1 + alone)), swapped, context)


def _wrong_classes(Y: Array, combined: Array, confusion: _Confusion) -> Array:
    """Return the probability that each other class is true, and that the given one is not."""
    probabilities = softmax(-np.logaddexp(0, -combined), axis=1)
    labels, weights = confusion
    given = Y == 1
    odds = np.zeros_like(probabilities)
    odds[:, labels] = probabilities[:, labels] * (given[:, labels] @ weights.T)
    odds /= probabilities[given][:, None]
    odds *= has_both_classes(Y)
    by_row = odds.sum(axis=1, keepdims=True)
    rate = _estimate_rates(by_row, PRIOR_RATES[:1], len(Y)).item()
    return rate * np.where(given, by_row, odds) / (1 + rate * by_row)


def _estimate_rates(by_row: Array, prior: tuple[float, ...], n_tags: int) -> Array:
    """Estimate each kind of mistake's rate from its likelihood ratios, which are rows × kinds."""
    rates = np.array(prior)
    for _ in range(ROUNDS):
        odds = by_row * rates
        expected = (odds / (1 + odds.sum(axis=1, keepdims=True))).sum(axis=0)
        rates = (expected + 0.5) / (n_tags + 10)
    return rates
