"""skewless evaluate"""

import skewless as sk
from skewless.cli.options import Data, Json, ModelFile, SpellingFlags
from skewless.cli.output import present


def evaluate(
    model: ModelFile, data: Data, *, spelling: SpellingFlags, as_json: Json = False
) -> None:
    """How good is a saved model on new labelled rows?"""
    present(sk.evaluate(sk.load(model), data, **vars(spelling)), as_json)
