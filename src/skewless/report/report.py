"""`Report`: a result in a form to read and pass on."""

import html
from pathlib import Path

from skewless.core.errors import InputError
from skewless.core.types import PathLike
from skewless.io.output.atomic import atomic, check_output
from skewless.report import exports
from skewless.report.document import Document, Medium
from skewless.report.documents import document_of


class Report:
    """A result as one page that needs no network, or as Markdown, LaTeX or CSV.

    It displays in a notebook.

    Parameters
    ----------
    result : object
        What a function such as `profile`, `compare`, `select` or `evaluate` returned.
    command : str, optional
        The command line that made the result. The page gives it as the way to repeat the work,
        and names flags where it would name Python arguments. By default it gives the Python call.

    Attributes
    ----------
    result, command
        As they were given.

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(200), labels="faults")
    >>> report = sk.Report(sk.profile(data))
    >>> "| label | positives |" in report.to_markdown()
    True
    """

    def __init__(self, result: object, *, command: str | None = None) -> None:
        self.result = result
        self.command = command
        self._document = document_of(result)

    def to_html(self) -> str:
        """Return the page, with its figures, styles and script inside it."""
        from skewless.report.page import as_html

        return as_html(self._shown("page"), self.command)

    def to_csv(self) -> str:
        """Return the figures, unrounded. The first column names each row's table."""
        document = self._document
        if document.frames is None:
            raise InputError(f"This {document.kind} has no CSV form; use the result's to_frame.")
        return exports.as_csv(document.frames())

    def to_markdown(self) -> str:
        """Return the sentences and tables in GitHub's Markdown."""
        return exports.as_markup(self._shown("export"), exports.MARKDOWN)

    def to_latex(self) -> str:
        """Return the sentences and tables for a LaTeX document that loads booktabs."""
        return exports.as_markup(self._shown("export"), exports.LATEX)

    def save(self, path: PathLike) -> None:
        """Write the report whole or not at all, and never over the data that it is about.

        Parameters
        ----------
        path : str or path
            Its ending chooses the format: .html, .csv, .md or .tex.
        """
        makers = {".html": self.to_html, ".htm": self.to_html, ".csv": self.to_csv}
        makers |= {".md": self.to_markdown, ".tex": self.to_latex}
        inputs = [source for data in self._document.data for source in data.origin.inputs]
        path = check_output(Path(path), inputs)
        if path.suffix.lower() not in makers:
            raise InputError(f"Cannot write {path.name}: its name must end in {', '.join(makers)}.")
        text = makers[path.suffix.lower()]()
        with atomic(path) as draft:
            draft.write_text(text, "utf-8", "backslashreplace", newline="\n")

    def _shown(self, medium: Medium) -> Document:
        return self._document.for_medium(medium, flags=self.command is not None)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        look = "width:100%;height:800px;border:0;resize:vertical"
        return (
            f'<iframe title="Skewless report" sandbox="allow-scripts allow-downloads" '
            f'allow="clipboard-write *" style="{look}" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )
