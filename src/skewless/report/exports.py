"""A document as CSV, Markdown or LaTeX. Users' names stay text in each."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from skewless.io.output.tables import guard_formula
from skewless.report.document import (
    Answer,
    Block,
    Command,
    Document,
    Section,
    Table,
    Text,
    Warnings,
)
from skewless.report.words import titled, visible

_LATEX_ESCAPES = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "β": r"$\beta$",
    "λ": r"$\lambda$",
    "χ": r"$\chi$",
    "²": "$^2$",
}


class Syntax(NamedTuple):
    """How a markup language writes text, a heading at some depth, code and a table."""

    escape: Callable[[str], str]
    bold: str
    heading: Callable[[str, int], str]
    code: Callable[[str], str]
    table: Callable[[Table], str]


def as_csv(frames: Mapping[str, pd.DataFrame]) -> str:
    """Return the frames one below another, with a first column that names each row's table."""
    parts = {name: frame.astype(object) for name, frame in frames.items()}
    whole = pd.concat(parts, names=["table"]).reset_index("table")
    guarded = whole.map(lambda value: guard_formula(value) if isinstance(value, str) else value)
    return guarded.to_csv(index=False, lineterminator="\n")


def as_markup(document: Document, syntax: Syntax) -> str:
    """Return a document's sentences and tables in `MARKDOWN` or `LATEX`."""
    notes = [Text(f"Note: {note}") for note in document.notes]
    whole = Section(document.title, [*document.blocks, *notes], document.subtitle)
    return "".join(f"{paragraph}\n\n" for paragraph in _paragraphs([whole], syntax, 0))


def _paragraphs(blocks: Iterable[Block], syntax: Syntax, depth: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Section():
                yield syntax.heading(titled(block.title, block.subtitle), depth)
                yield from _paragraphs(block.blocks, syntax, depth + 1)
            case Text():
                yield syntax.escape(block.text)
            case Warnings():
                yield from (syntax.escape(f"Warning: {text}") for text in block.sentences)
            case Command():
                yield syntax.escape(block.purpose)
                yield syntax.code(block.text)
            case Answer():
                yield syntax.bold.format(syntax.escape(block.headline))
                yield from (syntax.escape(titled(*point)) for point in block.points.items())
                yield from _paragraphs([block.command] if block.command else [], syntax, depth)
            case Table():
                yield syntax.table(block)


def _escaped_rows(table: Table, syntax: Syntax) -> Iterator[list[str]]:
    """Yield the headings, and then each row."""
    yield [syntax.escape(heading) for heading in table.headings]
    for row, values in enumerate(table.rows):
        texts = [syntax.escape(value) for value in values]
        yield [
            syntax.bold.format(text) if text and (row, column) in table.strong else text
            for column, text in enumerate(texts)
        ]


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", visible(text))


def _markdown_heading(text: str, depth: int) -> str:
    return f"{'#' * min(depth + 1, 6)} {_markdown_text(text)}"


def _markdown_code(text: str) -> str:
    return f"    {visible(text)}"


def _markdown_table(table: Table) -> str:
    headings, *rows = _escaped_rows(table, MARKDOWN)
    rule = [":--" if column in table.left else "--:" for column in range(len(headings))]
    lines = [f"| {' | '.join(row)} |" for row in (headings, rule, *rows)]
    title = [f"### {_markdown_text(table.title)}", ""] if table.title else []
    return "\n".join([*title, *lines])


def _latex_text(text: str) -> str:
    escaped = visible(text).translate(str.maketrans(_LATEX_ESCAPES))
    return re.sub("-(?=-)", "-{}", escaped)  # or the two hyphens of a flag become a dash


def _latex_heading(text: str, depth: int) -> str:
    return rf"\{'sub' * min(depth, 2)}section*{{{_latex_text(text)}}}"


def _latex_code(text: str) -> str:
    upright = _latex_text(text).replace("'", r"\textquotesingle{}")
    return rf"\begin{{flushleft}}\texttt{{{upright}}}\end{{flushleft}}"


def _latex_table(table: Table) -> str:
    headings, *rows = (" & ".join(row) + r" \\" for row in _escaped_rows(table, LATEX))
    columns = "".join("l" if column in table.left else "r" for column in range(len(table.headings)))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{_latex_text(table.title)}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", headings, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}"])


#: GitHub's Markdown, and LaTeX with the booktabs package.
MARKDOWN = Syntax(_markdown_text, "**{}**", _markdown_heading, _markdown_code, _markdown_table)
LATEX = Syntax(_latex_text, r"\textbf{{{}}}", _latex_heading, _latex_code, _latex_table)
