"""Give frames the detections and keypoints that a job needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

from tiepoint.core.detections import Detections, Detector
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import Extractor, Keypoints
from tiepoint.core.turn import to_image, to_middle, widened

Found = TypeVar("Found", Detections, Keypoints)


@dataclass(frozen=True)
class Recorded(Generic[Found]):
    """Stands in for a detector or an extractor: `take(frame, view)` gives what an earlier run found."""

    name: str
    take: Callable[[int, int], Found]


AnyDetector = Detector | Recorded[Detections]
AnyExtractor = Extractor | Recorded[Keypoints]


class Perception:
    """A job calls it on each frame. The runner streams frames through it first, in batches, in a thread.

    The detector sees every `detect_every`-th frame, and the others have no detections. `views` is how many
    of a frame's images are looked at, or None for all. What a frame already holds is not found again.
    """

    def __init__(
        self,
        detector: AnyDetector | None = None,
        extractor: AnyExtractor | None = None,
        *,
        detect_every: int = 1,
        batch: int = 1,
        views: int | None = None,
    ) -> None:
        self._detector = detector
        self._extractor = extractor
        self._detect_every = detect_every
        self._batch = batch
        self._views = views
        self._count = 0

    @property
    def about(self) -> dict[str, str]:
        """Names the detector, for the results that depend on it."""
        if self._detector is None:
            return {}
        own_name = getattr(self._detector, "__name__", type(self._detector).__name__)
        return {"detector": str(getattr(self._detector, "name", own_name))}

    @property
    def is_idle(self) -> bool:
        """Whether it leaves every frame as it is."""
        return self._detector is None and self._extractor is None

    def __call__(self, frame: Frame) -> Frame:
        [frame] = self._complete([(self._count, frame)])
        self._count += 1
        return frame

    def stream(self, frames: Iterable[Frame], is_live: bool = False) -> Iterator[Frame]:
        """A live frame does not wait for a batch to fill."""
        numbered = enumerate(frames, self._count)
        while batch := list(islice(numbered, 1 if is_live else self._batch)):
            yield from self._complete(batch)

    def _complete(self, batch: list[tuple[int, Frame]]) -> Iterator[Frame]:
        due = [f for count, f in batch if f.detections is None and count % self._detect_every == 0]
        detections = dict(zip(due, self._detect(due), strict=True)) if due else {}
        for _, frame in batch:
            if detections.get(frame) is not None:
                frame = replace(frame, detections=detections[frame])
            if self._extractor is not None and frame.keypoints is None:
                frame = replace(frame, keypoints=self._extract(self._extractor, frame))
            yield frame

    def _detect(self, frames: list[Frame]) -> Sequence[list[Detections] | None]:
        if self._detector is None:
            return [None] * len(frames)
        views = [frame.views[: self._views] for frame in frames]
        if isinstance(self._detector, Recorded):
            take = self._detector.take
            return [[take(f.index, n) for n in range(len(own))] for f, own in zip(frames, views, strict=True)]
        images = [
            widened(image) if frame.wraps else image
            for frame, own in zip(frames, views, strict=True)
            for image in own
        ]
        found = self._detector(images)
        is_list = isinstance(found, Sequence) and all(isinstance(each, Detections) for each in found)
        if not is_list or len(found) != len(images):
            raise TiepointError("a detector takes a list of images, and must return a Detections for each")
        remaining = iter(found)
        return [
            [
                _once_round(each, frame.size[0]) if frame.wraps else each
                for each in islice(remaining, len(own))
            ]
            for frame, own in zip(frames, views, strict=True)
        ]

    def _extract(self, extractor: AnyExtractor, frame: Frame) -> list[Keypoints]:
        views = frame.views[: self._views]
        if isinstance(extractor, Recorded):
            return [extractor.take(frame.index, view) for view in range(len(views))]
        return [extractor(image) for image in views]


def _once_round(found: Detections, turn_px: int) -> Detections:
    """Of those in a widened full turn, each object once, with its centre in the image itself."""
    x = found.boxes[:, ::2].mean(axis=1)
    inside = replace(found, boxes=found.boxes + np.outer(to_image(x, turn_px), [1, 0, 1, 0]))
    return inside[to_middle(x, turn_px) == 0]
