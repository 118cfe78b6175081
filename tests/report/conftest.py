import os
import shutil

import numpy as np
import pandas as pd
import pytest

import skewless as sk


@pytest.fixture(scope="session")
def names():
    return ["</script><script>alert(1)</script>", "$x_1$", "[red]", "故障", "=_a&b"]


@pytest.fixture(scope="session")
def awkward(names):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(300, 5)), columns=[f"{name}!" for name in names])
    Y = X + 0.5 * random.normal(size=X.shape) > [0.5, 1.5, 0, 1.2, 0.9]
    return sk.Dataset(X, Y.set_axis(names, axis=1), name="<b>bold</b>")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        if os.environ.get("SKEWLESS_REQUIRE_BROWSER"):
            pytest.fail("Chromium is required, but it is not on the PATH.")
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page offline, and fail the test on any message, dialog or request that it causes."""
    path = tmp_path / "page.html"
    events = []
    contexts = []

    def show(html, **device):
        clipboard = ["clipboard-read", "clipboard-write"]
        contexts.append(browser.new_context(offline=True, permissions=clipboard, **device))
        page = contexts[-1].new_page()
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, events.append)
        page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or events.append(sent))
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert events == []
