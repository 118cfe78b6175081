"""What is done with entities and time, once they are found or given."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from splitting import event_tables as tables

import skewless as sk
from skewless.workflow.split import choose_split


def read(make, **arguments):
    return sk.read(make(np.random.default_rng(0)), labels="y", **arguments)


def test_a_patient_is_not_learnt_but_the_hour_of_the_stay_is():
    data, splitter, seen, summary = choose_split(read(tables.stays))
    assert data.learnt_columns == ["x0", "x1", "x2", "x3", "when"]
    assert (splitter.is_forward, seen, summary.time_restarts) == (False, None, True)


def test_a_merchant_that_recurs_is_learnt_and_gets_two_figures():
    data, splitter, seen, summary = choose_split(read(tables.payments))
    assert "who" in data.learnt_columns
    assert (splitter.groups is not None, seen.groups, seen.is_forward) == (True, None, True)
    assert summary.also_tested_on == "later rows with known values of 'who'"


def test_elapsed_time_is_not_learnt():
    data = choose_split(read(lambda random: tables.outages(random, spell=tables.epoch))).data
    assert (data.time_column, data.kinds["when"]) == ("when", "id")


def test_columns_that_are_dropped_still_decide_the_folds():
    summary = choose_split(read(tables.admissions, drop="who,when")).summary
    assert (summary.entity_column, summary.time_column) == ("who", "when")


@pytest.mark.parametrize("split", ["random", "entity", "time"])
def test_split_overrules_what_is_found(split):
    given = read(tables.payments)
    data, _, seen, summary = choose_split(given, split)
    assert (summary.kind, seen) == (split, None)
    assert (data is given) == (split == "random")


@pytest.mark.parametrize("arguments", [{"time_column": "when"}, {"groups": "who"}])
def test_a_time_that_starts_again_sends_the_folds_by_entity(arguments):
    summary = choose_split(read(tables.stays, **arguments)).summary
    assert (summary.kind, summary.entity_column, summary.time_column) == ("entity", "who", "when")


def test_a_given_time_is_followed_without_evidence_and_leaves_the_gap():
    data, splitter, _, summary = choose_split(
        read(tables.orders, time_column="d", label_delay="2w")
    )
    assert "forward in 'd' with a gap of 14 days" in summary.sentence
    for train, test in splitter.folds(data.target().matrix, 3, 0):
        assert data.time[test].min() - data.time[train].max() > np.timedelta64(14, "D")


def test_a_row_with_no_date_is_never_tested():
    table = tables.outages(np.random.default_rng(0))
    table.loc[:19, "when"] = pd.NaT
    data, splitter, _, _ = choose_split(sk.read(table, labels="y"))
    assert min(test.min() for _, test in splitter.folds(data.target().matrix, 3, 0)) >= 20


def test_a_sparse_table_follows_only_what_is_given():
    X, y = sparse.random(100, 8, 0.3, random_state=0), np.arange(100) % 4 == 0
    assert choose_split(sk.Dataset(X, y)).splitter.is_random
    assert choose_split(sk.Dataset(X, y, groups=np.arange(100) // 5)).summary.kind == "entity"


def test_an_author_is_found_beside_a_text():
    table = tables.patients(np.random.default_rng(0))[["who", "y"]]
    table["post"] = [f"this is post number {at} of many" for at in range(len(table))]
    assert choose_split(sk.read(table, labels="y")).data.learnt_columns == ["post"]


@pytest.mark.parametrize(
    ("make", "arguments", "split", "message"),
    [
        (tables.orders, {}, "entity", "No entity column was found"),
        (tables.orders, {}, "time", "No time was found"),
        (tables.orders, {}, "forward", "`split` must be"),
        (
            tables.orders,
            {"time_column": "d", "label_delay": "900d"},
            "auto",
            "shorten `label_delay`",
        ),
        (tables.stays, {"time_column": "when", "label_delay": 3}, "auto", "has no effect"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(make, arguments, split, message):
    with pytest.raises(ValueError, match=message):
        choose_split(read(make, **arguments), split)


@pytest.mark.slow
def test_select_is_not_fooled_by_columns_that_only_identify_the_patient():
    data = read(tables.patients)
    honest, shuffled = (sk.select(data, 2, split=split, n_jobs=1) for split in ("auto", "random"))
    assert (honest.signal, shuffled.signal) == (False, True)
    assert honest.best_auc < 0.7 < 0.9 < shuffled.best_auc
    assert honest.split.sentence.split(";")[0] in sk.Report(honest).to_markdown().replace("\\", "")


def test_the_smaller_table_keeps_the_time(tmp_path):
    selection = sk.select(read(lambda random: tables.outages(random, 1500)), 1, n_jobs=1)
    sk.write(selection.data, tmp_path / "smaller.csv")
    assert list(pd.read_csv(tmp_path / "smaller.csv")) == ["x0", "when", "y"]


@pytest.mark.slow
@pytest.mark.parametrize("make", [tables.patients, lambda random: tables.sensor(random, 1000)])
def test_audit_scores_every_row_without_its_own_entity_or_period(make):
    data = read(make)
    errors = {}
    for split in ("auto", "random"):
        scores = sk.audit(data, split=split, n_jobs=1).held_out_scores
        errors[split] = np.mean((scores.to_numpy() - data.Y.to_numpy(float)) ** 2)
    assert errors["auto"] > 1.1 * errors["random"]


def test_profile_describes_entities_and_time_and_no_multi_label_measure():
    result = sk.profile(read(tables.machines), sample=200)
    assert result.entities[:4] == ("who", 40, 90, 90)
    assert result.time == ("when", "2023-01-01", "2023-03-31", False)
    assert result.periods[["rows", "positives"]].sum().tolist() == [3600, 360]
    assert result.to_dict()["split"]["kind"] == "time"
    text = sk.Report(result).to_markdown()
    assert "2023-02" in text
    assert not any(word in text for word in ("SCUMBLE", "IRLbl", "cardinality"))


def spoilt(seed):
    """Return some rows of an event table, with blanks, odd columns and unknown labels."""
    random = np.random.default_rng(seed)
    makers = [tables.stays, tables.payments, tables.admissions, tables.firms, tables.accounts]
    table = makers[seed % len(makers)](random)
    n_rows = int(random.choice([12, 45, 200, 900]))
    table = table.sample(n_rows, random_state=seed) if seed % 3 else table.head(n_rows)
    table = table.reset_index(drop=True).assign(
        empty=np.nan,
        flag=random.random(n_rows) < 0.5,
        kind=pd.Categorical(["a", "b", None] * 300)[:n_rows],
    )
    table.loc[:1, "y"] = [0, 1]
    if seed % 4 == 0:
        table["y"] = table["y"].map({0: "fine", 1: "worn"}).mask(table["flag"], "new")
    for name in ("who", "y", "x0"):
        is_blank = random.random(n_rows) < random.choice([0, 0.03, 0.6])
        table[name] = table[name].mask(is_blank & (table.index > 1))
    return table


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(40))
def test_any_table_gets_folds_that_keep_to_what_the_summary_says(seed):
    data, splitter, _, summary = choose_split(sk.read(spoilt(seed), labels="y"))
    assert data.learnt_columns
    for train, test in splitter.folds(data.target().matrix, 3, seed):
        assert len(train) > 0 < len(test)
        if "entity" in summary.kind:
            entities = data.table.column(summary.entity_column)
            assert not set(entities[train].dropna()) & set(entities[test].dropna())
        if "time" in summary.kind:
            assert data.time[train].max() < data.time[test].min()
