"""A source's calibration: what the user states, or else what lies in its folder, or else the input's own."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from tiepoint.core.camera import Camera, Imu
from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration import Calibration, calibration_beside, read_calibration
from tiepoint.sources.inertial import ImuRecording


class Calibrations:
    """Only `camera` is read at once, so that a fault in another stops no job that can do without it."""

    def __init__(
        self,
        camera: str | Path | Camera | None,
        paths: Sequence[Path],
        origins: Sequence[str],
        own: Callable[[], Calibration | None],
    ) -> None:
        self._origins = origins
        self._own = own
        self._file = next((p / "camera.yaml" for p in paths[:1] if (p / "camera.yaml").is_file()), None)
        self._given: Calibration | None = None
        if isinstance(camera, Camera):
            self._given = Calibration(camera, imu=camera.imu.model_dump if camera.imu else dict)
        elif camera is not None:
            self._given = read_calibration(camera, origins)

    @property
    def best(self) -> Calibration | None:
        return self._given or self._found

    def of_pair(self, left: Path) -> Camera | None:
        """The calibration that a stereo benchmark keeps for each pair."""
        beside = None if self._given or self._file else calibration_beside(left)
        return beside.camera if beside else None

    def depth_scale(self, of_format: float | None) -> float | None:
        if self._given and (scale := self._given.depth_scale or of_format):
            return scale
        return (self._found and self._found.depth_scale) or of_format

    def imu(self, recording: ImuRecording) -> Imu:
        """Each of its figures comes from the first that states it: a lens's numbers say nothing of it."""
        stated = self._given.imu() if self._given else {}
        if self._file and "camera_from_imu" not in stated:
            stated = read_calibration(self._file, self._origins).imu() | stated
        try:
            values = recording.calibration() | stated
        except TiepointError:
            if "camera_from_imu" not in stated:
                raise
            values = stated
        if "camera_from_imu" not in values:
            raise TiepointError(
                f"{recording.name}: nothing says where the IMU is mounted; give Kalibr's camchain-imucam file"
                " as `camera`, or imu.camera_from_imu in camera.yaml"
            )
        return Imu.parse(values, f"{recording.name}: its calibration")

    @cached_property
    def _found(self) -> Calibration | None:
        return read_calibration(self._file, self._origins) if self._file else self._own()
