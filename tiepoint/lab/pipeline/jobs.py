"""The orders of culling, stereo matching and tracking. Each method's run is a call of the job's command."""

from collections.abc import Iterator
from pathlib import Path

from tiepoint.lab.pipeline.orders import Call, Order, call, empty_folder
from tiepoint.lab.pipeline.profile import Sequence
from tiepoint.lab.pipeline.workspace import Workspace, files_of, keywords, opened, settings_of, unused_by
from tiepoint.slam.masking.settings import CullSettings
from tiepoint.stereo.settings import StereoSettings
from tiepoint.tracking.settings import TrackSettings

CULL_USERS = {"detect_every": ["default"]}
STEREO_USERS = {"nearest_share": ["default"], "label_score": ["paper", "plain"]}
TRACK_USERS = {"features": ["paper"], "ratio": ["paper"], "meanshift": ["paper", "meanshift"]}


def cull(here: Workspace) -> Iterator[Order]:
    section = here.profile.cull
    for name, sequence in section.sequences.items():
        yield from _perceive(here, "cull", name, sequence, [section.features.count])
        runs = here.runs("cull", name, section.methods)
        for method, output in runs.items():
            run = call(
                "tiepoint.commands.cull:cull",
                sequence.path,
                output,
                method=method,
                settings=settings_of(section, CullSettings, unused_by(method, CULL_USERS)),
                **_tables(here.data / "cull" / name, section.features.count),
                **keywords(sequence),
            )
            choices = {"tiepoint.slam.masking.methods": [method], "tiepoint.slam.slam": ["default"]}
            yield Order(f"cull@{name}-{method}", [run], choices, reads=files_of(sequence))
        source = opened(sequence)
        truth = true_poses(sequence.truth)
        masks = here.data / "cull" / name / "moving"
        if sequence.derive_masks:
            poses = truth or true_poses(f"{sequence.path}/groundtruth.txt")
            derive = ("tiepoint.lab.pipeline.motion_masks:write_motion_masks", masks, source, poses)
            yield Order(
                f"cull_masks@{name}",
                [call(*derive, sequence.marker_from_camera)],
                reads=files_of(sequence, True),
            )
        else:
            yield Order(
                f"cull_masks@{name}", empty_folder(masks, "The sequence does not ask to derive masks.")
            )
        derived = {"masks": masks} if sequence.derive_masks else {}
        study = call("tiepoint.lab.studies.cull:study_runs", runs, source, truth, **derived)
        own = section.model_dump(include=set(CULL_USERS))
        yield here.score(f"cull_score@{name}", f"cull/{name}", study, own, reads=files_of(sequence, True))


def stereo(here: Workspace) -> Iterator[Order]:
    section = here.profile.stereo
    counts = section.features.count
    for name, sequence in section.sequences.items():
        yield from _perceive(here, "stereo", name, sequence, list(counts))
        options = keywords(sequence)
        right = options.pop("right", None)
        runs = here.runs("stereo", name, section.methods)
        for method, output in runs.items():
            calls = []
            for count in counts:
                features = {"type": section.features.type, "count": count}
                settings = settings_of(
                    section, StereoSettings, unused_by(method, STEREO_USERS), features=features
                )
                tables = _tables(here.data / "stereo" / name, count)
                if method == "default":  # It chooses its own points.
                    del tables["extractor"]
                match = ("tiepoint.commands.match:match", sequence.path, right, output / str(count))
                calls.append(call(*match, method=method, settings=settings, **tables, **options))
            choices = {"tiepoint.stereo.matcher": [method]}
            yield Order(f"stereo@{name}-{method}", calls, choices, reads=files_of(sequence))
        cases = [[call("builtins:tuple", [m, n]), run / str(n)] for m, run in runs.items() for n in counts]
        source = opened(sequence, reads_depth=False)
        study = call(
            "tiepoint.lab.studies.stereo:study_runs",
            call("builtins:dict", cases),
            source,
            here.data / "stereo" / name / "detections.parquet",
            section.label_score,
        )
        own = section.model_dump(include=set(STEREO_USERS))
        yield here.score(f"stereo_score@{name}", f"stereo/{name}", study, own, reads=files_of(sequence))


def track(here: Workspace) -> Iterator[Order]:
    section = here.profile.track
    for name, sequence in section.sequences.items():
        yield here.source("track", name, sequence.path)
        source = opened(sequence, reads_depth=False)
        truth = Path(sequence.truth) if sequence.truth else None
        options = keywords(sequence)
        if not sequence.is_prompted:
            options["box"] = call("tiepoint.lab.pipeline.first_box:first_box", truth, source)
        runs = here.runs("track", name, section.methods)
        for method, output in runs.items():
            is_the_papers = method in ("paper", "meanshift")
            run = call(
                "tiepoint.commands.track:track",
                sequence.path,
                output,
                method=method,
                settings=settings_of(section, TrackSettings, unused_by(method, TRACK_USERS)),
                **({} if is_the_papers else {"device": here.device}),
                **options,
            )
            yield Order(
                f"track@{name}-{method}",
                [run],
                {"tiepoint.tracking.methods": [method]},
                features=[section.features.type] * (method == "paper"),
                reads=files_of(sequence, with_truth=not sequence.is_prompted),
            )
        yield here.score(
            f"track_score@{name}",
            f"track/{name}",
            call("tiepoint.lab.studies.track:study_runs", runs, source, truth),
            section.model_dump(include=set(TRACK_USERS)),
            features=[section.features.type],
            reads=files_of(sequence, with_truth=True),
        )


def true_poses(path: str | None) -> Call | None:
    if not path:
        return None
    poses = call("tiepoint.evaluation.truth:read_true_poses", Path(path))
    return call("tiepoint.evaluation.truth:of_camera", poses, Path(path))


def recorded_keypoints(table: Path) -> Call:
    return call("tiepoint.io.features:recorded_keypoints", table)


def _perceive(here: Workspace, job: str, name: str, sequence: Sequence, counts: list[int]) -> Iterator[Order]:
    """A table of detections, and one of keypoints for each count, which all the job's methods share."""
    section = getattr(here.profile, job)
    folder = here.data / job / name
    source = opened(sequence, reads_depth=False)
    yield here.source(job, name, sequence.path)
    settings = call("tiepoint.detectors.base:DetectorSettings", **section.detector.model_dump())
    detector = call("tiepoint.detectors.registry:load_detector", settings, here.device)
    table = folder / "detections.parquet"
    detect = call("tiepoint.io.detections:write_detections", table, source, detector, section.detector.batch)
    yield Order(f"{job}_detect@{name}", [detect], reads=files_of(sequence))
    kind = section.features.type
    extract = [
        call("tiepoint.io.features:write_features", folder / f"features/{count}.parquet", source, kind, count)
        for count in counts
    ]
    yield Order(f"{job}_extract@{name}", extract, features=[kind], reads=files_of(sequence))


def _tables(folder: Path, count: int) -> dict[str, Call]:
    return {
        "detector": call("tiepoint.io.detections:recorded_detections", folder / "detections.parquet"),
        "extractor": recorded_keypoints(folder / f"features/{count}.parquet"),
    }
