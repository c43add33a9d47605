"""A sink that shows any job's latest picture in a browser.

Each viewer asks for a picture only when it has shown the last, so a slow one skips frames and delays nobody.
"""

import asyncio
import base64
import ipaddress
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any, Generic
from urllib.parse import quote

import cv2
import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from tiepoint.commands.sinks import Sink, Step
from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.viz.drawing import shrink

PASSWORD_VARIABLE = "TIEPOINT_PASSWORD"
MOST_WIDTH_PX = 2560
JPEG_QUALITY = 80
WAIT_S = 1.0  # For a newer picture, before the same one is sent again.
STALLED_S = 3.0
FRESH = {"Cache-Control": "no-store"}

Camera = dict[str, Any]
"""What `/health` says of one camera: at least its `name` and `state`."""
Spot = tuple[str, np.ndarray, np.ndarray]
"""A camera's name, its image, and a pixel in it."""


@dataclass(eq=False)
class _Shown(Generic[Step]):
    frame: Frame
    result: Step
    picture: np.ndarray
    arrived_s: float

    @cached_property
    def jpeg(self) -> bytes:
        return _jpeg(self.picture)


class LiveView(Sink[Step]):
    """Serves at `address`, `[HOST:]PORT`, from the moment that it is made. `url` says where.

    `draw` makes a result's picture, `cameras` gives their states, and `spot` finds a pixel of the picture in
    the camera that sees it. Off loopback it needs a password in the environment.
    """

    def __init__(
        self,
        address: str,
        draw: Callable[[Frame, Step], np.ndarray],
        cameras: Callable[[Step], list[Camera]] = lambda _: [],
        spot: Callable[[Step, float, float], Spot | None] = lambda *_: None,
    ) -> None:
        self._draw = draw
        self._cameras = cameras
        self._spot = spot
        self._password = os.fsencode(os.environ.get(PASSWORD_VARIABLE, ""))
        self._shown: _Shown[Step] | None = None
        listener = _listen(address, has_password=bool(self._password))
        host, port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        routes = {
            "/": self._page,
            "/health": self._health,
            "/frame.jpg": self._frame,
            "/spot.jpg": self._camera,
        }
        self._app = Starlette(routes=[Route(path, answer) for path, answer in routes.items()])
        config = uvicorn.Config(
            self._guarded, interface="asgi3", lifespan="off", ws="none", log_config=None, log_level="critical"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def add(self, frame: Frame, result: Step) -> None:
        self._shown = _Shown(frame, result, self._draw(frame, result), time.monotonic())

    def close(self) -> None:
        self._server.force_exit = True  # Without waiting for slow viewers.
        self._server.should_exit = True
        self._thread.join(2 * WAIT_S)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        answer: Any = self._app
        if self._password and not secrets.compare_digest(_given_password(request), self._password):
            answer = PlainTextResponse(
                "A password is needed.", 401, {"WWW-Authenticate": 'Basic realm="tiepoint"'}
            )
        elif not self._password and not _is_loopback(request.url.hostname or ""):
            # Any web page can point a name of its own at loopback.
            answer = PlainTextResponse(f"Use localhost, or set {PASSWORD_VARIABLE}.", 403)
        await answer(scope, receive, send)

    async def _page(self, request: Request) -> Response:
        return HTMLResponse(files("tiepoint.commands").joinpath("live_view.html").read_text("utf-8"))

    async def _health(self, request: Request) -> Response:
        if (shown := self._shown) is None:
            return JSONResponse({"status": "starting", "cameras": []}, headers=FRESH)
        age_s = time.monotonic() - shown.arrived_s
        cameras = self._cameras(shown.result)
        are_sound = all(camera["state"] in ("ok", "realigned") for camera in cameras)
        health = {
            "status": "stalled" if age_s > STALLED_S else "ok" if are_sound else "degraded",
            "frame": shown.frame.index,
            "time_s": shown.frame.time_s,
            "age_s": round(age_s, 3),
            "cameras": cameras,
        }
        return JSONResponse(health, headers=FRESH)

    async def _frame(self, request: Request) -> Response:
        """With `after`, it waits a little for a later frame than that one."""
        seen = request.query_params.get("after")
        deadline_s = time.monotonic() + WAIT_S
        while (
            (shown := self._shown) is None or str(shown.frame.index) == seen
        ) and time.monotonic() < deadline_s:
            await asyncio.sleep(0.01)
        if shown is None:
            return PlainTextResponse("No frame has come yet.", 503, FRESH)
        jpeg = await run_in_threadpool(getattr, shown, "jpeg")
        return Response(jpeg, media_type="image/jpeg", headers=FRESH | {"X-Frame": str(shown.frame.index)})

    def _camera(self, request: Request) -> Response:
        """The camera's image that holds the spot at `x` and `y`, as shares of the picture's sides."""
        try:
            shares = np.array([float(request.query_params[axis]) for axis in "xy"])
        except (KeyError, ValueError):
            return PlainTextResponse("Give x and y, from 0 to 1.", 400)
        spot = None
        if (shown := self._shown) and ((shares >= 0) & (shares <= 1)).all():
            spot = self._spot(shown.result, *(shares * shown.picture.shape[1::-1] - 0.5))
        if spot is None:
            return PlainTextResponse("No camera sees that spot.", 404, FRESH)
        name, image, xy = spot
        x, y = (xy + 0.5) / image.shape[1::-1]
        place = JSONResponse({"name": name, "x": x, "y": y, "pixel": xy.round(1).tolist()}).body
        return Response(
            _jpeg(image), media_type="image/jpeg", headers=FRESH | {"X-Spot": quote(bytes(place))}
        )


def _listen(address: str, has_password: bool) -> socket.socket:
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not (port.isdecimal() and int(port) < 2**16):
        raise TiepointError(f"`serve` {address}: give a port, or HOST:PORT")
    if not has_password and not _is_loopback(host):
        raise TiepointError(f"`serve` {address}: others could watch; set a password in {PASSWORD_VARIABLE}")
    try:
        return socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise TiepointError(f"`serve` {address}: {error.strerror}") from None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _given_password(request: Request) -> bytes:
    """By HTTP's basic scheme, with any user name."""
    with suppress(ValueError):
        return base64.b64decode(request.headers.get("authorization", "").partition(" ")[2]).partition(b":")[2]
    return b""


def _jpeg(image: np.ndarray) -> bytes:
    small = eight_bit(shrink(image, MOST_WIDTH_PX))
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
