"""A camera's intrinsics: a pinhole or a fisheye, with OpenCV's distortion models."""

from functools import lru_cache
from typing import Self

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size
from tiepoint.core.settings import Settings

NOWHERE = -1000.0
_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-3)
LONGEST_BASELINE_M = 5.0
FARTHEST_OFF_CENTRE = 0.1  # Of the image, along either axis.
RESIZED_LOG = 0.075  # A principal point this far from the middle along both axes shows another image size.
LONGEST_LEVER_M = 10.0  # Between a camera and its IMU.
Vector = tuple[float, float, float]
Row = tuple[float, float, float, float]


def _is_unset(value: object) -> bool:
    return value is None


class Imu(Settings):
    """An inertial sensor that is fixed to a camera. The noise figures are continuous-time densities.

    Their defaults suit a common MEMS part on a moving platform.

    Example:
        >>> camera = Camera(fx=700, fy=700, cx=320, cy=240, imu=Imu(camera_from_imu=np.eye(4).tolist()))
        >>> camera.imu.time_offset_s
        0.0
    """

    camera_from_imu: tuple[Row, Row, Row, Row]
    """The IMU's pose in the first camera's own, unrectified frame: Kalibr's `T_cam_imu`."""
    gyro_noise: PositiveFloat = 2e-4
    """In rad/s/√Hz."""
    accel_noise: PositiveFloat = 2e-3
    """In m/s²/√Hz."""
    gyro_walk: PositiveFloat = 2e-5
    """How fast the gyroscope's bias wanders, in rad/s²/√Hz."""
    accel_walk: PositiveFloat = 3e-3
    """The same for the accelerometer, in m/s³/√Hz."""
    time_offset_s: float = Field(default=0.0, ge=-1, le=1)
    """The IMU's clock less the camera's: Kalibr's `timeshift_cam_imu`."""

    @field_validator("camera_from_imu")
    @classmethod
    def _is_rigid(cls, rows: tuple[Row, Row, Row, Row]) -> tuple[Row, Row, Row, Row]:
        pose = np.array(rows)
        rotation = pose[:3, :3]
        is_rotation = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) and np.linalg.det(rotation) > 0
        if not is_rotation or not np.allclose(pose[3], [0, 0, 0, 1]):
            raise ValueError("must hold a rotation and a translation, above a last row of 0, 0, 0, 1")
        if (lever_m := np.linalg.norm(pose[:3, 3])) > LONGEST_LEVER_M:
            raise ValueError(f"puts the IMU {lever_m:g} m from the camera; give it in metres")
        return rows


class Camera(Settings):
    """One camera's intrinsics in pixels or, with `right`, a stereo pair.

    `distortion` is OpenCV's k1, k2, p1, p2, k3... for a pinhole, and k1 to k4 for a fisheye.

    Example:
        >>> lens = {"fx": 700, "fy": 700, "cx": 320, "cy": 240}
        >>> pair = Camera(**lens, right=Camera(**lens, translation_m=(-0.12, 0, 0)))
        >>> pair.project(np.array([[1.0, 0, 10]])).tolist()
        [[390.0, 240.0]]
    """

    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    size: tuple[PositiveInt, PositiveInt] | None = None
    """The width and height at which it was calibrated."""
    readout_s: float | None = Field(default=None, ge=0, le=0.1, exclude_if=_is_unset)
    """How long a rolling shutter takes from the top row to the bottom one: 0 if global, None if unknown."""
    right: "Camera | None" = Field(default=None, exclude_if=_is_unset)
    """A pair's second camera, which must have `translation_m`."""
    rotation: Vector | None = Field(default=None, exclude_if=_is_unset)
    translation_m: Vector | None = Field(default=None, exclude_if=_is_unset)
    """Of a pair's second camera: with `rotation`, a vector in radians, OpenCV's R and T."""
    imu: Imu | None = Field(default=None, exclude_if=_is_unset)
    """With it, `Slam` uses the frames' `imu` samples."""

    @field_validator("right")
    @classmethod
    def _lies_to_the_right(cls, right: "Camera | None") -> "Camera | None":
        if right is None:
            return None
        if right.translation_m is None:
            raise ValueError("needs translation_m, such as [-0.12, 0, 0] for a baseline of 12 cm")
        baseline_m = np.linalg.norm(right.translation_m)
        if baseline_m > LONGEST_BASELINE_M:
            raise ValueError(f"puts the cameras {baseline_m:g} m apart; give it in metres")
        if not baseline_m:
            raise ValueError("puts both cameras in one place, with no baseline")
        if abs(right.translation_m[1]) > 0.7 * baseline_m:
            raise ValueError(
                "puts one camera above the other; turn a vertical rig's images a quarter, and calibrate those"
            )
        if not right.translation_m[0] < -0.7 * baseline_m:
            raise ValueError("does not put the second camera to the right of the first; are they swapped?")
        return right

    @model_validator(mode="after")
    def _known_model(self) -> Self:
        if len(self.distortion) not in ((0, 4) if self.fisheye else (0, 4, 5, 8)):
            raise ValueError("distortion takes 4, 5 or 8 coefficients, and 4 for a fisheye")
        return self

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def describe(self) -> str:
        """The lens model, and a pair's baseline, in one line.

        Example:
            >>> Camera(fx=700, fy=700, cx=320, cy=240).describe()
            'pinhole without distortion, focal length 700.0 px'
        """
        model = "pinhole without distortion"
        if self.fisheye:
            model = "fisheye (equidistant)"
        elif any(self.distortion):
            model = f"pinhole with {len(self.distortion)} radial-tangential coefficients"
        line = f"{model}, focal length {self.fx:.1f} px"
        if self.right and self.right.translation_m:
            line += f", baseline {np.linalg.norm(self.right.translation_m):.4f} m"
        return line

    def resized(self, old: Size, new: Size) -> Self:
        across, down = np.divide(new, old).tolist()
        centre = {"cx": (self.cx + 0.5) * across - 0.5, "cy": (self.cy + 0.5) * down - 0.5}
        right = self.right and self.right.resized(old, new)
        return self.changed(fx=self.fx * across, fy=self.fy * down, size=new, right=right, **centre)

    def fitted(self, size: Size, source: object) -> Self:
        """For images of `size`, which may be the calibrated ones scaled, but not cropped."""
        width, height = size
        if self.size is None:
            self._check_principal_point(size, source)
            camera = self
        elif np.abs(np.subtract(self.size, size)).max() <= 1:  # Video codecs trim or pad an odd side.
            camera = self.changed(size=size)
        elif abs(self.size[0] * height / (self.size[1] * width) - 1) <= 0.01:
            camera = self.resized(self.size, size)
        else:
            raise TiepointError(
                f"{source}: is {width}x{height}, but the calibration is for {self.size[0]}x{self.size[1]}"
            )
        if self.right is None:
            return camera
        right = self.right.changed(size=self.right.size or self.size)
        return camera.model_copy(update={"right": right.fitted(size, source)})

    def suits_better(self, size: Size, other: Size) -> bool:
        """Whether it is for images of the first shape, by its stated size or else its principal point."""
        width, height = self.size or (2 * self.cx, size[1])
        return abs(width / height - size[0] / size[1]) < abs(width / height - other[0] / other[1])

    def _check_principal_point(self, size: Size, source: object) -> None:
        """Where no size is stated, only the principal point can show that the images were resized."""
        shares = np.array([self.cx + 0.5, self.cy + 0.5]) / size
        if np.all(np.abs(shares - 0.5) < FARTHEST_OFF_CENTRE):
            offsets = np.log(2 * shares)
            if offsets.min() < RESIZED_LOG and offsets.max() > -RESIZED_LOG:
                return
        raise TiepointError(
            f"{source}: cx {self.cx:g} and cy {self.cy:g} do not fit its {size[0]}x{size[1]} images; state"
            " the size that they were calibrated at, as FX,FY,CX,CY,WIDTH,HEIGHT or as size in camera.yaml"
        )

    def bearings(self, xy: np.ndarray) -> np.ndarray:
        """Pixels (N, 2) as unit vectors (N, 3) in the camera's frame."""
        if not self.fisheye:
            rays = self.lift(self.undistort(xy), np.ones(len(xy)))
            return rays / np.linalg.norm(rays, axis=1, keepdims=True)
        offsets = (xy - [self.cx, self.cy]) / [self.fx, self.fy]
        radii = np.maximum(np.hypot(*offsets.T), 1e-12)
        angles = np.interp(radii, *_radii_and_angles(self.distortion, fisheye=True))
        return np.column_stack([offsets * (np.sin(angles) / radii)[:, None], np.cos(angles)])

    def undistort(self, xy: np.ndarray) -> np.ndarray:
        """Where pixels (N, 2) would lie in a pinhole without distortion."""
        xy = xy.astype(np.float64)
        if self.fisheye:
            rays = self.bearings(xy)
            return rays[:, :2] / rays[:, 2:].clip(0.05) * [self.fx, self.fy] + [self.cx, self.cy]
        if not any(self.distortion) or not len(xy):
            return xy
        ideal = cv2.undistortPoints(
            xy[:, None], self.matrix, np.array(self.distortion), P=self.matrix, criteria=_EXACT
        )
        return ideal.reshape(-1, 2)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) in the camera's frame as pixels (..., 2) of the real, distorted image.

        Those behind the camera, or so far out that the lens model folds back, go to `NOWHERE`.
        """
        from tiepoint.geometry import lens

        flat = np.ascontiguousarray(points, np.result_type(points, np.float32)).reshape(-1, 3)
        widest_rad = _radii_and_angles(self.distortion, self.fisheye)[1][-1]
        numbers = np.array([self.fx, self.fy, self.cx, self.cy, *self.distortion, *[0] * 8][:12], flat.dtype)
        through = lens.through_fisheye if self.fisheye else lens.through_pinhole
        return through(flat, numbers, widest_rad, NOWHERE).reshape(*points.shape[:-1], 2)

    def lift(self, ideal_xy: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
        """Undistorted pixels (N, 2) and their depths as points (N, 3) in the camera's frame."""
        rays = (ideal_xy - [self.cx, self.cy]) / [self.fx, self.fy]
        return np.column_stack([rays * depth_m[:, None], depth_m])


@lru_cache(64)
def _radii_and_angles(distortion: tuple[float, ...], fisheye: bool) -> tuple[np.ndarray, np.ndarray]:
    """Distances from the image's centre in focal lengths, and from the axis, for as far as both grow."""
    k = (*distortion, *[0] * 8)
    angles = np.linspace(0, 2.2 if fisheye else 1.4, 2000)
    plain = angles if fisheye else np.tan(angles)
    above, below = (k[:4], ()) if fisheye else ((k[0], k[1], k[4]), k[5:8])
    radii = plain * np.polyval([*above[::-1], 1], plain**2) / np.polyval([*below[::-1], 1], plain**2)
    count = np.append(np.diff(radii) > 0, False).argmin() + 1
    return radii[:count], angles[:count]
