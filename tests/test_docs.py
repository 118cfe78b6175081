import re
import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [name for name in PAGES if re.search("```(python|sh)", PAGES[name])]
)
def test_the_examples_run(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", PAGES[page], re.S):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^skewless (.*)", code, re.M):
            run(*shlex.split(line, comments=True))
    assert names or list(tmp_path.iterdir())


def test_the_reference_is_what_the_code_says():
    for page, write in runpy.run_path(ROOT / "docs" / "make_reference.py")["PAGES"].items():
        assert PAGES[f"docs/{page}"] == write(), "run python docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / (name or Path(page).name)
        assert target.exists(), name
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
