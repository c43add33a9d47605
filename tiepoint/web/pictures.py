"""Send pictures with their age.

Each viewer asks for a picture only when it has shown the last, so a slow one skips frames and delays nobody.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from tiepoint.core.bit_depth import eight_bit
from tiepoint.viz.drawing import shrink
from tiepoint.web.server import FRESH, number

WIDTHS_PX = (320, 480, 640, 960, 1280, 1920, 2560)
JPEG_QUALITY = 80
WAIT_S = 1.0  # For a newer picture, before the same one is sent again.
LATE_S = 2.0
STALLED_S = 3.0


@dataclass(eq=False)
class Picture:
    """`taken_at` is the Unix time at which it left its camera, or was read from a file."""

    frame: int
    taken_at: float
    draw: Callable[[], np.ndarray]
    _jpegs: dict[int, bytes] = field(default_factory=dict, init=False)

    def jpeg(self, width_px: int) -> bytes:
        if width_px not in self._jpegs:
            self._jpegs[width_px] = jpeg_of(self.draw(), width_px)
        return self._jpegs[width_px]


async def next_picture(request: Request, latest: Callable[[], Picture | None]) -> Response:
    """With `after`, it waits a little for a later frame than that one.

    `X-Age` is the picture's age when the question came, so the page can count on without sharing a clock.
    """
    asked_at = time.time()
    seen = request.query_params.get("after")
    while ((picture := latest()) is None or str(picture.frame) == seen) and time.time() < asked_at + WAIT_S:
        await asyncio.sleep(0.02)
    if picture is None:
        return PlainTextResponse("No picture has come yet.", 503, FRESH)
    jpeg = await run_in_threadpool(picture.jpeg, wanted_width(request))
    return jpeg_response(jpeg, {"X-Frame": str(picture.frame), "X-Age": f"{asked_at - picture.taken_at:.3f}"})


def wanted_width(request: Request) -> int:
    """One of a few, so that viewers share the encoding."""
    wanted = number(request, "width", WIDTHS_PX[-1])
    return next((width for width in WIDTHS_PX if width >= wanted), WIDTHS_PX[-1])


def jpeg_of(image: np.ndarray, width_px: int = WIDTHS_PX[-1]) -> bytes:
    small = eight_bit(shrink(image, width_px))
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def jpeg_response(jpeg: bytes, headers: Mapping[str, str] | None = None) -> Response:
    return Response(jpeg, media_type="image/jpeg", headers={**FRESH, **(headers or {})})


def status_of(has_ended: bool, silent_s: float, age_s: float, is_sound: bool) -> str:
    """`silent_s` is the time since the last result, and `age_s` since its picture was taken."""
    if has_ended:
        return "ended"
    if silent_s > STALLED_S:
        return "stalled"
    if age_s > LATE_S:
        return "late"
    return "ok" if is_sound else "degraded"
