"""`tiepoint register` and `tiepoint stitch` as functions."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from tiepoint.commands.pair_run import pair_registrar, write_pair
from tiepoint.commands.stitch_run import RigRun
from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import check_name
from tiepoint.evaluation.pair_results import inlier_lines, score_pair
from tiepoint.evaluation.stitch_scores import rig_error
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import read_image, write_image
from tiepoint.io.outputs import atomic_directory, is_foreign, write_metrics
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.sources.footage import parse_span
from tiepoint.sources.inputs import Inputs
from tiepoint.stitching.settings import METHODS, RegistrationSettings, StitchSettings
from tiepoint.viz.drawing import shrink


def register(
    first: str | Path,
    second: str | Path,
    output: str | Path,
    *,
    method: str = "default",
    settings: RegistrationSettings | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Find the homography from the first image's pixels to the second's.

    Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    settings, paths = settings or RegistrationSettings(), (Path(first), Path(second))
    images = [read_image(path) for path in paths]
    found = pair_registrar(method, settings, Path(weights) if weights else None, device)(*paths)
    if found is None:
        raise TiepointError(f"{first} and {second}: too few matches agree on a homography; do they overlap?")
    about = {"method": method, "settings": settings.model_dump()}
    with atomic_directory(output) as run:
        write_pair(run, found, about)
        write_image(run / "preview.jpg", inlier_lines(run, images))
        return write_metrics(run, score_pair(run, *paths), about)


def stitch(
    inputs: Sequence[str | Path],
    output: str | Path,
    *,
    method: str = "default",
    settings: StitchSettings | None = None,
    rig: str | Path | None = None,
    camera: str | Path | Sequence[str | Path] = (),
    weights: str | Path | None = None,
    frames: str | None = None,
    device: str = "auto",
    video: bool = False,
) -> dict[str, Any]:
    """Stitch photos into `panorama.png`, or videos, frame folders or live cameras into `panorama.mp4`.

    `rig` is an earlier run's `rig.json`. `camera` gives intrinsics, for all inputs or for each. `frames` is
    a range "A:B"; a live recording also ends, whole, on Ctrl-C. Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    settings, sources = settings or StitchSettings(), Inputs(inputs, parse_span(frames))
    cameras = [
        read_calibration(each).camera for each in ([camera] if isinstance(camera, str | Path) else camera)
    ]
    about, trained = {"method": method, "settings": settings.model_dump()}, Path(weights) if weights else None
    recording, job = Path(output) / "panorama.mp4", "stitch photos" if sources.are_photos else "stitch"
    if is_foreign(recording) or (sources.are_live and recording.exists()):
        raise TiepointError(f"{recording}: may be a recording that cannot be made again; choose another -o")
    if not METHODS[method].rigged:
        from tiepoint.commands.flat_stitch import stitch_flat

        if rig or cameras or sources.are_live or settings.leave_out:
            raise TiepointError("--rig, --camera, --leave-out and live cameras need the default method")
        with atomic_directory(output, job) as run:
            return write_metrics(
                run, stitch_flat(sources, run, method, settings, trained, device, video), about
            )

    if rig:
        used = read_rig(Path(rig))
    else:
        from tiepoint.commands.rig_run import calibrate_inputs

        used = calibrate_inputs(sources, cameras, settings, trained, device)
    fusion = RigRun(sources, used, device, checks_fit=bool(rig))
    with atomic_directory(output, job) as run, closing(sources.instants()) as instants:
        # A live recording is written in place, so that a power cut leaves it there, with its rig.
        folder = Path(output) if sources.are_live else run
        write_rig(folder / "rig.json", used)
        fusion.write(instants, run, folder / recording.name, annotated=video)
        write_image(run / "preview.jpg", shrink(fusion.preview, 1800))
        return write_metrics(run, fusion.scores | rig_error(used, sources), about | {"notes": fusion.notes})
