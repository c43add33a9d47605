"""`tiepoint export` as a function: results in COLMAP's formats."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Unpack

import cv2
import numpy as np

from tiepoint.commands.options import (
    CameraOption,
    Output,
)
from tiepoint.commands.runner import running
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag
from tiepoint.core.pixels import Size, size_of
from tiepoint.core.poses import transform
from tiepoint.core.scores import Scores
from tiepoint.io.colmap import NO_POINT, MatchedView, ModelImage, write_database, write_model
from tiepoint.io.images import decode_image, is_image, write_image
from tiepoint.io.maps import MAP_FILE, read_map
from tiepoint.io.slam import mask_name
from tiepoint.io.tables import FrameReader, read_about, read_table, stack
from tiepoint.slam.map import FARTHEST, NO_FRAME
from tiepoint.slam.saved import SavedMap
from tiepoint.sources.addresses import refuse_addresses
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.factory import open_source

MOST_ERROR_PX = 1.5
Seen = tuple[np.ndarray, np.ndarray, np.ndarray]
"""One image's pixels, their points' rows and their errors, as `ModelImage` holds them."""


def export(
    result: Annotated[str | Path, Flag("The folder that cull, odometry, match or register wrote.")],
    sequence: Annotated[str | Path, Flag("What it was run on.")],
    output: Output,
    *,
    right: Annotated[
        str | Path | None, Flag("The second input of match or register.", is_positional=True)
    ] = None,
    camera: CameraOption = None,
    keyframes: Annotated[bool, Flag("Only the keyframes, not every tracked frame.")] = False,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Write a result's poses and map as a text model, or its matches as `database.db`, with their `images`.

    `sequence`, `right`, `camera` and `reading` are what the job was given.

    Example: tiepoint export out/cull office -o out/colmap
    """
    result = Path(result)
    if Path(output).resolve() == result.resolve():
        raise TiepointError(f"{output}: choose a folder other than the result's own")
    if not result.is_dir():
        refuse_addresses(result)
        raise TiepointError(
            f"{result}: {'is a file; give its folder' if result.exists() else 'no such folder'}"
        )
    has_poses, has_matches = ((result / f"{name}.parquet").exists() for name in ("poses", "matches"))
    if has_poses and has_matches:
        raise TiepointError(f"{result}: holds both poses and matches; give each job a folder of its own")
    if right and not camera and is_image(Path(right)):
        source = open_source(
            [sequence, right]
        )  # Two photos may differ in size, which a stereo frame may not.
    else:
        source = open_source(sequence, right, camera=camera, reads_depth=False, reads_imu=False, **reading)
    if not has_poses and not (has_matches and len(source.view_names) == 2):
        raise TiepointError(f"{result}: holds neither poses, nor matches of two inputs that were both given")
    writes = (
        ["sparse/cameras.txt", "sparse/images.txt", "sparse/points3D.txt"] if has_poses else ["database.db"]
    )
    with running(output, "export", [result, *source.paths], writes) as run:
        if has_poses:
            scores = _export_poses(result, source, run.folder, keyframes)
        else:
            scores = _export_matches(result, source, run.folder)
        return run.report(scores, {"format": "COLMAP"})


def _export_poses(result: Path, source: Source, folder: Path, keyframes_only: bool) -> Scores:
    """A pose that is not `tracked` is a guess, so it is left out."""
    poses = read_table(result / "poses.parquet", "poses")
    about = read_about(result / "poses.parquet", "poses")
    # Another job may have put its poses among an earlier one's files.
    table = result / "keypoints.parquet"
    is_culled = table.is_file() and read_about(table, "keypoints")["settings"] == about["settings"]
    keypoints = FrameReader(table, "keypoints") if is_culled else None
    saved = read_map(result) if (result / MAP_FILE).is_file() and "camera" in about else None
    is_wanted = poses["tracked"]
    if keyframes_only:
        if saved is None:
            raise TiepointError(f"{result}: has no {MAP_FILE}, so it has no keyframes")
        is_wanted = is_wanted & np.isin(np.arange(len(is_wanted)), saved.arrays["frames"])
    rows = dict(zip(poses["frame"][is_wanted].tolist(), np.flatnonzero(is_wanted).tolist(), strict=True))
    size = next(_frames(source, list(rows)[:1], result)).size
    camera = (
        Camera.parse(about["camera"], result).fitted(size, source.name) if saved else source.require_camera()
    )
    pinhole = Camera(fx=camera.fx, fy=camera.fy, cx=camera.cx, cy=camera.cy)
    grid = np.indices(size[::-1])[::-1].reshape(2, -1).T
    raw_xy = camera.project(pinhole.lift(grid, np.ones(len(grid)))).reshape(*size[::-1], 2).astype(np.float32)
    by_row = poses["world_from_camera"].reshape(-1, 4, 4)
    tracks = _tracks(saved, by_row, pinhole, size) if saved else {}
    counts = []

    def images() -> Iterator[ModelImage]:
        for frame in _frames(source, list(rows), result):
            name = f"{frame.index:06}.png"
            write_image(folder / "images" / name, cv2.remap(frame.image, raw_xy, None, cv2.INTER_LINEAR))
            if keypoints and (mask := result / "masks" / mask_name(frame)).is_file():
                usable = cv2.remap(decode_image(mask, cv2.IMREAD_GRAYSCALE), raw_xy, None, cv2.INTER_NEAREST)
                write_image(folder / "masks" / f"{name}.png", usable)
            row = rows[frame.index]
            parts = [tracks.get(row, _no_points(np.empty((0, 2))))]
            if keypoints:
                own = keypoints.take(frame.index)
                xy = camera.undistort(stack(own, "x", "y")[~own["dynamic"]])
                parts.insert(0, _no_points(xy[_is_shown(xy, size)]))
            xy, point_rows, errors_px = map(np.concatenate, zip(*parts, strict=True))
            counts.append(len(xy))
            yield ModelImage(frame.index + 1, name, by_row[row], xy, point_rows, errors_px)

    points, colours = (saved.arrays[name] if saved else np.empty((0, 3)) for name in ("points", "colours"))
    written = write_model(folder / "sparse", pinhole, size, images(), points, colours)
    return {"images": len(rows), "keypoints": sum(counts), "points": written}


def _no_points(xy: np.ndarray) -> Seen:
    return xy, np.full(len(xy), NO_POINT), np.zeros(len(xy))


def _is_shown(xy: np.ndarray, size: Size) -> np.ndarray:
    return np.minimum(xy, np.subtract(size, 1) - xy).min(axis=1) >= 0


def _tracks(saved: SavedMap, world_from_camera: np.ndarray, pinhole: Camera, size: Size) -> dict[int, Seen]:
    """For each keyframe's row among the poses, the landmarks that a pinhole explains there and in another."""
    arrays = saved.arrays
    starts = np.searchsorted(arrays["seen_by"], np.arange(len(arrays["frames"]) + 1))
    tracks = {}
    counts = np.zeros(len(arrays["points"]), int)
    for number in np.flatnonzero(arrays["frames"] != NO_FRAME):
        row = int(arrays["frames"][number])
        ids, measured = (
            arrays[name][starts[number] : starts[number + 1]] for name in ("seen_ids", "measured")
        )
        camera_from_world = np.linalg.inv(world_from_camera[row])
        camera_from_keyframe = (
            camera_from_world @ arrays["world_from_camera"][number]
        )  # A pair's is rectified.
        xy = pinhole.project(
            saved.camera.lift(measured[:, :2], np.ones(len(ids))) @ camera_from_keyframe[:3, :3].T
        )
        errors_px = np.linalg.norm(
            xy - pinhole.project(transform(camera_from_world, arrays["points"][ids])), axis=1
        )
        fits = (errors_px < MOST_ERROR_PX) & _is_shown(xy, size)
        distances = np.linalg.norm(arrays["points"][ids] - world_from_camera[row, :3, 3], axis=1)
        fits &= distances < FARTHEST * arrays["depths"][number]
        tracks[row] = xy[fits], ids[fits], errors_px[fits]
        counts[ids[fits]] += 1
    return {row: (xy, np.where(counts[ids] > 1, ids, NO_POINT), px) for row, (xy, ids, px) in tracks.items()}


def _export_matches(result: Path, source: Source, folder: Path) -> Scores:
    numbers = read_table(result / "matches.parquet", "matches", ["frame"])["frame"]
    frames = np.unique(numbers).tolist()
    matches = FrameReader(result / "matches.parquet", "matches")

    def views(frame: Frame) -> Iterator[MatchedView]:
        rows = matches.take(frame.index)
        left = source.camera or frame.camera
        for view, (image, camera) in enumerate(zip(frame.views, (left, left and left.right), strict=True)):
            name = f"{frame.index:06}-{view}.png"
            write_image(folder / "images" / name, image)
            yield MatchedView(name, size_of(image), camera, stack(rows, f"x{view}", f"y{view}"))

    write_database(folder / "database.db", (list(views(frame)) for frame in _frames(source, frames, result)))
    return {"images": 2 * len(frames), "matches": len(numbers)}


def _frames(source: Source, indices: list[int], result: Path) -> Iterator[Frame]:
    if not indices:
        raise TiepointError(f"{result}: has no tracked pose or match to export")
    last = None
    for frame in source.frames_at(set(indices)):
        last = frame.index
        yield frame
    if last != indices[-1]:
        raise TiepointError(f"{source.name}: does not have the frames that {result} is of")
