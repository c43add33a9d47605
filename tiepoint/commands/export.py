"""`tiepoint export` as a function: results in COLMAP's formats, whose first pixel's centre is (0.5, 0.5)."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import Size, size_of
from tiepoint.core.scores import Scores
from tiepoint.io.images import read_image, write_image
from tiepoint.io.outputs import atomic_directory, write_metrics
from tiepoint.io.tables import FrameReader, read_about, read_table, stack
from tiepoint.sources.checks import require_camera
from tiepoint.sources.footage import Footage
from tiepoint.sources.layouts import open_footage

MODEL_IDS = {"SIMPLE_RADIAL": 2, "OPENCV_FISHEYE": 5, "FULL_OPENCV": 6}
_TABLES = """
CREATE TABLE cameras (camera_id INTEGER PRIMARY KEY AUTOINCREMENT, model INTEGER, width INTEGER,
    height INTEGER, params BLOB, prior_focal_length INTEGER);
CREATE TABLE images (image_id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, camera_id INTEGER);
CREATE TABLE keypoints (image_id INTEGER PRIMARY KEY, rows INTEGER, cols INTEGER, data BLOB);
CREATE TABLE matches (pair_id INTEGER PRIMARY KEY, rows INTEGER, cols INTEGER, data BLOB);
"""
_IMAGE_IDS = 2**31 - 1  # A pair's id is the first image's times this, plus the second's.


def export(
    result: str | Path,
    sequence: str | Path,
    output: str | Path,
    *,
    right: str | Path | None = None,
    camera: str | Path | None = None,
) -> dict[str, Any]:
    """Write a result's poses and static keypoints as a text model, or its matches as `database.db`.

    `sequence`, `right` and `camera` are what the job was given. Its frames go into `images`.
    """
    result, footage = Path(result), open_footage(sequence, camera=camera, right=right)
    if Path(output).resolve() == result.resolve():
        raise TiepointError(f"{output}: choose a folder other than the result's own")
    has_poses, has_matches = ((result / f"{name}.parquet").is_file() for name in ("poses", "matches"))
    if has_poses and has_matches:
        raise TiepointError(f"{result}: holds both poses and matches; give each job a folder of its own")
    with atomic_directory(output, "export") as run:
        if has_poses:
            scores = _write_model(result, footage, run)
        elif has_matches and footage.is_stereo:
            scores = _write_database(result, footage, run)
        else:
            raise TiepointError(
                f"{result}: holds neither poses, nor matches of two inputs that were both given"
            )
        return write_metrics(run, scores, {"format": "COLMAP"})


def _write_model(result: Path, footage: Footage, folder: Path) -> Scores:
    """A lost frame's pose is a guess, so it is left out."""
    poses, camera = read_table(result / "poses.parquet", "poses"), require_camera(footage)
    wanted = dict(
        zip(
            poses["frame"][poses["tracked"]].tolist(),
            poses["world_from_camera"][poses["tracked"]],
            strict=True,
        )
    )
    table = result / "keypoints.parquet"
    keypoints, count = FrameReader(table, "keypoints") if table.is_file() else None, 0
    if keypoints and keypoints.about["settings"] != read_about(result / "poses.parquet", "poses")["settings"]:
        keypoints = None  # Another job has put its poses into culling's folder.
    if max(wanted, default=np.inf) >= (footage.count or np.inf):
        raise TiepointError(f"{footage.path}: does not have the frames that {result} tracked")
    (folder / "sparse").mkdir()
    written = 0
    with (folder / "sparse/images.txt").open("w", encoding="utf-8") as file:
        for frame in footage.frames_at(wanted):
            name, camera_from_world = (
                f"{frame.index:06}.png",
                np.linalg.inv(wanted[frame.index].reshape(4, 4)),
            )
            write_image(folder / "images" / name, frame.image)
            pose = [
                *Rotation.from_matrix(camera_from_world[:3, :3]).as_quat(scalar_first=True),
                *camera_from_world[:3, 3],
            ]
            rows = keypoints.take(frame.index) if keypoints else None
            xy = stack(rows, "x", "y")[~rows["dynamic"]] + 0.5 if rows else []
            print(frame.index + 1, *pose, 1, name, file=file)
            print(*(f"{x:.3f} {y:.3f} -1" for x, y in xy), file=file)
            count, written = count + len(xy), written + 1
    if written < len(wanted):
        raise TiepointError(
            f"{footage.path}: has only {written} of the {len(wanted)} frames that {result} tracked"
        )
    model, numbers = _lens(camera, size_of(frame.image))
    (folder / "sparse/cameras.txt").write_text(
        " ".join(map(str, [1, model, *size_of(frame.image), *numbers])) + "\n"
    )
    (folder / "sparse/points3D.txt").touch()
    return {"images": len(wanted), "keypoints": count}


def _write_database(result: Path, footage: Footage, folder: Path) -> Scores:
    frames = np.unique(read_table(result / "matches.parquet", "matches", ["frame"])["frame"]).tolist()
    if max(frames, default=np.inf) >= (footage.count or np.inf):
        raise TiepointError(f"{result}: has no matches in the frames of {footage.path}")
    matches, count = FrameReader(result / "matches.parquet", "matches"), 0
    with closing(sqlite3.connect(folder / "database.db")) as database, database:
        database.executescript(_TABLES)
        for frame, views in _pairs(footage, frames):
            rows = matches.take(frame)
            for view, (image, camera) in enumerate(zip(views, (footage.camera, footage.right), strict=True)):
                number, name, size = 2 * frame + view + 1, f"{frame:06}-{view}.png", size_of(image)
                write_image(folder / "images" / name, image)
                model, numbers = _lens(camera and camera.fitted(size, footage.path), size)
                lens = (
                    view + 1,
                    MODEL_IDS[model],
                    *size,
                    np.array(numbers, "<f8").tobytes(),
                    camera is not None,
                )
                database.execute("INSERT OR IGNORE INTO cameras VALUES (?, ?, ?, ?, ?, ?)", lens)
                database.execute("INSERT INTO images VALUES (?, ?, ?)", (number, name, view + 1))
                xy = (stack(rows, f"x{view}", f"y{view}") + 0.5).astype("<f4")
                database.execute("INSERT INTO keypoints VALUES (?, ?, 2, ?)", (number, len(xy), xy.tobytes()))
            indices = np.arange(len(xy), dtype="<u4").repeat(2).tobytes()
            database.execute(
                "INSERT INTO matches VALUES (?, ?, 2, ?)",
                ((number - 1) * _IMAGE_IDS + number, len(xy), indices),
            )
            count += len(xy)
        if database.execute("SELECT count(*) FROM matches").fetchone()[0] < len(frames):
            raise TiepointError(f"{footage.path}: ends before the matches in {result} do")
    return {"images": 2 * len(frames), "matches": count}


def _pairs(footage: Footage, frames: list[int]) -> Iterable[tuple[int, list[np.ndarray]]]:
    """Two photos may differ in size, which a stereo frame may not."""
    if footage.shots:
        return (
            (n, [read_image(p) for p in (footage.shots[n].image, footage.shots[n].right) if p])
            for n in frames
        )
    return ((frame.index, frame.views) for frame in footage.frames_at(frames))


def _lens(camera: Camera | None, size: Size) -> tuple[str, list[float]]:
    """An unknown camera gets COLMAP's own first guess."""
    if camera is None:
        return "SIMPLE_RADIAL", [1.2 * max(size), size[0] / 2, size[1] / 2, 0]
    numbers = [camera.fx, camera.fy, camera.cx + 0.5, camera.cy + 0.5, *camera.distortion, *[0] * 8]
    return ("OPENCV_FISHEYE", numbers[:8]) if camera.fisheye else ("FULL_OPENCV", numbers[:12])
