"""skewless retune"""

from typing import Annotated

from typer import Argument

import skewless as sk
from skewless.cli.locations import location
from skewless.cli.options import (
    AlertFlags,
    BlankLabels,
    Confidence,
    Corrections,
    EmbeddingSource,
    Json,
    ModelFile,
    ModelOut,
    NewRowFlags,
    Policy,
    WeightColumn,
)
from skewless.cli.output import save_model
from skewless.core.locations import Location


def retune(
    model: ModelFile,
    data: Annotated[
        Location | None,
        Argument(
            metavar="[DATA]", parser=location, help="Labelled rows that it was not trained on."
        ),
    ] = None,
    *,
    output: ModelOut,
    policy: Policy = None,
    confidence: Confidence = None,
    alerts: AlertFlags,
    blank_labels: BlankLabels = None,
    corrections: Corrections = None,
    weight_column: WeightColumn = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    as_json: Json = False,
) -> None:
    """Give a saved model another alert policy, cooldown or costs, without training again."""
    from skewless.model.archive import check_model_output
    from skewless.model.loading import read_model

    check_model_output(output, filter(None, [model, data, *(corrections or ()), *reading.files]))
    needs_file_alone = data is None and embedding_model is None
    trained = (
        read_model(model) if needs_file_alone else sk.load(model, embedding_model=embedding_model)
    )
    retuned = trained.retune(
        policy or (),
        data=data,
        confidence=confidence,
        blank_labels=blank_labels,
        corrections=corrections,
        weight_column=weight_column,
        **vars(alerts),
        **vars(reading),
    )
    save_model(retuned, output, as_json)
