"""`tiepoint export` as a function: results in COLMAP's formats."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Unpack

import cv2
import numpy as np

from tiepoint.commands.export_tracks import NO_SIGHTINGS, LandmarkFinder, Sightings, is_shown
from tiepoint.commands.options import (
    CameraOption,
    Output,
)
from tiepoint.commands.runner import running
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag
from tiepoint.core.pixels import size_of
from tiepoint.core.scores import Scores
from tiepoint.io.colmap import NO_POINT, MatchedView, ModelImage, write_database, write_model
from tiepoint.io.fingerprints import Fingerprint, contradicts
from tiepoint.io.images import decode_image, is_image, write_image
from tiepoint.io.maps import MAP_FILE, read_map
from tiepoint.io.meshes import MESH_FILE, read_mesh
from tiepoint.io.outputs import METRICS, read_json
from tiepoint.io.slam import mask_name
from tiepoint.io.tables import FrameReader, read_about, read_table, stack
from tiepoint.sources.addresses import refuse_addresses
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.factory import open_source

MOST_SEEDS = 300_000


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
    dense: Annotated[bool, Flag("Also seed the points from the result's mesh.ply.")] = False,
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
    if dense and not (result / MESH_FILE).is_file():
        raise TiepointError(f"{result}: has no {MESH_FILE}; run odometry or cull with `dense`")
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
            scores = _export_poses(result, source, run.folder, keyframes, dense)
        else:
            scores = _export_matches(result, source, run.folder)
        return run.report(scores, {"format": "COLMAP"})


def _export_poses(result: Path, source: Source, folder: Path, keyframes_only: bool, dense: bool) -> Scores:
    """A pose that is not `tracked` is a guess, so it is left out."""
    seeds, seed_colours = _seeds(result) if dense else (np.empty((0, 3)), np.empty((0, 3), np.uint8))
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
    names = {row: f"{frame:06}.png" for frame, row in rows.items()}
    for frame in _frames(source, list(rows), result):
        name = names[rows[frame.index]]
        write_image(folder / "images" / name, cv2.remap(frame.image, raw_xy, None, cv2.INTER_LINEAR))
        if keypoints and (mask := result / "masks" / mask_name(frame)).is_file():
            usable = cv2.remap(decode_image(mask, cv2.IMREAD_GRAYSCALE), raw_xy, None, cv2.INTER_NEAREST)
            write_image(folder / "masks" / f"{name}.png", usable)

    @lru_cache(2)
    def read_grey(row: int) -> np.ndarray:
        return decode_image(folder / "images" / names[row], cv2.IMREAD_GRAYSCALE)

    tracks = LandmarkFinder(saved, by_row, pinhole, size).find(list(names), read_grey) if saved else {}
    counts = []

    def images() -> Iterator[ModelImage]:
        for frame, row in rows.items():
            parts = [tracks.get(row, NO_SIGHTINGS)]
            if keypoints:
                own = keypoints.take(frame)
                xy = camera.undistort(stack(own, "x", "y")[~own["dynamic"]])
                xy = xy[is_shown(xy, size)]
                parts.insert(0, Sightings(xy, np.full(len(xy), NO_POINT), np.zeros(len(xy))))
            xy, point_rows, errors_px = map(np.concatenate, zip(*parts, strict=True))
            counts.append(len(xy))
            yield ModelImage(frame + 1, names[row], by_row[row], xy, point_rows, errors_px)

    points, colours = (saved.arrays[name] if saved else np.empty((0, 3)) for name in ("points", "colours"))
    points, colours = np.vstack([points, seeds]), np.vstack([colours, seed_colours]).astype(np.uint8)
    written = write_model(folder / "sparse", pinhole, size, images(), points, colours, len(seeds))
    observing = sum(len(each.ids) > 0 for each in tracks.values())
    return {"images": len(rows), "images_with_points": observing, "keypoints": sum(counts), "points": written}


def _seeds(result: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and their colours, drawn at random: a stride would leave stripes."""
    mesh = read_mesh(result / MESH_FILE)
    rows = np.sort(np.random.default_rng(0).permutation(len(mesh.vertices))[:MOST_SEEDS])
    return mesh.vertices[rows], mesh.colours[rows]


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
    fingerprint = _fingerprint(result)
    wanted = set(indices)
    for frame in source.frames_at(wanted | {int(number) for number in fingerprint}):
        if contradicts(frame, fingerprint):
            raise TiepointError(
                f"{source.name}: is not the footage that {result} was run on: frame {frame.index} differs"
            )
        if frame.index in wanted:
            wanted.remove(frame.index)
            yield frame
    if wanted:
        raise TiepointError(f"{source.name}: does not have the frames that {result} is of")


def _fingerprint(result: Path) -> Fingerprint:
    """Empty for a live run's result, and for those of earlier releases."""
    path = result / METRICS
    return read_json(path).get("fingerprint", {}) if path.is_file() else {}
