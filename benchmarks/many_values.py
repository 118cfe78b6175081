"""`auto` with no flags on columns with many values, beside CatBoost, which is told the categories.

    python benchmarks/many_values.py [merchants] [codes] [flights]

Each figure is a PR-AUC on test rows, as a mean over the labels.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from field_rivals import mean_pr_auc
from harness import DATA, print_table, report, run_parts
from scipy.special import expit

import skewless as sk
from skewless.methods.names import to_spec
from skewless.model.pipeline import Pipeline
from skewless.workflow.common import fit_seeds
from skewless.workflow.split import choose_split


def noise(random, n_rows):
    return pd.DataFrame(random.normal(size=(n_rows, 4)), columns=["x0", "x1", "x2", "x3"])


def long_tailed(random, n_values, n_rows):
    """Draw values by Zipf's law, with the common ones scattered among the others."""
    shares = 1 / (np.arange(n_values) + 20)
    return random.permutation(n_values)[random.choice(n_values, n_rows, p=shares / shares.sum())]


def draw(random, log_odds):
    return (random.random(len(log_odds)) < expit(log_odds)).astype(int)


def payments(random, n_rows=400_000, n_merchants=50_000):
    """One merchant in fifty causes most of the fraud, so that its past rate alone scores 0.57."""
    merchant = random.integers(n_merchants, size=n_rows)
    is_bad = random.random(n_merchants) < 0.02
    fraud = random.random(n_rows) < np.where(is_bad[merchant], 0.715, 0.003)
    names = np.char.add("m", merchant.astype(str))
    return noise(random, n_rows).assign(merchant=names, y=fraud.astype(int))


def postcodes(random, n_rows=30_000):
    """Five digits. Each postcode has an effect, and so has its region, which is a column too."""
    codes = np.sort(random.choice(np.arange(1000, 99_999), 4000, replace=False))
    which = long_tailed(random, len(codes), n_rows)
    region = codes[which] // 5000
    table = noise(random, n_rows)
    effect = random.normal(0, 1, len(codes))[which] + random.normal(0, 0.5, 20)[region]
    return table.assign(
        postcode=[f"{code:05}" for code in codes[which]],
        region=np.char.add("r", region.astype(str)),
        y=draw(random, effect + table["x0"] - 4),
    )


def diagnoses(random, n_rows=30_000):
    """Two codes in each row, and two labels. For some codes, age matters more."""
    first, second = (long_tailed(random, 2500, n_rows) for _ in range(2))
    spelt = np.array([f"{chr(65 + at % 26)}{at // 26:02}.{at % 7}" for at in range(2500)])
    table = noise(random, n_rows).assign(main=spelt[first], other=spelt[second])
    for name, offset in (("y", -3), ("y2", -4.5)):
        effect, slope = random.normal(0, 1.2, 2500), random.normal(0.7, 0.3, 2500)
        log_odds = effect[first] + effect[second] / 2 + slope[first] * table["x0"] + offset
        table[name] = draw(random, log_odds)
    return table


def products(random, n_rows=30_000):
    """Whole numbers, each with a fixed price. One product in twenty is often sent back."""
    numbers = random.choice(900_000, 8000, replace=False) + 100_000
    which = long_tailed(random, len(numbers), n_rows)
    price = random.lognormal(3, 1, len(numbers)).round(2)[which]
    table = noise(random, n_rows)
    effect = 3 * (random.random(len(numbers)) < 0.05)[which] + 0.3 * np.log(price)
    return table.assign(
        product_number=numbers[which], price=price, y=draw(random, effect + table["x0"] / 2 - 5)
    )


def ours(train, test, labels):
    """Take the steps of `train`, but for the refits that only its figures and thresholds need."""
    data, splitter, _, _ = choose_split(sk.read(train, labels=labels))
    (seed,) = fit_seeds(0, 1)
    model = Pipeline(to_spec("auto", None)).fit(data, seed, splitter=splitter).model
    with warnings.catch_warnings(action="ignore", category=sk.InputWarning):
        return model.predict_scores(test).to_numpy()


def catboost(train, test, labels, categories):
    from catboost import CatBoostClassifier

    X, X_test = (
        rows.drop(columns=labels).astype(dict.fromkeys(categories, str)) for rows in (train, test)
    )
    model = CatBoostClassifier(cat_features=categories, verbose=False, allow_writing_files=False)
    return np.column_stack([model.fit(X, train[y]).predict_proba(X_test)[:, 1] for y in labels])


def side_by_side(name, train, test, labels, categories):
    row = {"table": name, "rows": f"{len(train):,}"}
    row["values"] = f"{train[categories[0]].nunique():,}"
    for method, run in (("auto", ours), ("CatBoost", lambda *given: catboost(*given, categories))):
        row[method] = mean_pr_auc(test[labels].to_numpy(float), run(train, test, labels))
        print(row, file=sys.stderr, flush=True)
    return row


def cut(table):
    return table[: len(table) * 2 // 3], table[len(table) * 2 // 3 :]


def merchants():
    table = payments(np.random.default_rng(0))
    train, test = table[:300_000], table[300_000:]
    Y = test[["y"]].to_numpy(float)
    rates = test["merchant"].map(train.groupby("merchant")["y"].mean()).fillna(train["y"].mean())
    figure = mean_pr_auc(Y, ours(train, test, ["y"]))
    alone = mean_pr_auc(Y, rates.to_numpy()[:, None])
    report("50,000 merchants", f"{figure:.3f}; past rate alone {alone:.3f}", 0.55, figure >= 0.55)


def codes():
    tables = {
        postcodes: (["y"], ["postcode", "region"]),
        diagnoses: (["y", "y2"], ["main", "other"]),
        products: (["y"], ["product_number"]),
    }
    rows = [
        side_by_side(make.__name__, *cut(make(np.random.default_rng(0))), *columns)
        for make, columns in tables.items()
    ]
    print_table(pd.DataFrame(rows))


def flights():
    """Real codes: the flight and the aircraft, on a random sample of the year."""
    table = pd.read_csv(DATA / "events" / "flights.csv.gz").dropna(subset=["tailnum", "late_2h"])
    table = table.sample(60_000, random_state=0)
    table["flight"] = table["carrier"] + table["flight"].astype(str)
    categories = ["flight", "tailnum", "dest", "origin", "carrier"]
    table = table[[*categories, "distance", "late_2h"]]
    print_table(pd.DataFrame([side_by_side("flights", *cut(table), ["late_2h"], categories)]))


if __name__ == "__main__":
    run_parts(merchants, codes, flights)
