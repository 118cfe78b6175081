"""`serve`: answer for a model over HTTP."""

import ipaddress
import os
import socket
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from skewless.core.arrays.checks import check_count
from skewless.core.errors import InputError
from skewless.core.progress import long_steps_shown, no_progress
from skewless.core.system import require_extra
from skewless.model.model import Model

#: The environment variable that holds the bearer token. A flag would show in the list of processes.
TOKEN_VARIABLE = "SKEWLESS_TOKEN"
#: How long the requests under way may take to finish, once the server is told to stop.
_GRACE_SECONDS = 60


def serve(
    model: Model,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    max_bytes: int = 10_000_000,
    on_ready: Callable[[str], object] | None = None,
    **reading: Any,
) -> None:
    """Answer `POST /predict` until SIGTERM or Ctrl-C, and then finish the requests under way.

    If the environment variable SKEWLESS_TOKEN is set, every request but `GET /health` must bring
    it as a bearer token. Rows are neither logged nor kept.

    Parameters
    ----------
    model : Model
    host : str, default="127.0.0.1"
        The address to listen on. Any that other machines can reach needs the token.
    port : int, default=8000
        0 takes any free one.
    max_bytes : int, default=10000000
        A request with a larger body gets 413.
    on_ready : callable, optional
        Called with the server's URL, once it takes connections.
    **reading
        As in `Model.predict`. Any `history` is read once, at the start. Of the others, `decimal`,
        `dates` and `date_format` also apply to the rows of requests.

    Examples
    --------
    >>> import skewless as sk
    >>> sk.serve(sk.load("model.skw"), port=8080, on_ready=print)  # doctest: +SKIP
    http://127.0.0.1:8080
    """
    require_extra("serve")
    import uvicorn

    from skewless.deploy.server.app import build_app
    from skewless.deploy.server.scorer import Scorer

    check_count("`max_bytes`", max_bytes)
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    family, address = _resolve(host, port)
    if token is None and not ipaddress.ip_address(address[0]).is_loopback:
        raise InputError(
            f"Other machines can reach {host!r}, so set the environment variable {TOKEN_VARIABLE} "
            "to a long secret, which clients must then send as a bearer token."
        )
    scorer = Scorer(model, reading)
    scorer.warm_up()
    config = uvicorn.Config(
        build_app(scorer, max_bytes, token, _in_url(host)),
        log_level="error",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with _listen(family, address) as listener, long_steps_shown(lambda: nullcontext(no_progress)):
        if on_ready is not None:
            on_ready(f"http://{_in_url(host)}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, Any]:
    if not 0 <= port < 2**16:
        raise InputError(f"`port` must be from 0 to 65535, not {port!r}.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"`host` must be an address of this machine, not {host!r}.") from None
    family, *_, address = min(found, key=lambda one: one[0])  # IPv4, if the name has both kinds
    return family, address


def _listen(family: socket.AddressFamily, address: Any) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {address[1]} of {address[0]}: {os.strerror(error.errno or 0)}; "
            "choose another `port` or `host`."
        ) from None
    # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
