"""One document, drawn on a terminal, as a page and as exports."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import skewless as sk
from skewless.report import exports, page, terminal
from skewless.report.document import (
    Answer,
    Command,
    Document,
    PageOnly,
    Section,
    Table,
    Text,
    Warnings,
)
from skewless.workflow.results import Call


@pytest.fixture
def draw(capsys):
    def draw(document, form, flags=True):
        if form == "terminal":
            terminal.show_document(document)
            return "".join(capsys.readouterr())
        if form == "page":
            return page.as_html(document.for_medium("page", flags=flags), None)
        syntax = {"markdown": exports.MARKDOWN, "latex": exports.LATEX}[form]
        return exports.as_markup(document.for_medium("export", flags=flags), syntax)

    return draw


@pytest.mark.parametrize("form", ["terminal", "page", "markdown", "latex"])
def test_every_renderer_draws_every_block(draw, form):
    blocks = [
        Answer("word0", {"word1": "word2"}, Command("word3", "word4")),
        Section("word5", [Text("word6"), Warnings(["word7"])], "word8", folded=True),
        Table("word9", ["wordA"], [["wordB"]]),
        PageOnly(lambda: [Text("pictured")]),
        PageOnly(lambda: [Text("lengthy")], exported=True),
        Section("vacant", [Warnings([])]),
    ]
    drawn = draw(Document("test", "wordC", "wordD", blocks, ["wordE"]), form)
    assert [digit for digit in "0123456789ABCDE" if f"word{digit}" not in drawn] == []
    assert ("pictured" in drawn) == (form == "page")
    assert ("lengthy" in drawn) == (form != "terminal")
    assert "vacant" not in drawn


@pytest.mark.parametrize("form", ["terminal", "page", "markdown"])
def test_arguments_become_flags_for_a_reader_of_the_command_line(draw, form):
    blocks = [Answer("a", {"b": "Use `folds`."}), Text("Use `keep`."), Warnings(["Use `drop`."])]
    document = Document("test", "t", "", blocks, ["Use `n_jobs`, not '`mine`'."])
    drawn = draw(document, form)
    assert all(flag in drawn for flag in ("--folds", "--keep", "--drop", "--jobs"))
    assert "--mine" not in drawn
    if form != "terminal":
        assert "--keep" not in draw(document, form, flags=False)


@pytest.mark.parametrize("form", ["terminal", "page", "markdown"])
def test_only_a_terminal_cuts_a_table_short(draw, form):
    table = Table("", ["name"], [["one"], ["two"], ["third"]], brief=2)
    drawn = draw(Document("test", "t", "", [table]), form)
    assert ("the first 2 of 3" in drawn) == ("third" not in drawn) == (form == "terminal")


def test_an_evaluation_has_a_report_and_other_things_do_not(frame):
    data = sk.read(frame, labels="faults")
    result = sk.evaluate(sk.train(data, "plain"), data)
    score = f"{result.scores['macro_auc']:.3f}"
    report = sk.Report(result)
    assert all(
        score in text for text in (result.to_html(), report.to_latex(), report.to_markdown())
    )
    with pytest.raises(sk.InputError, match="not DataFrame"):
        sk.Report(frame)


def test_no_test_row_reaches_the_page(frame):
    test = frame.head(40).assign(site="confidential")
    result = sk.compare(sk.read(frame, labels="faults"), "plain", test=test)
    assert result.call.text == "sk.compare(data, methods='plain', test=test)"
    assert "confidential" not in result.to_html()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"test": [{"salary": 1}]}, "test=test"),
        ({"test": "new.csv", "folds": np.int64(5)}, "test='new.csv'"),
        ({"keep": np.arange(3)}, "keep=keep"),
        ({"methods": {"m": LogisticRegression(C=2)}}, "methods={'m': LogisticRegression(C=2)}"),
        ({"methods": [LogisticRegression(C=np.ones(3))]}, "methods=[LogisticRegression(C=C)]"),
    ],
)
def test_a_call_spells_settings_and_only_names_data(given, expected):
    assert Call.of(sk.compare, {"data": None} | given).text == f"sk.compare(data, {expected})"


@pytest.mark.slow
def test_the_terminal_needs_neither_matplotlib_nor_a_profile(frame, tmp_path):
    sk.write(frame, path := tmp_path / "s.csv")
    script = f"""
import sys
import skewless as sk
from skewless.cli.output import present
result = sk.compare(sk.read({str(path)!r}, labels="faults"), "plain", folds=2)
present(result, as_json=False)
sk.Report(result).to_latex()
# LightGBM 4.6 imports the top of Matplotlib, but draws nothing.
assert "matplotlib.figure" not in sys.modules and "profiles" not in vars(result)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.slow
def test_files_are_written_though_no_one_reads_what_is_printed(frame, tmp_path):
    sk.write(frame, tmp_path / "s.csv")
    command = "compare s.csv --labels faults --methods plain --folds 2 -o out.csv --export out.md"
    arguments = [sys.executable, "-m", "skewless", *command.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(arguments, cwd=tmp_path, **pipes) as process:
        process.stdout.close()
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + len(frame)
    assert "| plain |" in (tmp_path / "out.md").read_text("utf-8").replace("*", "")
