import json

import numpy as np
import pandas as pd
import pytest
import tiny_model
from scipy.optimize import minimize

import skewless as sk
from skewless.columns.keywords import KeywordEncoder
from skewless.model import name_prior
from skewless.table.table import Table

TAGS = ["refund", "lost_card", "mortgage", "overdraft", "cheque", "pension"]
CUES = ["refunded", "lost", "mortgages", "Overdraft", "cheque's", "pensioner"]
FILLER = ["please", "help", "today", "again", "what", "about", "this", "thanks", "now", "hello"]


def tickets(rows, seed=0, rate=0.12):
    random = np.random.default_rng(seed)
    Y = random.random((rows, len(TAGS))) < rate
    texts = [" ".join([*random.choice(FILLER, 6), *np.array(CUES)[own]]) for own in Y]
    return pd.DataFrame({"text": texts}), pd.DataFrame(Y * 1, columns=TAGS)


def macro_f1(model):
    X, Y = tickets(300, seed=9)
    return sk.score(Y.to_numpy(), model.predict(X).to_numpy())["macro_f1"]


def uses_names(model):
    return any(isinstance(encoder, KeywordEncoder) for encoder in model.encoding.encoders)


pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning")


def test_keywords_match_the_forms_of_a_word():
    table = Table.of(pd.DataFrame({"text": ["Closed my PINs", "pink closet", "don't", None]}))
    encoder = KeywordEncoder.fit(table, ["text"], ["pin", "closing", "dont"])
    assert encoder.words == ["closing", "dont", "pin"]
    expected = [[1, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert encoder.transform(table).toarray().tolist() == expected


def test_names_alone_make_a_model_that_saves(tmp_path):
    sk.train(sk.read(tickets(100)[0], tags=TAGS)).save(tmp_path / "model.skw")
    model = sk.load(tmp_path / "model.skw")
    assert macro_f1(model) == 1
    assert model.to_frame()["name_only"].all()
    assert "by name alone" in model.notes[0]


def test_a_description_gives_keywords_to_a_tag_whose_name_is_a_code():
    model = sk.train(sk.read(tickets(50)[0], tags={"T1": "a cheque or a pension", "T2": "refunds"}))
    rows = [{"text": "a word or two"}, {"text": "my pension"}, {"text": "refund it"}]
    assert model.predict(rows).to_numpy().tolist() == [[0, 0], [1, 0], [0, 1]]


def test_names_lift_a_model_of_few_rows_and_meaningless_ones_change_nothing():
    X, Y = tickets(20)
    named, numbered, made_up = (
        sk.train(sk.Dataset(X, Y.set_axis(names, axis=1)))
        for names in (TAGS, list("012345"), ["zork", "blip", "wug", "fnord", "quux", "xyzzy"])
    )
    assert macro_f1(named) > max(0.95, macro_f1(numbered) + 0.2)
    assert np.array_equal(made_up.predict_scores(X), numbered.predict_scores(X))
    assert np.array_equal(made_up.thresholds, numbered.thresholds)


def test_misleading_names_are_ignored():
    X, Y = tickets(100)
    assert not uses_names(sk.train(sk.Dataset(X, Y.set_axis(np.roll(TAGS, 1), axis=1))))


def test_a_rows_own_labels_do_not_move_its_held_out_scores():
    X, Y = tickets(40)
    Y.iloc[:4] = 1 - Y.iloc[:4]
    folds = [(np.arange(20, 40), np.arange(20)), (np.arange(20), np.arange(20, 40))]
    encoding = sk.train(sk.Dataset(X, Y), "plain").encoding

    def scores(labels):
        prior = name_prior.NamePrior.of(sk.Dataset(X, labels), encoding)
        return prior.held_out_scores(np.full(Y.shape, 0.2), folds)

    shuffled = scores(Y.iloc[[*range(19, -1, -1), *range(20, 40)]].reset_index(drop=True))
    assert np.allclose(shuffled[:20], scores(Y)[:20])
    assert not np.allclose(shuffled[20:], scores(Y)[20:])


def test_labels_with_plenty_of_positives_score_as_without_names_and_a_new_tag_is_found(tmp_path):
    X, Y = tickets(150, rate=0.35)
    table = X.assign(tags=["|".join(np.array(TAGS[:5])[own[:5] == 1]) for own in Y.to_numpy()])
    without = sk.train(sk.read(table, tags=["7"]))
    assert not uses_names(without)
    sk.train(sk.read(table, tags=TAGS)).save(tmp_path / "model.skw")
    model = sk.load(tmp_path / "model.skw")
    scores = model.predict_scores(X)[TAGS[:5]]
    assert np.allclose(scores, without.predict_scores(X)[TAGS[:5]], atol=1e-5)
    assert model.predict(X)["pension"].tolist() == Y["pension"].tolist()
    assert model.to_frame().query("name_only")["name"].tolist() == ["pension"]
    assert np.array_equal(model.retune("f1").thresholds, model.thresholds)
    reasons = model.predict({"text": "my pensions"}, why=1)["pension_why"]
    assert '"pension"' in reasons[0]
    assert "no example; by name alone" in sk.Report(model).to_markdown()


def test_classes_use_their_names_and_still_add_up_to_one():
    X, Y = tickets(400)
    is_single = Y.sum(axis=1) == 1
    X, classes = X[is_single], Y[is_single].idxmax(axis=1)
    model = sk.train(sk.Dataset(X[:12], classes[:12]))
    is_known = classes.isin(model.label_names)
    assert model.predict(X[is_known]).idxmax(axis=1).equals(classes[is_known])
    assert np.allclose(model.predict_scores(X).sum(axis=1), 1)


@pytest.mark.parametrize("reading", [{"time_column": "day"}, {"groups": "day"}])
def test_names_work_with_rows_in_time_or_in_groups(reading):
    X, Y = tickets(90)
    model = sk.train(sk.read(X.join(Y).assign(day=np.arange(90) // 6), TAGS, **reading))
    labels = model.to_frame()
    assert uses_names(model)
    assert labels["true_positives"].sum() > 0.9 * labels["positives"].sum()


@pytest.mark.parametrize("rows", [2, 3, 5])
def test_the_smallest_batches_train(rows):
    X, Y = tickets(rows, rate=0.3)
    assert macro_f1(sk.train(sk.Dataset(X, Y, kinds={"text": "text"}))) > 0.7


def test_compare_scores_the_model_with_its_names():
    X, Y = tickets(30)
    results = [
        sk.compare(sk.Dataset(X, labels), ["auto"], folds=2, split="random").to_dict()["results"]
        for labels in (Y, Y.set_axis(list("012345"), axis=1))
    ]
    named, numbered = (
        max(one["mean"] for one in own if (one["method"], one["metric"]) == ("auto", "macro_f1"))
        for own in results
    )
    assert named > numbered + 0.2


def test_embeddings_match_a_tag_by_meaning(tmp_path):
    pytest.importorskip("onnxruntime")
    words = tiny_model.WORDS[3:]
    table = pd.DataFrame({"text": [" ".join([word] * 5) for word in words]})
    folder = tiny_model.write(tmp_path / "tiny")
    model = sk.train(sk.read(table, tags=words[:3], embedding_model=folder))
    without = sk.train(sk.read(table, tags=words[:3]))
    gains = (model.predict_scores(table) - without.predict_scores(table)).to_numpy()
    assert gains.argmax(axis=0).tolist() == [0, 1, 2]


def test_the_weights_are_those_of_a_general_optimiser():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(3, 40, 4))
    Y = random.choice([0, 1, np.nan], (3, 40))
    row_weights = random.random(40)

    def loss(flat):
        shared, own = flat[:4], flat[4:].reshape(3, 4)
        odds = (inputs * own[:, None]).sum(axis=2)
        total = np.nansum(row_weights * (np.logaddexp(0, odds) - Y * odds))
        total += ((own - shared) ** 2 * name_prior._LABEL_PRECISION).sum() / 2
        return total + (shared - name_prior.USUAL_WEIGHTS) ** 2 @ name_prior._SHARED_PRECISION / 2

    expected = minimize(loss, np.zeros(16)).x[4:].reshape(3, 4)
    assert np.allclose(name_prior.fit_weights(inputs, Y, row_weights), expected, atol=1e-3)


def test_the_commands_go_from_no_labels_to_a_model(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sk.write(tickets(200)[0], "pool.csv")
    (tmp_path / "tags.txt").write_text("\n".join(TAGS))
    flags = ["--tags", "tags.txt", "-n", "12", "-o", "first.csv", "--json"]
    printed = json.loads(run("suggest", "pool.csv", *flags).out)
    assert {tag for pick in printed["picks"] for tag in pick["suggested"]} == set(TAGS)
    batch = pd.read_csv("first.csv")
    sk.write(batch.assign(tags=batch["skewless_suggested"]), "first.csv")
    run("train", "first.csv", "--tags", "tags.txt", "-o", "model.skw")
    printed = json.loads(run("suggest", "model.skw", "pool.csv", "--json").out)
    assert "12 rows that the model was trained on" in printed["notes"][0]
    assert "either MODEL and POOL" in run("suggest", "pool.csv", code=2).err
    assert "without --tags" in run("suggest", "model.skw", "pool.csv", "--embed", code=2).err


@pytest.mark.parametrize(
    ("table", "tags", "method", "cause"),
    [
        (pd.DataFrame({"load": [1.5, 2.5]}), TAGS, "auto", "name a column of text"),
        (tickets(9)[0], ["1", "2"], "auto", "describe each tag"),
        (tickets(9)[0], TAGS, "plain", "only the default method"),
    ],
)
def test_what_names_alone_cannot_do_is_refused(table, tags, method, cause):
    with pytest.raises(sk.InputError, match=cause):
        sk.train(sk.read(table, tags=tags), method)


def test_a_new_tag_beside_label_columns_gets_a_column_in_the_next_round(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, Y = tickets(30)
    sk.write(X.join(Y[TAGS[:5]]), "train.csv")
    (tmp_path / "tags.txt").write_text("pension")
    model = sk.train(sk.read("train.csv", "last:5", tags="tags.txt"))
    result = sk.suggest(model, tickets(50, seed=1)[0], 6, label="pension")
    sk.write(result.to_frame().assign(**dict.fromkeys(TAGS[:5], 0), pension=1), "next.csv")
    run(*result.next_command("next.csv").split()[1:])
    assert sk.load("model.skw").to_frame().set_index("name").loc["pension", "positives"] == 6
