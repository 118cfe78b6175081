"""skewless resample"""

from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import ColumnFlags, Data, Jobs, Json, NeededTableOut, Seed, SpellingFlags
from skewless.cli.output import check_table, write_table


def resample(
    data: Data,
    *,
    output: NeededTableOut,
    method: Annotated[
        str, Option(metavar="NAME", help="nanuml-50, nanuml-100 or random-under.")
    ] = "nanuml-50",
    label: Annotated[
        str | None,
        Option(metavar="NAME", help="Write this label's table, not a keep column for each label."),
    ] = None,
    columns: ColumnFlags,
    spelling: SpellingFlags,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Undersample the table, for use in another tool."""
    from skewless.report.terminal import say, show_json

    check_table(output, data)
    dataset = columns.read(data, spelling)
    result = sk.resample(dataset, method.lower(), label=label, random_state=seed, n_jobs=jobs)
    write_table(result, output)
    added = result.feature_names[len(dataset.feature_names) :]
    if as_json:
        show_json({"rows": len(dataset), "rows_written": len(result), "keep_columns": added})
    elif added:
        say(
            "Each label keeps different rows, so each has a keep_<label> column. They give the "
            "labels away: filter rows by them, and do not train on them."
        )
    else:
        say(f"Kept {len(result):,} of {len(dataset):,} rows.")
