"""skewless retune"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import skewless as sk
from skewless.cli.options import (
    Corrections,
    EmbeddingSource,
    Json,
    ModelFile,
    ModelOut,
    PolicyFlags,
    ReadFlags,
)
from skewless.cli.output import save_model
from skewless.core.errors import InputError


def retune(
    model: ModelFile,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="Labelled rows that it was not trained on.")
    ] = None,
    *,
    output: ModelOut,
    policy: PolicyFlags,
    corrections: Corrections = None,
    embedding_model: EmbeddingSource = None,
    spelling: ReadFlags,
    as_json: Json = False,
) -> None:
    """Give a saved model another alert policy, without training again."""
    from skewless.io.files import check_output
    from skewless.model.loading import read_model

    check_output(output, filter(None, [model, data, *spelling.files]))
    arguments = policy.arguments(None)
    if arguments["threshold"] is None:
        raise InputError('Name the new policy, as in --policy "precision>=0.8".')
    needs_file_alone = data is None and embedding_model is None
    trained = (
        read_model(model) if needs_file_alone else sk.load(model, embedding_model=embedding_model)
    )
    retuned = trained.retune(data=data, corrections=corrections, **arguments, **vars(spelling))
    save_model(retuned, output, as_json)
