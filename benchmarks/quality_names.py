"""What the names of the labels add on text, from no labelled rows up to a few hundred.

The figure is macro-F1 on test rows, as the mean over random samples of labelled rows. Each table
is trained with its own names; with numbers for names, which gives no prior; and with made-up words.
The keyword match flags a text that has a word which starts with any word of the label's name.

    python benchmarks/quality_names.py [TABLE ...]
"""

import re
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from harness import DATA, print_table, report

import skewless as sk

POOL_ROWS = 1000
TEST_ROWS = 1000
SIZES = (30, 100, 300)
SEEDS = (0, 1, 2)
#: A label needs so many positives in the whole table to be measured.
FEWEST_POSITIVES = 10


def read_table(name):
    """Return the texts and the labels, in random order."""
    if name == "movies":
        table = pd.read_csv(DATA / "formats" / "wikipedia_movies_2020s_derived.csv")
        texts, Y = table["extract"], table["genres"].str.get_dummies("|")
    else:
        Y = pd.read_csv(DATA / "field" / f"{name}.csv.gz")
        texts = Y.pop("utterance")
    rows = np.random.default_rng(0).permutation(len(Y))[: POOL_ROWS + TEST_ROWS]
    Y = Y.loc[:, Y.sum() >= FEWEST_POSITIVES]
    return texts.iloc[rows].fillna("").reset_index(drop=True), Y.iloc[rows].reset_index(drop=True)


def macro_f1(Y, predicted):
    return sk.score(Y.to_numpy(), np.asarray(predicted, int))["macro_f1"]


def keyword_match(texts, names):
    patterns = [r"\b(?:" + "|".join(re.findall(r"[^\W_]+", name)) + ")" for name in names]
    return np.column_stack([texts.str.contains(pattern, case=False) for pattern in patterns])


def namings(names):
    letters = np.random.default_rng(0).choice(list("bcdfghklmnprstvz"), (len(names), 6))
    numbers = [str(number) for number in range(len(names))]
    return {"names": names, "numbers": numbers, "made-up words": list(map("".join, letters))}


def learning_curves(texts, Y, embed):
    """Return the macro-F1 of each naming, by the number of labelled rows."""
    pool, test = np.array_split(np.arange(len(Y)), 2)
    options = {"kinds": {"text": "text"}, "embed": embed}
    unlabelled = sk.read(texts.to_frame("text"), tags=list(Y), **options)

    def measure(data, rows, seed):
        # Every data set shares the first one's embeddings.
        data.features = replace(data.features, memo=unlabelled.features.memo)
        model = sk.train(data.take(rows), split="random", random_state=seed, n_jobs=1)
        scores = np.vstack(list(model.score_batches(data.features.take(test))))
        return macro_f1(Y.iloc[test], model.decide(scores))

    curves = {}
    for naming, names in namings(list(Y)).items():
        data = sk.Dataset(texts.to_frame("text"), Y.set_axis(names, axis=1), **options)
        curves[naming] = {0: measure(unlabelled, pool, 0) if naming == "names" else "-"}
        for size in SIZES:
            samples = [np.random.default_rng(seed).permutation(pool)[:size] for seed in SEEDS]
            scores = [measure(data, rows, seed) for rows, seed in zip(samples, SEEDS, strict=True)]
            curves[naming][size] = np.mean(scores)
    return curves


def main(tables):
    records = []
    for name in tables:
        texts, Y = read_table(name)
        test = np.array_split(np.arange(len(Y)), 2)[1]
        keywords = macro_f1(Y.iloc[test], keyword_match(texts.iloc[test], Y.columns))
        records.append([name, "keyword match", keywords, *["-"] * len(SIZES)])
        for embed in (False, True):
            curves = learning_curves(texts, Y, embed)
            suffix = ", `--embed`" * embed
            records += [[name, naming + suffix, *one.values()] for naming, one in curves.items()]
            ours = curves["names"]
            if not embed:
                least = min(ours.values())
                report(f"{name}, at worst", f"{least:.3f}", f"{keywords:.3f}", least >= keywords)
            elif name == "nlupp-banking":
                for size, goal in {0: 0.62, 100: 0.70}.items():
                    report(f"{name}, {size} labels", f"{ours[size]:.3f}", goal, ours[size] >= goal)
    print_table(
        pd.DataFrame(records, columns=["table", "labels are", 0, *SIZES]).rename(columns=str)
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # some labels have no positives in a sample
    main(sys.argv[1:] or ["nlupp-banking", "goemotions", "movies"])
