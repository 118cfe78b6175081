"""What each part of `AutoClassifier` adds, and what three other members would."""

import sys
import warnings

import numpy as np
import pandas as pd
from harness import print_table
from paper_sets import SETS, halves
from scipy.special import logit
from sklearn.metrics.pairwise import euclidean_distances

import skewless as sk
from skewless.classify.auto import logistic
from skewless.classify.auto.classifier import stack
from skewless.classify.auto.members import MEMBERS
from skewless.classify.auto.rows import TrainingRows
from skewless.core.arrays.checks import to_dense
from skewless.core.arrays.targets import check_target
from skewless.metrics.prediction import PAPER_METRICS, measure
from skewless.predictors import blend as blends
from skewless.thresholds.held_out import HeldOutScores, ScoreScale

SPLITS = 2


def odds(shares, Y):
    rates = (Y.sum(axis=0) + 0.5) / (len(Y) + 1)
    return logit(0.97 * shares + 0.03 * rates) - logit(rates)


def neighbour_counts(X, Y, X_new):
    """A new row's natural neighbours are those of its λ nearest that would have it among theirs."""
    size, apart = sk.NaturalNeighbors().fit(X).lambda_, euclidean_distances(X_new, X)
    theirs = np.partition(euclidean_distances(X), size, axis=1)[:, size]
    mutual = (apart <= theirs) & (apart <= np.partition(apart, size, axis=1)[:, [size - 1]])
    return odds((mutual @ Y + Y.mean(axis=0)) / (mutual.sum(axis=1, keepdims=True) + 1), Y)


def nanuml_ensemble(X, Y, X_new):
    models = [sk.NaNUMLClassifier(alpha, random_state=0).fit(X, Y) for alpha in (0.5, 0.75, 1)]
    centred = [m.predict_scores(X_new) - m.predict_scores(X).mean(axis=0) for m in models]
    return np.mean(centred, axis=0)


def label_distances(X, Y, X_new):
    """The multi-label minimal learning machine, with a small ridge."""
    apart = euclidean_distances(X)
    steady = apart - 0.2 * apart.mean() * np.eye(len(Y))
    guessed = euclidean_distances(X_new, X) @ np.linalg.solve(steady, euclidean_distances(Y))
    votes = np.maximum(guessed, 0.05) ** -12.0
    return odds(votes @ Y / votes.sum(axis=1, keepdims=True), Y)


CANDIDATES = {
    "natural-neighbour counts": neighbour_counts,
    "a NaNUML ensemble": nanuml_ensemble,
    "regression on label distances": label_distances,
}


def member_log_odds(training, X_test):
    """Return each member's held-out and test log odds."""
    log_odds, X, Y = {}, training.X, training.Y
    for seed, (name, member) in enumerate(MEMBERS.items()):
        if member.reads(training).any():
            predictor, held_out = member.fit(training, seed, None)
            log_odds[name] = held_out, predictor.scores(X_test)
    folds = training.folds(3, np.random.default_rng(0))
    for name, run in CANDIDATES.items():
        held_out = np.empty(Y.shape)
        for own in (folds == fold for fold in range(3)):
            held_out[own] = run(X[~own], Y[~own], X[own])
        log_odds[name] = held_out, run(X, Y, X_test if hasattr(X, "nnz") else to_dense(X_test))
    return log_odds


def variants(training, log_odds):
    """Yield a name, the test probabilities and the thresholds."""
    target = check_target(training.Y)

    def blended(names, *, other_labels=True, observed=False):
        sides = [[log_odds[name][side] for name in names if name in log_odds] for side in range(2)]
        blend, held_out = stack([], sides[0], training, None)
        test = blend.combine(sides[1])
        if not other_labels:
            held_out, test = (blends.logistic(side, blend.first) for side in sides)
        scale = ScoreScale(0.5, "guarded" if observed else "expected")
        return test, HeldOutScores.of(target, held_out, scale).f1_thresholds

    yield "all of auto", *blended(MEMBERS)
    for name in MEMBERS:
        yield f"without {name}", *blended([other for other in MEMBERS if other != name])
    yield "without any trees", *blended([name for name in MEMBERS if "trees" not in name])
    yield "with trees alone", *blended([name for name in MEMBERS if "trees" in name])
    yield "without the other labels", *blended(MEMBERS, other_labels=False)
    yield "thresholds from observed F1", *blended(MEMBERS, observed=True)
    usual, logistic.LABEL_SHRINKAGE = logistic.LABEL_SHRINKAGE, (0.01, 0.01)
    yield "without shared weights", *blended(MEMBERS)
    logistic.LABEL_SHRINKAGE = usual
    for name in CANDIDATES:
        yield f"with {name}", *blended([*MEMBERS, name])


def main():
    warnings.simplefilter("ignore")
    records = []
    for name in SETS:
        for X, Y, X_test, Y_test in halves(name, SPLITS):
            training = TrainingRows.of(X, Y, None, None)[0]
            for variant, scores, thresholds in variants(
                training, member_log_odds(training, X_test)
            ):
                records.append(
                    {"variant": variant}
                    | measure(Y_test, scores > thresholds, scores, [""] * len(thresholds))
                )
        print(name, file=sys.stderr, flush=True)
    means = pd.DataFrame(records).groupby("variant", sort=False)[list(PAPER_METRICS)].mean()
    table = (means - means.iloc[0]).map("{:+.4f}".format)
    table.iloc[0] = means.iloc[0].map("{:.4f}".format)
    print_table(table.reset_index())


if __name__ == "__main__":
    main()
