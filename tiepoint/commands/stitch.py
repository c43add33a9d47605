"""`tiepoint stitch` as a function."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Unpack

from tiepoint.commands.runner import running
from tiepoint.commands.sinks import Sink, VideoSink
from tiepoint.commands.stitch_sinks import BlendSink, PreviewSink, StateSink
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import check_name
from tiepoint.evaluation.stitch_scores import WalkerJudge, rig_error
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import list_images, write_image
from tiepoint.io.outputs import is_foreign, own_names
from tiepoint.io.panoramas import panorama_name, read_mask, write_panorama
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.derived import Derived, until_damaged
from tiepoint.sources.factory import open_source
from tiepoint.stitching.results import Stitched
from tiepoint.stitching.settings import StitchSettings
from tiepoint.stitching.stitcher import METHODS, Stitcher
from tiepoint.viz.stitch import annotated

MOST_VIDEO_SIDE_PX = 16_000
WRITES = ("rig.json", "cameras.parquet", "preview.jpg")
NO_MASK = "none"

Files = str | Path | Sequence[str | Path]


def stitch(
    inputs: Files,
    output: str | Path,
    *,
    method: str = "default",
    settings: StitchSettings | None = None,
    rig: str | Path | None = None,
    camera: Files = (),
    mask: Files = (),
    offset: Sequence[float] | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    video: bool = False,
    file_format: str | None = None,
    transparent: bool = False,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Stitch photos or a folder of them into `panorama.png`, or cameras' frames into `panorama.mp4`.

    `rig` is an earlier run's `rig.json`. `camera` and `mask` are files, one for all inputs or one for each.
    `offset` is how many seconds later each input started. A live recording ends, whole, on Ctrl-C.
    Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    masks = [None if each == NO_MASK else Path(each) for each in _listed(mask)]
    opened = partial(open_source, _expanded(_listed(inputs), masks, reading), **reading)
    source = opened()
    if source.is_still:
        source = Derived(source, cache(partial(list, source)))  # The photos are decoded once.
    if rig and (camera or weights):
        raise TiepointError("--camera and --weights are for calibrating, which --rig replaces")
    if (file_format or transparent) if not source.is_still else offset:
        raise TiepointError("--format and --transparent are for photos, and --offset is for cameras")
    name = panorama_name(file_format, transparent) if source.is_still else "panorama.mp4"
    recording = Path(output) / "panorama.mp4"
    if source.is_live and (is_foreign(recording) or recording.exists()):
        raise TiepointError(f"{recording}: may be a recording that cannot be made again; choose another -o")
    options: dict[str, Any] = {
        "method": method,
        "settings": settings,
        "masks": [each and read_mask(each) for each in masks],
        "names": source.view_names,
        "still": source.is_still,
        "device": device,
    }
    job = "stitch photos" if source.is_still else "stitch"
    with running(output, job, [*source.paths, *filter(None, masks)], [*WRITES, name]) as run:
        if rig:
            stitcher = Stitcher.from_rig(read_rig(Path(rig)), **options)
        else:
            cameras = _cameras(_listed(camera), source)
            frames = until_damaged(opened() if source.is_live else source)
            stitcher = Stitcher.calibrate(frames, camera=cameras, weights=weights, **options)
            frames.close()
        previews = PreviewSink()
        blends = BlendSink(
            run.folder, stitcher.about, None if source.is_still else WalkerJudge(stitcher.layout)
        )
        sinks: list[Sink[Stitched]] = [StateSink(run.folder, source.view_names), previews, blends]
        # A live recording is written in place, so that a power cut leaves it there, with its rig.
        folder = run.output if source.is_live else run.folder
        write_rig(folder / "rig.json", stitcher.rig)
        if not source.is_still:
            source = _synchronised(source, stitcher, offset)
            sinks.append(VideoSink(folder / name, lambda _, result: result.panorama, source.is_live))
            sinks += (
                [VideoSink(run.folder / "annotated.mp4", lambda _, result: annotated(result))]
                if video
                else []
            )
        scores = run.feed(source, stitcher, sinks)
        if source.is_still:
            alpha = stitcher.covered if transparent else None
            photo = source.paths[stitcher.rig.views[0].number]
            write_panorama(run.folder / name, previews.first.panorama, alpha, stitcher.rig, photo)
        write_image(run.folder / "preview.jpg", previews.picture())
        scores |= blends.scores | (run.optional(lambda: rig_error(stitcher.rig, source.paths)) or {})
        offsets_s = dict(enumerate(offset)) if offset else stitcher.offsets_s
        about = stitcher.about | {"offsets_s": [offsets_s.get(n, 0.0) for n in range(len(source.view_names))]}
        return run.report(scores, about, _notes(stitcher, source.view_names))


def _listed(files: Files) -> list[str | Path]:
    return [files] if isinstance(files, str | Path) else list(files)


def _cameras(files: list[str | Path], source: Source) -> list[Camera]:
    """A file that holds a chain of cameras gives each input its own."""
    names = source.view_names
    if len(files) not in (0, 1, len(names)):
        raise TiepointError(f"give --camera once, or once for each of the {len(names)} inputs")
    return [read_calibration(files[n % len(files)], [name]).camera for n, name in enumerate(names) if files]


def _expanded(
    inputs: list[str | Path], masks: Sequence[Path | None], reading: SourceOptions
) -> Sequence[str | Path]:
    """One folder stands for its photos, without the masks and the earlier results among them."""
    if len(inputs) == 1 and not any(reading.values()) and (folder := Path(inputs[0])).is_dir():
        others = {each.resolve() for each in masks if each} | {
            (folder / name).resolve() for name in own_names(folder)
        }
        with suppress(TiepointError):  # A layout with a folder for each camera.
            return [photo for photo in list_images(folder) if photo.resolve() not in others]
    return inputs


def _synchronised(source: Source, stitcher: Stitcher, offset: Sequence[float] | None) -> Source:
    if (side := max(stitcher.rig.size)) > MOST_VIDEO_SIDE_PX:
        raise TiepointError(f"a video may have {MOST_VIDEO_SIDE_PX:,} pixels a side, not {side}; see --scale")
    if offset is None and not source.is_live:
        stitcher.measure_offsets(until_damaged(source))
    return Derived(source, lambda: stitcher.synchronise(source, offset))


def _notes(stitcher: Stitcher, names: Sequence[str]) -> list[str]:
    kept = {view.number for view in stitcher.rig.views}
    least_s = min(stitcher.offsets_s.values(), default=0)
    return [f"{name} is left out" for number, name in enumerate(names) if number not in kept] + [
        f"{names[number]} was {own - least_s:.2f} s ahead, and is held back"
        for number, own in stitcher.offsets_s.items()
        if own > least_s
    ]
