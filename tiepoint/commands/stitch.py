"""`tiepoint stitch` as a function."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from tiepoint.commands.register import register as register
from tiepoint.commands.runner import running
from tiepoint.commands.sinks import Sampler, Sink, VideoSink
from tiepoint.commands.stitch_sinks import BlendSink, StateSink
from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import check_name
from tiepoint.evaluation.stitch_scores import WalkerJudge, rig_error
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import write_image
from tiepoint.io.outputs import is_foreign
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.sources.base import SourceOptions
from tiepoint.sources.factory import open_source
from tiepoint.stitching.results import Stitched
from tiepoint.stitching.settings import StitchSettings
from tiepoint.stitching.stitcher import METHODS, Stitcher
from tiepoint.viz.stitch import annotated, preview

MOST_VIDEO_SIDE_PX = 16_000
WRITES = ("rig.json", "cameras.parquet", "preview.jpg")


def stitch(
    inputs: Sequence[str | Path],
    output: str | Path,
    *,
    method: str = "default",
    settings: StitchSettings | None = None,
    rig: str | Path | None = None,
    camera: str | Path | Sequence[str | Path] = (),
    weights: str | Path | None = None,
    device: str = "auto",
    video: bool = False,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Stitch photos into `panorama.png`, or videos, frame folders or live cameras into `panorama.mp4`.

    `rig` is an earlier run's `rig.json`. `camera` gives intrinsics, for all inputs or for each.
    A live recording ends, whole, on Ctrl-C. Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    source = open_source(list(inputs), **reading)
    files = [camera] if isinstance(camera, str | Path) else camera
    cameras = [read_calibration(each).camera for each in files]
    recording = Path(output) / "panorama.mp4"
    if is_foreign(recording) or (source.is_live and recording.exists()):
        raise TiepointError(f"{recording}: may be a recording that cannot be made again; choose another -o")
    options: dict[str, Any] = {
        "method": method,
        "settings": settings,
        "names": source.view_names,
        "device": device,
    }
    with running(output, "stitch photos" if source.is_still else "stitch", source.paths, WRITES) as run:
        if rig:
            stitcher = Stitcher.from_rig(read_rig(Path(rig)), **options)
        else:
            frames = open_source(list(inputs), **reading) if source.is_live else source
            stitcher = Stitcher.calibrate(
                frames, camera=cameras, weights=weights, still=source.is_still, **options
            )
        if not source.is_still and (side := max(stitcher.rig.size)) > MOST_VIDEO_SIDE_PX:
            raise TiepointError(
                f"a video may have {MOST_VIDEO_SIDE_PX:,} pixels a side, not {side}; see --scale"
            )
        samples = Sampler[Stitched](4)
        blends = BlendSink(
            run.folder, stitcher.about, None if source.is_still else WalkerJudge(stitcher.layout)
        )
        sinks: list[Sink[Stitched]] = [StateSink(run.folder, source.view_names), samples, blends]
        # A live recording is written in place, so that a power cut leaves it there, with its rig.
        folder = run.output if source.is_live else run.folder
        write_rig(folder / "rig.json", stitcher.rig)
        if not source.is_still:
            sinks.append(
                VideoSink(folder / recording.name, lambda _, result: result.panorama, source.is_live)
            )
            sinks += (
                [VideoSink(run.folder / "annotated.mp4", lambda _, result: annotated(result))]
                if video
                else []
            )
        scores = run.feed(source, stitcher, sinks)
        results = [result for _, result in samples.samples]
        if source.is_still:
            spare_bits = getattr(getattr(source, "_inputs", source), "spare_bits", 0)
            write_image(run.folder / "panorama.png", results[0].panorama >> spare_bits)
        write_image(run.folder / "preview.jpg", preview(results))
        scores |= blends.scores | (run.optional(lambda: rig_error(stitcher.rig, source.paths)) or {})
        notes = [
            f"{name} is left out" for n, name in enumerate(source.view_names) if n not in results[0].states
        ]
        return run.report(scores, stitcher.about, notes)
