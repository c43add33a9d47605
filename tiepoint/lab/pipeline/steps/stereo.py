"""The steps of stereo matching."""

from pathlib import Path

from tiepoint.lab.pipeline.footage import Footage
from tiepoint.lab.pipeline.orders import Step
from tiepoint.stereo.settings import StereoSettings


@Step
def run(
    footage: Footage,
    output: Path,
    method: str,
    settings: StereoSettings,
    detections: Path,
    keypoints: Path | None,
) -> None:
    from tiepoint.commands.match import match
    from tiepoint.io.detections import recorded_detections
    from tiepoint.io.features import recorded_keypoints

    options = footage.keywords
    right = options.pop("right", None)
    match(
        footage.path,
        right,
        output,
        method=method,
        settings=settings,
        detector=recorded_detections(detections),
        extractor=recorded_keypoints(keypoints) if keypoints else None,
        **options,
    )


@Step
def score(
    runs: dict[str, Path],
    counts: list[int],
    footage: Footage,
    detections: Path,
    settings: StereoSettings,
    output: Path,
) -> None:
    """Each method's folder holds a run for each count of keypoints."""
    from tiepoint.lab.studies.stereo import study_runs

    cases = {(method, count): folder / str(count) for method, folder in runs.items() for count in counts}
    study_runs(cases, footage.open(reads_depth=False), detections, settings.label_score).write(
        output, settings
    )
