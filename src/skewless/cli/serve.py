"""skewless serve"""

import signal
import sys
from contextlib import suppress
from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import EmbeddingSource, Jobs, ModelFile, NewRowFlags


def serve(
    model: ModelFile,
    *,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port; 0 takes any free one.")
    ] = 8000,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. Any that other machines can reach needs a bearer "
            "token, in the environment variable SKEWLESS_TOKEN.",
        ),
    ] = "127.0.0.1",
    max_bytes: Annotated[
        int, Option(min=1, metavar="N", help="Refuse a request with a larger body.")
    ] = 10_000_000,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    jobs: Jobs = None,
) -> None:
    """Answer POST /predict with a saved model, over HTTP."""
    from skewless.report.terminal import tell

    def announce(url: str) -> None:
        # Being told to stop is how a server's job ends, so it is a success.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        tell(f"Serving {model.name} at {url}/predict. To try it, open {url}/docs")

    trained = sk.load(model, embedding_model=embedding_model)
    with suppress(KeyboardInterrupt):
        sk.serve(
            trained, host=host, port=port, max_bytes=max_bytes, on_ready=announce, **vars(reading)
        )
