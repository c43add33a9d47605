"""Serve pages from a thread, to those who may see them."""

import base64
import ipaddress
import logging
import os
import re
import secrets
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from tiepoint.core.errors import TiepointError

PASSWORD_VARIABLE = "TIEPOINT_PASSWORD"
STATIC = Path(__file__).with_name("static")
FRESH = {"Cache-Control": "no-store"}
MOST_BODY_BYTES = 10_000_000
FAREWELL_S = 1.2  # Longer than a page goes between two questions.
_log = logging.getLogger("tiepoint")
_HOST = re.compile(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.IGNORECASE | re.ASCII)


class WebServer:
    """Serves `routes`, and `static/`, at `address`, `[HOST:]PORT`, from the moment that it is made.

    Off loopback it needs a password in the environment. Only its own pages may send anything but GET.
    A `TiepointError` in a route is answered with 400 and its message.
    """

    def __init__(self, address: str | int, routes: Sequence[BaseRoute]) -> None:
        self._password = os.fsencode(os.environ.get(PASSWORD_VARIABLE, ""))
        listener = _listen(str(address), has_password=bool(self._password))
        host, port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        self._app = Starlette(
            routes=[*routes, Mount("/static", StaticFiles(directory=STATIC))],
            exception_handlers={TiepointError: _explain, Exception: _report},
        )
        self._asked_s = -FAREWELL_S
        config = uvicorn.Config(
            self._guarded,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",
            headers=[("X-Content-Type-Options", "nosniff")],
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A page that is open may ask once more, and so learn that the run has ended."""
        if time.monotonic() - self._asked_s < FAREWELL_S and not self._server.should_exit:
            time.sleep(FAREWELL_S)
        self._server.force_exit = True  # Without waiting for slow viewers.
        self._server.should_exit = True
        self._thread.join(2.0)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["method"], Headers(scope=scope))
        if refusal is None:
            self._asked_s = time.monotonic()
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, method: str, headers: Headers) -> Response | None:
        if self._password and not secrets.compare_digest(_given_password(headers), self._password):
            challenge = {"WWW-Authenticate": 'Basic realm="tiepoint"'}
            return PlainTextResponse("A password is needed.", 401, challenge)
        # DNS rebinding: any web page can point a name of its own at loopback. The raw header is judged,
        # since Starlette puts the server's own address in place of one that it cannot parse.
        host = _HOST.fullmatch(",".join(headers.getlist("host")))
        if not self._password and not (host and _is_loopback((host[1] or host[2]).lower())):
            return PlainTextResponse(f"Use localhost, or set {PASSWORD_VARIABLE}.", 403)
        if method in ("GET", "HEAD"):
            return None
        if _is_cross_origin(headers):
            return PlainTextResponse("Only tiepoint's own pages may change anything.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return PlainTextResponse(f"State a length of at most {MOST_BODY_BYTES:,} bytes.", 413)
        return None


def page(path: str, name: str, writes: bool = False) -> Route:
    """The route to a file of `static/`. No other site may frame a page that `writes`, to steal its clicks."""
    headers = FRESH | ({"Content-Security-Policy": "frame-ancestors 'none'"} if writes else {})
    return Route(path, lambda _: FileResponse(STATIC / name, headers=headers))


def number(request: Request, name: str, default: float | None = None) -> float:
    """A finite number from the query."""
    with suppress(TypeError, ValueError):
        value = float(request.query_params.get(name, default))  # type: ignore[arg-type]
        if abs(value) < float("inf"):
            return value
    raise TiepointError(f"Give {name} as a number.")


def _explain(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400, FRESH)


def _report(request: Request, error: Exception) -> Response:
    """uvicorn's own log is silenced, since it would tell of every viewer who leaves."""
    _log.error("the page's %s failed", request.scope["path"], exc_info=error)
    return PlainTextResponse("tiepoint failed to answer; see its log.", 500, FRESH)


def _listen(address: str, has_password: bool) -> socket.socket:
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not (port.isdecimal() and int(port) < 2**16):
        raise TiepointError(f"`serve` {address}: give a port, or HOST:PORT")
    if not has_password and not _is_loopback(host):
        raise TiepointError(f"`serve` {address}: others could watch; set a password in {PASSWORD_VARIABLE}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, int(port)), family=family)
    except OSError as error:
        raise TiepointError(f"`serve` {address}: {error.strerror}") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _is_cross_origin(headers: Headers) -> bool:
    """Cross-site request forgery. Browsers send one of these headers; other programs need neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    with suppress(ValueError):
        return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    return True


def _given_password(headers: Headers) -> bytes:
    """By HTTP's basic scheme, with any user name."""
    with suppress(ValueError):
        return base64.b64decode(headers.get("authorization", "").partition(" ")[2]).partition(b":")[2]
    return b""
