"""Run a detector in a thread, so that no frame waits for it but the first."""

from concurrent.futures import Future, ThreadPoolExecutor

from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector, Perception
from tiepoint.slam.masking.objects import Sighting


class LateDetector:
    """It sees every `detect_every`-th frame, or fewer if it is too slow for that."""

    def __init__(self, detector: AnyDetector, detect_every: int) -> None:
        self._perception = Perception(detector, views=1)
        self._detect_every = detect_every
        self._pool = ThreadPoolExecutor(1, "detection")
        self._running: Future[Sighting] | None = None
        self._count = 0
        self._due_at = 0

    def step(self, frame: Frame) -> Sighting | None:
        """What has been found since the last call, in this frame or an earlier one."""
        if self._running is None and self._count >= self._due_at:
            # The caller may fill its image anew while the detector reads it.
            own = Frame(frame.time_s, [frame.image.copy()], index=frame.index)
            self._running = self._pool.submit(self._detect, own)
            self._due_at = self._count + self._detect_every
        self._count += 1
        # The first frame does wait, or the map might begin on a walker.
        if self._running is None or not (self._running.done() or self._count == 1):
            return None
        finished, self._running = self._running, None
        return finished.result()

    def _detect(self, frame: Frame) -> Sighting:
        [detections] = self._perception(frame).detections or ()
        return Sighting(detections, frame.time_s)
