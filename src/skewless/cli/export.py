"""skewless export"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import Json, ModelFile
from skewless.core.words import listed

if TYPE_CHECKING:
    from skewless.deploy.onnx.export import Export
    from skewless.report.document import Document

_MOST_INPUTS_SHOWN = 40


def export(
    model: ModelFile,
    *,
    output: Annotated[Path, Option("--output", "-o", help="The ONNX file, such as model.onnx.")],
    as_json: Json = False,
) -> None:
    """Write a saved model as an ONNX file, to score rows without Python."""
    from skewless.report.terminal import show_document, show_json

    result = sk.export(model, output)
    if as_json:
        show_json(result.to_dict())
    else:
        show_document(_document(result))


def _document(export: "Export") -> "Document":
    """Say how to call the file, and how it was checked."""
    from skewless.report.document import Document, Table, Text

    rows = [
        [one.name, f"{one.type}[{', '.join(map(str, one.shape))}]", one.form]
        for one in export.inputs
    ]
    headings = ["input", "type", "values"]
    inputs = Table("", headings, rows, left=range(len(headings)), brief=_MOST_INPUTS_SHOWN)
    outputs = (
        'The outputs "scores" (double) and "labels" (int32, 0 or 1) have a column for each of '
        f"{listed(export.labels)}."
    )
    check = (
        f"On {export.checked_rows:,} made-up rows, its scores differed from the model's by at most "
        f"{export.largest_difference:.0e}. Wrote {export.path}."
    )
    return Document("export", "ONNX export", "", [inputs, Text(outputs), Text(check)])
