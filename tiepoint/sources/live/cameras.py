"""Live cameras read at once, and paired by our clock."""

import logging
import re
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from tiepoint.core.errors import TiepointError
from tiepoint.core.times import partner_at
from tiepoint.sources.addresses import webcam_number, without_secrets
from tiepoint.sources.base import Source, add_note
from tiepoint.sources.capture import STEREO, Capture, Captures
from tiepoint.sources.live.feed import LATENCY_S, TIMEOUT_S, CameraFeed, FeedPicture
from tiepoint.sources.live.playout import Stamp
from tiepoint.sources.synchronise import GAP_S, STEREO_REACH

CONNECT_S = 20.0
POLL_S = 0.01
MOST_BEHIND = 2  # A reader that has more frames than this before it skips to the newest.
_LOG = logging.getLogger(__name__)

_Instant = tuple[float, Stamp | None, list[FeedPicture | None]]
"""When it is due, the stamp of the camera that sets the pace, and each camera's picture."""


class LiveCameras(Source):
    """One camera, a stereo pair, or a rig, which goes on while some of its cameras are missing.

    A rig that `waits` starts without any of them, and never gives one up.
    """

    is_live = True

    def __init__(self, addresses: Sequence[str], is_rig: bool, waits: bool = False) -> None:
        self._addresses = addresses
        self._is_rig = is_rig
        self._waits = waits
        self._names = [
            each if webcam_number(each) is not None else without_secrets(each) for each in addresses
        ]
        if len(addresses) > 1:
            self._names = [f"camera {number} ({name})" for number, name in enumerate(self._names, 1)]
        for address, name in zip(addresses, self._names, strict=True):
            if webcam_number(address) is None and not re.match(r"(rtsps?|https?)://", address, re.IGNORECASE):
                raise TiepointError(
                    f"{name}: an address must start with rtsp://, rtsps://, http:// or https://"
                )
        self.name = ", ".join(self._names)
        self.view_names = tuple(self._names) if is_rig else STEREO if len(addresses) == 2 else ("",)
        self.origins = ("",) * len(addresses)
        self._feeds: list[CameraFeed] = []
        self._closing = threading.Event()
        self._arrived = threading.Event()
        weakref.finalize(self, _stop_feeds, self._closing, self._feeds)

    def read(self, start: int) -> Captures:
        """The cameras stay connected until `close`."""
        self._connect()
        yield from islice(self._captures(), start, None)

    def close(self) -> None:
        _stop_feeds(self._closing, self._feeds)

    def _captures(self) -> Iterator[Capture]:
        """Time starts at 0. It goes on by the leading camera's stamps, and across a break in them by ours."""
        time_s = 0.0
        last_due_s = last_stamp = None
        for due_s, stamp, pictures in self._instants():
            if stamp and last_stamp and stamp.clock is last_stamp.clock:
                time_s += stamp.own_s - last_stamp.own_s
            elif last_due_s is not None:
                time_s += due_s - last_due_s
            last_due_s, last_stamp = due_s, stamp
            faults = [None if each else feed.fault for each, feed in zip(pictures, self._feeds, strict=True)]
            taken_s = min((each.stamp.taken_s for each in pictures if each), default=due_s)
            taken_at = time.time() - (time.monotonic() - taken_s)
            images = [each.image if each else None for each in pictures]
            yield Capture(time_s, images, faults=faults, taken_at=taken_at)

    def _instants(self) -> Iterator[_Instant]:
        latency_s = LATENCY_S if len(self._feeds) > 1 else 0
        reach_s = GAP_S + LATENCY_S if self._is_rig else STEREO_REACH.most_s
        shown_s = time.monotonic() - latency_s - LATENCY_S
        yielded_s = shown_s
        is_silent = self._is_rig  # Its frames say which cameras are missing.
        while not self._closing.is_set():
            self._arrived.clear()
            now_s = time.monotonic() - latency_s
            recent = [[p for p in feed.pictures.copy() if p.due_s > now_s - GAP_S] for feed in self._feeds]
            leading = next(filter(None, recent), []) if self._is_rig else recent[0]
            if due := [each for each in leading if shown_s < each.due_s <= now_s]:
                shown_s, stamp, _ = due[0 if len(due) <= MOST_BEHIND else -1]
                pictures = [partner_at(shown_s, [(p.due_s, p) for p in own], reach_s) for own in recent]
                if self._is_rig or all(pictures):
                    yielded_s, is_silent = shown_s, self._is_rig
                    yield shown_s, stamp, pictures
            elif self._is_rig and now_s - shown_s > GAP_S / 2:
                shown_s = now_s
                yield now_s, None, [partner_at(now_s, [(p.due_s, p) for p in own], reach_s) for own in recent]
            else:
                self._arrived.wait(POLL_S)
            if not is_silent and now_s - yielded_s > (timeout_s := max(f.timeout_s for f in self._feeds)):
                is_silent = True
                _LOG.warning("%s: no frames for %.0f s; calling again", self.name, timeout_s)

    def _connect(self) -> None:
        """A rig's camera may join late."""
        if not self._feeds and not self._closing.is_set():
            note = partial(add_note, self.notes)  # A bound method would keep the source alive.
            for address, name in zip(self._addresses, self._names, strict=True):
                self._feeds.append(CameraFeed(address, name, self._closing, self._arrived, note))
        started_s = time.monotonic()
        while not self._waits and (waiting := [feed for feed in self._feeds if not feed.pictures]):
            waited_s = time.monotonic() - started_s
            refused = [feed for feed in waiting if feed.is_refused]
            if refused or waited_s > max(CONNECT_S, waiting[0].timeout_s):
                self.close()
                feed = (refused or waiting)[0]
                raise TiepointError(f"{feed.name}: {feed.complaint}")
            has_some = self._is_rig and waited_s > TIMEOUT_S and len(waiting) < len(self._feeds)
            if has_some or self._closing.wait(POLL_S):
                return


def _stop_feeds(closing: threading.Event, feeds: list[CameraFeed]) -> None:
    """A thread that waits for a dead camera is left to its timeout."""
    if closing.is_set():
        return
    closing.set()
    deadline_s = time.monotonic() + GAP_S
    with suppress(KeyboardInterrupt):
        for feed in feeds:
            if feed.thread is not threading.current_thread():
                feed.thread.join(max(deadline_s - time.monotonic(), 0))
