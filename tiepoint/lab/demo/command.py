"""`tiepoint demo` as a function: every job and its baseline on rendered scenes, without DVC."""

from collections.abc import Callable
from pathlib import Path

from tiepoint.commands.cull import cull
from tiepoint.commands.match import match
from tiepoint.commands.odometry import odometry
from tiepoint.commands.pair_run import pair_registrar, register_pairs
from tiepoint.commands.stitch import stitch
from tiepoint.commands.track import track
from tiepoint.detectors.base import DEFAULT_MODEL, DetectorSettings
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.oxford import list_pairs
from tiepoint.evaluation.true_boxes import read_true_boxes
from tiepoint.evaluation.truth import read_true_poses
from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.demo.scenes import write_scenes
from tiepoint.lab.report.page import write_report
from tiepoint.lab.studies import cull as cull_study
from tiepoint.lab.studies import odometry as odometry_study
from tiepoint.lab.studies import stereo as stereo_study
from tiepoint.lab.studies import track as track_study
from tiepoint.lab.studies.register import study_pairs
from tiepoint.lab.studies.stitch import study_scene
from tiepoint.lab.studies.study import Study
from tiepoint.lab.training.deepca.clips import read_clip, write_clip
from tiepoint.lab.training.descriptor.patch_run import write_patches
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, NetworkShape, PatchSetSettings
from tiepoint.masking import methods as cull_methods
from tiepoint.masking.settings import CullSettings
from tiepoint.papers.deepca.settings import VARIANTS, OdometryTraining
from tiepoint.sources.factory import open_source
from tiepoint.sources.inputs import Inputs
from tiepoint.sources.layouts import open_footage
from tiepoint.stereo import matcher as stereo_methods
from tiepoint.stereo.settings import StereoSettings
from tiepoint.stitching.settings import StitchSettings
from tiepoint.tracking import methods as track_methods

PATCHES = PatchSetSettings(views=3, keypoints=600, pairs=6000)
DESCRIPTOR = DescriptorTraining(
    network=NetworkShape(channels=(16, 32, 64), metric=128),
    train_pairs=5000,
    test_pairs=500,
    iterations=200,
    batch=64,
)
ODOMETRY = OdometryTraining(channels=8, hidden=64, window=3, beta=1000, optimiser="adam", epochs=8)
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
    with atomic_directory(output) as root:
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
    runs = {
        (method, n): root / f"match/{method}/{n}" for method in stereo_methods.METHODS for n in (50, 100, 200)
    }
    for (method, count), run in runs.items():
        settings = StereoSettings().changed(detector={"model": detector}, features={"count": count})
        match(left, right, run, method=method, settings=settings, device=device)
    return {"stereo/motorcycle": stereo_study.study_runs(runs, open_source(pairs))}


def _stitch(root: Path, device: str) -> Studies:
    from tiepoint.lab.studies.descriptors import study_descriptors
    from tiepoint.lab.training.descriptor.training import train_descriptor

    for use in ("train", "test"):
        write_patches(root / "data/photos" / use, root / "patches" / use, PATCHES)
    trained, settings = root / "weights/descriptors/paper", StitchSettings()
    train_descriptor(root / "patches/train", root / "patches/test", trained, DESCRIPTOR, device)
    pairs, videos = (
        list_pairs(root / "data/oxford"),
        [root / f"data/multicam/hall/{n}.mp4" for n in ("left", "right")],
    )
    methods = {"default": None, "paper": trained / "weights.safetensors", "sift": None}
    for method, weights in methods.items():
        with atomic_directory(root / "register" / method) as folder:
            register = pair_registrar(method, settings.registration, weights, device)
            register_pairs(pairs, register, folder, settings.registration)
        stitch(videos, root / "stitch" / method, method=method, weights=weights, device=device)
    scenes = {method: (root / "stitch" / method,) * 2 for method in methods}
    return {
        "descriptors": study_descriptors(
            trained, {}, root / "patches/test", root / "data/photos/test", device
        ),
        "register/astronaut": study_pairs({method: root / "register" / method for method in methods}, pairs),
        "stitch/hall": study_scene(scenes, Inputs(videos), settings),
    }


def _odometry(root: Path, device: str) -> Studies:
    from tiepoint.lab.training.deepca.training import train_odometry

    kitti, clips = root / "data/kitti-odometry", []
    for name in ("00", "02"):
        with atomic_directory(root / "clips" / name) as folder:
            truth = read_true_poses(kitti / f"poses/{name}.txt")
            write_clip(folder, open_footage(kitti / "sequences" / name), truth, (256, 64))
        clips.append(read_clip(root / "clips" / name))
    trainings = {variant: root / "weights/odometry" / variant for variant in VARIANTS}
    runs, street = (
        {method: root / "odometry" / method for method in ("default", *VARIANTS)},
        kitti / "sequences/01",
    )
    odometry(street, runs["default"], camera_height=1.65)
    for variant, folder in trainings.items():
        train_odometry(clips[:1], clips[1:], folder, variant, ODOMETRY, device)
        odometry(street, runs[variant], method="paper", weights=folder / "weights.safetensors", device=device)
    return {
        "odometry-training/street": odometry_study.study_training(trainings),
        "odometry/street-01": odometry_study.study_runs(runs, read_true_poses(kitti / "poses/01.txt")),
    }


def _track(root: Path) -> Studies:
    bird = root / "data/otb/bird"
    truth = read_true_boxes(bird / "groundtruth_rect.txt")
    runs = {method: root / "track" / method for method in track_methods.METHODS}
    for method, run in runs.items():
        track(bird, run, box=truth[0], method=method)
    return {"track/bird": track_study.study_runs(runs, open_footage(bird), truth)}
