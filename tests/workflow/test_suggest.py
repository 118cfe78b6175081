import json
import pickle
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import skewless as sk
from skewless.workflow import suggest as batch


def points(rows, seed):
    table = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)), columns=list("xyz"))
    return table.round(3)


def labelled(table):
    return table.assign(common=(table["x"] > 0) * 1, rare=(table["y"] > 1.5) * 1)


@pytest.fixture(scope="module")
def model():
    return sk.train(sk.read(labelled(points(200, 0)), "common,rare"), LogisticRegression(C=100))


def test_rows_lie_near_a_boundary_and_the_rare_label_comes_first(model):
    result = sk.suggest(model, points(2000, 1), 40)
    rows = result.to_frame()
    assert np.minimum(rows["x"].abs(), (rows["y"] - 1.5).abs()).median() < 0.2
    assert result.labels["chosen_for"].tolist()[1] > 20
    assert rows[list("xyz")].equals(
        points(2000, 1).iloc[result.picks["row"] - 1].reset_index(drop=True)
    )
    guesses = model.predict(points(2000, 1), format="tags")["tags"].iloc[result.picks["row"] - 1]
    assert rows["skewless_suggested"].tolist() == guesses.tolist()


def test_a_large_batch_spreads_to_the_other_labels(model):
    assert sk.suggest(model, points(2000, 1), 300).labels["chosen_for"].min() > 30


def test_a_hunt_finds_the_label(model):
    rows = sk.suggest(model, points(2000, 1), 40, label="RARE").to_frame()
    assert (rows["y"] > 1.5).mean() > 0.8
    with pytest.raises(sk.InputError, match="did you mean 'rare'"):
        sk.suggest(model, rows, label="rate")


def test_copies_come_last_and_a_small_pool_is_taken_whole(model):
    result = sk.suggest(model, pd.concat([points(10, 1)] * 3), 50)
    assert not result.to_frame()[:10].duplicated().any()
    assert sorted(result.picks["row"]) == list(range(1, 31))
    assert "only 30 rows" in result.notes[0]
    assert len(sk.suggest(model, points(1, 1)).picks) == 1


def test_a_large_pool_keeps_its_best_rows_on_the_shortlist(model, monkeypatch):
    monkeypatch.setattr(batch, "SHORTLIST", 60)
    pool = points(3000, 1)
    rows = sk.suggest(model, pool, 10, label="rare", n_jobs=1).to_frame()
    assert (rows["y"] > 1.5).all()
    assert rows.equals(sk.suggest(model, pool, 10, label="rare", n_jobs=2).to_frame())


def test_labelled_and_skipped_rows_are_not_chosen(model, tmp_path):
    pool = points(300, 1)
    first = sk.suggest(model, pool, 30)
    first.save(tmp_path / "first.xlsx")
    second = sk.suggest(model, pool, 300, skip=tmp_path / "first.xlsx")
    assert sorted([*first.picks["row"], *second.picks["row"]]) == list(range(1, 301))
    partly = pd.concat([labelled(pool[:250]), pool[250:]])
    assert sk.suggest(model, partly, 20).picks["row"].min() > 250
    assert "ignored" in sk.suggest(model, labelled(pool), 30).notes[0]
    with pytest.raises(sk.InputError, match="No row of the pool is left"):
        sk.suggest(model, pool, skip=pool)


def test_texts_with_common_words_that_training_lacks_come_first():
    texts = [f"my {thing} is {state}" for thing in ("card", "app") for state in ("lost", "slow")]
    table = pd.DataFrame({"text": texts * 10, "lost": [1, 0] * 20})
    model = sk.train(sk.read(table, "lost", kinds={"text": "text"}), "plain")
    pool = pd.DataFrame({"text": [*texts * 20, *["my card is lost abroad"] * 9, ""]})
    assert sk.suggest(model, pool, 1).to_frame()["text"][0] == "my card is lost abroad"


def test_a_model_with_raw_columns_or_no_held_out_scores_suggests(frame):
    own = make_pipeline(make_column_transformer(("passthrough", ["load"])), LogisticRegression())
    model = sk.train(sk.read(frame, "faults"), own)
    model = replace(model, rule=replace(model.rule, held_out=None))
    result = sk.suggest(model, sk.make_sample(50, 1), 5)
    assert result.to_dict()["labels"][0]["positives"] is None
    assert "Label these 5 rows" in sk.Report(result).to_markdown()


def marks(yes, no):
    return lambda a, b: {"a": np.where(a, yes, no), "b": np.where(b, yes, no)}


def joined(a, b, form):
    pairs = zip(a, b, strict=True)
    return {
        "tag": [form([tag for tag, has in zip("ab", pair, strict=True) if has]) for pair in pairs]
    }


STYLES = {
    "0/1": (marks(1, 0), {}),
    "-1/1": (marks(1, -1), {}),
    "marks": (marks("x", ""), {}),
    "words": (marks("yes", "no"), {}),
    "a positive word": (marks("bad", "good"), {"positive": "bad"}),
    "tags": (lambda a, b: joined(a, b, ";".join), {}),
    "lists": (lambda a, b: joined(a, b, str), {"blank_labels": "unknown"}),
    "classes": (lambda a, b: {"tag": a + 2 * b}, {}),
    "one class": (lambda a, b: {"tag": np.where(a, "fraud", "fine")}, {"positive": "fraud"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
def test_the_batch_stacks_with_the_training_file(style, ending, tmp_path):
    spell, reading = STYLES[style]
    table = points(120, 0).assign(Batch=np.arange(120) // 4, who="me")
    labels = spell(table["x"] > 0.3, table["y"] > 0.5)
    files = [tmp_path / "train.csv", tmp_path / f"next{ending}"]
    sk.write(table.assign(**labels), files[0])
    reading = reading | {"labels": list(labels), "drop": "who"}
    data = sk.read(files[0], groups="Batch", **reading)
    model = sk.train(data, "plain")
    pool = points(60, 1).assign(batch=99, spare=1)
    result = sk.suggest(model, pool, 30)
    result.save(files[1])
    unreviewed = sk.read(files, groups="Batch", **reading)
    assert unreviewed.feature_names == data.feature_names
    assert unreviewed.Y[120:].isna().all(axis=None)
    assert "30 rows whose labels are still '?'" in unreviewed.origin.notes[0]

    rows = result.to_frame().astype(object)
    truth = spell(rows["x"][:10] > 0.3, rows["y"][:10] > 0.5)
    rows.loc[:9, list(truth)] = pd.DataFrame(truth).astype(object)
    sk.write(rows, files[1])
    stacked = sk.read(files, groups="Batch", **reading)
    expected = sk.read(pd.concat([table.assign(**labels), rows[:10]]), **reading).Y
    assert stacked.label_names == data.label_names
    assert np.array_equal(stacked.Y[:130], expected)
    assert stacked.Y[130:].isna().all(axis=None)
    assert "are blank: 'who'" in result.notes[0]


def test_files_without_a_header_or_with_lists_in_cells_stack(file, tmp_path):
    lines = [f'{at % 7}.5,"[{at % 3}.5, {at % 5}.5]",{int(at % 7 > 4)}\n' for at in range(40)]
    train = file("train.csv", "".join(lines))
    model = sk.train(sk.read(train, "3", no_header=True), "plain")
    sk.suggest(model, file("pool.csv", "".join(f"1{line[:-3]}\n" for line in lines)), 5).save(
        tmp_path / "next.csv"
    )
    stacked = sk.read([train, tmp_path / "next.csv"], "3", no_header=True)
    assert stacked.X.shape == (45, 3)


def test_a_sparse_table_stays_sparse(tmp_path):
    X = sparse.csr_matrix(np.random.default_rng(0).random((200, 30)) < 0.1)
    data = sk.Dataset(X, X[:, :2].toarray())
    sk.write(data.take(np.arange(100)), tmp_path / "train.arff")
    model = sk.train(sk.read(tmp_path / "train.arff"), "plain")
    sk.suggest(model, X[100:], 10, skip=X[100:150]).save(tmp_path / "next.arff")
    stacked = sk.read([tmp_path / "train.arff", tmp_path / "next.arff"])
    assert sparse.issparse(stacked.X)
    assert stacked.X.shape == (110, 30)


def test_the_command_closes_the_loop_and_a_new_tag_becomes_a_label(
    frame, run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    sk.write(frame, "train.csv")
    sk.write(sk.make_sample(200, 1).drop(columns="faults"), "pool.csv")
    run("train", "train.csv", "--labels", "faults", "--method", "plain", "-o", "m.skw")
    flags = ["-n", "20", "-o", "next.csv", "--report", "next.html", "--json"]
    printed = json.loads(run("suggest", "m.skw", "pool.csv", *flags).out)
    rows = pd.read_csv("next.csv").fillna("")
    assert rows["skewless_suggested"].tolist() == [
        "|".join(p["suggested"]) for p in printed["picks"]
    ]
    rows.loc[:5, "faults"] = "rust|leak"
    sk.write(rows, "next.csv")
    flags = ["--stack", "--labels", "faults", "--method", "plain", "-o", "new.skw"]
    run("train", "train.csv", "next.csv", *flags)
    assert "rust" in sk.load("new.skw").label_names
    flags = ["--skip", "next.csv", "-o", "next.csv"]
    assert "replace an input" in run("suggest", "new.skw", "pool.csv", *flags, code=2).err


def test_training_rows_are_left_out_though_no_file_of_the_model_holds_them(tmp_path):
    pool = points(400, 0)
    (tmp_path / "old").mkdir()
    sk.write(labelled(pool[100:300]), tmp_path / "old" / "train.csv")
    trained = sk.train(sk.read(tmp_path / "old" / "train.csv", "common,rare"), "plain")
    trained.save(tmp_path / "old" / "model.skw")
    (tmp_path / "old").rename(tmp_path / "new")
    opened = sk.load(tmp_path / "new" / "model.skw")
    assert opened.provenance.hashes is None
    assert pickle.loads(pickle.dumps(trained)).provenance.hashes is None
    for model in (trained, opened):
        rows = sk.suggest(model, pool, 400).picks["row"]
        assert sorted(rows) == [*range(1, 101), *range(301, 401)]

    (tmp_path / "new" / "train.csv").rename(tmp_path / "other.csv")
    with pytest.raises(sk.InputError, match="name those files in `skip`"):
        sk.suggest(opened, pool)
    assert len(sk.suggest(opened, pool, 400, skip=tmp_path / "other.csv").picks) == 200
    assert "is not here" in sk.suggest(opened, points(50, 1), 5).notes[0]


def test_a_label_that_is_noise_gets_few_rows():
    table = labelled(points(600, 0)).assign(noise=(np.arange(600) % 60 == 7) * 1)
    model = sk.train(sk.read(table, "common,rare,noise"), LogisticRegression())
    result = sk.suggest(model, points(2000, 1), 20)
    assert result.labels["chosen_for"].tolist()[2] <= 4
    assert "'noise'" in result.notes[0]
    assert set(sk.suggest(model, points(2000, 1), 20, label="noise").picks["label"]) == {"noise"}


def test_the_next_command_repeats_the_training(frame, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sk.write(frame, "my rows.csv")
    flags = ["--labels", "faults", "--drop", "load", "--method", "plain", "--policy", "cost=3"]
    run("train", "my rows.csv", *flags, "-o", "model.skw")
    for name in ("second.csv", "third.csv"):
        result = sk.suggest(sk.load("model.skw"), sk.make_sample(50, len(name)), 10)
        sk.write(result.to_frame().assign(faults="leak"), name)
        run(*shlex.split(result.next_command(name))[1:])
    model = sk.load("model.skw")
    assert model.provenance.files == ["my rows.csv", "second.csv", "third.csv"]
    assert (model.method, model.threshold, model.provenance.rows) == ("plain", "cost=3", 320)
    assert "load" not in model.feature_names
    with pytest.raises(sk.InputError, match="replace an input"):
        result.save("second.csv")


def test_a_training_row_that_lacks_some_labels_is_still_offered():
    table = labelled(points(200, 0)).astype(float)
    table.loc[:19, "rare"] = np.nan
    model = sk.train(sk.read(table, "common,rare"), "plain")
    assert sorted(sk.suggest(model, table, 50).picks["row"]) == list(range(1, 21))
