import json
import os
import signal
import socket
from collections import Counter

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from hard_rows import HARD
from hypothesis import given, settings
from hypothesis import strategies as st

import skewless as sk
from skewless.core.parallel import cluster as clusters
from skewless.core.parallel import partitioned
from skewless.neighbors import approximate, exact
from skewless.neighbors import distributed as distributed_graph

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.slow]


def scores(result):
    return result.folds.drop(columns="seconds")


def assert_same_search(X, spread, **how):
    here, there = (sk.NaturalNeighbors(**how).fit(rows) for rows in (X, spread))
    assert (there.beta_, there.lambda_) == (here.beta_, here.lambda_)
    assert (there.graph() != here.graph()).nnz == 0
    np.testing.assert_array_equal(there.copy_sets_, here.copy_sets_)


def test_compare_uses_both_workers_and_sends_the_data_once(client, frame):
    data, methods = sk.read(frame, "faults"), ["plain", "nanuml-50", "nanuml-100", "mlknn"]
    with get_task_stream(client) as stream:
        spread = sk.compare(data, methods, scheduler=client)
    pd.testing.assert_frame_equal(scores(spread), scores(sk.compare(data, methods)))
    kinds = Counter(task["key"].split("-")[0] for task in stream.data)
    assert kinds == {"loads": 1, "_run": 15}
    assert len({task["worker"] for task in stream.data}) == 2


@pytest.mark.parametrize(
    ("method", "threshold"), [("nanuml-50", "f1"), ("plain", None), ("auto", "f1")]
)
def test_train_spreads_folds_labels_or_members_to_the_same_model(
    client, frame, tmp_path, method, threshold
):
    data = sk.read(frame, "faults")
    with get_task_stream(client) as stream:
        sk.train(data, method, threshold=threshold, scheduler=client).save(tmp_path / "there.skw")
    sk.train(data, method, threshold=threshold).save(tmp_path / "here.skw")
    assert (tmp_path / "there.skw").read_bytes() == (tmp_path / "here.skw").read_bytes()
    assert sum(task["key"].startswith("_run") for task in stream.data) > 2


@pytest.mark.parametrize("kind", ["continuous", "scaled integers", "copies", "outliers", "words"])
def test_a_spread_search_equals_the_local_one(client, kind):
    X = HARD[kind](np.random.default_rng(0))
    assert_same_search(X, da.from_array(X, (250, 3 + X.shape[1] // 2)))


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["sqrt", "stable"]),
    st.sampled_from(["euclidean", "cosine"]),
    st.sampled_from([2, 5]),
)
def test_any_blocks_and_short_lists_change_nothing(monkeypatch, seed, rule, metric, length):
    monkeypatch.setattr(exact, "FIRST_LIST", length)
    random = np.random.default_rng(seed)
    X = random.integers(-2, 4, (random.integers(1, 30), random.integers(1, 4))) ** 3
    assert_same_search(X, da.from_array(X, (random.integers(4, 12), -1)), rule=rule, metric=metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_an_approximate_search_returns_no_lists_and_nearly_the_exact_graph(
    client, monkeypatch, metric
):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 6)) @ random.normal(size=(6, 20))
    X[:100] = X[100:200]
    returned = []

    def compute(*lazy):
        results = partitioned.compute(*lazy)
        returned.extend(result.size for result in results if isinstance(result, np.ndarray))
        return results

    monkeypatch.setattr(distributed_graph, "compute", compute)
    search = sk.NaturalNeighbors(algorithm="approximate", metric=metric)
    graph = search.fit(da.from_array(X, (1100, -1))).graph()
    expected = sk.NaturalNeighbors(rule="stable", metric=metric).fit(X).graph()
    assert graph.multiply(expected).nnz > 0.95 * max(expected.nnz, graph.nnz)
    assert 0.95 < search.recall_ < 1
    assert sum(returned) < 10 * len(X)  # the lists have 44 entries a row


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["euclidean", "cosine"]), st.integers(3, 30))
def test_an_approximate_search_of_one_cluster_is_exact(monkeypatch, seed, metric, shard_rows):
    monkeypatch.setattr(distributed_graph, "SHARD_ROWS", shard_rows)
    random = np.random.default_rng(seed)
    X = random.normal(size=(random.integers(1, 25), 3))
    how = {"rule": "stable", "metric": metric}
    spread = sk.NaturalNeighbors(algorithm="approximate", **how).fit(da.from_array(X, (9, -1)))
    assert (spread.graph() != sk.NaturalNeighbors(**how).fit(X).graph()).nnz == 0


def test_nanuml_takes_a_dask_frame(client, skewed):
    X, Y = pd.DataFrame(skewed[0]).add_prefix("x"), pd.DataFrame(skewed[1]).add_prefix("y")
    spread, sampler = dd.from_pandas(X, 3), sk.NaNUML(random_state=0)
    expected = sampler.fit(X, Y).sample_mask_
    np.testing.assert_array_equal(sampler.fit(spread, dd.from_pandas(Y, 2)).sample_mask_, expected)
    kept, y = sampler.fit_resample(spread, Y["y0"])
    pd.testing.assert_frame_equal(kept.compute(), X[expected[:, 0]])
    assert y.equals(Y["y0"][expected[:, 0]])
    with pytest.raises(ValueError, match="NaN"):
        sampler.fit(spread.where(spread < 2), Y)


@pytest.fixture
def folder(frame, tmp_path):
    table = frame.drop(columns="remark").assign(day=pd.date_range("2024-01-01", periods=300))
    dd.from_pandas(table, 2).to_parquet(tmp_path / "parts", partition_on="site", write_index=False)
    return tmp_path / "parts"


@pytest.mark.parametrize("spread", [False, True])
def test_predict_runs_over_a_folder(cluster, run, folder, tmp_path, spread):
    run(
        "train",
        folder,
        "--labels",
        "faults",
        "--method",
        "plain",
        "-o",
        model := tmp_path / "m.skw",
    )
    where = ["--scheduler", cluster.scheduler_address] * spread
    printed = run("predict", model, folder, "--scores", "-o", tmp_path / "out", "--json", *where)
    expected = sk.load(model).predict(folder, scores=True, ids=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out").drop(columns="site"), expected)
    assert json.loads(printed.out)["labels"][0] == {
        "name": "leak",
        "predicted": expected["leak"].sum(),
    }
    assert "already exists" in run("predict", model, folder, "-o", tmp_path / "out", code=2).err
    assert "part of the input" in run("predict", model, folder, "-o", folder / "out", code=2).err


def test_a_bad_part_is_named_and_leaves_nothing_behind(run, folder, tmp_path):
    run(
        "train",
        folder,
        "--labels",
        "faults",
        "--method",
        "plain",
        "-o",
        model := tmp_path / "m.skw",
    )
    last = max(folder.rglob("*.parquet"))
    pd.read_parquet(last).assign(load="heavy").to_parquet(last)
    assert (
        f"{last.name}, row 1: 'load'"
        in run("predict", model, folder, "-o", tmp_path / "out", code=2).err
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.skw", "parts"]


@pytest.mark.parametrize("label", [None, "leak"])
def test_resampling_part_by_part_equals_resampling_the_whole(cluster, run, folder, tmp_path, label):
    flags = [
        "--labels",
        "faults",
        "--scheduler",
        cluster.scheduler_address,
        *["--label", label] * bool(label),
    ]
    run("resample", folder, *flags, "-o", tmp_path / "out")
    found, whole = (
        pd.read_parquet(tmp_path / "out"),
        sk.resample(sk.read(folder, "faults"), label=label).X,
    )
    columns = ["id", *whole.filter(like="keep_")]
    assert found[columns].to_numpy().tolist() == whole[columns].to_numpy().tolist()
    assert len(found) < 300 if label else len(columns) == 5


def test_a_folder_is_resampled_approximately_on_request(run, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(approximate, "POOR_RECALL", 1.1)
    reading = ["--labels", "faults", "--algorithm", "approximate"]
    with pytest.warns(UserWarning, match="The approximate search"):
        run("resample", folder, *reading, "-o", tmp_path / "out")
    assert "keep_leak" in pd.read_parquet(tmp_path / "out")


def test_an_unreachable_scheduler_is_named(run, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "PATIENCE", 1)
    sk.write(frame, path := tmp_path / "s.csv")
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        printed = run("compare", path, "--labels", "faults", "--scheduler", address, code=2)
    assert f"No Dask scheduler answers at {address}" in printed.err


def test_killing_a_worker_in_mid_run_changes_nothing(client, frame):
    data, victim = sk.read(frame, "faults"), min(client.run(os.getpid).values())

    def kill(done, total, doing):
        if done == 2:
            os.kill(victim, signal.SIGKILL)

    how = {"methods": ["nanuml-50", "ecc"], "repeats": 3}
    spread = sk.compare(data, scheduler=client, progress=kill, **how)
    assert victim not in client.run(os.getpid).values()
    pd.testing.assert_frame_equal(scores(spread), scores(sk.compare(data, **how)))
