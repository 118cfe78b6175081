import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import fisher_exact

import skewless as sk
from skewless.columns import number as numbers
from skewless.model import scoring
from skewless.stats.shares import Share, change, percent
from skewless.table.table import Table

WORDS = np.array([f"word{number}" for number in range(3000)])


def make_rows(n_rows, seed):
    """A table with what makes checks cry wolf: long tails, ties, rare and many categories."""
    random = np.random.default_rng(seed)
    words = WORDS[random.zipf(1.3, (n_rows, 8)) % len(WORDS)]
    rows = pd.DataFrame(
        {
            "kelvin": random.normal(300, 2, n_rows),
            "income": random.pareto(0.8, n_rows),
            "claims": random.lognormal(8, 1, n_rows) * (random.random(n_rows) < 0.1),
            "stars": random.integers(1, 6, n_rows),
            "patchy": np.where(random.random(n_rows) < 0.3, np.nan, random.normal(size=n_rows)),
            "site": random.choice(list("ABCD"), n_rows, p=[0.6, 0.3, 0.0995, 0.0005]),
            "customer": [f"c{number}" for number in random.zipf(1.1, n_rows)],
            "day": pd.Timestamp(2020 + seed, 1, 1) + pd.to_timedelta(np.arange(n_rows) % 365, "D"),
            "note": [" ".join(row) for row in words],
        }
    )
    return rows.assign(fault=(rows["kelvin"] + random.normal(0, 0.5, n_rows) > 303).astype(int))


@pytest.fixture(scope="module")
def model():
    data = sk.read(make_rows(3000, 0), labels="fault", kinds={"customer": "category"})
    return sk.train(data, "plain")


@pytest.fixture(scope="module")
def new():
    return make_rows(5000, 3)


def kinds(result):
    return [(finding.column, finding.kind) for finding in result.findings]


@pytest.mark.slow
def test_rows_like_the_training_rows_give_no_finding(model, new):
    batches = [new.sample(size, random_state=size) for size in [*range(1, 21), 200, 1000]]
    extremes = [new.nlargest(1, "income"), new[new["site"] == "D"].tail(1)]
    extremes[1] = pd.concat([extremes[1], new[:19]])
    assert [
        found for rows in [*batches, *extremes, new] for found in kinds(model.check(rows))
    ] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "fault", "kind", "words"),
    [
        ("kelvin", lambda x: x - 273.15, "scale", "100% of its values are below 29"),
        ("kelvin", lambda x: x - 2, "shift", "has shifted"),
        ("kelvin", lambda x: x * 0 + 300, "stuck", "stuck at 300 in 200 rows"),
        ("kelvin", lambda x: x.mask(x.index < 4, -9999), "range", "in 2.0% of these rows"),
        (
            "kelvin",
            lambda x: x.mask(x.index < 10),
            "gaps",
            "blank in 5.0% of these rows, against 0%",
        ),
        ("income", lambda x: x * 1000, "scale", "above"),
        ("claims", lambda x: x / 1000, "scale", "other than 0"),
        ("claims", lambda x: x * 0, "stuck", "stuck at 0"),
        ("stars", lambda x: x.mask(x.index < 60, 0), "shift", "is 0 in 30%"),
        ("patchy", lambda x: x.mask(x.index < 100), "gaps", "against 3"),
        (
            "site",
            lambda x: x.replace("C", "Gamma"),
            "unseen",
            "such as 'Gamma'. Meanwhile 'C' fell",
        ),
        ("site", lambda x: x.mask(x.index < 20), "gaps", "blank in 10%"),
        ("site", lambda x: "B", "stuck", "is 'B' in 100%"),
        ("customer", lambda x: "new " + x, "unseen", "in 100% of these rows, where"),
        ("day", lambda x: pd.Timestamp(1970, 1, 1), "range", "2020-01-01 to 2020-12-30"),
        ("day", lambda x: x.mask(x.index < 20), "gaps", "blank in 10%"),
        ("note", lambda x: x.str.replace("word", "mot"), "vocabulary", "does not know"),
        ("note", lambda x: x + " word30", "vocabulary", "'word30' is in 100%"),
        ("note", lambda x: x.mask(x.index < 20, " "), "gaps", "blank in 10%"),
    ],
)
def test_each_fault_is_caught_in_200_rows(model, new, column, fault, kind, words):
    rows = new[:200].assign(**{column: fault(new[column][:200])})
    findings = [finding for finding in model.check(rows).findings if finding.column]
    assert [(finding.column, finding.kind) for finding in findings] == [(column, kind)]
    assert words in findings[0].message


def test_a_slight_change_is_no_finding_however_many_rows_show_it(model, new):
    assert model.check(new.assign(kelvin=new["kelvin"] + 0.3)).findings == []


def test_the_most_serious_come_first_and_the_alert_rate_last(model, new):
    rows = new[:200].assign(kelvin=new["kelvin"] + 50, stars=new["stars"].mask(new.index < 9))
    result = model.check(rows)
    assert kinds(result) == [("kelvin", "scale"), ("stars", "gaps"), (None, "alert_rate")]
    assert "'fault' is flagged in 100% of these rows" in result.to_frame()["message"].iloc[-1]
    assert list(result.to_dict()["findings"][0]) == ["column", "kind", "message"]


def test_the_expected_alert_rate_follows_a_new_policy(model, new):
    retuned = model.retune("rate<=0.4")
    assert retuned.check(new).findings == []
    assert kinds(retuned.check(new[model.predict(new)["fault"] == 1]))[-1] == (None, "alert_rate")


def test_predict_warns_once_at_the_callers_line_even_for_one_row(model, new):
    row = new.iloc[0].to_dict() | {"kelvin": 25.0, "stars": None}
    with pytest.warns(sk.InputWarning, match="'kelvin' is far outside") as caught:
        model.predict(row)
    assert [warning.filename for warning in caught] == [__file__]
    assert len(pickle.loads(pickle.dumps(caught[0].message)).findings) == 2


def test_batches_add_up_to_the_whole(model, new, monkeypatch):
    rows = new[:3000].assign(site=new["site"].replace("C", "E"), kelvin=new["kelvin"] - 3)
    whole = model.check(rows).to_dict()
    monkeypatch.setattr(scoring, "BATCH_VALUES", 1)
    assert model.check(rows).to_dict() == whole
    assert len(whole["findings"]) == 3


def test_summaries_are_saved_and_a_damaged_one_is_refused(model, new, tmp_path):
    rows = new[:200].assign(income=5)
    model.save(tmp_path / "model.skw")
    assert sk.load(tmp_path / "model.skw").check(rows).to_dict() == model.check(rows).to_dict()
    assert model.to_dict()["holds"]["quantiles"] == 5 * 10
    summary, *others = model.reference.columns
    damaged = replace(model.reference, columns=[replace(summary, cuts=summary.cuts[:1]), *others])
    replace(model, reference=damaged).save(tmp_path / "model.skw")
    with pytest.raises(sk.InputError, match="damaged"):
        sk.load(tmp_path / "model.skw")


def test_a_wide_sparse_table(monkeypatch):
    monkeypatch.setattr(numbers, "MOST_COLUMNS", 1500)
    random = np.random.default_rng(0)
    X = sparse.hstack([random.random((800, 1)), sparse.random(800, 2000, 0.01, rng=0)]).tocsr()
    model = sk.train(sk.Dataset(X[:400], X[:400, :1].toarray() > 0.8), "plain")
    assert [kinds(model.check(X[400:stop])) for stop in (401, 420, 800)] == [[], [], []]
    assert kinds(model.check(X[400:600] * 100))[0] == ("x0", "scale")


@given(st.lists(st.sampled_from([0, np.nan, -2, 1, 1.5, 90]), min_size=12, max_size=12))
def test_sparse_and_dense_counts_are_the_obvious_ones(cells):
    X = np.reshape(cells, (6, 2)).astype(float)
    cuts = np.linspace(-2, 2, 20).reshape(2, 5, 2)
    bounds = np.array([[-1, -5], [50, 100]])
    summary = numbers.NumberSummary(["x0", "x1"], cuts, bounds, None)
    for table in (X, sparse.csr_matrix(X)):
        counts = summary.count(Table.of(table), None)
        for at, column in enumerate(X.T):
            known = column[~np.isnan(column)]
            values = known[known != 0]
            assert (counts.known[at], counts.nonzero[at]) == (len(known), len(values))
            assert counts.beyond[0, :, at].tolist() == [sum(values < c) for c in cuts[0, :, at]]
            assert counts.beyond[1, :, at].tolist() == [sum(values > c) for c in cuts[1, :, at]]
            assert counts.wild[at] == sum(values < bounds[0, at]) + sum(values > bounds[1, at])
            assert counts.lowest[at] == min(known, default=1e300)
            assert counts.highest[at] == max(known, default=-1e300)


@given(*[st.integers(0, 40)] * 4)
def test_a_change_is_significant_just_when_fishers_test_says_so(count, rest, old_count, old_rest):
    seen = Share(count, count + rest)
    expected = Share(old_count, old_count + old_rest)
    side = "greater" if seen.value > expected.value else "less"
    p_value = fisher_exact([[count, rest], [old_count, old_rest]], side).pvalue
    assert bool(change(seen, expected, 0, 0.0123)) == (p_value < 0.0123)


def test_only_none_and_all_are_written_as_0_and_100_percent():
    shares = [0, 0.00004, 0.05, 0.5, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "0.0040%", "5.0%", "50%", "99.960%", "100%"]


@pytest.mark.parametrize("version", [1, 2])
def test_old_files_say_that_they_cannot_be_checked(version, run, tmp_path):
    path = Path(__file__).parents[1] / "models" / f"format-{version}.skw"
    rows = path.with_suffix(".csv")
    assert "train it again" in run("check", path, rows, code=2).err
    assert (
        "train it again"
        in run("predict", path, rows, "--strict", "-o", tmp_path / "o.csv", code=2).err
    )


def test_two_rows_are_too_few_to_tell(model, new, run, tmp_path):
    model.save(tmp_path / "m.skw")
    new[:2].to_csv(tmp_path / "two.csv", index=False)
    printed = run("check", tmp_path / "m.skw", tmp_path / "two.csv").out
    assert "too few to tell" in printed
    assert "are like" not in printed
    assert not model.check(new).to_dict()["too_few"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kc1", "page-blocks", "red-wine", "clintox"])
def test_the_other_half_of_a_public_table_gives_no_finding(public, name):
    table = pd.read_csv(public / "field" / f"{name}.csv.gz").sample(frac=1, random_state=1)
    half = len(table) // 2
    model = sk.train(sk.read(table[:half], labels="last:1"), "plain")
    batches = [table[start : start + 20] for start in range(half, half + 200, 20)]
    assert [found for rows in [*batches, table[half:]] for found in kinds(model.check(rows))] == []


def test_blank_texts_as_in_training_give_no_finding():
    rows = sk.make_sample()
    rows.loc[::7, "remark"] = None
    assert sk.train(sk.read(rows, "faults"), "plain").check(rows).findings == []
