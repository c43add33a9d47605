"""`tiepoint watch` as a function."""

import logging
import re
import threading
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from tiepoint.commands.options import DetectorOption, Device, Output, Rerun, split_detector
from tiepoint.commands.publisher import Pacer
from tiepoint.commands.rerun_scenes import show_site
from tiepoint.commands.runner import Run, running
from tiepoint.commands.sinks import Sampler, Sink
from tiepoint.commands.watch_records import FolderRecords
from tiepoint.commands.watch_sinks import (
    MEMORY,
    RECORDING,
    RIGS,
    SNAPSHOTS,
    Journal,
    MemoryKeeper,
    SiteRecorder,
)
from tiepoint.commands.watch_source import open_site, read_lenses
from tiepoint.core.errors import TiepointError
from tiepoint.core.options import Flag
from tiepoint.core.perception import Recorded
from tiepoint.core.scores import Scores
from tiepoint.detectors.registry import load_detector
from tiepoint.io.events import COUNTS, EVENTS, TALLIES
from tiepoint.io.floor_table import FLOOR, FloorTable
from tiepoint.io.folders import refuse_to_replace
from tiepoint.io.images import write_image
from tiepoint.io.receivers import Receiver, open_receiver
from tiepoint.io.segments import Retention
from tiepoint.io.site_file import SiteFile, read_plan
from tiepoint.site.floor import MarksError
from tiepoint.site.paths import FloorPaths
from tiepoint.site.watcher import Watched, Watcher, unknown_classes
from tiepoint.sources.addresses import without_secrets
from tiepoint.sources.base import Source
from tiepoint.viz.site import floor_with_paths

if TYPE_CHECKING:
    from tiepoint.commands.watch_page import SitePageSink

GROWING = (EVENTS, COUNTS, FLOOR, f"{SNAPSHOTS}/*", f"{RIGS}/*", f"{RECORDING}/*/*")
"""What a live run adds to, across restarts."""
PREVIEW = "preview.jpg"
_log = logging.getLogger("tiepoint")


def watch(
    site: Annotated[str | Path, Flag("The site's YAML file: its cameras, lines, zones and receivers.")],
    output: Output,
    *,
    serve: Annotated[str | int | None, Flag("Serve the operator's page and /metrics.", "[HOST:]PORT")] = None,
    stay: Annotated[bool, Flag("Keep serving after recordings end, until Ctrl-C.")] = False,
    detector: DetectorOption = None,
    device: Device = "auto",
    segment: Annotated[str, Flag("How long a segment of the recording lasts.", "TIME")] = "10min",
    keep: Annotated[
        str, Flag("How much of the recording to keep: an age such as 7d, or a size.", "AMOUNT")
    ] = "20GB",
    rerun: Rerun = None,
) -> dict[str, Any]:
    """Watch a site's cameras, into `events.jsonl`, `counts.csv` and `floor.csv`. Returns `metrics.json`.

    Live cameras are watched until Ctrl-C, and the same call carries on from what `output` holds.
    `detector` may also be a callable.

    Example: tiepoint watch site.yaml --serve 8080 -o out
    """
    if stay and serve is None:
        raise TiepointError("`stay` needs `serve`")
    output = Path(output)
    retention = Retention.parse(segment, keep)
    file = SiteFile(Path(site))
    receivers = _receivers(file)
    with ExitStack() as stack:
        source = stack.enter_context(closing(open_site(file)))
        parts: dict[str, Any] = {"lenses": read_lenses(file), "plan": _plan(file), "realtime": source.is_live}
        page = None if serve is None else _page(stack, serve, file, source)
        parts["detector"] = _detector(file, detector, device)
        if (output / MEMORY).exists() and not source.is_live:
            raise TiepointError(f"{output}: holds a live site's records; choose another `output`")
        writes = [PREVIEW] if source.is_live else [PREVIEW, *GROWING]
        with running(output, "watch", [file.path, *source.paths], writes, source.is_live, rerun) as run:
            if source.is_live and not (output / MEMORY).exists():
                refuse_to_replace(output, GROWING)
            keeper = MemoryKeeper(run.folder, source.is_live)
            journal = Journal(run.folder, file.site, receivers, source.is_live)
            watcher = Watcher(file.site, memory=keeper.recall(file.site, journal.memory), **parts)
            sinks: list[Sink[Watched]] = [journal, keeper, *run.recorded(show_site)]
            if page or source.is_live:
                sinks.append(SiteRecorder(run.folder, file.site, retention))
            if page:
                page.records = records = FolderRecords(run.folder, file, watcher, journal, source.is_live)
                sinks = [*sinks, page] if source.is_live else [Pacer(), *sinks, page]
            metrics = _run(run, file, source, watcher, journal, sinks)
        if stay and not source.is_live:
            records.read_from(output)
            _log.warning("the recordings have ended; Ctrl-C ends the page")
            with suppress(KeyboardInterrupt):
                threading.Event().wait()
        return metrics


def _run(
    run: Run, file: SiteFile, source: Source, watcher: Watcher, journal: Journal, sinks: list[Sink[Watched]]
) -> dict[str, Any]:
    samples = Sampler[Watched](2)
    try:
        paths = run.feed(source, watcher, [*sinks, samples])
    except MarksError as error:
        raise file.mistake(("cameras", error.camera, "floor"), error.reason) from None
    finally:
        watcher.close()
    if not source.is_live:
        _write_refined(run.folder, paths)
    last = samples.samples[-1][1]
    if last.floor.placements:
        write_image(
            run.folder / PREVIEW, floor_with_paths(last.floor, last.floor.from_above(last.images), paths)
        )
    totals: Counter[str] = Counter()
    for (_, _, tally), count in journal.counts.totals.items():
        totals[tally] += count
    scores: Scores = {"frames": run.count, "events": journal.log.last_id}
    scores |= {tally: totals[tally] for tally in TALLIES}
    notes = [
        f"{each.name} has not had {each.owed} events: {each.fault}" for each in journal.couriers if each.owed
    ]
    if journal.overloaded_frames:
        notes.append(f"overloaded in {journal.overloaded_frames} frames, so it looked less often")
    return run.report(scores, watcher.about, [*watcher.notes, *notes])


def _write_refined(folder: Path, paths: FloorPaths) -> None:
    (folder / FLOOR).unlink()
    with closing(FloorTable(folder)) as table:
        table.add(zip(paths.times_s, paths.targets, paths.labels, *paths.places_m.T, strict=True))


def _receivers(file: SiteFile) -> dict[str, tuple[str, Receiver]]:
    """By the address as it is written, less any user and password, which may change between runs."""
    receivers = {}
    for place, written in enumerate(file.site.notify):
        address = file.filled(("notify", place), written)
        try:
            receiver = open_receiver(address)
        except TiepointError as error:
            raise file.mistake(("notify", place), error) from None
        name = f"receiver {place + 1} ({without_secrets(address) if '$' not in written[:1] else written})"
        receivers[re.sub(r"//[^/]*@", "//", written)] = name, receiver
    return receivers


def _plan(file: SiteFile) -> np.ndarray | None:
    if file.site.plan is None:
        return None
    path = file.beside(("plan", "image"), file.site.plan.image)
    try:
        return read_plan(path)
    except (TiepointError, OSError) as error:
        raise file.mistake(("plan", "image"), error) from None


def _detector(file: SiteFile, given: DetectorOption, device: str) -> Any:
    named, detector = split_detector(given)
    if isinstance(detector, Recorded):
        raise TiepointError("`detector` must be a name, a file or a callable")
    if not named and (path := file.beside(("detector",), file.site.detector.model)).exists():
        named = {"model": str(path)}
    detector = detector or load_detector(file.site.detector.changed(**named), device)
    for name in unknown_classes(file.site, detector):
        raise file.mistake(("find",), f"the detector has no class {name!r}")
    return detector


def _page(stack: ExitStack, address: str | int, file: SiteFile, source: Source) -> "SitePageSink":
    from tiepoint.commands.watch_page import SitePageSink

    page = SitePageSink(address, file.path.stem, source.is_live)
    stack.callback(page.stop)
    _log.warning("watch at %s", page.url)
    return page
