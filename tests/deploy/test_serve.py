"""`skewless serve`, in a process of its own on loopback."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import pytest

import skewless as sk

pytest.importorskip("fastapi_offline")

ROW = json.loads(sk.make_sample(50).iloc[0].to_json())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "model.skw"
    sk.train(sk.read(sk.make_sample(300), "faults"), "plain").save(path)
    return path


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "skewless", "serve", *arguments, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            found = (re.search(r"http://127.0.0.1:(\d+)", line) for line in server.stderr)
            yield server, int(next(filter(None, found))[1])
        finally:
            server.kill()


def start_request(port, length):
    client = HTTPConnection("127.0.0.1", port, timeout=60)
    client.putrequest("POST", "/predict")
    client.putheader("Content-Length", length)
    client.endheaders()
    return client


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_it_refuses_a_large_body_unread_and_finishes_a_request_after_sigterm(saved):
    body = json.dumps(ROW).encode()
    with serving(saved, "--max-bytes", "5000") as (server, port):
        with closing(start_request(port, len(body))) as under_way:
            under_way.send(body[:10])
            start_request(port, 100).close()  # a client that gives up
            with closing(start_request(port, 5001)) as too_large:
                assert too_large.getresponse().status == 413  # none of its body was sent

            server.send_signal(signal.SIGTERM)
            with suppress(ConnectionError):
                while True:  # until it takes no new connections
                    socket.create_connection(("127.0.0.1", port)).close()
                    time.sleep(0.05)
            under_way.send(body[10:])
            scores = json.load(under_way.getresponse())["scores"]
        assert scores == sk.load(saved).predict_scores(ROW).iloc[0].to_dict()
        assert server.communicate(timeout=60) == ("", "")  # nothing was logged
        assert server.returncode == 0


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_predicts_with_no_network(saved):
    playwright = pytest.importorskip("playwright.sync_api")
    with serving(saved) as (_, port), playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        own, others = f"http://127.0.0.1:{port}/", []
        page.route(
            lambda url: not url.startswith(own),
            lambda route: (others.append(route.request.url), route.abort()),
        )
        page.goto(f"{own}docs")
        page.get_by_text("Predict one row").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/predict") as sent:
            page.get_by_role("button", name="Execute").click()
        assert "leak" in sent.value.json()["scores"]
        assert others == []


def test_another_address_needs_a_token(saved, run, monkeypatch):
    monkeypatch.setenv("SKEWLESS_TOKEN", " ")
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    assert "SKEWLESS_TOKEN" in run("serve", saved, "--host", "0.0.0.0", code=2).err


@pytest.mark.slow
def test_a_port_in_use_is_named(saved, run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in run("serve", saved, "--port", port, code=2).err
