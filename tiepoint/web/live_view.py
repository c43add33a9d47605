"""Show any job's latest picture in a browser, with its frame number, its state and a legend."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import numpy as np
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from tiepoint.core.frame import Frame
from tiepoint.viz.drawing import Colour
from tiepoint.web.pictures import Picture, jpeg_of, jpeg_response, next_picture, status_of, wanted_width
from tiepoint.web.server import FRESH, WebServer, number, page

Step = TypeVar("Step")
CameraState = dict[str, Any]
"""What `/health` says of one camera: at least its `name` and `state`."""
Spot = tuple[str, np.ndarray, np.ndarray]
"""A camera's name, its image, and a pixel in it."""


@dataclass(frozen=True, eq=False)
class _Shown(Generic[Step]):
    time_s: float
    result: Step
    picture: Picture
    arrived_at: float
    cameras: list[CameraState]


class LiveView(Generic[Step]):
    """Serves at `address`, `[HOST:]PORT`, from the moment that it is made. `url` says where.

    `draw` makes a result's picture, `state` a few words on it, and `legend` says what the colours mean.
    For a rig, `cameras` gives their states, and `spot` finds the camera behind a pixel of the picture.
    """

    def __init__(
        self,
        address: str | int,
        draw: Callable[[Frame, Step], np.ndarray],
        *,
        title: str = "",
        state: Callable[[Step], str] = lambda _: "",
        legend: Mapping[str, Colour] | None = None,
        cameras: Callable[[Frame, Step], list[CameraState]] = lambda *_: [],
        spot: Callable[[Step, float, float], Spot | None] | None = None,
    ) -> None:
        self._draw = draw
        self._state = state
        self._cameras = cameras
        self._spot = spot
        colours = {meaning: f"#{bytes(colour[::-1]).hex()}" for meaning, colour in (legend or {}).items()}
        self._about = {"title": title, "legend": colours, "has_spots": spot is not None}
        self._shown: _Shown[Step] | None = None
        self._has_ended = False
        self.waiting: list[CameraState] = []
        """The cameras' states until the first result."""
        routes = {"/health": self._health, "/frame.jpg": self._frame, "/spot.jpg": self._camera}
        self._server = WebServer(address, [page("/", "live.html"), *map(Route, routes, routes.values())])
        self.url = self._server.url

    def add(self, frame: Frame, result: Step) -> None:
        image = self._draw(frame, result)
        now = time.time()
        picture = Picture(frame.index, frame.taken_at or now, lambda: image)
        self._shown = _Shown(frame.time_s, result, picture, now, self._cameras(frame, result))

    def close(self) -> None:
        self._has_ended = True
        self._server.close()

    async def _health(self, request: Request) -> Response:
        if (shown := self._shown) is None:
            return JSONResponse({"status": "starting", "cameras": self.waiting} | self._about, headers=FRESH)
        now = time.time()
        age_s = now - shown.picture.taken_at
        are_sound = all(camera["state"] in ("ok", "realigned") for camera in shown.cameras)
        health = {
            "status": status_of(self._has_ended, now - shown.arrived_at, age_s, are_sound),
            "frame": shown.picture.frame,
            "time_s": shown.time_s,
            "age_s": round(age_s, 3),
            "state": self._state(shown.result),
            "cameras": shown.cameras,
        }
        return JSONResponse(health | self._about, headers=FRESH)

    async def _frame(self, request: Request) -> Response:
        return await next_picture(request, lambda: self._shown.picture if self._shown else None)

    def _camera(self, request: Request) -> Response:
        """The camera's image that holds the spot at `x` and `y`, as shares of the picture's sides."""
        shares = np.array([number(request, axis) for axis in "xy"])
        shown = self._shown
        spot = None
        if shown and self._spot and ((shares >= 0) & (shares <= 1)).all():
            spot = self._spot(shown.result, *(shares * shown.picture.draw().shape[1::-1] - 0.5))
        if shown is None or spot is None:
            return PlainTextResponse("No camera sees that spot.", 404, FRESH)
        name, image, xy = spot
        x, y = (xy + 0.5) / image.shape[1::-1]
        place = JSONResponse({"name": name, "x": x, "y": y, "pixel": xy.round(1).tolist()}).body
        headers = {"X-Spot": quote(bytes(place)), "X-Age": f"{time.time() - shown.picture.taken_at:.3f}"}
        return jpeg_response(jpeg_of(image, wanted_width(request)), headers)
