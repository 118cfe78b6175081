"""skewless retune"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import skewless as sk
from skewless.cli.options import Json, ModelFile, ModelOut, SpellingFlags
from skewless.cli.output import save_model
from skewless.cli.policy_flags import PolicyFlags
from skewless.core.errors import InputError


def retune(
    model: ModelFile,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="Labelled rows that it was not trained on.")
    ] = None,
    *,
    output: ModelOut,
    policy: PolicyFlags,
    spelling: SpellingFlags,
    as_json: Json = False,
) -> None:
    """Give a saved model another alert policy, without training again."""
    from skewless.io.files import check_output

    check_output(output, filter(None, [model, data]))
    arguments = policy.arguments(None)
    if arguments["threshold"] is None:
        raise InputError('Name the new policy, as in --policy "precision>=0.8".')
    save_model(sk.load(model).retune(data=data, **arguments, **vars(spelling)), output, as_json)
