"""skewless predict"""

from typing import Annotated, Any

from typer import Option

import skewless as sk
from skewless.cli.options import Data, Json, ModelFile, NeededTableOut, Scheduler, SpellingFlags
from skewless.cli.output import by_parts, check_table, write_table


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
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write a 0/1 column for each label of a saved model."""
    from skewless.report.terminal import show_json, tell

    how: dict[str, Any] = {"top_k": top_k, "at_least_one": at_least_one, "scores": scores}
    how |= {"ids": True, "carry": carry, **vars(spelling)}
    if by_parts(data, output, scheduler):
        rows, counts = sk.predict_folder(sk.load(model), data, output, scheduler=scheduler, **how)
        tell(f"Wrote {rows:,} rows to the folder {output}.")
    else:
        check_table(output, model, data)
        trained = sk.load(model)
        write_table(found := trained.predict(data, **how), output)
        rows = len(found)
        counts = found[trained.label_names].sum()
    if as_json:
        labels = [{"name": name, "predicted": int(count)} for name, count in counts.items()]
        show_json({"rows": rows, "labels": labels})
