"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Annotated, TypedDict

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag


class SourceOptions(TypedDict, total=False):
    """How to read a source. Every command that takes one passes these to `open_source`."""

    frames: Annotated[str | None, Flag("Frames from A up to but not including B.", "A:B")]
    fps: Annotated[float | None, Flag("The rate of frames that have no times.")]
    times: Annotated[str | Path | None, Flag("A file with each frame's time, one on a line.")]
    topics: Annotated[str | None, Flag("A bag's image and depth topics.", "A,B")]
    side_by_side: Annotated[bool, Flag("Each frame holds both views.")]


class Source(ABC):
    """Frames in order, with their calibration. It holds no ground truth.

    A live source yields its frames once. A recording starts again each time that it is iterated.
    """

    name: str
    """For messages. It holds no password."""
    paths: tuple[Path, ...] = ()
    """The files and folders that it was opened from."""
    camera: Camera | None = None
    """At the size of the frames. A stereo source's has `right`. One that is unusable raises when read."""
    camera_height_m: float | None = None
    """Over the road, where a recognised layout states it."""
    view_names: tuple[str, ...] = ("",)
    """A name for each of a frame's images."""
    has_depth: bool = False
    is_live: bool = False
    is_timed: bool = True
    """False where the rate is unknown, and times only count frames at a nominal rate."""
    is_still: bool = False
    """Whether it is one instant's photos."""
    start: int = 0
    """The first frame's index."""
    count: int | None = None
    """How many frames it yields, where that is known without decoding them."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]:
        """Raises `TiepointError` at the first frame that cannot be read, or if there is none."""

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        """Some frames of a recording, in rising order."""
        last = max(indices, default=-1)
        return (frame for frame in takewhile(lambda f: f.index <= last, self) if frame.index in indices)

    def close(self) -> None:  # noqa: B027
        """End a live source's iteration and free its cameras. Any thread may call it."""

    def require_camera(self) -> Camera:
        if self.camera is None:
            raise TiepointError(
                f"{self.name}: its intrinsics are unknown; add a camera.yaml or give `camera`"
            )
        return self.camera
