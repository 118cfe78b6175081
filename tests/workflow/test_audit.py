import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import skewless as sk
from skewless.workflow import audit as steps

FLIPPED = [(3, "a"), (40, "b"), (77, "c"), (150, "a")]


@pytest.fixture
def table():
    """Three labels that one column each settles, but for `FLIPPED`."""
    random = np.random.default_rng(0)
    Y = random.random((300, 3)) < [0.3, 0.2, 0.15]
    table = pd.DataFrame((Y + 0.1 * random.normal(size=Y.shape)).round(3), columns=list("xyz"))
    table[list("abc")] = Y.astype(int)
    for row, label in FLIPPED:
        table.loc[row, label] = 1 - table.loc[row, label]
    return table


def cells(result):
    return sorted(zip(result.suspects["row"] - 1, result.suspects["label"], strict=True))


def test_planted_mistakes_lead_the_list_and_are_counted(table):
    result = sk.audit(sk.read(table, "a,b,c"), top=4)
    assert cells(result) == FLIPPED
    assert result.suspects["score"].is_monotonic_decreasing
    assert 2 < result.estimated_wrong < 7
    assert result.labels[["missing", "extra"]].sum(axis=1).idxmax() == 0
    assert result.suspects["reason"].str.contains("the model gives it").all()


def test_the_command_writes_a_list_that_corrects_the_table(table, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tags = table[list("abc")].apply(lambda row: "|".join(row.index[row == 1]), axis=1)
    table = table[list("xyz")].rename(columns={"x": "score"}).assign(label=tags, row=range(300))
    sk.write(table, "t.csv")
    flags = ["--labels", "label", "--top", "4", "--json", "--report", "a.html"]
    printed = json.loads(run("audit", "t.csv", *flags, "-o", "review.xlsx").out)
    assert list(printed["suspects"][0]) == [
        *("row", "data_row", "label", "given", "suggested", "score", "reason"),
        *("data_score", "y", "z", "fingerprint"),
    ]
    corrected = sk.read("t.csv", "label", corrections="review.xlsx")
    assert (corrected.Y.to_numpy() == (table[["score", "y", "z"]] > 0.5)).all(axis=None)
    assert "no effect" in run("audit", "t.csv", *flags, "--label-delay", "3", code=2).err
    sk.write(table[::-1], "t.csv")
    assert "other data" in run("audit", "t.csv", *flags, "--corrections", "review.xlsx", code=2).err


def test_a_sparse_table_is_audited_and_its_rows_recognised(table, tmp_path):
    noise = np.random.default_rng(1).random((300, 40)) < 0.02
    X = sparse.csr_matrix(np.hstack([noise, table[list("xyz")] > 0.5, table[["x"]]]))
    sk.write(sk.Dataset(X, table[list("abc")]), tmp_path / "t.arff")
    result = sk.audit(sk.read(tmp_path / "t.arff"), top=4)
    assert cells(result) == FLIPPED
    sk.write(result.to_frame(), tmp_path / "review.csv")
    data = sk.read(tmp_path / "t.arff", corrections=tmp_path / "review.csv")
    assert data.origin.notes[-1] == "4 labels changed by review.csv."


@pytest.mark.parametrize("classes", [["low", "high"], [10, 20, 30]])
def test_a_class_is_listed_once_with_the_class_to_take_its_place(classes):
    codes = np.arange(150) % len(classes)
    table = pd.DataFrame({"x": codes + np.random.default_rng(0).normal(0, 0.1, 150)})
    table["grade"] = np.array(classes)[codes]
    truth = sk.read(table, "grade").Y
    table.loc[6, "grade"] = classes[1]
    result = sk.audit(sk.read(table, "grade"))
    first = result.suspects.iloc[0]
    assert first.iloc[:4].tolist() == [7, "grade", str(classes[1]), str(classes[0])]
    assert result.suspects["row"].is_unique
    assert 0.5 < result.estimated_wrong < 3
    assert sk.read(table, "grade", corrections=result.suspects.head(1)).Y.equals(truth)


def test_unknown_labels_are_not_judged_and_rows_keep_their_numbers(table):
    table[list("abc")] = table[list("abc")].astype(float)
    table.loc[10:29, list("abc")] = np.nan
    table.loc[200:, "b"] = np.nan
    result = sk.audit(sk.read(table, "a,b,c"), top=10_000)
    assert sorted(result.suspects["row"][:4] - 1) == [row for row, _ in FLIPPED]
    assert len(result.suspects) == table[list("abc")].count().sum()
    assert result.scores.isna().equals(table[list("abc")].isna())


@pytest.mark.slow
def test_a_group_cannot_vouch_for_its_own_mistake(table):
    table["batch"] = np.arange(300) // 10
    table.loc[50:59, ["x", "y", "z", "a", "b", "c"]] = [1, 0, 0, 0, 0, 0]
    table.loc[50:59, "y"] = np.linspace(0.35, 0.36, 10)
    grouped = sk.audit(sk.read(table, "a,b,c", groups="batch"))
    ungrouped = sk.audit(sk.read(table, "a,b,c", "batch"))
    assert grouped.held_out_scores["a"][50:60].min() > 0.5
    assert ungrouped.held_out_scores["a"][50:60].mean() < 0.5
    with pytest.raises(sk.InputError, match="only one"):
        sk.audit(sk.read(table.assign(batch=1), "a,b,c", groups="batch"))


def test_copies_that_conflict_are_listed(table):
    table.loc[[200, 201]] = table.loc[[5, 5]].to_numpy()
    table.loc[201, "b"] = 1 - table.loc[5, "b"]
    table.loc[210] = table.loc[6]
    result = sk.audit(sk.read(table, "a,b,c"), top=5)
    assert result.to_dict()["conflicts"] == [{"rows": [6, 201, 202], "labels": ["b"]}]
    reason = result.suspects.set_index("row")["reason"][202]
    assert "conflicts with 2 of the row's 2 copies" in reason
    assert "| 6, 201, 202 |" in sk.Report(result).to_markdown()


def test_a_rare_label_that_cannot_be_learnt_does_not_fill_the_list(table):
    table["luck"] = (np.arange(300) % 25 == 0).astype(int)
    table["never"] = 0
    result = sk.audit(sk.read(table, "a,b,c,luck,never"), top=4)
    assert cells(result) == FLIPPED
    assert result.scores["luck"].max() < 0.2
    assert result.scores["never"].max() == 0


def test_text_is_audited_the_same_on_any_threads_and_without_neighbours(monkeypatch):
    subjects = np.array(["card", "loan", "app"])[np.arange(120) % 3]
    texts = [
        f"please help with my {one} number {at % 7}{at % 5}" for at, one in enumerate(subjects)
    ]
    table = pd.DataFrame({"text": texts, "tags": subjects})
    table.loc[9, "tags"] = "loan"
    data = sk.read(table, "tags")
    result = sk.audit(data, top=2, n_jobs=1)
    assert cells(result) == [(9, "card"), (9, "loan")]
    assert result.suspects.equals(sk.audit(data, top=2, n_jobs=2).suspects)
    assert "mixed up with 'loan'" in result.suspects.set_index("label")["reason"]["card"]
    monkeypatch.setattr(steps, "NEIGHBOR_ROWS", 100)
    result = sk.audit(data, top=2)
    assert cells(result) == [(9, "card"), (9, "loan")]
    assert "neighbours are not consulted" in result.notes[-1]
