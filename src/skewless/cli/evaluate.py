"""skewless evaluate"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import skewless as sk
from skewless.cli.check import FOUND
from skewless.cli.options import (
    BlankLabels,
    Corrections,
    Data,
    EmbeddingSource,
    Jobs,
    Json,
    ModelFile,
    NewRowFlags,
    ReportOut,
    WeightColumn,
)
from skewless.cli.output import check_outputs, present

if TYPE_CHECKING:
    from skewless.model.model import Model


def evaluate(
    model: ModelFile,
    data: Data,
    *,
    against: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Compare with this old model, on the same rows."),
    ] = None,
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help="Exit with 3 if the model is clearly worse than the old one, overall or on any "
            "label; without --against, than it was in training.",
        ),
    ] = False,
    report: ReportOut = None,
    blank_labels: BlankLabels = None,
    corrections: Corrections = None,
    weight_column: WeightColumn = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How good is a saved model on new labelled rows?"""
    check_outputs([model, against, data, *(corrections or ()), *reading.files], report=report)
    if against is None:
        trained, old = sk.load(model, embedding_model=embedding_model), None
    else:
        trained, old = _load_both([model, against], embedding_model)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* were training rows")  # the result says so at its top
        result = sk.evaluate(
            trained,
            data,
            against=old,
            blank_labels=blank_labels,
            corrections=corrections,
            weight_column=weight_column,
            **vars(reading),
        )
    present(result, as_json, reports=[report])
    if strict and result.is_worse:
        raise Exit(FOUND)


def _load_both(paths: list[Path], embedding_model: str | None) -> list["Model"]:
    """Open two models. If only one embeds text, `embedding_model` is for that one alone."""
    from skewless.model import summary
    from skewless.model.loading import read_model

    embeds = [embedding_model and summary.embedding_model(read_model(p).encoding) for p in paths]
    return [
        sk.load(path, embedding_model=embedding_model if own or not any(embeds) else None)
        for path, own in zip(paths, embeds, strict=True)
    ]
