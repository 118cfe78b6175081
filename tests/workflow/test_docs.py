import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/python.md"])
def test_the_examples_run(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^skewless (.*)", code, re.M):
            run(*shlex.split(line, comments=True))
    assert list(tmp_path.iterdir())
