"""Track many clips, each as a run of its own, and gather their targets in one table."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tiepoint.commands.runner import running
from tiepoint.commands.track_clip import Brief, track_clip
from tiepoint.core.errors import TiepointError, describe
from tiepoint.core.perception import Perception
from tiepoint.io.folders import EARLIER, MANIFEST, own_names
from tiepoint.io.images import natural_order
from tiepoint.io.outputs import relative_path
from tiepoint.io.seasons import CLIPS, SEASON_FILES, SeasonClip, write_season
from tiepoint.runtime.progress import progress
from tiepoint.runtime.threads import core_count
from tiepoint.sources.addresses import refuse_addresses
from tiepoint.sources.layouts import open_folder
from tiepoint.sources.ros import is_bag

VIDEO = re.compile(
    r"[^.].*\.(3gp|h?26[45]|asf|avi|flv|hevc|m2ts|m4v|mkv|mo[dv]|mp4|mpe?g|m?ts|mxf|ogv|webm|wmv)"
)
MOST_WORKERS = 8  # Each holds its own networks.
MOST_NAMED = 5
DONE = ".done"
"""In a clip's folder, once it is whole: the digest of what it was made of."""


def find_clips(inputs: Sequence[str | Path], output: Path) -> dict[str, Path]:
    """By their names in the table, which are their paths from the folder that holds them all.

    There are none if the input is one source.
    """
    if len(inputs) > 1:
        refuse_addresses(*inputs)
        paths = [Path(each).absolute() for each in inputs]
        clips = [clip for path in paths for clip in _videos_in(path, output) or [path]]
        root = Path(os.path.commonpath([clip.parent for clip in clips]))
        return {clip.relative_to(root).as_posix().replace("../", "up/"): clip for clip in clips}
    folder = Path(inputs[0])
    videos = _videos_in(folder, output)
    if videos and _holds_frames(folder):
        if len(videos) == 1:  # Frames, beside the video that they came from.
            return {}
        example = videos[0].with_stem("*")
        raise TiepointError(f"{folder}: holds both frames and videos; name the videos, as in {example}")
    return {video.relative_to(folder).as_posix(): video for video in videos}


def track_season(clips: dict[str, Path], output: Path, brief: Brief, workers: int | None) -> dict[str, Any]:
    """A clip that is done, with these options, is not tracked again. A bad one stops no other."""
    from joblib import Parallel, delayed

    if workers is not None and workers < 1:
        raise TiepointError(f"`workers` {workers}: must be 1 or more")
    with running(output, "track season", clips.values(), SEASON_FILES) as run:
        about = brief.tracker().about  # A wrong option fails here, once, and not in every clip.
        folders = {name: output / CLIPS / name for name in clips}
        waiting = [name for name, clip in clips.items() if not _is_done(clip, folders[name], brief)]
        faults = dict.fromkeys(waiting, "not tracked yet")
        count = min(workers or min(core_count(), MOST_WORKERS), len(waiting)) or 1
        work = (delayed(_track)(name, clips[name], folders[name], brief) for name in waiting)
        try:
            with closing(Parallel(count, return_as="generator_unordered", batch_size=1)(work)) as results:
                for name, fault in progress(results, "clips", len(waiting), "clip"):
                    faults[name] = fault
        except (KeyboardInterrupt, RuntimeError) as error:  # The second is a worker's death.
            run.fail(error)
        bad = {name: fault for name, fault in faults.items() if fault}
        if bad:
            names = ", ".join(list(bad)[:MOST_NAMED]) + (", ..." if len(bad) > MOST_NAMED else "")
            run.fail(
                TiepointError(f"{len(bad)} of {len(clips)} clips are not whole ({names}): see clips.csv")
            )
        scores, notes = write_season(run.folder, [SeasonClip(n, clips[n], folders[n]) for n in clips], bad)
        named = {name: relative_path(clip, output) for name, clip in clips.items()}
        return run.report(scores, about | {"clips": named, "faults": bad}, notes)


def _track(name: str, clip: Path, folder: Path, brief: Brief) -> tuple[str, str]:
    """The clip's name, and what went wrong with it, if anything."""
    try:
        track_clip([clip], folder, brief)
        (folder / DONE).write_text(_digest(clip, brief))
    except Exception as error:
        return name, describe(error).partition("; what was good")[0]
    return name, ""


def _is_done(clip: Path, folder: Path, brief: Brief) -> bool:
    return clip.exists() and (folder / DONE).exists() and (folder / DONE).read_text() == _digest(clip, brief)


def _digest(clip: Path, brief: Brief) -> str:
    options = replace(brief, device="", detector=None, extractor=None), Perception(brief.detector).about
    made_of = version("tiepoint"), clip.stat().st_size, clip.stat().st_mtime_ns, options
    return hashlib.sha256(repr(made_of).encode()).hexdigest()


def _holds_frames(folder: Path) -> bool:
    try:
        open_folder(folder)
    except TiepointError:
        return False
    return True


def _videos_in(folder: Path, output: Path) -> list[Path]:
    """At any depth, but for hidden ones, such as macOS's `._` files, and those that tiepoint wrote."""
    if not os.path.isdir(folder) or is_bag(folder):  # noqa: PTH112 - Path's raises on too long a name.
        return []
    videos = []
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        skipped = [CLIPS, EARLIER] if MANIFEST in files or here.resolve() == output.resolve() else []
        folders[:] = [name for name in folders if not name.startswith(".") and name not in skipped]
        names = set(files) - own_names(here)
        videos += [here / name for name in names if VIDEO.fullmatch(name.lower())]
    return sorted(videos, key=lambda video: (video.parent, natural_order(video)))
