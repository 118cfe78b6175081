"""The reasons of the default model: are they true, how near are they to Shapley's, and how quick?

The peer is shap's permutation sampling of the same model and background, with the fewest
evaluations that it accepts.
"""

import time
import warnings

import numpy as np
import pandas as pd
import shap
from harness import DATA, print_table, report
from scipy import sparse

import skewless as sk
from skewless.core.arrays.checks import best_layout, to_dense
from skewless.predictors.contributions.propagation import on_additive_scale
from skewless.predictors.contributions.sampling import sample_shapley

#: The columns in the rule by which each failure of ai4i2020 was made. RNF is random.
CAUSES = {
    "TWF": ("Tool wear",),
    "HDF": ("Air temperature", "Process temperature", "Rotational speed"),
    "PWF": ("Torque", "Rotational speed"),
    "OSF": ("Tool wear", "Torque", "Type"),
    "RNF": (),
}
#: Each table's file and arguments, and the steps that the reference samples for one row.
TABLES = {
    "ai4i2020": ("formats/ai4i2020.csv", {"labels": list(CAUSES), "drop": "Machine failure"}, 3000),
    "nlupp-banking": ("field/nlupp-banking.csv.gz", {"labels": "last:48"}, 4000),
    "yeast": ("multilabel/yeast.arff", {}, 8000),
}
#: The rows that are compared with the reference, and those that the peer is timed on.
COMPARED_ROWS = 20
PEER_ROWS = 10


def splits(data):
    for train, test in sk.MultilabelStratifiedKFold(3, shuffle=True, random_state=0).split(
        data.X, data.Y
    ):
        yield sk.train(data.take(train)), data.take(test)


def are_true_causes(model, test):
    """Say of each correct alert whether its first reason is a true cause."""
    predicted = model.predict(test, why=1)
    for label, causes in CAUSES.items():
        is_hit = (predicted[label] == 1) & (test.Y[label].to_numpy() == 1)
        yield from (reason.startswith(causes) for reason in predicted[f"{label}_why"][is_hit])


def core_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def peer_seconds(predictor, X, background):
    """Return shap's core-seconds for 1,000 rows."""
    X = to_dense(X[: PEER_ROWS + 1])
    peer = shap.PermutationExplainer(lambda rows: predictor.scores(best_layout(rows)), background)

    def explain(row):
        n_varying = (background != row).any(axis=0).sum()
        peer(row[None], max_evals=2 * n_varying + 1, silent=True)

    explain(X[0])  # compiles its kernels
    return core_seconds(lambda: [explain(row) for row in X[1:]]) * 1000 / PEER_ROWS


def long_sampling(explainer, predictor, X, positions, labels, steps):
    """Return the contributions to some rows' labels, with word forms credited to their words."""
    forms = explainer.word_forms
    background = explainer.background.rows.toarray()
    sampled = sample_shapley(predictor, X, background, forms.players, steps)
    contributions = np.zeros((len(labels), forms.players.max() + 1))
    for values, position, label in zip(contributions, positions, labels, strict=True):
        players, of_labels = sampled[position]
        values[players] = of_labels[:, label]
    return forms.credit(sparse.csr_matrix(contributions), X[positions]).toarray()


def measure(name, model, test, steps):
    flags = model.predict(test).to_numpy()
    flagged = np.flatnonzero(flags.any(axis=1))
    rows = test.take(np.resize(flagged, 1000))
    model.predict(test.take(flagged[:2]), why=3)
    seconds = core_seconds(lambda: model.predict(rows, why=3))

    explainer = model.explainer
    predictor, _ = on_additive_scale(model.predictor)
    background = explainer.background.rows.toarray()
    X = model.encoding.transform(test.features.take(flagged[:COMPARED_ROWS]))
    positions, labels = np.nonzero(flags[flagged[:COMPARED_ROWS]])
    ours = explainer.explain(X, positions, labels).values.toarray()
    reference = long_sampling(explainer, predictor, X, positions, labels, steps)
    return {
        "table": name,
        "method": explainer.method,
        "labels a row": f"{flags[flagged].sum(axis=1).mean():.1f}",
        "core-seconds": f"{seconds:.1f}",
        "shap's": f"{peer_seconds(predictor, X, background):.1f}",
        "same first reason": f"{(ours.argmax(axis=1) == reference.argmax(axis=1)).mean():.0%}",
        "error": f"{np.abs(ours - reference).sum() / np.abs(reference).sum():.0%}",
    }


def main():
    warnings.simplefilter("ignore", sk.InputWarning)
    results = []
    are_true = []
    for name, (path, how, steps) in TABLES.items():
        for fold, (model, test) in enumerate(splits(sk.read(DATA / path, **how))):
            if fold == 0:
                results.append(measure(name, model, test, steps))
            if name != "ai4i2020":
                break
            are_true += are_true_causes(model, test)
    print_table(pd.DataFrame(results))
    figure = f"{sum(are_true)} of {len(are_true)}"
    report("ai4i2020: a true cause comes first", figure, "95%", np.mean(are_true) >= 0.95)
    for result in results:
        seconds = float(result["core-seconds"])
        what = f"{result['table']}: reasons for 1,000 flagged rows"
        report(what, f"{seconds} core-seconds", "10 s on two cores", seconds < 20)


if __name__ == "__main__":
    main()
