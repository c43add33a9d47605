"""A panorama's layers as TIFF files, and its rig as a Hugin project."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile
from scipy.spatial.transform import Rotation

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size
from tiepoint.io.panoramas import quarter_turns, read_metadata
from tiepoint.stitching.results import Layer
from tiepoint.stitching.rig.rig import Rig, RigView, grid_over

PROJECTIONS = {"plane": 0, "cylinder": 1, "sphere": 2}
RECTILINEAR = 0
FULL_FRAME_FISHEYE = 3
POINTS_EACH = 12  # Control points of two photos.
DOTS_PER_INCH = 150
X_POSITION, Y_POSITION, FULL_WIDTH, FULL_HEIGHT = 286, 287, 33300, 33301  # TIFF tags.


def write_layer(path: Path, layer: Layer, canvas: Size, photo: Path) -> None:
    """With its mask as alpha, and its place in the canvas stated as Hugin's `nona` does."""
    rgba = cv2.cvtColor(layer.image, cv2.COLOR_BGR2RGBA)
    tifffile.imwrite(
        path,
        cv2.copyTo(rgba, layer.mask.view(np.uint8)),
        photometric="rgb",
        extrasamples=["unassalpha"],
        compression="zlib",
        compressionargs={"level": 1},
        iccprofile=read_metadata(photo)[0] or None,
        resolution=(DOTS_PER_INCH, DOTS_PER_INCH),
        resolutionunit="inch",
        extratags=[
            (X_POSITION, "2I", 1, (layer.corner[0], DOTS_PER_INCH), True),
            (Y_POSITION, "2I", 1, (layer.corner[1], DOTS_PER_INCH), True),
            (FULL_WIDTH, "I", 1, canvas[0], True),
            (FULL_HEIGHT, "I", 1, canvas[1], True),
        ],
        metadata=None,
    )


def write_project(path: Path, rig: Rig, photos: Sequence[Path], folder: Path) -> None:
    """`photos` are those of the rig's views, and are named from `folder`, where the file will lie.

    Hugin has no local warp and no shear, so control points come too, for its optimiser.
    """
    turns = [quarter_turns(photo) for photo in photos]
    names = [os.path.relpath(photo.resolve(), folder.resolve()) for photo in photos]
    if odd := [name for name in names if set(name) & set('"\r\n')]:
        raise TiepointError(f"{odd[0]!r}: a Hugin project cannot hold a name with a quote or a line break")
    lines = ["# hugin project file", "#hugin_ptoversion 2", _panorama_line(rig), "m i0"]
    lines += [
        f'{_image_line(view, own)} n"{name}"' for view, own, name in zip(rig.views, turns, names, strict=True)
    ]
    lines += [f"v y{place} p{place} r{place}" for place in range(1, len(photos))]
    lines += _control_points(rig, turns)
    path.write_text("\n".join(lines) + "\n", "utf-8", "surrogateescape")


def _panorama_line(rig: Rig) -> str:
    """Hugin's canvas is centred on the rig's axis, so ours is a crop of it."""
    centre = np.add(rig.centre, 0.5)
    half = np.ceil(np.maximum(centre, rig.size - centre) - 1e-3)
    if rig.turn_px:
        half[0] = min(half[0], round(rig.turn_px / 2))
    angle = half[0] / rig.focal_px
    across_deg = min(2 * np.degrees(angle if rig.turn_px else np.arctan(angle)), 360)
    left, top = np.rint(half - centre).clip(0).astype(int)
    width, height = 2 * half.astype(int)
    crop = f"{left},{min(left + rig.size[0], width)},{top},{min(top + rig.size[1], height)}"
    canvas = f"f{PROJECTIONS[rig.projection]} w{width} h{height} v{across_deg:.6f} S{crop}"
    return f'p {canvas} n"TIFF_m c:LZW r:CROP"'


def _image_line(view: RigView, turns: int) -> str:
    """Hugin reads a photo as stored, before EXIF's `turns`. Its radii are in halves of the shorter side."""
    camera = view.camera
    width, height = view.size[:: -1 if turns % 2 else 1]
    unit_px = min(view.size) / 2
    radii = np.append(1, np.linspace(0.1, np.hypot(*view.size) / 2 / unit_px, 20))
    rays = camera.bearings(np.outer(radii * unit_px, [1, 0]) + np.array([camera.cx, camera.cy]))
    angles = np.arctan2(np.hypot(rays[:, 0], rays[:, 1]), rays[:, 2])
    ideal = angles if camera.fisheye else np.tan(angles)
    focal_px = unit_px / ideal[0]  # Its distortion leaves a radius of 1 where it is.
    ideal = ideal / ideal[0]
    a, b, c = np.linalg.lstsq(ideal[:, None] ** [4, 3, 2] - ideal[:, None], radii - ideal)[0]
    half = width / 2 / focal_px
    across_deg = 2 * np.degrees(half if camera.fisheye else np.arctan(half))
    d, e = _stored(np.array([camera.cx, camera.cy]), view.size, turns) - np.array([width - 1, height - 1]) / 2
    left, _, right = np.linalg.svd(view.rig_from_camera)
    rotation = Rotation.from_matrix(left @ right) * Rotation.from_euler("z", 90 * turns, degrees=True)
    yaw, pitch, roll = rotation.as_euler("YXZ", degrees=True)
    values = {"v": across_deg, "y": yaw, "p": pitch, "r": roll, "a": a, "b": b, "c": c, "d": d, "e": e}
    lens = FULL_FRAME_FISHEYE if camera.fisheye else RECTILINEAR
    return f"i w{width} h{height} f{lens} " + " ".join(f"{key}{value:.6f}" for key, value in values.items())


def _control_points(rig: Rig, turns: Sequence[int]) -> list[str]:
    lines = []
    for a, first in enumerate(rig.views):
        own = grid_over(first.size)[::7]
        placed = rig.to_panorama(first, own)
        for b, second in enumerate(rig.views[:a]):
            other = rig.to_view(second, placed)
            shared = np.flatnonzero(((other > 0) & (other < np.subtract(second.size, 1))).all(axis=1))
            for point in shared[:: len(shared) // POINTS_EACH + 1]:
                x, y = _stored(own[point], first.size, turns[a])
                other_x, other_y = _stored(other[point], second.size, turns[b])
                lines.append(f"c n{a} N{b} x{x:.2f} y{y:.2f} X{other_x:.2f} Y{other_y:.2f} t0")
    return lines


def _stored(xy: np.ndarray, size: Size, turns: int) -> np.ndarray:
    """A pixel of the photo as it is shown, in the photo before its clockwise quarter `turns`."""
    for _ in range(turns):
        xy = np.array([xy[1], size[0] - 1 - xy[0]])
        size = size[::-1]
    return xy
