import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import tiny_model
import tokenizers
from model_edits import edit_encoder
from numpy.testing import assert_allclose, assert_array_equal

import skewless as sk
from skewless.columns.embeddings import Embedder, open_embedder
from skewless.columns.encoder import TableEncoder
from skewless.columns.pretrained import DEFAULT_NAME, EmbeddingModel, download
from skewless.core import system as extras

TEXTS = [
    "My card was declined.",
    "The payment got refused",
    "",
    "A walk by the sea 海",
    "so " * 900,
]


@pytest.fixture
def colours():
    words = np.random.default_rng(0).choice(tiny_model.WORDS[3:], (150, 5))
    return pd.DataFrame({"note": [" ".join(row) for row in words], "hot": words[:, 0] == "red"})


@pytest.fixture
def folder(tmp_path):
    return tiny_model.write(tmp_path / "tiny")


@pytest.fixture
def saved(colours, folder, tmp_path):
    sk.train(sk.read(colours, "hot", embedding_model=folder), "plain").save(tmp_path / "m.skw")
    return tmp_path / "m.skw"


@pytest.fixture
def embedded(monkeypatch):
    """Every text that a model is run on."""
    texts = []
    embed = Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, new: texts.extend(new) or embed(self, new))
    return texts


@pytest.fixture
def downloads(monkeypatch, folder, tmp_path):
    """Stand in for the Hub and an empty cache, and list what is fetched."""
    fetched = []
    snapshot = tmp_path / "cache" / ("a" * 40)

    def download(name, revision, allow_patterns):
        fetched.append((name, revision))
        return shutil.copytree(folder, snapshot, dirs_exist_ok=True)

    def from_cache(name, filename, revision):
        return str(snapshot / filename) if snapshot.exists() else None

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", from_cache)
    return fetched


@pytest.mark.slow
def test_the_real_model_gives_the_masked_mean_of_a_padded_batch():
    model = EmbeddingModel.named(None)
    files = model.read_files()
    tokenizer = tokenizers.Tokenizer.from_str(files.tokenizer.decode()).compile()
    ids = np.zeros((len(TEXTS), 256), np.int64)
    for row, text in zip(ids, TEXTS, strict=True):
        own = tokenizer.encode(text, padding=None, truncation=tokenizers.Truncation(256)).ids
        row[: len(own)] = own
    mask = np.sign(ids)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    sums = (onnxruntime.InferenceSession(files.graph).run(None, inputs)[0] * mask[..., None]).sum(1)

    vectors = open_embedder(model).embed(TEXTS * 2)[: len(TEXTS)]
    assert_allclose(vectors, sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=1e-5)
    assert_allclose(open_embedder(model).embed(TEXTS[:1]), vectors[:1], atol=1e-6)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[3] + 0.3


def test_the_real_model_recognises_words_that_training_never_had(tmp_path):
    pets = ["dog", "cat", "horse", "rabbit", "cow", "sheep"]
    vehicles = ["car", "truck", "bus", "train", "van", "bicycle"]
    texts = [f"{who} saw a {thing} today" for who in ("I", "we") for thing in pets + vehicles]
    table = pd.DataFrame({"note": texts, "animal": ([1] * 6 + [0] * 6) * 2})
    sk.train(sk.read(table, "animal", embed=True), "plain").save(tmp_path / "m.skw")
    model = sk.load(tmp_path / "m.skw")
    new = pd.DataFrame({"note": ["I saw a goat today", "I saw a taxi today"]})
    scores = model.predict_scores(new)["animal"]
    assert scores[0] > scores[1] + 0.1
    assert model.predict_scores(new.iloc[0].to_dict())["animal"][0] == pytest.approx(scores[0])
    recorded = model.to_dict()["embedding_model"]
    assert (recorded["name"], len(recorded["revision"])) == (DEFAULT_NAME, 40)


POOLING = "1_Pooling/config.json"
PROMPTS = {"prompts": {"q": "blue "}, "default_prompt_name": "q"}


@pytest.mark.parametrize(
    ("name", "settings", "pooled"),
    [
        ("plain", {}, "red green sky"),
        ("first", {POOLING: {"pooling_mode_cls_token": True}}, "red"),
        ("first", {POOLING: {"pooling_mode": "cls"}}, "red"),
        ("bge-small", {}, "red"),
        ("bge-small", {POOLING: {"pooling_mode_mean_tokens": True}}, "red green sky"),
        ("copy", {"config.json": {"_name_or_path": "a/e5-small"}}, "query : red green sky"),
        ("base5", {"config_sentence_transformers.json": PROMPTS}, "blue red green sky"),
        ("short", {"sentence_bert_config.json": {"max_seq_length": 2}}, "red green"),
    ],
)
def test_a_model_is_used_as_its_settings_say(tmp_path, name, settings, pooled):
    model = EmbeddingModel.named(tiny_model.write(tmp_path / name, settings))
    total = sum(tiny_model.vectors()[tiny_model.WORDS.index(word)] for word in pooled.split())
    expected = total / np.linalg.norm(total)
    assert_allclose(Embedder(model).embed(["red green sky"])[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"settings": {POOLING: {"pooling_mode_max_tokens": True}}}, "'max_tokens' pooling"),
        ({"settings": {"modules.json": [{"type": "models.Dense"}]}}, "a 'Dense' step"),
        ({"settings": {"config.json": [1]}}, "settings .* are damaged"),
        ({"settings": {"tokenizer.json": {"model": 1}}}, "cannot be run"),
        ({"output": "logits"}, "gives no embeddings"),
        ({"weights_in": "weights.bin"}, "one whole ONNX file"),
    ],
)
def test_a_model_that_would_be_misused_is_refused(colours, tmp_path, monkeypatch, how, cause):
    monkeypatch.chdir(tiny_model.write(tmp_path / "odd", **how))
    with pytest.raises(sk.InputError, match=cause):
        sk.compare(sk.read(colours, "hot", embedding_model="."), ["plain"])


def test_mistaken_arguments_are_named(colours, tmp_path, monkeypatch):
    with pytest.raises(sk.InputError, match="nothing to embed"):
        sk.read(colours, "hot", kinds={"note": "category"}, embed=True)
    with pytest.raises(sk.InputError, match="is neither"):
        sk.read(colours, "hot", embedding_model=tmp_path / "absent")
    with pytest.raises(sk.InputError, match="exported to ONNX"):
        sk.read(colours, "hot", embedding_model=tmp_path)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(sk.InputError, match=r"pip install '\.\[text\]'"):
        sk.read(colours, "hot", embed=True)


@pytest.mark.parametrize(
    ("error", "advice"),
    [(PermissionError(13, "Permission denied"), "set HF_HOME"), (ConnectionError(), "connection")],
)
def test_a_failed_download_names_its_cause(monkeypatch, error, advice):
    def fail(*arguments, **named):
        raise error

    monkeypatch.setattr("huggingface_hub.snapshot_download", fail)
    with pytest.raises(sk.InputError, match=advice):
        download("some/model", None)


def test_embeddings_stand_beside_the_words(colours, folder):
    data = sk.Dataset(colours[["note"]], colours["hot"], embedding_model=folder)
    encoding = TableEncoder.fit(data)
    assert (encoding.encoders[0].kind, encoding.encoders[-1].kind) == ("text", "embedding")
    vectors = encoding.transform(data.features)[:, -4:].toarray()
    assert_allclose(vectors, Embedder(data.embedding).embed(colours["note"].tolist()), atol=1e-6)


def test_each_text_is_embedded_once_and_its_progress_is_told(colours, folder, embedded):
    data = sk.read(colours, "hot", embedding_model=folder)
    steps = []
    methods = ["plain", "class-weight"]
    sk.compare(data, methods, folds=2, progress=lambda *step: steps.append(step))
    texts = set(colours["note"])
    assert sorted(embedded) == sorted({*texts, *data.label_names})
    assert (len(texts), len(texts), "Embedding texts") in steps
    sent_to_a_worker = pickle.loads(pickle.dumps(data))
    sk.train(sent_to_a_worker.take(np.arange(100)), "plain")
    assert len(embedded) == len(texts) + len(data.label_names)


def test_threads_share_the_embeddings(colours, folder, embedded):
    data = sk.read(colours, "hot", embedding_model=folder)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(TableEncoder.fit, [data.take(np.arange(at, 150)) for at in range(8)]))
    assert len(embedded) == colours["note"].nunique()


@pytest.mark.slow
def test_a_cache_of_folds_tells_embedding_models_apart(colours, folder, tmp_path):
    def is_resumed(model):
        data = sk.read(colours, "hot", embedding_model=model)
        notes = sk.compare(data, ["plain"], folds=2, cache=tmp_path / "folds").notes
        return any(note.startswith("Took") for note in notes)

    other = tiny_model.write(tmp_path / "other", seed=1)
    assert [is_resumed(model) for model in (None, folder, other)] == [False] * 3
    assert is_resumed(folder)


def test_a_folder_that_has_moved_can_be_named(colours, folder, saved, run, tmp_path):
    scores = sk.load(saved).predict_scores(colours)
    moved = folder.rename(tmp_path / "moved")
    colours.to_csv(tmp_path / "new.csv", index=False)
    predict = ["predict", saved, tmp_path / "new.csv", "-o", tmp_path / "out.csv", "--why", "2"]
    assert "holds it in --embedding-model" in run(*predict, code=2).err
    assert "tiny" in run("info", saved).out
    run("retune", saved, "--policy", "balanced", "-o", tmp_path / "retuned.skw")
    run(*predict, "--embedding-model", moved)
    assert "note (its meaning)" in (tmp_path / "out.csv").read_text()
    assert_array_equal(sk.load(saved, embedding_model=moved).predict_scores(colours), scores)


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_another_checksum_is_refused(folder, saved, name):
    (folder / name).write_bytes((folder / name).read_bytes() + b" ")
    with pytest.raises(sk.InputError, match="checksum differs"):
        sk.load(saved)


@pytest.mark.slow
def test_opening_a_file_downloads_another_model_only_when_told_to(colours, downloads, tmp_path):
    path = tmp_path / "m.skw"
    sk.train(sk.read(colours, "hot", embedding_model="some/model"), "plain").save(path)
    sk.load(path)
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(sk.InputError, match=f'embedding_model="some/model".*{"a" * 40}'):
        sk.load(path)
    assert downloads == [("some/model", None)]
    sk.load(path, embedding_model="some/model")
    assert downloads[1:] == [("some/model", "a" * 40)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"folder": "", "name": "../../x", "revision": "a" * 40}, "damaged"),
        ({"folder": "", "name": "a/b", "revision": "../main"}, "damaged"),
        ({"folder": "", "name": DEFAULT_NAME, "revision": "b" * 40}, "not on this machine"),
        ({"folder": "tiny"}, "is not in 'tiny'"),
        ({"folder": "/" + "x" * 5000}, "is not in"),
        ({"folder": r"\\share.invalid\models"}, "network folder"),
        ({"max_tokens": 10**9}, "damaged"),
        ({"pooling": "max"}, "damaged"),
    ],
)
def test_a_file_cannot_send_us_elsewhere(saved, downloads, monkeypatch, fields, cause):
    monkeypatch.chdir(saved.parent)
    edit_encoder(saved, "embedding", lambda encoder: encoder["model"].update(fields))
    with pytest.raises(sk.InputError, match=cause):
        sk.load(saved)
    assert not downloads


@pytest.mark.slow
def test_the_command_line_hints_once_and_repeats_its_flags(colours, folder, run, tmp_path):
    path = tmp_path / "colours.csv"
    colours.to_csv(path, index=False)
    flags = ["--labels", "hot", "--methods", "plain", "--folds", "2"]
    assert run("compare", path, path, *flags).err.count("--embed ") == 1
    printed = run("compare", path, *flags, "--embedding-model", folder)
    assert "Hint" not in printed.err
    assert f"--embedding-model {folder}" in printed.out


@pytest.mark.slow
def test_the_extras_are_imported_only_when_they_are_used():
    code = """
import sys, skewless as sk
sk.read(sk.make_sample(30), labels="faults"), sk.load
assert not {"rdkit", "onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
