"""A comparison as CSV, Markdown and LaTeX. Users' names stay text in each."""

import re
from collections.abc import Callable, Iterator

import pandas as pd

from skewless.io.writing import guard_formula
from skewless.metrics.prediction import PAPER_METRICS
from skewless.report import tables
from skewless.report.tables import Grid
from skewless.report.words import visible
from skewless.workflow.compare.result import Comparison

_LATEX = {sign: "\\" + sign for sign in "&%$#_{}"} | {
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
    "χ": r"$\chi$",
    "²": "$^2$",
}


def as_csv(result: Comparison) -> str:
    """Return all the figures, unrounded, with a first column that names the table of each row."""
    parts = {"results": result.to_frame(), "standings": result.standings()}
    if len(result.datasets) > 1:
        ranking = result.across()
        tests = {
            name: [vars(ranking)[name]] for name in ("statistic", "p_value", "critical_difference")
        }
        parts["pairs"] = ranking.pairs
        parts["friedman"] = pd.DataFrame(tests)
        parts["ranks"] = ranking.mean_ranks.rename_axis("method").reset_index(name="mean_rank")
    parts = {name: part.assign(metric=result.metric) for name, part in parts.items()} | {
        "results": parts["results"],
        "failures": result.failures,
    }
    whole = pd.concat({name: part.astype(object) for name, part in parts.items()}, names=["table"])
    cells = whole.reset_index("table").map(lambda c: guard_formula(c) if isinstance(c, str) else c)
    return cells.to_csv(index=False, lineterminator="\n")


def as_markdown(result: Comparison) -> str:
    """Return the tables in GitHub's Markdown."""

    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", visible(text))

    def table(grid: Grid) -> str:
        rule = [":--" if at in grid.left else "--:" for at in range(len(grid.headings))]
        lines = [list(map(escape, grid.headings)), rule, *_cells(grid, escape, "**{}**")]
        return f"### {escape(grid.title)}\n\n" + "\n".join(f"| {' | '.join(c)} |" for c in lines)

    return "".join(
        f"{(table(p) if isinstance(p, Grid) else escape(p))}\n\n" for p in _parts(result)
    )


def as_latex(result: Comparison) -> str:
    """Return the tables for a LaTeX document that loads booktabs."""

    def escape(text: str) -> str:
        return visible(text).translate(str.maketrans(_LATEX))

    def table(grid: Grid) -> str:
        columns = "".join("l" if at in grid.left else "r" for at in range(len(grid.headings)))
        rows = [list(map(escape, grid.headings)), *_cells(grid, escape, r"\textbf{{{}}}")]
        head, *body = (" & ".join(cells) + r" \\" for cells in rows)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{escape(grid.title)}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}"])

    return "".join(
        f"{(table(p) if isinstance(p, Grid) else escape(p))}\n\n" for p in _parts(result)
    )


def _cells(grid: Grid, escape: Callable[[str], str], strong: str) -> list[list[str]]:
    return [
        [
            (strong if (at, k) in grid.strong else "{}").format(escape(cell))
            for k, cell in enumerate(row)
        ]
        for at, row in enumerate(grid.rows)
    ]


def _parts(result: Comparison) -> Iterator[Grid | str]:
    if len(result.datasets) > 1:
        for metric in dict.fromkeys([result.metric, *PAPER_METRICS]):
            yield tables.by_dataset(result, metric)
        ranking = result.across()
        yield from (tables.ranks(result, ranking), tables.friedman(ranking), tables.duels(ranking))
    for _, standings in result.standings().groupby("dataset", sort=False):
        yield tables.scores(result, standings)
        if len(standings) > 1:
            yield tables.differences(result, standings)
    yield from (f"Note: {note}" for note in result.notes)
