"""The server's routes, and the HTTP status of each outcome."""

import logging
import traceback
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import from_json, to_json
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from skewless.core.errors import InputError
from skewless.deploy.server.gate import with_clock, with_token
from skewless.deploy.server.metrics import Metrics
from skewless.deploy.server.openapi import MOST_REASONS, openapi_document
from skewless.deploy.server.scorer import Scorer

#: A body up to this size is answered at once: a thread would add a fifth or more to its time.
#: Larger ones, reasons and history go to a thread, so as not to hold up the others.
_SMALL_BYTES = 4096

_log = logging.getLogger("uvicorn.error")


def build_app(scorer: Scorer, max_bytes: int, token: str | None, host: str) -> ASGIApp:
    """Return the ASGI application. Without a token, it answers only under local host names."""
    metrics = Metrics(scorer.model)
    app = FastAPIOffline(
        title="Skewless",
        redoc_url=None,
        max_body_size=max_bytes,
        swagger_ui_parameters={"validatorUrl": None},  # or the page would call swagger.io
    )
    document = openapi_document(scorer, max_bytes, has_token=token is not None)
    app.openapi = lambda: document  # type: ignore[method-assign]
    description = scorer.model.to_dict() | {"max_bytes": max_bytes}

    @app.post("/predict")
    async def predict(
        request: Request, why: Annotated[int | None, Query(ge=1, le=MOST_REASONS)] = None
    ) -> Response:
        try:
            body = await request.body()
        except ClientDisconnect:
            return _refusal(InputError("The body was cut short."), 400)
        if len(body) <= _SMALL_BYTES and why is None and scorer.history is None:
            return _respond(scorer, metrics, body, why)
        return await run_in_threadpool(_respond, scorer, metrics, body, why)

    @app.get("/health")
    async def health() -> Response:
        return _json({"status": "ok"})

    @app.get("/info")
    async def info() -> Response:
        return _json(description)

    @app.get("/check")
    def check() -> Response:
        result = metrics.check()
        return _json(result.to_dict() if result else {"rows": 0, "findings": [], "too_few": True})

    @app.get("/metrics")
    def scrape() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(RequestValidationError)
    async def refuse_query(request: Request, error: RequestValidationError) -> Response:
        return _refusal(InputError(f"`why` must be a whole number from 1 to {MOST_REASONS}."))

    if token is not None:
        return with_clock(with_token(app, token), metrics)
    # Otherwise any web page could read the answers, by pointing a name of its own at this machine.
    local = TrustedHostMiddleware(app, [host, "localhost", "127.0.0.1"], www_redirect=False)
    return with_clock(local, metrics)


def _respond(scorer: Scorer, metrics: Metrics, body: bytes, why: int | None) -> Response:
    try:
        content, stats = scorer.answer(_parsed(body), why)
        if stats is not None:
            metrics.count_rows(stats)
        return _json(content)
    except InputError as error:
        return _refusal(error)
    except Exception as error:
        # The exception's message may quote a row, so only its type and its place are logged.
        place = "".join(traceback.format_tb(error.__traceback__))
        _log.error(
            "This is a bug in Skewless; please report it.\n%s%s", place, type(error).__name__
        )
        return _refusal(InputError("This is a bug in Skewless, not your mistake."), 500)


def _parsed(body: bytes) -> object:
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None


def _refusal(error: InputError, status: int = 422) -> Response:
    return _json({"error": error.cause, "column": error.column, "row": error.line}, status)


def _json(content: Any, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")
