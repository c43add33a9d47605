"""Recognise what a path or an address holds, and open it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.io.images import is_image
from tiepoint.io.names import shortest_names
from tiepoint.io.video import frame_rate
from tiepoint.sources.addresses import (
    is_address,
    refuse_addresses,
    webcam_number,
    without_passwords,
)
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.capture import STEREO
from tiepoint.sources.image_files import ImageFiles
from tiepoint.sources.layouts import open_folder
from tiepoint.sources.live import LiveCameras
from tiepoint.sources.photos import Photos
from tiepoint.sources.recordings import Recordings
from tiepoint.sources.ros import is_bag, open_bag
from tiepoint.sources.span import parse_span
from tiepoint.sources.tiff_stack import TiffStack, is_stack
from tiepoint.sources.video import Video

FPS_RANGE = (1e-6, 1e7)


def open_source(
    path: str | Path | Sequence[str | Path],
    right: str | Path | None = None,
    *,
    camera: str | Path | Camera | None = None,
    depth_scale: float | None = None,
    reads_depth: bool = True,
    reads_imu: bool = True,
    waits: bool = False,
    **options: Unpack[SourceOptions],
) -> Source:
    """Open footage, to iterate over its `Frame`s. The source's `camera` is its calibration, or None.

    Args:
        path: A video, a folder of frames, a benchmark's sequence, a ROS bag, an image, a TIFF stack, an
            `rtsp://` or `http://` address, or `webcam:N`. A list of them is the cameras of a rig, whose
            frames hold None for a camera that has no picture just then.
        right: The right view of a stereo pair, of the same kind as `path`.
        camera: A `Camera`, a calibration file or `"FX,FY,CX,CY"`, in place of the footage's own.
        depth_scale: The stored depth's units per metre, in place of the footage's own.
        reads_depth: False leaves depth unread and unchecked.
        reads_imu: False does the same for an IMU.
        waits: A list of live cameras, even of one, yields frames while all are down, and never gives up.
        **options: `frames="A:B"` takes part of it. `fps` or `times`, a file, gives the frames' times.
            `topics="A,B"` names a bag's image, depth and IMU topics. `side_by_side` splits each frame in two.

    Example:
        >>> import tempfile, cv2, numpy as np
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for number in range(3):
        ...         _ = cv2.imwrite(f"{folder}/{number}.png", np.zeros((48, 64), np.uint8))
        ...     [(frame.time_s, frame.size) for frame in open_source(folder, fps=10, frames="1:")]
        [(0.1, (64, 48)), (0.2, (64, 48))]
    """
    _check_options(depth_scale, options)
    span = parse_span(options.get("frames"))
    is_rig = not isinstance(path, str | os.PathLike)
    if is_rig and right:
        raise TiepointError("a list of cameras takes no right view")
    inputs = [path, *filter(None, [right])] if isinstance(path, str | os.PathLike) else list(path)
    is_live = [_is_live(each) for each in inputs]
    if any(is_live) and not all(is_live):
        name = Path(inputs[is_live.index(False)]).name.rpartition("@")[2]
        raise TiepointError(f"{name}: files and live cameras cannot be read together")
    paths = () if any(is_live) else tuple(map(_existing, inputs))
    if options.get("topics") and not any(map(is_bag, paths)):
        raise TiepointError("`topics` applies only to a ROS bag")
    if any(is_live):
        if options.get("fps") or options.get("times"):
            raise TiepointError("`fps` and `times` do not apply to a live camera, which has its own times")
        source: Source = LiveCameras(
            [str(each) for each in inputs], is_rig and (waits or len(inputs) > 1), waits and is_rig
        )
    elif len(paths) == 1:
        source = _retimed(_open_one(paths[0], options.get("topics"), is_rig), options)
    else:
        source = _open_several(paths, is_rig, options)
    source.paths = paths
    if options.get("side_by_side"):
        source.split_side_by_side()
    if is_rig and len(source.view_names) < 2 and not (waits and source.is_live):
        raise TiepointError("stitching needs at least two inputs")
    source.select(span, camera)
    if reads_imu and not is_rig:
        source.use_imu()
    if reads_depth and not is_rig and not options.get("side_by_side"):
        source.use_depth(depth_scale)
    return source


def _check_options(depth_scale: float | None, options: SourceOptions) -> None:
    if unknown := options.keys() - SourceOptions.__annotations__.keys():
        raise TypeError(f"open_source() got an unexpected keyword argument {min(unknown)!r}")
    if depth_scale is not None and not depth_scale > 0:
        raise TiepointError(f"depth scale {depth_scale}: must be above 0")
    fps = options.get("fps")
    if fps is not None and not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise TiepointError(f"`fps` {fps:g}: must be a number of frames a second, above 0")
    if fps and options.get("times"):
        raise TiepointError("give `fps` or `times`, not both")


def _is_live(source: str | Path) -> bool:
    return webcam_number(source) is not None or (is_address(source) and not os.path.lexists(source))


def _existing(source: str | Path) -> Path:
    if not os.path.exists(source) or not str(source):  # noqa: PTH110 - Path's raises on too long a name.
        refuse_addresses(source)
        if (shown := without_passwords(str(source))) != str(source):
            raise TiepointError(f"{shown}: an address must start with rtsp:// or http://")
        raise TiepointError(f"{source}: no such file or folder")
    return Path(source)


def _open_one(path: Path, topics: str | None = None, is_rig: bool = False) -> Source:
    if is_bag(path):
        return open_bag(path, topics, is_rig)
    if path.is_dir():
        return open_folder(path)
    if is_stack(path):
        return TiffStack(path, [path])
    return Photos([path], ("",), keeps_16_bits=False) if is_image(path) else Video(path)


def _open_several(paths: Sequence[Path], is_rig: bool, options: SourceOptions) -> Source:
    """A stereo pair, or a rig's cameras."""
    if not paths:
        raise TiepointError("stitching needs at least two inputs")
    view_names = shortest_names(paths) if is_rig else STEREO
    topics = [each.strip() for each in (options.get("topics") or "").split(",")]
    if len(topics) not in (1, len(paths)):
        raise TiepointError("`topics` takes one topic for all bags, or one for each")
    are_photos = [path.is_file() and is_image(path) and not is_stack(path) for path in paths]
    if all(are_photos):
        return Photos(paths, view_names, keeps_16_bits=is_rig)
    if not is_rig and (any(are_photos) or paths[0].is_dir() != paths[1].is_dir()):
        raise TiepointError(f"{paths[0]} and {paths[1]}: give two images, two folders or two videos")
    if any(are_photos):
        other = paths[are_photos.index(not are_photos[0])]
        raise TiepointError(f"{other}: photos and videos cannot be stitched together")
    sources = list(map(_open_one, paths, topics * len(paths)))
    if double := next((source for source in sources if len(source.view_names) > 1), None):
        raise TiepointError(f"{double.name}: holds several cameras already; give it alone")
    if not is_rig and isinstance(sources[0], ImageFiles) and isinstance(sources[1], ImageFiles):
        return _retimed(sources[0].with_right(sources[1]), options)
    # Frames without times are taken to come at the rate of a video beside them.
    if video := next((source for source in sources if isinstance(source, Video)), None):
        rate = frame_rate(video.path) if not all(source.is_timed for source in sources) else None
        for each in sources:
            if not (each.is_timed or isinstance(each, Video)):
                each.retime(rate)
    kinds = {"" if path.is_dir() else path.suffix.lower() for path in paths}
    return Recordings([_retimed(source, options) for source in sources], view_names, alike=len(kinds) == 1)


def _retimed(source: Source, options: SourceOptions) -> Source:
    times = options.get("times")
    source.retime(options.get("fps"), _existing(times) if times else None)
    return source
