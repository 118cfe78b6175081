"""`Report`: a result in a form to read and pass on."""

import html
from pathlib import Path

from skewless.core.errors import InputError
from skewless.io.files import PathLike, atomic, check_output
from skewless.report import exports
from skewless.workflow.compare.result import Comparison
from skewless.workflow.profile.run import Profile
from skewless.workflow.results import Reportable
from skewless.workflow.select.run import Selection


class Report:
    """The result of `profile`, `compare` or `select` as one page that needs no network.

    It displays in a notebook. A comparison's tables can also be had as CSV, Markdown and LaTeX.

    Parameters
    ----------
    result : Profile, Comparison or Selection
    command : str, optional
        What the page gives as the way to repeat it. By default that is the call in Python.
    """

    def __init__(self, result: Reportable, *, command: str | None = None) -> None:
        if not isinstance(result, Profile | Comparison | Selection):
            raise InputError(
                "A report shows the result of profile, compare or select, not "
                f"{type(result).__name__}."
            )
        self.result = result
        self.command = command

    def to_html(self) -> str:
        """Return the page."""
        from skewless.report.page import render

        return render(self.result, self.command)

    def to_csv(self) -> str:
        """Return a comparison's figures, unrounded. The first column names each row's table."""
        return exports.as_csv(self._comparison())

    def to_markdown(self) -> str:
        """Return a comparison's tables in Markdown."""
        return exports.as_markdown(self._comparison())

    def to_latex(self) -> str:
        """Return a comparison's tables in LaTeX, for the booktabs package."""
        return exports.as_latex(self._comparison())

    def save(self, path: PathLike) -> None:
        """Write a .html, .csv, .md or .tex file, atomically."""
        makers = {".html": self.to_html, ".htm": self.to_html, ".csv": self.to_csv}
        makers |= {".md": self.to_markdown, ".tex": self.to_latex}
        result = self.result
        data = result.origins.data if isinstance(result, Comparison) else [result.data]
        path = check_output(Path(path), [read for one in data for read in one.origin.paths])
        if path.suffix.lower() not in makers:
            raise InputError(f"Cannot write {path.name}: its name must end in {', '.join(makers)}.")
        text = makers[path.suffix.lower()]()
        with atomic(path) as draft:
            draft.write_text(text, "utf-8", "backslashreplace", newline="\n")

    def _comparison(self) -> Comparison:
        if not isinstance(self.result, Comparison):
            raise InputError("Only a comparison has tables to export; use this result's to_frame.")
        return self.result

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        look = "width:100%;height:800px;border:0;resize:vertical"
        return (
            f'<iframe title="Skewless report" sandbox="allow-scripts" style="{look}" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )
