"""The orders of culling, stereo matching and tracking. Each method's run is a call of the job's command."""

from collections.abc import Iterator
from pathlib import Path

from tiepoint.detectors.base import DetectorSettings
from tiepoint.features.registry import FeatureSettings
from tiepoint.lab.pipeline.orders import Order
from tiepoint.lab.pipeline.profile import Sequence
from tiepoint.lab.pipeline.steps import cull as culling
from tiepoint.lab.pipeline.steps import stereo as matching
from tiepoint.lab.pipeline.steps import track as tracking
from tiepoint.lab.pipeline.steps.inputs import leave_empty
from tiepoint.lab.pipeline.steps.perception import detect, extract
from tiepoint.lab.pipeline.workspace import READING, Workspace, files_of, footage, settings_for
from tiepoint.slam.masking import methods as cull_methods
from tiepoint.slam.masking.settings import CullSettings
from tiepoint.stereo import matcher
from tiepoint.stereo.settings import StereoSettings
from tiepoint.tracking import methods as track_methods
from tiepoint.tracking.settings import TrackSettings

DETECTIONS = "detections.parquet"


def cull(here: Workspace) -> Iterator[Order]:
    section = here.profile.cull
    for name, sequence in section.sequences.items():
        folder = here.data / "cull" / name
        yield from _perceive(here, "cull", name, sequence, section.detector, [section.features])
        tables = folder / DETECTIONS, keypoints_table(folder, section.features.count)
        runs = here.runs("cull", name, section.methods)
        for method, output in runs.items():
            settings = settings_for(cull_methods.METHODS[method], section, CullSettings)
            run = culling.run(footage(sequence), output, method, settings, *tables)
            choices = {"tiepoint.slam.masking.methods": [method], "tiepoint.slam.slam": ["default"]}
            yield Order(f"cull@{name}-{method}", [run], choices, reads=files_of(sequence))

        frames = footage(sequence, READING)
        truth = Path(sequence.truth) if sequence.truth else None
        masks = folder / "moving"
        if sequence.derive_masks:
            poses = truth or Path(sequence.path, "groundtruth.txt")
            derive = culling.derive_masks(frames, poses, sequence.marker_from_camera, masks)
            yield Order(f"cull_masks@{name}", [derive], reads=files_of(sequence, with_truth=True))
        else:
            yield Order(
                f"cull_masks@{name}", [leave_empty(masks, "The sequence does not ask to derive masks.")]
            )
        study = f"cull/{name}"
        score = culling.score(
            runs,
            frames,
            truth,
            masks if sequence.derive_masks else None,
            CullSettings.part_of(section),
            here.results(study),
        )
        yield Order(f"cull_score@{name}", [score], reads=files_of(sequence, with_truth=True), study=study)


def stereo(here: Workspace) -> Iterator[Order]:
    section = here.profile.stereo
    counts = list(section.features.count)
    budgets = [FeatureSettings(type=section.features.type, count=count) for count in counts]
    sections = [StereoSettings.part_of(section.model_copy(update={"features": each})) for each in budgets]
    for name, sequence in section.sequences.items():
        folder = here.data / "stereo" / name
        yield from _perceive(here, "stereo", name, sequence, section.detector, budgets)
        runs = here.runs("stereo", name, section.methods)
        for method, output in runs.items():
            row = matcher.METHODS[method]
            calls = [
                matching.run(
                    footage(sequence, without=[] if row.takes("dense") else ["dense"]),
                    output / str(count),
                    method,
                    settings_for(row, own, StereoSettings),
                    folder / DETECTIONS,
                    keypoints_table(folder, count) if row.takes("extractor") else None,
                )
                for count, own in zip(counts, sections, strict=True)
            ]
            yield Order(
                f"stereo@{name}-{method}",
                calls,
                {"tiepoint.stereo.matcher": [method]},
                reads=files_of(sequence),
            )
        study = f"stereo/{name}"
        score = matching.score(
            runs, counts, footage(sequence, READING), folder / DETECTIONS, sections[0], here.results(study)
        )
        yield Order(f"stereo_score@{name}", [score], reads=files_of(sequence), study=study)


def track(here: Workspace) -> Iterator[Order]:
    section = here.profile.track
    for name, sequence in section.sequences.items():
        yield here.source("track", name, sequence.path)
        frames = footage(sequence, READING)
        truth = Path(sequence.truth) if sequence.truth else None
        runs = here.runs("track", name, section.methods)
        for method, output in runs.items():
            row = track_methods.METHODS[method]
            device = None if row.needs_a_target else here.profile.device  # The others may run a detector.
            how = output, method, settings_for(row, section, TrackSettings), device
            if truth and not sequence.is_prompted:
                run = tracking.run_from_first_box(footage(sequence), frames, truth, *how)
            else:
                run = tracking.run(footage(sequence), *how)
            yield Order(
                f"track@{name}-{method}",
                [run],
                {"tiepoint.tracking.methods": [method]},
                features=[section.features.type] if row.takes("features") else [],
                reads=files_of(sequence, with_truth=not sequence.is_prompted),
            )
        study = f"track/{name}"
        yield Order(
            f"track_score@{name}",
            [tracking.score(runs, frames, truth, TrackSettings.part_of(section), here.results(study))],
            features=[section.features.type],
            reads=files_of(sequence, with_truth=True),
            study=study,
        )
    for season in section.seasons:
        clips = {name: each.path for name, each in section.sequences.items() if each.season == season}
        calls = [
            tracking.gather(
                {path: here.runs("track", name, [method])[method] for name, path in clips.items()},
                here.data / "seasons" / season / method,
            )
            for method in section.methods
        ]
        yield Order(f"track_season@{season}", calls, is_a_result=True)


def keypoints_table(folder: Path, count: int) -> Path:
    return folder / f"features/{count}.parquet"


def _perceive(
    here: Workspace,
    job: str,
    name: str,
    sequence: Sequence,
    detector: DetectorSettings,
    budgets: list[FeatureSettings],
) -> Iterator[Order]:
    """A table of detections, and one of keypoints for each count."""
    folder = here.data / job / name
    frames = footage(sequence, READING)
    yield here.source(job, name, sequence.path)
    detection = detect(frames, folder / DETECTIONS, detector, here.profile.device)
    yield Order(f"{job}_detect@{name}", [detection], reads=files_of(sequence))
    calls = [extract(frames, keypoints_table(folder, each.count), each.type, each.count) for each in budgets]
    yield Order(f"{job}_extract@{name}", calls, features=[budgets[0].type], reads=files_of(sequence))
