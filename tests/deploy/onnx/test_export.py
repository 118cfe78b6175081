import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

import onnx
import onnxruntime

import skewless as sk
from skewless.columns.kinds import summaries_by_encoder
from skewless.deploy.onnx import conversion, export, trees
from skewless.deploy.onnx.inputs import Inputs
from skewless.deploy.onnx.made_up_rows import make_rows
from skewless.deploy.onnx.verification import run as run_graph
from skewless.model.loading import read_model
from skewless.predictors.neighbors import NeighborCounts
from skewless.predictors.oblique import ObliqueTree

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def few_made_up_rows(monkeypatch):
    monkeypatch.setattr(export, "CHECKED_ROWS", 100)


def mixed_rows(n_rows, seed):
    """Rows with every kind of column that is covered, and with rare and missing values."""
    random = np.random.default_rng(seed)
    rows = sk.make_sample(n_rows, seed).drop(columns="id")
    rows["owner"] = random.choice(["Ünal", "Ng", "De La Cruz"], n_rows)
    rows.loc[:5, "owner"] = ["Kowalski", "00712"] * 3
    rows["serviced"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        random.random(n_rows) * 400, "D"
    )
    rows["spectrum"] = list(random.random((n_rows, 3)))
    for name in ("site", "temperature", "serviced", "remark", "spectrum"):
        rows[name] = rows[name].mask(random.random(n_rows) < 0.1)
    return rows


def as_inputs(rows):
    """Do what the manual asks of a caller."""
    feed = {name: rows[name].fillna("").to_numpy(object) for name in ("site", "owner", "remark")}
    feed |= {name: rows[name].to_numpy(float) for name in rows.select_dtypes("number")}
    feed["serviced"] = (rows["serviced"] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    feed["spectrum"] = np.array([np.broadcast_to(cell, 3) for cell in rows["spectrum"]], float)
    return feed


@pytest.fixture(scope="module")
def data():
    return sk.read(mixed_rows(300, 0), "faults")


@pytest.fixture(scope="module")
def plain(data):
    return sk.train(data, "plain", split="random")


@pytest.fixture
def new_rows():
    rows = mixed_rows(40, 1)
    rows.loc[:4, "owner"] = [" KOWALSKI", "712", "de la  cruz", "U\u0308NAL", "Unseen"]
    return rows


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skewless.InputWarning")
@pytest.mark.parametrize("method", ["auto", "boosting", "plain", "ecc:n_chains=2"])
def test_a_file_predicts_as_its_model_does(method, data, new_rows, tmp_path):
    model = sk.train(data, method, split="random")
    path = sk.export(model, tmp_path / "model.onnx").path
    onnx.checker.check_model(path, full_check=True)
    assert {one.domain for one in onnx.load(path).opset_import} == {"", "ai.onnx.ml"}
    assert b"kowalski" not in path.read_bytes().lower()

    session = onnxruntime.InferenceSession(path)
    feed = as_inputs(new_rows)
    assert {one.name for one in session.get_inputs()} == set(new_rows) - {"faults"}
    scores, labels = session.run(["scores", "labels"], feed)
    np.testing.assert_allclose(scores, model.predict_scores(new_rows), atol=1e-9)
    np.testing.assert_array_equal(labels, model.predict(new_rows))
    assert labels.any()
    for n_rows in (0, 1):
        (some,) = session.run(["scores"], {name: own[:n_rows] for name, own in feed.items()})
        np.testing.assert_allclose(some, scores[:n_rows], atol=1e-9)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skewless.InputWarning")
def test_the_manuals_script_scores_rows_on_node(data, new_rows, tmp_path):
    probe = ["node", "-e", "require.resolve('onnxruntime-web')"]
    if not shutil.which("node") or subprocess.run(probe, capture_output=True).returncode:
        if os.environ.get("SKEWLESS_REQUIRE_NODE"):
            pytest.fail("Node and onnxruntime-web are required, but one is absent.")
        pytest.skip("needs Node, and onnxruntime-web in a folder on NODE_PATH")
    model = sk.train(data, split="random")
    sk.export(model, tmp_path / "model.onnx")
    manual = (ROOT / "docs/onnx.md").read_text("utf-8")
    (tmp_path / "score.cjs").write_text(re.findall(r"```js\n(.*?)```", manual, re.S)[0])
    columns = {name: own.tolist() for name, own in as_inputs(new_rows).items()}
    records = pd.DataFrame(columns).to_dict("records")
    (tmp_path / "rows.json").write_text(json.dumps(records).replace("NaN", "null"))
    printed = subprocess.check_output(["node", "score.cjs"], cwd=tmp_path, timeout=120)
    answer = {
        name: np.reshape(own, (len(new_rows), -1)) for name, own in json.loads(printed).items()
    }
    np.testing.assert_allclose(answer["scores"], model.predict_scores(new_rows), atol=1e-9)
    np.testing.assert_array_equal(answer["labels"], model.predict(new_rows))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n_labels"), [("income", 1), ("nlupp-banking", 48)])
def test_real_rows_of_public_tables(name, n_labels, public, tmp_path):
    table = pd.read_csv(public / f"field/{name}.csv.gz", nrows=600)
    model = sk.train(sk.read(table[:300], f"last:{n_labels}"), split="random")
    graph = sk.export(model, tmp_path / "model.onnx").path.read_bytes()
    scores, _ = run_graph(graph, Inputs(model), table[300:])
    np.testing.assert_allclose(scores, model.predict_scores(table[300:]), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 4])
def test_an_older_file_is_exported(version, tmp_path):
    result = sk.export(ROOT / f"tests/models/format-{version}.skw", tmp_path / "model.onnx")
    assert result.largest_difference < 1e-9


@pytest.mark.slow
def test_the_command_says_what_the_file_takes(plain, run, tmp_path):
    plain.save(saved := tmp_path / "model.skw")
    output = tmp_path / "model.onnx"
    printed = run("export", saved, "-o", output).out
    assert re.search(r"serviced +double\[rows\] +seconds since 1970", printed)
    assert re.search(r"spectrum +double\[rows, 3\]", printed)
    described = json.loads(run("export", saved, "-o", output, "--json").out)
    metadata = {one.key: json.loads(one.value) for one in onnx.load(output).metadata_props}
    assert metadata["inputs"] == described["inputs"]
    assert metadata["labels"] == described["labels"] == plain.label_names
    assert metadata["thresholds"] == plain.thresholds.tolist()
    assert "must end in .onnx" in run("export", saved, "-o", tmp_path / "m.csv", code=2).err
    assert "replace an input" in run("export", saved, "-o", saved, code=2).err


@pytest.fixture(scope="module")
def classes():
    """A model of three classes, whose columns are named like the graph's own values."""
    X = np.random.default_rng(0).normal(size=(300, 4))
    table = pd.DataFrame(X, columns=["scores", "scores_input", "_1", "labels"])
    table["kind"] = np.array(["a", "b", "c"])[X[:, :3].argmax(axis=1)]
    return sk.train(sk.read(table, "kind"), "boosting", split="random")


def test_one_class_is_chosen_and_no_column_clashes_with_an_output(classes, tmp_path):
    result = sk.export(classes, tmp_path / "model.onnx")
    names = [one.name for one in result.inputs]
    assert names == ["scores_input_input", "scores_input", "_1", "labels_input"]
    _, labels = run_graph(result.path.read_bytes(), Inputs(classes), make_rows(classes, 50))
    assert (labels.sum(axis=1) == 1).all()


def test_a_graph_that_errs_only_on_the_edges_of_splits_is_not_written(
    classes, tmp_path, monkeypatch
):
    ensemble = trees._Nodes.ensemble

    def in_float32(nodes, *arguments):
        nodes.thresholds = nodes.thresholds.clip(-1e30, 1e30).astype(np.float32).astype(float)
        return ensemble(nodes, *arguments)

    monkeypatch.setattr(trees._Nodes, "ensemble", in_float32)
    (path := tmp_path / "model.onnx").write_text("the old file")
    with pytest.raises(sk.InputError, match="disagrees with the model on"):
        sk.export(classes, path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["the old file"]


def test_made_up_rows_have_missing_unseen_and_known_values(plain):
    rows = make_rows(plain, 300)
    assert rows[["temperature", "serviced", "spectrum[0]"]].isna().any().all()
    assert {"", "never seen!", "ng", " NG\t"} <= set(rows["owner"])
    assert rows["remark"].nunique() > 200


@pytest.fixture(scope="module")
def payments():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"risk": random.random(600), "amount": random.lognormal(3, 1, 600)})
    table["terminal_id"] = random.integers(130, size=600)
    table["when"] = pd.date_range("2024-01-01", periods=600, freq="h")
    table["card"] = random.integers(40, size=600).astype(str)
    table["fraud"] = (random.random(600) < table["risk"] ** 3).astype(int)
    return table


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::skewless.InputWarning")
@pytest.mark.parametrize("as_classes", [False, True])
def test_the_policy_money_gets_an_input_for_its_amount(payments, as_classes, tmp_path):
    table = payments.drop(columns=["when", "card"])
    if as_classes:
        table["fraud"] = np.array(["fine", "stolen"])[table["fraud"]]
    data = sk.read(table, "fraud").with_features(["risk", "terminal_id"])
    model = sk.train(data, "boosting", cost_column="amount", alert_cost=5, split="random")
    result = sk.export(model, tmp_path / "model.onnx")
    assert [one.name for one in result.inputs] == ["risk", "terminal_id", "amount"]
    scores, labels = run_graph(result.path.read_bytes(), Inputs(model), table)
    np.testing.assert_array_equal(labels, model.predict(table))
    assert (labels != model.decide(scores)).any()


@pytest.mark.slow
def test_alerts_that_depend_on_other_rows_are_refused(payments, tmp_path):
    data = sk.read(payments, "fraud", groups="card", time_column="when")
    model = sk.train(data, "boosting", cooldown="1d")
    assert_refused(model, "a cooldown", tmp_path)
    assert_refused(model.retune("top=3/day", cooldown="off"), 'the policy "top"', tmp_path)
    assert sk.export(model.retune(cooldown="off"), tmp_path / "model.onnx").path.exists()


def test_every_kind_of_encoder_is_exported_or_refused():
    kinds = [*conversion.CONVERTERS, *conversion.REFUSED]
    assert sorted(one.kind for one in kinds) == sorted(one.kind for one in summaries_by_encoder())


def assert_refused(model, message, folder):
    with pytest.raises(sk.InputError, match=f"^ONNX export does not cover .*{message}"):
        sk.export(model, folder / "model.onnx")
    assert not list(folder.iterdir())


@pytest.mark.slow
def test_codes_that_a_double_cannot_hold_are_refused(tmp_path):
    table = pd.DataFrame({"zip": np.tile(10**18 + np.arange(110), 6), "y": np.arange(660) % 2})
    model = sk.train(sk.read(table, "y", kinds={"zip": "number"}), "boosting", split="random")
    with pytest.raises(
        sk.InputError, match=r"values\. A code in 'zip' is too long for a double\.$"
    ):
        sk.export(model, tmp_path / "model.onnx")


def test_history_features_are_refused(tmp_path):
    assert_refused(ROOT / "tests/models/format-5.skw", "history features, such as", tmp_path)


@pytest.mark.parametrize(
    ("kind", "method"), [(NeighborCounts, "mlknn"), (ObliqueTree, "hellinger")]
)
def test_a_method_is_refused_by_its_name(kind, method, classes, tmp_path):
    assert_refused(replace(classes, predictor=kind(None, None, None, None)), method, tmp_path)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("embedding", "sentence embeddings"),
        ("fingerprint", "molecules"),
        ("descriptors", "molecules"),
    ],
)
def test_embeddings_and_molecules_are_refused_with_their_column(kind, message, tmp_path):
    (path,) = (ROOT / "tests/models/extras").glob("*.skw")
    model = read_model(path)
    (encoder,) = [one for one in model.encoding.encoders if one.kind == kind]
    model = replace(model, encoding=replace(model.encoding, encoders=[encoder]))
    assert_refused(model, f"{message} .. '{encoder.columns[0]}'", tmp_path)
