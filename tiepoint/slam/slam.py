"""Where a camera is, frame by frame."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

from tiepoint.core.camera import Camera
from tiepoint.core.clock import FrameClock
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.methods import Method, MethodTable
from tiepoint.core.perception import Perception
from tiepoint.core.pixels import Size
from tiepoint.core.settings import Settings, check_name
from tiepoint.slam.level import levelled_path, levelled_pose
from tiepoint.slam.masks import Masks
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.results import CameraPath, PoseEstimate
from tiepoint.slam.saved import SavedMap

WORLDS = ("camera", "level")


class SlamMethod(Protocol):
    about: dict[str, Any]

    def step(self, frame: Frame) -> PoseEstimate: ...

    def finish(self) -> CameraPath: ...


@dataclass(frozen=True)
class SlamRow(Method):
    uses_depth: bool = True
    uses_imu: bool = True


METHODS = MethodTable(
    {
        "default": SlamRow(
            "tiepoint.slam.system:KeyframeSlam",
            OdometrySettings,
            ("history", "realtime", "masker", "camera_height", "map", "localise"),
        ),
        "paper": SlamRow(
            "tiepoint.papers.deepca.odometer:DeepCaOdometry",
            Settings,
            ("history", "weights", "device"),
            uses_depth=False,
            uses_imu=False,
        ),
    }
)


class Slam:
    """Locates one camera, a stereo pair or a depth camera, and maps what it sees.

    Args:
        camera: The calibration. Frames with `depth_m` make it a depth camera, and frames with two images
            a pair, which needs `camera.right` and is rectified here. With None, one camera's lens
            is estimated from the footage. With `camera.imu`, the frames' `imu` samples are used too.
        masker: A `Masker`, which keeps what moves out of the poses and the map.
        method: `default`, or `paper` for DeepCA-VO, which needs `weights` and runs on `device`.
        camera_height: Over the road, in metres. It gives one camera its scale.
        map: An earlier path's `map`, or its file. Poses are then in its world, and the new `map` holds both.
        localise: Only find the camera in `map`, and add nothing to it.
        world: `camera` is the first camera's frame. `level` has z up, once an IMU has measured gravity.
        realtime: Mapping, loops and a masker's detector run in threads, so that `step` is prompt. Results
            then depend on timing, and no longer repeat byte for byte.
        history: With False nothing is kept of each frame, so it can run for ever. `finish` has no poses.

    Example:
        >>> import cv2, numpy as np
        >>> wall = cv2.resize(np.random.default_rng(0).integers(0, 256, (60, 90), np.uint8), (360, 240))
        >>> slam = Slam(Camera(fx=300, fy=300, cx=160, cy=120))
        >>> for n in range(4):  # 3 px at 2 m are 2 cm.
        ...     result = slam.step(Frame(n / 30, [wall[:, 3 * n :][:, :320]], np.full((240, 320), 2.0)))
        >>> result.state, round(float(slam.finish().world_from_camera[-1, 0, 3]), 2)
        ('tracked', 0.06)
    """

    def __init__(
        self,
        camera: Camera | None,
        masker: Masks | None = None,
        *,
        method: str = "default",
        settings: OdometrySettings | None = None,
        camera_height: float | None = None,
        map: SavedMap | str | Path | None = None,
        localise: bool = False,
        world: str = "camera",
        realtime: bool = False,
        history: bool = True,
        weights: str | Path | None = None,
        device: str = "auto",
    ) -> None:
        settings = settings or (OdometrySettings(mapping=masker.mapping) if masker else OdometrySettings())
        saved = map if isinstance(map, SavedMap | None) else _read_map(map)
        self._is_level = check_name(world, WORLDS, "world") == "level"
        if self._is_level and not (camera and camera.imu) and not (saved and "gravity" in saved.arrays):
            raise TiepointError(
                "a level `world` needs gravity: give a `camera` with an IMU, or a `map` made with one"
            )
        self._method: SlamMethod = METHODS.make(
            method,
            settings,
            camera,
            masker=masker,
            camera_height=camera_height,
            map=saved,
            localise=localise or None,
            weights=weights,
            **METHODS[method].offered(device=device, history=history, realtime=realtime),
        )
        if realtime and METHODS[method].takes("realtime"):
            from tiepoint.slam.rehearsal import rehearse

            rehearse(
                bool(camera and camera.fisheye),
                bool(camera and camera.right),
                bool(camera and camera.imu),
                bool(masker),
            )
        self._size: Size | None = None
        self._clock = FrameClock()
        if masker and realtime:
            masker.detect_in_background()
        self.perception = masker.perception if masker else Perception()
        self.about: dict[str, Any] = {
            "method": method,
            **self._method.about,
            **(masker.about if masker else {}),
        }

    def step(self, frame: Frame) -> PoseEstimate:
        """The live pose. Frames come in order, and all have one size."""
        self._size = self._size or frame.size
        frame.require_size(self._size)
        self._clock.step(frame.time_s)
        pose = self._method.step(self.perception(frame))
        return levelled_pose(pose) if self._is_level else pose

    def finish(self) -> CameraPath:
        """Every frame's pose, refined against the finished map."""
        if self._size is None:
            raise TiepointError("there is no path before the first frame")
        path = self._method.finish()
        return levelled_path(path) if self._is_level else path


def _read_map(path: str | Path) -> SavedMap:
    """A job knows no files, so the reader is found by its public name."""
    return resolve_name("tiepoint:read_map")(path)
