"""Footage as a table, so that stages need no knowledge of benchmarks' layouts."""

from pathlib import Path

from tiepoint.core.camera import Camera
from tiepoint.io.tables import TableWriter, read_about, read_table
from tiepoint.io.video import read_video
from tiepoint.sources.footage import Footage, Shot

_FILES = ("image", "depth", "right")


def write_footage(path: Path, footage: Footage) -> None:
    """List every frame; the span to use is kept in the metadata."""
    about = {
        "path": footage.path.as_posix(),
        "video": footage.shots is None,
        "camera": footage.camera.model_dump() if footage.camera else None,
        "right": footage.right.model_dump() if footage.right else None,
        "depth_scale": footage.depth_scale,
        "height_m": footage.height_m,
        "span": footage.span,
    }
    shots = footage.shots or [Shot(time, footage.path) for time, _ in read_video(footage.path)]
    files = {name: [getattr(shot, name) for shot in shots] for name in _FILES}
    with TableWriter(path, "frames", about) as table:
        table.add(
            frame=list(range(len(shots))),
            time=[shot.time for shot in shots],
            **{name: [file and file.as_posix() for file in column] for name, column in files.items()},
        )


def read_footage(path: Path) -> Footage:
    about, rows = read_about(path, "frames"), read_table(path, "frames")
    shots = tuple(
        Shot(float(time), Path(image), depth and Path(depth), right and Path(right))
        for time, image, depth, right in zip(rows["time"], *(rows[name] for name in _FILES), strict=True)
    )
    camera = Camera(**about["camera"]) if about["camera"] else None
    start, stop = about["span"]
    right = Camera(**about["right"]) if about["right"] else None
    listed = None if about["video"] else shots
    return Footage(
        Path(about["path"]),
        listed,
        camera,
        about["depth_scale"],
        (start, stop),
        right,
        height_m=about["height_m"],
    )
