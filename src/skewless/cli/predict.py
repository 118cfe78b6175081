"""skewless predict"""

from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import Data, Json, ModelFile, NeededTableOut, SpellingFlags
from skewless.cli.output import check_table, write_table


def predict(
    model: ModelFile,
    data: Data,
    *,
    output: NeededTableOut,
    scores: Annotated[
        bool, Option("--scores", help="Add a <label>_score column per label.")
    ] = False,
    top_k: Annotated[
        int | None, Option(min=1, metavar="K", help="Give each row its K highest-scoring labels.")
    ] = None,
    at_least_one: Annotated[
        bool, Option("--at-least-one", help="Give a row without labels its highest-scoring one.")
    ] = False,
    carry: Annotated[
        str | None, Option(metavar="NAMES", help="Columns to copy to the output, besides the IDs.")
    ] = None,
    spelling: SpellingFlags,
    as_json: Json = False,
) -> None:
    """Write a 0/1 column for each label of a saved model."""
    from skewless.report.terminal import show_json

    check_table(output, model, data)
    trained = sk.load(model)
    found = trained.predict(
        data,
        top_k=top_k,
        at_least_one=at_least_one,
        scores=scores,
        ids=True,
        carry=carry,
        **vars(spelling),
    )
    write_table(found, output)
    if as_json:
        labels = [
            {"name": name, "predicted": int(found[name].sum())} for name in trained.label_names
        ]
        show_json({"rows": len(found), "labels": labels})
