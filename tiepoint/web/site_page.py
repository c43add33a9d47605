"""The operator's page: the site as it is now, and as it was."""

import time
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import cv2
import numpy as np
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import Size, size_of
from tiepoint.site.cameras import SOUND
from tiepoint.site.watcher import Watched
from tiepoint.web.pictures import Picture, jpeg_of, jpeg_response, next_picture, status_of, wanted_width
from tiepoint.web.server import FRESH, WebServer, number, page
from tiepoint.web.site_metrics import metrics_response
from tiepoint.web.site_records import SiteRecords
from tiepoint.web.site_scene import FLOOR, describe_floor, live_markers, outlines, recorded_markers
from tiepoint.web.site_setup import SetUp

FLOOR_EVERY_S = 0.5  # The targets move on the page more often than the picture under them is made.
PLACES_HELD_S = 0.6
MOST_EVENTS = 200
KINDS = "cross,enter,leave,alert,camera"


@dataclass(frozen=True, eq=False)
class _Now:
    frame: Frame
    watched: Watched
    arrived_at: float
    sizes: dict[str, Size]
    pictures: dict[str, Picture]
    layout: int
    """Changes whenever the lines, zones or cameras must be drawn anew."""


class SitePage:
    """Serves at `address` from the moment that it is made, and shows results once it has `records`."""

    def __init__(self, address: str | int, title: str, is_live: bool) -> None:
        self.records: SiteRecords | None = None
        self._about = {"title": title, "is_live": is_live}
        self._now: _Now | None = None
        self._has_ended = False
        set_up = SetUp(lambda: (self._started()[0].watched, self._started()[1]))
        answers = {
            "/health": self._health,
            "/layout": self._layout,
            "/frame.jpg": self._frame,
            "/events": self._events,
            "/snapshot.jpg": self._snapshot,
            "/recorded": self._recorded,
            "/recorded.jpg": self._recorded_picture,
            "/metrics": self._metrics,
        }
        routes = [page("/", "site.html"), *map(Route, answers, answers.values()), *set_up.routes]
        self._server = WebServer(address, routes)
        self.url = self._server.url

    def add(self, frame: Frame, result: Watched) -> None:
        now = time.time()
        last = self._now
        sizes = dict(last.sizes) if last else {}
        pictures = dict(last.pictures) if last else {}
        taken_at = frame.taken_at or now
        for name, view in result.views.items():
            if view.picture is not None and not (last and view.picture is last.watched.views[name].picture):
                sizes[name] = size_of(view.picture)
                pictures[name] = Picture(frame.index, taken_at, partial(np.asarray, view.picture))
        has_changed = last is None or last.watched.floor is not result.floor or last.sizes != sizes
        if has_changed or taken_at - pictures[FLOOR].taken_at >= FLOOR_EVERY_S:
            pictures[FLOOR] = Picture(
                frame.index, taken_at, cache(partial(result.floor.from_above, result.images))
            )
        layout = last.layout if last and not has_changed else time.time_ns() // 1000
        self._now = _Now(frame, result, now, sizes, pictures, layout)

    def end(self) -> None:
        self._has_ended = True

    def stop(self) -> None:
        self.end()
        self._server.close()

    def _started(self) -> tuple[_Now, SiteRecords]:
        if self._now is None or self.records is None:
            raise TiepointError("The watch is starting.")
        return self._now, self.records

    def _state(self) -> dict[str, Any]:
        if self._now is None or self.records is None:
            return {"status": "starting", "cameras": []} | self._about
        now, records = self._started()
        watched = now.watched
        age_s = time.time() - (now.frame.taken_at or now.arrived_at)
        are_sound = all(state in SOUND for state in watched.states.values())
        status = status_of(self._has_ended, time.time() - now.arrived_at, age_s, are_sound)
        counts: dict[str, dict[str, int]] = {}
        for (name, _, tally), count in records.counts(of_today=True).items():
            counts.setdefault(name, {})[tally] = counts.get(name, {}).get(tally, 0) + count
        return self._about | {
            "status": "overloaded" if status == "ok" and watched.is_overloaded else status,
            "frame": now.frame.index,
            "time_s": now.frame.time_s,
            "age_s": round(age_s, 3),
            "targets_age_s": round(age_s + now.frame.time_s - (watched.latest.time_s or now.frame.time_s), 3),
            "looks_per_s": round(watched.looks_per_s, 1),
            "is_overloaded": watched.is_overloaded,
            "cameras": [{"name": name, "state": state} for name, state in watched.states.items()],
            "markers": live_markers(watched.latest, watched.floor, now.sizes),
            "occupancy": watched.latest.occupancy,
            "alerting": sorted(watched.latest.alerting),
            "counts": counts,
            "receivers": records.receivers(),
            "last_event": records.last_event,
            "layout": now.layout,
        }

    def _health(self, request: Request) -> Response:
        return JSONResponse(self._state(), headers=FRESH)

    def _metrics(self, request: Request) -> Response:
        return metrics_response(self._state(), self.records.counts(of_today=False) if self.records else {})

    def _layout(self, request: Request) -> Response:
        now, _ = self._started()
        floor = now.watched.floor
        layout = {
            "layout": now.layout,
            "views": list(floor.site.views.items()),
            "sizes": now.sizes,
            "floor": describe_floor(floor) if floor.placements or floor.plan is not None else None,
            "outlines": outlines(floor, now.watched.views, now.sizes),
            "lines": list(floor.site.lines),
            "zones": list(floor.site.zones),
        }
        return JSONResponse(layout, headers=FRESH)

    async def _frame(self, request: Request) -> Response:
        view = request.query_params.get("view", FLOOR)
        return await next_picture(request, lambda: self._now.pictures.get(view) if self._now else None)

    def _events(self, request: Request) -> Response:
        now, records = self._started()
        kinds = request.query_params.get("kinds", KINDS).split(",")
        events = records.events(number(request, "before", now.frame.time_s + 1), kinds, MOST_EVENTS)
        return JSONResponse({"events": events, "recorded_from_s": records.recorded_from_s()}, headers=FRESH)

    def _snapshot(self, request: Request) -> Response:
        path = self._started()[1].snapshot(int(min(number(request, "id"), 1e18)))
        return FileResponse(path) if path.is_file() else PlainTextResponse("There is no such snapshot.", 404)

    def _recorded(self, request: Request) -> Response:
        now, records = self._started()
        time_s = number(request, "time")
        rows = records.places(time_s - PLACES_HELD_S, time_s + 0.002)
        return JSONResponse(
            recorded_markers(rows, now.watched.floor, now.watched.views, now.sizes), headers=FRESH
        )

    def _recorded_picture(self, request: Request) -> Response:
        now, records = self._started()
        time_s = number(request, "time")
        view = request.query_params.get("view", FLOOR)
        floor = now.watched.floor
        if view == FLOOR:
            images = {
                name: cv2.resize(image, placement.size)
                for name, placement in floor.placements.items()
                if name in floor.site.views and (image := records.picture(name, time_s)) is not None
            }
            picture: np.ndarray | None = floor.from_above(images)
        else:
            picture = records.picture(view, time_s) if view in floor.site.views else None
        if picture is None:
            return PlainTextResponse("Nothing was recorded then.", 404, FRESH)
        return jpeg_response(jpeg_of(picture, wanted_width(request)))
