"""The set-up view: try marks, lines and zones on the live pictures, and save them to `site.yaml`."""

import base64
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import size_of
from tiepoint.core.settings import Settings
from tiepoint.site.floor import Floor
from tiepoint.site.placement import LEAST_MARKS
from tiepoint.site.settings import Site
from tiepoint.site.watcher import Watched
from tiepoint.web.pictures import jpeg_of, jpeg_response
from tiepoint.web.server import FRESH, page
from tiepoint.web.site_records import SiteRecords
from tiepoint.web.site_scene import describe_floor, outlines, shares


class _Draft(Settings):
    marks: dict[str, list[Any]]
    lines: dict[str, Any]
    zones: dict[str, Any]


class SetUp:
    def __init__(self, current: Callable[[], tuple[Watched, SiteRecords]]) -> None:
        self._current = current
        self._saving = threading.Lock()
        self.routes = [
            page("/setup", "setup.html", writes=True),
            Route("/setup.json", self._saved),
            Route("/still.jpg", self._still),
            Route("/fit", self._with_draft(self._fit), methods=["POST"]),
            Route("/save", self._with_draft(self._save), methods=["POST"]),
        ]

    def _saved(self, request: Request) -> Response:
        """Of the site, only what is edited here: its addresses may hold passwords."""
        watched, records = self._current()
        site = records.site
        saved = {
            "cameras": list(site.cameras),
            "views": list(site.views),
            "sizes": {name: size_of(image) for name, image in _pictures(watched).items()},
            "marks": {name: camera.floor for name, camera in site.cameras.items()},
        }
        return JSONResponse(saved | site.model_dump(include={"lines", "zones"}), headers=FRESH)

    def _still(self, request: Request) -> Response:
        image = _pictures(self._current()[0]).get(request.query_params.get("view", ""))
        return (
            PlainTextResponse("It has no picture now.", 404, FRESH)
            if image is None
            else jpeg_response(jpeg_of(image))
        )

    def _with_draft(self, answer: Callable[[_Draft], dict[str, Any]]) -> Callable[[Request], Any]:
        async def respond(request: Request) -> Response:
            try:
                content = await request.json()
            except ValueError:
                raise TiepointError("Send JSON.") from None
            return JSONResponse(
                await run_in_threadpool(answer, _Draft.parse(content, "the draft")), headers=FRESH
            )

        return respond

    def _fit(self, draft: _Draft) -> dict[str, Any]:
        """How well the marks fit. Cameras that have too few as yet are passed over."""
        watched, records = self._current()
        marks = {name: own if len(own) >= LEAST_MARKS else [] for name, own in draft.marks.items()}
        lines, zones = (
            (draft.lines, draft.zones) if any(marks.values()) else map(_in_pixels, (draft.lines, draft.zones))
        )
        floor = self._floor(records.edited(marks, lines, zones))
        sizes = {
            name: size_of(view.picture) for name, view in watched.views.items() if view.picture is not None
        }
        return {
            "floor": describe_floor(floor),
            "picture": base64.b64encode(jpeg_of(floor.from_above(_pictures(watched)))).decode(),
            "fits": {name: _describe_fit(floor, name) for name in floor.placements},
            "faults": {name: fault.reason for name, fault in floor.faults.items()},
            "outlines": outlines(floor, watched.views, sizes),
        }

    def _save(self, draft: _Draft) -> dict[str, Any]:
        _, records = self._current()
        with self._saving:
            site = records.edited(draft.marks, draft.lines, draft.zones)
            for fault in self._floor(site).faults.values():
                raise fault
            records.save(site)
        return {}

    def _floor(self, site: Site) -> Floor:
        watched, records = self._current()
        pictures = _pictures(watched)
        sizes = {name: size_of(pictures[name]) for name in site.cameras if name in pictures}
        return Floor(site, watched.floor.plan, {}, {}).with_cameras(sizes, records.lenses)


def _pictures(watched: Watched) -> dict[str, np.ndarray]:
    """Of every view and every camera."""
    return {
        name: view.picture for name, view in watched.views.items() if view.picture is not None
    } | watched.images


def _in_pixels(shapes: dict[str, Any]) -> dict[str, Any]:
    return {name: shape for name, shape in shapes.items() if isinstance(shape, dict) and shape.get("view")}


def _describe_fit(floor: Floor, name: str) -> dict[str, Any]:
    placement = floor.placements[name]
    marks = floor.site.marks(name)
    return {
        "errors_m": placement.errors(marks)[1].clip(max=999).round(2).tolist(),
        "fitted": shares(placement.seen(marks[:, 2:])[0], placement.size),
        "left_out": placement.left_out,
        "height_m": round(float(placement.position_m[2]), 1),
        "has_distortion": placement.has_fitted_distortion,
    }
