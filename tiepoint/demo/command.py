"""`tiepoint demo` as a function: every job and its baseline on rendered scenes, without DVC."""

from collections.abc import Callable
from pathlib import Path

from tiepoint.cull import methods as cull_methods
from tiepoint.cull import study as cull_study
from tiepoint.cull.command import cull
from tiepoint.cull.settings import CullSettings
from tiepoint.datasets.layouts import open_footage
from tiepoint.datasets.oxford import list_pairs
from tiepoint.datasets.truth import read_true_boxes, read_true_poses
from tiepoint.demo.scenes import write_scenes
from tiepoint.detectors.base import DEFAULT_MODEL, DetectorSettings
from tiepoint.detectors.registry import load_detector
from tiepoint.odometry import study as odometry_study
from tiepoint.odometry.clips import read_clip, write_clip
from tiepoint.odometry.command import odometry
from tiepoint.odometry.settings import VARIANTS, OdometryTraining
from tiepoint.outputs import staged
from tiepoint.report.page import write_report
from tiepoint.stereo import matcher
from tiepoint.stereo import study as stereo_study
from tiepoint.stereo.command import match
from tiepoint.stereo.settings import StereoSettings
from tiepoint.stitch import settings as stitch_settings
from tiepoint.stitch.command import stitch
from tiepoint.stitch.inputs import Inputs
from tiepoint.stitch.pair_study import study_pairs
from tiepoint.stitch.patch_run import write_patches
from tiepoint.stitch.register_run import register_pairs
from tiepoint.stitch.scene_study import study_scene
from tiepoint.stitch.training_settings import DescriptorTraining, NetworkShape, PatchSetSettings
from tiepoint.stitch.training_study import study_training
from tiepoint.study import Study
from tiepoint.track import study as track_study
from tiepoint.track import tracker
from tiepoint.track.command import track

PATCHES = PatchSetSettings(views=3, keypoints=600, pairs=6000)
DESCRIPTOR = DescriptorTraining(
    network=NetworkShape(channels=(16, 32, 64), metric=128),
    train_pairs=5000,
    test_pairs=500,
    iterations=200,
    batch=64,
)
ODOMETRY = OdometryTraining(channels=8, hidden=64, window=3, optimiser="adam", epochs=15)
Studies = dict[str, Study]
"""By folder under `results/`."""


def demo(
    output: str | Path = "demo",
    *,
    detector: str = DEFAULT_MODEL,
    device: str = "auto",
    progress: Callable[[str], None] = lambda step: None,
) -> Path:
    """Render the scenes, train both networks, run the five jobs, and return the report page's path."""
    load_detector(DetectorSettings(model=detector), device)  # A missing model should fail before the work.
    with staged(output) as root:
        steps: dict[str, Callable[[], Studies]] = {
            "culling": lambda: _cull(root, detector, device),
            "matching a stereo pair": lambda: _stereo(root, detector, device),
            "training the descriptor and stitching": lambda: _stitch(root, device),
            "training and running odometry": lambda: _odometry(root, device),
            "tracking": lambda: _track(root),
        }
        progress("rendering the scenes")
        write_scenes(root / "data")
        names = []
        for step, run in steps.items():
            progress(step)
            for name, study in run().items():
                study.write(root / "results" / name)
                names.append(name)
        write_report(root, "demo", names)
    return Path(output) / "index.html"


def _cull(root: Path, detector: str, device: str) -> Studies:
    room = root / "data/tum/room"
    settings = CullSettings().changed(detector={"model": detector, "size": 240})
    runs = {method: root / "cull" / method for method in cull_methods.METHODS if method != "assume-static"}
    for method, run in runs.items():
        cull(room, run, method=method, settings=settings, device=device)
    return {"cull/room": cull_study.study_runs(runs, open_footage(room))}


def _stereo(root: Path, detector: str, device: str) -> Studies:
    pairs = root / "data/kitti-stereo/training"
    left, right = (pairs / side / "000000_10.png" for side in ("image_2", "image_3"))
    runs = {(method, n): root / f"match/{method}/{n}" for method in matcher.METHODS for n in (50, 100, 200)}
    for (method, count), run in runs.items():
        settings = StereoSettings().changed(detector={"model": detector}, features={"count": count})
        match(left, right, run, method=method, settings=settings, device=device)
    return {"stereo/motorcycle": stereo_study.study_runs(runs, open_footage(pairs))}


def _stitch(root: Path, device: str) -> Studies:
    from tiepoint.stitch.training import train_descriptor

    for use in ("train", "test"):
        write_patches(root / "data/photos" / use, root / "patches" / use, PATCHES)
    train_descriptor(
        root / "patches/train", root / "patches/test", root / "weights/descriptor", DESCRIPTOR, device
    )
    weights, settings = (
        root / "weights/descriptor/weights.safetensors",
        stitch_settings.RegistrationSettings(),
    )
    pairs, videos = (
        list_pairs(root / "data/oxford"),
        [root / f"data/multicam/hall/{n}.mp4" for n in ("left", "right")],
    )
    for method in stitch_settings.METHODS:
        with staged(root / "register" / method) as folder:
            extract = stitch_settings.method_extractor(method, settings.keypoints, weights, device)
            register_pairs(pairs, extract, folder, settings)
        stitch(videos, root / "stitch" / method, method=method, weights=weights, device=device)
    scenes = {method: (root / "stitch" / method,) * 2 for method in stitch_settings.METHODS}
    return {
        "descriptor-training": study_training(root / "weights/descriptor"),
        "register/astronaut": study_pairs({m: root / "register" / m for m in scenes}, pairs),
        "stitch/hall": study_scene(scenes, Inputs(videos)),
    }


def _odometry(root: Path, device: str) -> Studies:
    from tiepoint.odometry.training import train_odometry

    kitti, clip = root / "data/kitti-odometry", root / "clips/street-00"
    with staged(clip) as folder:
        write_clip(
            folder, open_footage(kitti / "sequences/00"), read_true_poses(kitti / "poses/00.txt"), (256, 64)
        )
    trainings = {variant: root / "weights/odometry" / variant for variant in VARIANTS}
    runs = {variant: root / "odometry" / variant for variant in VARIANTS}
    for variant, folder in trainings.items():
        train_odometry([read_clip(clip)], folder, variant, ODOMETRY, device)
        odometry(kitti / "sequences/01", runs[variant], weights=folder / "weights.safetensors", device=device)
    truth = read_true_poses(kitti / "poses/01.txt")
    return {
        "odometry-training": odometry_study.study_training(trainings),
        "odometry/street-01": odometry_study.study_runs(runs, next(iter(trainings.values())), truth),
    }


def _track(root: Path) -> Studies:
    bird = root / "data/otb/bird"
    truth = read_true_boxes(bird / "groundtruth_rect.txt")
    runs = {method: root / "track" / method for method in tracker.METHODS}
    for method, run in runs.items():
        track(bird, run, box=truth[0], method=method)
    return {"track/bird": track_study.study_runs(runs, open_footage(bird), truth)}
