"""`skewless serve` under load on loopback, beside a bare FastAPI app that calls the same model.

    python benchmarks/speed_serve.py [load] [memory] [history]

Each request is one row of the sample table. The client shares the machine's cores.
"""

import asyncio
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import pandas as pd
import psutil
from harness import print_table, report, run_parts

import skewless as sk
from skewless.deploy.server.scorer import Scorer

CONNECTIONS = 8
ROUNDS = 5
REQUESTS_PER_ROUND = 1000
FOLDER = tempfile.TemporaryDirectory()


def run_bare_app(path, style):
    """Serve the model with no checks, limits or metrics: in the event loop, or in threads."""
    import uvicorn
    from fastapi import FastAPI

    warnings.simplefilter("ignore")
    model, app = sk.load(path), FastAPI()

    def predict(row: dict):
        return model.predict_scores(row).iloc[0].to_dict()

    async def predict_in_loop(row: dict):
        return predict(row)

    app.post("/predict")(predict_in_loop if style == "async" else predict)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])


@cache
def saved_model(method):
    path = f"{FOLDER.name}/{method}.skw"
    sk.train(sk.read(sk.make_sample(2000), "faults", drop="remark"), method).save(path)
    return path


@contextmanager
def started(*arguments):
    """Start a server, and yield its process and its port."""
    with subprocess.Popen(
        [sys.executable, *arguments], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            found = (re.search(r"http://127.0.0.1:(\d+)", line) for line in server.stderr)
            yield psutil.Process(server.pid), int(next(filter(None, found))[1])
        finally:
            server.terminate()


def ours(method):
    return started("-m", "skewless", "serve", saved_model(method), "--port", "0")


def requests(count, first=0):
    """Return the bytes of requests. One in 50 names a site that no other has."""
    rows = json.loads(
        sk.make_sample(1000, random_state=1).drop(columns="faults").to_json(orient="records")
    )
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    made = []
    for number in range(first, first + count):
        row = rows[number % len(rows)] | ({} if number % 50 else {"site": f"site {number}"})
        body = json.dumps(row).encode()
        made.append(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))
    return made


async def send(port, waiting, connections=CONNECTIONS):
    """Send the requests over connections that stay open, and return each one's seconds."""
    waiting, seconds = iter(waiting), []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in waiting:
            start = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            seconds.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    return seconds


def one_round(process, port, batch):
    cpu, start = sum(process.cpu_times()[:2]), time.perf_counter()
    seconds = asyncio.run(send(port, batch))
    return {
        "requests a second": len(batch) / (time.perf_counter() - start),
        "CPU ms a request": 1000 * (sum(process.cpu_times()[:2]) - cpu) / len(batch),
        "median ms": 1000 * np.median(seconds),
        "99th percentile ms": 1000 * np.quantile(seconds, 0.99),
    }


def load():
    """The servers take turns, and each one's quickest round counts."""
    batch = requests(REQUESTS_PER_ROUND)
    for method in ("plain", "auto"):
        with ExitStack() as stack:
            servers = {"skewless serve": stack.enter_context(ours(method))}
            for style in ("async", "threads"):
                bare = started(__file__, "--bare", saved_model(method), style)
                servers[f"bare FastAPI, {style}"] = stack.enter_context(bare)
            rounds = pd.DataFrame(
                {"model": method, "server": name, **one_round(*server, batch)}
                for _ in range(ROUNDS)
                for name, server in servers.items()
            )
        best = rounds.loc[rounds.groupby("server", sort=False)["requests a second"].idxmax()]
        print_table(best)
        own, *bare = best["requests a second"]
        ratio = own / max(bare)
        report(f"{method}, against the quicker bare app", f"{ratio:.2f}×", "0.8×", ratio >= 0.8)


def memory():
    """Resident memory after each 10,000 requests. The first 10,000 fill the caches."""
    sizes = []
    with ours("plain") as (process, port):
        for first in range(0, 110_000, 10_000):
            asyncio.run(send(port, requests(10_000, first)))
            sizes.append(process.memory_info().rss / 1e6)
            print(f"After {first + 10_000:,} requests: {sizes[-1]:.1f} MB", flush=True)
    figure = f"{sizes[0]:.1f} MB to {sizes[-1]:.1f} MB"
    report("memory over 100,000 requests", figure, "under 2 MB more", max(sizes) - sizes[0] < 2)


def history():
    """The CPU time of one row's answer, as the history that the server starts with grows."""
    table = sk.make_sample(4000, events=True)
    data = sk.read(table, "fraud", time_column="at", entity="card,terminal", label_delay="7d")
    model = sk.train(data, "class-weight")
    row = json.loads(table.iloc[-1].to_json(date_format="iso"))
    for copies in (1, 250):
        others = [
            table.assign(card=table["card"] + f"-{copy}", terminal=table["terminal"] + f"-{copy}")
            for copy in range(1, copies)
        ]
        past = pd.concat([table[:-1], *others], ignore_index=True)
        scorer = Scorer(model, {"history": past})
        scorer.answer(row)
        start = time.process_time()
        for _ in range(50):
            scorer.answer(row)
        milliseconds = 1000 * (time.process_time() - start) / 50
        print(f"With {len(past):,} rows of history, one row takes {milliseconds:.0f} ms of CPU.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--bare"]:
        run_bare_app(*sys.argv[2:])
    else:
        run_parts(load, memory, history)
