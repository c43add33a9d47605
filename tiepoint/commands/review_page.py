"""What the review's page asks, and the answers."""

import threading
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tiepoint.commands.review_clip import ClipReview
from tiepoint.core.errors import TiepointError, describe
from tiepoint.core.settings import Settings
from tiepoint.io.edits import EditsFile
from tiepoint.io.outputs import METRICS, atomic_directory, read_json, write_metrics
from tiepoint.io.seasons import CLIPS, SeasonClip, write_season
from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.doubts import find_doubts
from tiepoint.tracking.edits import Box
from tiepoint.viz.track import TRAIL_FRAMES, target_colours
from tiepoint.web.pictures import jpeg_response
from tiepoint.web.server import FRESH, number, page

MOST_DOUBTS = 200


class DrawnBox(Settings):
    target: int | None = None
    frame: int
    box: Box


class ReviewPage:
    """Of one clip, or of a season, whose clips are opened one at a time. Every question names its clip."""

    def __init__(self, folder: Path, inputs: Sequence[str | Path], device: str) -> None:
        self._folder = folder
        self._device = device
        self._season = read_json(folder / METRICS)
        self._names = [
            name for name in self._season.get("clips", ()) if (folder / CLIPS / name / METRICS).exists()
        ]
        self._name = next(iter(self._names), "")
        if "clips" in self._season and (inputs or not self._names):
            raise TiepointError(
                f"{folder}: is a season; to name a clip's footage, review its folder under {CLIPS}"
            )
        self._clip = ClipReview(folder / CLIPS / self._name if self._names else folder, inputs, device)
        self._worker: threading.Thread | None = None
        self._lock = threading.RLock()
        changes = {"/edit": self._edit, "/undo": self._undo, "/redraw": self._redraw, "/stop": self._stop}
        self.routes = [
            page("/", "review.html", writes=True),
            Route("/state", lambda request: JSONResponse(self._state(self._open(request)), headers=FRESH)),
            Route("/progress", self._progress),
            Route(
                "/frame.jpg",
                lambda request: jpeg_response(self._open(request).jpeg(int(number(request, "frame")))),
            ),
            Route("/boxes", self._boxes),
            *(Route(path, self._changing(change), methods=["POST"]) for path, change in changes.items()),
        ]

    def close(self) -> None:
        """What was tracked on so far is kept."""
        self._clip.stop()
        if self._worker:
            self._worker.join()

    def _open(self, request: Request) -> ClipReview:
        return self._named(request.query_params.get("clip"))

    def _named(self, name: str | None) -> ClipReview:
        with self._lock:
            if name and name != self._name:
                if name not in self._names:
                    raise TiepointError("The season has no such clip.")
                self._require_idle()
                self._clip = ClipReview(self._folder / CLIPS / name, (), self._device)
                self._name = name
            return self._clip

    def _state(self, clip: ClipReview) -> dict[str, Any]:
        paths = clip.run.paths
        targets = [
            {
                "id": target,
                "label": own.labels[-1],
                "first": int(own.frames[0]),
                "last": int(own.frames[-1]),
                "colour": _colour(target),
            }
            for target, own in paths[~paths.lost].by_target()
        ]
        doubts = find_doubts(paths)
        return {
            "title": self._name or self._folder.resolve().name,
            "clip": self._name,
            "clips": self._names,
            "frames": [clip.frames[0], clip.frames[-1]],
            "size": clip.size,
            "interval_s": clip.interval_s,
            "targets": targets,
            "most_at_once": paths.most_at_once(),
            "doubts": [
                {"frame": each.frame, "targets": each.targets, "reason": each.reason}
                for each in doubts[:MOST_DOUBTS]
            ],
            "doubt_count": len(doubts),
            "edits": [f"{edit.edit} {edit.target}" for edit in clip.run.edits],
        }

    def _progress(self, _: Request) -> Response:
        is_busy = bool(self._worker and self._worker.is_alive())
        return JSONResponse(
            {"is_busy": is_busy, "frame": self._clip.tracked_to, "fault": self._clip.fault}, headers=FRESH
        )

    def _boxes(self, request: Request) -> Response:
        frame = int(number(request, "frame"))
        recent = self._open(request).run.paths.between(frame - TRAIL_FRAMES, frame)
        recent = recent[~recent.lost]
        boxes = [
            {
                "id": target,
                "box": own.boxes[-1].round(1).tolist(),
                "is_filled": bool(own.filled[-1]),
                "trail": centre_of(own.boxes).round(1).tolist(),
            }
            for target, own in recent.by_target()
            if own.frames[-1] == frame
        ]
        return JSONResponse(boxes, headers=FRESH)

    def _changing(
        self, change: Callable[[ClipReview, dict[str, Any]], None]
    ) -> Callable[[Request], Awaitable[Response]]:
        def carry_out(asked: dict[str, Any]) -> dict[str, Any]:
            with self._lock:
                clip = self._named(asked.pop("clip", None))
                try:
                    change(clip, asked)
                except OSError as error:
                    raise TiepointError(describe(error)) from None
                return self._state(clip)

        async def answer(request: Request) -> Response:
            try:
                asked = dict(await request.json())
            except (ValueError, TypeError):
                raise TiepointError("Send a JSON object.") from None
            return JSONResponse(await run_in_threadpool(carry_out, asked), headers=FRESH)

        return answer

    def _edit(self, clip: ClipReview, asked: dict[str, Any]) -> None:
        self._require_idle()
        if asked.get("edit") == "redraw":
            raise TiepointError("Send a drawn box to /redraw.")
        asked |= {"into": clip.run.next_id} if asked.get("edit") == "split" else {}
        clip.add(EditsFile.parse({"edits": [asked]}, "The edit").edits[0])
        self._rewrite_season()

    def _undo(self, clip: ClipReview, _: dict[str, Any]) -> None:
        self._require_idle()
        clip.undo()
        self._rewrite_season()

    def _redraw(self, clip: ClipReview, asked: dict[str, Any]) -> None:
        self._require_idle()
        drawn = DrawnBox.parse(asked, "The box")
        if drawn.frame not in clip.frames:
            raise TiepointError(f"There is no frame {drawn.frame}.")

        def work() -> None:
            clip.track_on(drawn.target or clip.run.next_id, drawn.frame, drawn.box)
            self._rewrite_season()

        self._worker = threading.Thread(target=work, name="track on")
        self._worker.start()

    def _stop(self, clip: ClipReview, _: dict[str, Any]) -> None:
        clip.stop()

    def _require_idle(self) -> None:
        if self._worker and self._worker.is_alive():
            raise TiepointError("A target is being tracked on. Wait, or stop that first.")

    def _rewrite_season(self) -> None:
        if self._names:
            clips = [
                SeasonClip(name, self._folder / path, self._folder / CLIPS / name)
                for name, path in self._season["clips"].items()
            ]
            with atomic_directory(self._folder) as scratch:
                scores, _ = write_season(scratch, clips, self._season["faults"])
                write_metrics(
                    scratch, scores, {key: own for key, own in self._season.items() if key != "scores"}
                )


def _colour(target: int) -> str:
    return "#" + target_colours(np.array([target]))[0, ::-1].tobytes().hex()
