"""The steps of culling."""

from pathlib import Path

from tiepoint.lab.pipeline.footage import Footage
from tiepoint.lab.pipeline.orders import Step
from tiepoint.slam.masking.settings import CullSettings


@Step
def run(
    footage: Footage, output: Path, method: str, settings: CullSettings, detections: Path, keypoints: Path
) -> None:
    from tiepoint.commands.cull import cull
    from tiepoint.io.detections import recorded_detections
    from tiepoint.io.features import recorded_keypoints

    cull(
        footage.path,
        output,
        method=method,
        settings=settings,
        detector=recorded_detections(detections),
        extractor=recorded_keypoints(keypoints),
        **footage.keywords,
    )


@Step
def derive_masks(footage: Footage, truth: Path, marker_from_camera: list[float] | None, output: Path) -> None:
    from tiepoint.lab.pipeline.motion_masks import write_motion_masks
    from tiepoint.lab.pipeline.true_poses import camera_poses

    write_motion_masks(output, footage.open(), camera_poses(truth), marker_from_camera)


@Step
def score(
    runs: dict[str, Path],
    footage: Footage,
    truth: Path | None,
    masks: Path | None,
    settings: CullSettings,
    output: Path,
) -> None:
    from tiepoint.lab.pipeline.true_poses import camera_poses
    from tiepoint.lab.studies.cull import study_runs

    study_runs(runs, footage.open(), camera_poses(truth) if truth else None, masks).write(output, settings)
