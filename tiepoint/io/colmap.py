"""COLMAP's text model and its database. Its first pixel's centre is (0.5, 0.5)."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size

NO_POINT = -1


@dataclass(frozen=True)
class ModelImage:
    """Pixels (N, 2), the row of each one's 3D point or `NO_POINT`, and its reprojection error."""

    number: int
    name: str
    world_from_camera: np.ndarray
    xy: np.ndarray
    point_rows: np.ndarray
    errors_px: np.ndarray


@dataclass(frozen=True)
class MatchedView:
    """One image of a pair, with its ends (N, 2) of the matches."""

    name: str
    size: Size
    camera: Camera | None
    xy: np.ndarray


def write_model(
    folder: Path,
    pinhole: Camera,
    size: Size,
    images: Iterable[ModelImage],
    points: np.ndarray,
    colours_bgr: np.ndarray,
    seeds: int = 0,
) -> int:
    """Returns how many points it wrote: those that have a track, and the last `seeds`, which need none."""
    folder.mkdir()
    lens = [1, "PINHOLE", *size, pinhole.fx, pinhole.fy, pinhole.cx + 0.5, pinhole.cy + 0.5]
    (folder / "cameras.txt").write_text(" ".join(map(str, lens)) + "\n")
    tracks: dict[int, list[tuple[str, float]]] = {}
    with (folder / "images.txt").open("w", encoding="utf-8") as file:
        for image in images:
            pose = np.linalg.inv(image.world_from_camera)
            quaternion_wxyz = Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)
            print(image.number, *quaternion_wxyz, *pose[:3, 3], 1, image.name, file=file)
            rows = image.point_rows.tolist()
            print(
                *(f"{x:.3f} {y:.3f} {row}" for (x, y), row in zip(image.xy + 0.5, rows, strict=True)),
                file=file,
            )
            for index in np.flatnonzero(image.point_rows != NO_POINT):
                tracks.setdefault(rows[index], []).append((f"{image.number} {index}", image.errors_px[index]))
    with (folder / "points3D.txt").open("w") as file:
        for row, track in sorted(tracks.items()):
            entries, errors_px = zip(*track, strict=True)
            print(
                row, *points[row], *colours_bgr[row, ::-1], f"{np.mean(errors_px):.3f}", *entries, file=file
            )
        for row in range(len(points) - seeds, len(points)):
            print(row, *points[row], *colours_bgr[row, ::-1], 0, file=file)
    return len(tracks) + seeds


def write_database(path: Path, pairs: Iterable[list[MatchedView]]) -> None:
    try:
        import pycolmap
    except ImportError:
        raise TiepointError("COLMAP's database needs pycolmap: pip install 'tiepoint[colmap]'") from None
    cameras: list[int] = []
    with closing(pycolmap.Database.open(path)) as database:
        for pair in pairs:
            cameras = cameras or [database.write_camera(pycolmap.Camera(**_lens(view))) for view in pair]
            numbers = []
            for view, camera in zip(pair, cameras, strict=True):
                numbers.append(database.write_image(pycolmap.Image(name=view.name, camera_id=camera)))
                database.write_keypoints(numbers[-1], (view.xy + 0.5).astype(np.float32))
            database.write_matches(
                numbers[0], numbers[1], np.arange(len(view.xy), dtype=np.uint32).repeat(2).reshape(-1, 2)
            )


def _lens(view: MatchedView) -> dict[str, object]:
    """An unknown camera gets COLMAP's own first guess."""
    camera = view.camera
    width, height = view.size
    if camera is None:
        model = "SIMPLE_RADIAL"
        numbers = [1.2 * max(width, height), width / 2, height / 2, 0]
    else:
        numbers = [camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5, *camera.distortion, *[0] * 8]
        model, numbers = ("OPENCV_FISHEYE", numbers[:8]) if camera.fisheye else ("FULL_OPENCV", numbers[:12])
    return {
        "model": model,
        "width": width,
        "height": height,
        "params": numbers,
        "has_prior_focal_length": bool(camera),
    }
