"""Bring a log's events to one receiver, in order, from a thread of its own."""

import logging
import threading
from contextlib import closing, suppress
from pathlib import Path

from tiepoint.core.errors import TiepointError, TransientError
from tiepoint.io.events import EventLog, events_after
from tiepoint.io.receivers import Receiver
from tiepoint.site.rules import Event

MOST_OWED = 100_000
BATCH = 100
RETRY_S = (0.5, 10.0)
PARTING_S = 5.0
_log = logging.getLogger("tiepoint")


class Courier:
    """What is owed stays in the log, and `bookmark` has the last id sent, so a restart loses nothing.

    A receiver that is new gets the events from now on. `fault` says why it cannot be reached, if so.
    """

    def __init__(self, name: str, receiver: Receiver, log: EventLog, bookmark: Path | None) -> None:
        self.name = name
        self.fault = ""
        self.dropped = 0
        self._receiver = receiver
        self._log = log
        self._bookmark = bookmark
        self._sent = log.last_id
        with suppress(OSError, ValueError):
            self._sent = min(int(bookmark.read_text()), log.last_id) if bookmark else log.last_id
        self._mark(self._sent)
        self._has_news = threading.Event()
        self._is_closing = threading.Event()
        self._is_closed = False
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        self._thread.start()

    @property
    def owed(self) -> int:
        return min(self._log.last_id - self._sent, MOST_OWED)

    def wake(self) -> None:
        self._has_news.set()

    def close(self) -> None:
        """After a last try, for as long as events keep arriving."""
        self._is_closing.set()
        self.wake()
        sent = None
        while self._thread.is_alive() and sent != self._sent and not (self._bookmark and sent is not None):
            sent = self._sent
            self._thread.join(PARTING_S)
        self._is_closed = True

    def _work(self) -> None:
        retry_s = RETRY_S[0]
        with closing(self._receiver):
            while True:
                is_last_try = self._is_closing.is_set()
                self._has_news.clear()
                try:
                    self._catch_up()
                except (TransientError, OSError) as error:
                    if str(error) != self.fault:
                        _log.warning("%s: %s; its events are kept for it", self.name, error)
                    self.fault = str(error)
                    self._is_closing.wait(retry_s)
                    retry_s = min(2 * retry_s, RETRY_S[1])
                else:
                    retry_s = RETRY_S[0]
                    self._has_news.wait(0 if is_last_try else None)
                if is_last_try:
                    return

    def _catch_up(self) -> None:
        if (excess := self._log.last_id - self._sent - MOST_OWED) > 0:
            self.dropped += excess
            self._mark(self._sent + excess)
        while (
            self.owed and not self._is_closed and (events := events_after(self._log.path, self._sent, BATCH))
        ):
            for event in events:
                self._send(event)

    def _send(self, event: Event) -> None:
        try:
            self._receiver.send(event)
        except TransientError:
            raise
        except TiepointError as error:
            _log.warning("%s: rejects event %d with %s", self.name, event["id"], error)
            self.dropped += 1
        self.fault = ""
        self._mark(event["id"])

    def _mark(self, sent: int) -> None:
        self._sent = sent
        if self._bookmark:
            # In place and of one length, so that a kill cannot leave it empty.
            self._bookmark.touch()
            with self._bookmark.open("r+") as file:
                file.write(f"{sent:20}\n")
