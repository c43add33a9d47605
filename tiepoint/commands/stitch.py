"""`tiepoint stitch` as a function."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from tiepoint.commands.options import (
    Device,
    KeypointCount,
    Output,
    Rerun,
    Video,
    Weights,
    choice,
)
from tiepoint.commands.publisher import Pacer
from tiepoint.commands.rerun_scenes import show_panorama
from tiepoint.commands.runner import Run, running
from tiepoint.commands.sinks import Sampler, Sink, VideoSink
from tiepoint.commands.stitch_live import RECORDING, Audience, Recorder, panorama_of
from tiepoint.commands.stitch_sinks import (
    BLEND_FILES,
    LAYERS,
    PROJECT,
    BlendSink,
    LayerSink,
    PhotoSink,
    StateSink,
)
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.options import Flag
from tiepoint.core.perception import Recorded
from tiepoint.core.settings import check_name
from tiepoint.evaluation.stitch_scores import WalkerJudge, rig_error
from tiepoint.io.calibration import read_calibration
from tiepoint.io.folders import is_foreign, own_names, refuse_to_replace
from tiepoint.io.images import list_images, write_image
from tiepoint.io.panoramas import panorama_name, read_mask, stated_focal_px
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.io.segments import LEDGER, Retention
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.derived import Derived, until_damaged
from tiepoint.sources.factory import open_source
from tiepoint.stitching.results import Stitched
from tiepoint.stitching.settings import StitchSettings
from tiepoint.stitching.stitcher import METHODS, Stitcher
from tiepoint.viz.stitch import annotated, preview

MOST_VIDEO_SIDE_PX = 16_000
RIG = "rig.json"
VIDEO = "panorama.mp4"
PREVIEW_SAMPLES = 4
PREVIEW = "preview.jpg"
NO_MASK = "none"

Files = str | Path | Sequence[str | Path]
Numbers = Sequence[float] | str


def stitch(
    inputs: Annotated[
        Files,
        Flag("Photos or a folder of them; videos and frame folders; or cameras' addresses.", repeats=True),
    ],
    output: Output,
    *,
    method: Annotated[str, choice(METHODS)] = "default",
    settings: StitchSettings | None = None,
    rig: Annotated[str | Path | None, Flag("An earlier run's rig.json, in place of calibrating.")] = None,
    camera: Annotated[
        Files | None, Flag("Intrinsics: once for all inputs, or for each.", "FILE", repeats=True)
    ] = None,
    projection: Annotated[str | None, Flag("One of: plane, cylinder, sphere.")] = None,
    centre: Annotated[
        Numbers | None, Flag("An input, from 1, or a pixel in it, to look at.", "N[,X,Y]")
    ] = None,
    horizon: Annotated[Numbers | None, Flag("Two pixels on it, each after its input.", "N,X,Y,N,X,Y")] = None,
    exposure: Annotated[int | None, Flag("The photo whose exposure and colour the others take.", "N")] = None,
    scale: Annotated[float | None, Flag("The panorama's size, as a share of the full one.")] = None,
    leave_out: Annotated[bool, Flag("Go on without inputs that do not fit.")] = False,
    crop: Annotated[bool, Flag("Keep the largest rectangle that is all picture.")] = False,
    mask: Annotated[
        Files | None,
        Flag("An image whose black hides: once for all inputs, or for each (or none).", "FILE", repeats=True),
    ] = None,
    offset: Annotated[
        Numbers | None,
        Flag("How many seconds later each input started. Measured otherwise.", "A,B"),
    ] = None,
    file_format: Annotated[str | None, Flag("Of a photo panorama: png, jpg or tif.", name="--format")] = None,
    transparent: Annotated[bool, Flag("Outside a photo panorama's picture.")] = False,
    layers: Annotated[bool, Flag("Also write each warped photo, and a Hugin project.")] = False,
    serve: Annotated[str | int | None, Flag("Show the panorama in a browser.", "[HOST:]PORT")] = None,
    publish: Annotated[str | None, Flag("Send it to an RTSP, RTMP or SRT server.", "ADDRESS")] = None,
    segment: Annotated[str | None, Flag("Of a live recording's files: 10min.", "TIME")] = None,
    keep: Annotated[str | None, Flag("Of a live recording, such as 7d or 500GB.", "LIMIT")] = None,
    weights: Weights = None,
    keypoints: KeypointCount = None,
    device: Device = "auto",
    video: Video = False,
    rerun: Rerun = None,
    extractor: Recorded[Keypoints] | None = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Stitch photos into `panorama.png`, recordings into `panorama.mp4`, or live cameras into `recording/`.

    A live recording ends, whole, on Ctrl-C. Returns the content of `metrics.json`.

    Example: tiepoint stitch left.mp4 right.mp4 -o out
    """
    settings = (settings or StitchSettings()).changed(
        registration={"keypoints": keypoints},
        projection=projection,
        centre=_numbers(centre, "centre", "an input's number, or a pixel too, as in 2,640,300"),
        horizon=_numbers(horizon, "horizon", "two points, as in 1,20,400,3,900,380"),
        exposure=exposure,
        scale=scale,
        leave_out=leave_out or None,
        crop=crop or None,
    )
    offset = _numbers(offset, "offset", "seconds for each input, as in 0,1.5")
    check_name(method, METHODS, "method")
    output = Path(output)
    mask_files = [None if each == NO_MASK else Path(each) for each in _listed(mask)]
    inputs = _expanded(_listed(inputs), mask_files, reading)
    opened = partial(open_source, inputs, waits=len(inputs) > 1, **reading)
    source = opened()
    _refuse_unless(not rig, "do not apply with `rig`", camera=camera, weights=weights)
    _refuse_unless(source.is_still, "are for photos", file_format=file_format, transparent=transparent)
    _refuse_unless(
        source.is_still and method == "default", "are for photos, by the default `method`", layers=layers
    )
    _refuse_unless(
        not source.is_still, "are not for photos", offset=offset, serve=serve is not None, publish=publish
    )
    _refuse_unless(source.is_live, "are for live cameras", segment=segment, keep=keep)
    retention = Retention.parse(segment, keep)
    if (output / RECORDING / LEDGER).exists():
        if not source.is_live:
            raise TiepointError(f"{output}: holds a live recording and its rig; choose another `output`")
        rig = rig or (output / RIG if (output / RIG).exists() else None)
    if source.is_still:
        source = Derived(source, cache(partial(list, source)))  # The photos are decoded once.
    masks = [read_mask(each) if each else None for each in mask_files]
    options: dict[str, Any] = {
        "method": method,
        "settings": settings,
        "masks": masks,
        "names": source.view_names,
        "still": source.is_still,
        "device": device,
    }

    def calibrated() -> Stitcher:
        if rig:
            saved = read_rig(rig)
            stitcher = Stitcher.from_rig(saved, **options)
            if stitcher.rig != saved:
                refuse_to_replace(output, [RIG], [Path(rig)])
            return stitcher
        cameras = _cameras(_listed(camera), source)
        focals_px = [stated_focal_px(photo) for photo in source.paths] if source.is_still else []
        calibration = audience.awaited(opened(), needs_all=True) if source.is_live else source
        with closing(calibration), closing(until_damaged(calibration)) as frames:
            return Stitcher.calibrate(
                frames, camera=cameras, focals_px=focals_px, weights=weights, extractor=extractor, **options
            )

    name = panorama_name(file_format, transparent) if source.is_still else VIDEO
    writes = [PREVIEW, *(BLEND_FILES if source.is_live else [name, RIG]), *["annotated.mp4"] * video]
    writes += [] if source.is_still else ["cameras.parquet"]
    writes += [f"{LAYERS}/*.tif", PROJECT] if layers else []
    job = "stitch photos" if source.is_still else "stitch live" if source.is_live else "stitch"
    with Audience(source.view_names, masks) as audience:
        if serve is not None:
            audience.serve(str(serve))
        if publish:
            audience.publish(publish)
        stitcher = _with_rig_in_place(calibrated, output, rig) if source.is_live else None
        with running(
            output, job, [*source.paths, *filter(None, mask_files)], writes, source.is_live, rerun
        ) as run:
            if stitcher is None:
                stitcher = calibrated()
                write_rig(run.folder / RIG, stitcher.rig)
            audience.rig = stitcher.rig
            sinks = [*audience.sinks]
            if source.is_still:
                photo = source.paths[stitcher.rig.views[0].number]
                sinks.append(PhotoSink(run.folder / name, stitcher, transparent, photo))
                sinks += [LayerSink(run, stitcher, source.paths)] if layers else []
            else:
                source = audience.awaited(source, needs_all=False) if source.is_live else source
                source = _synchronised(source, stitcher, offset)
                sinks = _video_sinks(run, source, sinks, retention, video)
            return _run(run, source, stitcher, [*sinks, *run.recorded(show_panorama)], offset)


def _run(
    run: Run, source: Source, stitcher: Stitcher, sinks: list[Sink[Stitched]], offset: Sequence[float] | None
) -> dict[str, Any]:
    states = [] if source.is_still else [StateSink(run, source.view_names)]
    samples = Sampler[Stitched](PREVIEW_SAMPLES)
    blends = BlendSink(run, stitcher.about, None if source.is_still else WalkerJudge(stitcher.layout))
    scores = run.feed(source, stitcher, [*sinks, *states, samples, blends])
    write_image(run.folder / PREVIEW, preview([result for _, result in samples.samples]))
    scores |= blends.scores | (run.optional(lambda: rig_error(stitcher.rig, source.paths)) or {})
    offsets_s = dict(enumerate(offset)) if offset else stitcher.offsets_s
    about = stitcher.about | {"offsets_s": [offsets_s.get(n, 0.0) for n in range(len(source.view_names))]}
    about["summary"] = stitcher.rig.describe()
    return run.report(scores, about, _notes(stitcher, source.view_names))


def _video_sinks(
    run: Run, source: Source, watched: list[Sink[Stitched]], retention: Retention, annotates: bool
) -> list[Sink[Stitched]]:
    sinks = [*watched]
    if source.is_live:
        sinks.append(Recorder(run.output / RECORDING, source.view_names, retention))
    else:
        sinks = [Pacer(), *sinks] if watched else []
        sinks.append(VideoSink(run.folder / VIDEO, panorama_of))
    if annotates:
        sinks.append(
            VideoSink(run.folder / "annotated.mp4", lambda _, result: annotated(result), source.is_live)
        )
    return sinks


def _with_rig_in_place(
    calibrated: Callable[[], Stitcher], output: Path, given: str | Path | None
) -> Stitcher:
    """A live run's rig is saved before it records, so that a restart after a power cut finds it."""
    if given and Path(given).resolve() == (output / RIG).resolve() and is_foreign(output / RIG):
        return calibrated()
    with running(output, "stitch rig", [], [RIG]) as run:
        stitcher = calibrated()
        write_rig(run.folder / RIG, stitcher.rig)
    return stitcher


def _refuse_unless(applies: bool, reason: str, **options: object) -> None:
    if not applies and any(options.values()):
        raise TiepointError(f"{', '.join(f'`{name}`' for name in options)} {reason}")


def _numbers(given: Numbers | float | None, option: str, wanted: str) -> Sequence[float] | None:
    if not isinstance(given, str):
        return [given] if isinstance(given, int | float) else given
    try:
        return [float(number) for number in given.split(",")]
    except ValueError:
        raise TiepointError(f"`{option}` {given}: give {wanted}") from None


def _listed(files: Files | None) -> list[str | Path]:
    return [files] if isinstance(files, str | Path) else list(files or ())


def _cameras(files: list[str | Path], source: Source) -> list[Camera]:
    """A file that holds a chain of cameras gives each input its own."""
    names = source.view_names
    if len(files) not in (0, 1, len(names)):
        raise TiepointError(f"give `camera` once, or once for each of the {len(names)} inputs")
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
        raise TiepointError(f"a video may have {MOST_VIDEO_SIDE_PX:,} pixels a side, not {side}; see `scale`")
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
