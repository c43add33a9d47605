"""tiepoint's defaults, called as a user would call them. Each imports only its own job."""

import os
from pathlib import Path

import numpy as np

from benchmarks.timing import measure
from tiepoint.detectors.base import DEFAULT_MODEL


def cull(source: Path, output: Path, limit: int | None, detector: str = "") -> int:
    from tiepoint.commands.cull import cull as run
    from tiepoint.masking.settings import CullSettings

    model = detector or str(Path(os.environ["TIEPOINT_DATA"], "models/yolox-nano/yolox_nano.onnx"))
    settings = CullSettings().changed(detector={"model": model})
    return int(run(source, output, settings=settings, frames=_span(limit))["scores"]["frames"])


def cull_detr(source: Path, output: Path, limit: int | None) -> int:
    return cull(source, output, limit, DEFAULT_MODEL)


def match(source: Path, output: Path, limit: int | None) -> int:
    """With the detections in the folder's `detections.parquet`."""
    from tiepoint.commands.match import match as run
    from tiepoint.io.detections import recorded_detections

    detector = recorded_detections(source / "detections.parquet")
    return int(run(source, None, output, detector=detector, frames=_span(limit))["scores"]["pairs"])


def stitch(source: Path, output: Path, limit: int | None) -> int:
    """With the folder's `rig.json`, if it has one."""
    from tiepoint.commands.stitch import stitch as run

    inputs = [next(source.glob(f"{side}.*")) for side in ("left", "right")]
    return int(
        run(inputs, output, rig=next(source.glob("rig.json"), None), frames=_span(limit))["scores"]["frames"]
    )


def odometry(source: Path, output: Path, limit: int | None) -> int:
    from tiepoint.commands.odometry import odometry as run

    return int(run(source, output, frames=_span(limit))["scores"]["frames"])


def track(source: Path, output: Path, limit: int | None) -> int:
    from tiepoint.commands.track import track as run

    runs = [
        run(each, output / each.name, box=np.loadtxt(each / "start.txt").tolist(), frames=_span(limit))
        for each in sorted(source.iterdir())
    ]
    return sum(each["scores"]["frames"] for each in runs)


def surf(source: Path, output: Path, limit: int | None) -> int:
    from tiepoint.features.surf import extractor
    from tiepoint.io.images import list_images, read_image

    extract = extractor(5000)
    counts = [len(extract(read_image(file))) for file in list_images(source)[:limit]]
    np.savetxt(output / "counts.txt", counts)
    return len(counts)


def _span(limit: int | None) -> str:
    return f":{limit or ''}"


if __name__ == "__main__":
    measure({each.__name__: each for each in (cull, cull_detr, match, stitch, odometry, track, surf)})
