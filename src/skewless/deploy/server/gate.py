"""What every request passes first: the check of its token, and the clock."""

import secrets
import time
from base64 import b64decode
from contextlib import suppress

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skewless.deploy.server.metrics import Metrics


def with_token(app: ASGIApp, token: str) -> ASGIApp:
    """Answer 401 to any request without the token, but for the health check."""
    expected = token.encode(errors="surrogateescape")

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] != "http" or scope["path"] == "/health"
        if is_open or secrets.compare_digest(_token_of(scope), expected):
            return await app(scope, receive, send)
        # A browser cannot ask its user for a bearer token, but it can ask for a password.
        challenge = 'Basic realm="Skewless"' if scope["path"] == "/docs" else "Bearer"
        error = "Send the server's token in the header 'Authorization: Bearer ...'."
        content = {"error": error, "column": None, "row": None}
        return await JSONResponse(content, 401, {"WWW-Authenticate": challenge})(
            scope, receive, send
        )

    return guarded


def _token_of(scope: Scope) -> bytes:
    """Return a request's bearer token, or the password of its basic authentication."""
    scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return b64decode(given).partition(b":")[2]
    return given.strip() if scheme.lower() == b"bearer" else b""


def with_clock(app: ASGIApp, metrics: Metrics) -> ASGIApp:
    """Count each answer to /predict by its status, with the time until it started."""

    async def timed(scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                metrics.count_request(message["status"], time.perf_counter() - start)
            await send(message)

        await app(scope, receive, counting if scope.get("path") == "/predict" else send)

    return timed
