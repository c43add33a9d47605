"""`make gpu-check`: the CUDA paths against the CPU, on rendered data."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers

from benchmarks.gpu_commands import time_commands
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import from_vector
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.detectors.darknet_network import Darknet
from tiepoint.detectors.detr import ExportedDetr
from tiepoint.features import sift
from tiepoint.features.hardnet import load_hardnet
from tiepoint.features.patch_network import PatchNetwork
from tiepoint.features.patches import cut_patches
from tiepoint.geometry.homography import shift
from tiepoint.lab.demo.render import photo
from tiepoint.lab.training.deepca.batches import list_windows
from tiepoint.lab.training.deepca.clips import TrainingClip
from tiepoint.lab.training.deepca.training import new_network, new_optimiser, train_epoch
from tiepoint.lab.training.descriptor.hardnet_training import fit_hardnet
from tiepoint.lab.training.descriptor.settings import HardNetTraining
from tiepoint.papers.deepca.odometer import Odometer
from tiepoint.papers.deepca.settings import OdometryTraining
from tiepoint.runtime.device import torch_device
from tiepoint.runtime.traced import PLAIN_CALLS
from tiepoint.stitching.compositing.compositor import Compositor
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.compositing.torch_painter import TorchPainter
from tiepoint.stitching.rig.rig import Rig
from tiepoint.tracking import sam, sam_graphs

Work = Callable[[], np.ndarray]
PHOTO = photo("astronaut")
PATCHES = cut_patches(PHOTO, sift.detect(PHOTO, 1000))


def detection(device: torch.device, is_reference: bool) -> Work:
    """A YOLO of random weights, on a batch."""
    layers = [(32, 2), (64, 2), (128, 2), (128, 1), (85, 1)]
    cfg = "[net]\nwidth=416\nheight=416\n" + "".join(
        f"[convolutional]\nfilters={filters}\nsize=3\nstride={stride}\npad=1\nactivation=leaky\n"
        for filters, stride in layers
    )
    count = sum(out * (9 * into + 1) for (into, _), (out, _) in zip([(3, 0), *layers], layers, strict=False))
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "net.cfg"), Path(folder, "net.weights")
        files[0].write_text(cfg + "[yolo]\nmask=0\nanchors=30,40\nclasses=80\n")
        np.append(np.zeros(4), np.random.default_rng(0).normal(0, 0.05, count)).astype("<f4").tofile(files[1])
        network = Darknet(*files).to(device).eval()
    batch = torch.from_numpy(np.stack([cv2.resize(PHOTO, (416, 416))] * 4)).permute(0, 3, 1, 2)
    return torch.inference_mode()(lambda: torch.cat(network(batch.to(device) / 255), dim=2).cpu().numpy())


def detr(device: torch.device, is_reference: bool) -> Work:
    """The default detector's architecture with random weights: its boxes, as shares of the image."""
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    config = transformers.DetrConfig(backbone_config=backbone, use_timm_backbone=False, num_labels=2)
    with tempfile.TemporaryDirectory() as folder:
        transformers.DetrForObjectDetection(config).save_pretrained(folder)
        transformers.DetrImageProcessor().save_pretrained(folder)
        detector = ExportedDetr(Checkpoint.open(folder), DetectorSettings(size=416), "cpu")
        network = detector.in_torch(str(device))
    return lambda: network([PHOTO] * 4)[1]


def segmentation(device: torch.device, is_reference: bool) -> Work:
    """The tracker's SAM 2.1 with random weights: each step's outputs, as shares of their largest."""
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        transformers.Sam2VideoModel(transformers.Sam2VideoConfig()).save_pretrained(folder)
        network = sam_graphs.load(Path(folder), sam.SIDE)
        steps = []
        for name, step in sam_graphs.STEPS.items():
            examples = step(network, sam.MEMORIES).inputs()
            inputs = {
                key: (own if own.ndim < 3 else own + 9 * torch.rand(own.shape))
                for key, own in examples.items()
            }
            run = sam.in_torch(name, Path(folder), sam.SIDE, str(device))
            steps.append(partial(run, **{key: own.to(examples[key]).numpy() for key, own in inputs.items()}))
    return lambda: np.concatenate(
        [own.ravel() / (np.abs(own).max() + 1e-9) for step in steps for own in step()]
    )


def description(device: torch.device, is_reference: bool) -> Work:
    torch.manual_seed(0)
    networks = load_hardnet(None, str(device)), PatchNetwork([16, 32, 64], 128, 128).to(device)
    return lambda: np.hstack([network.describe(PATCHES) for network in networks])


def panorama(device: torch.device, is_reference: bool) -> Work:
    """Against OpenCV's painting, as a share of white."""
    scene = cv2.resize(PHOTO, (3200, 1080))
    views = {0: scene[:, :1920].copy(), 1: cv2.convertScaleAbs(scene[:, 1280:], alpha=0.8)}
    layout = Layout(Rig.flat((3200, 1080), "ab", [(1920, 1080)] * 2, np.array([np.eye(3), shift(1279.5, 0)])))
    compositor = Compositor(layout, None if is_reference else TorchPainter(layout, device))
    return lambda: compositor.step(views)[::8, ::8] / 255


def descriptor_training(device: torch.device, is_reference: bool) -> Work:
    patches = np.stack([PATCHES, np.roll(PATCHES, 3, axis=2)], axis=1).reshape(-1, 64, 64)
    return lambda: fit_hardnet(patches, np.arange(len(patches)) // 2, HardNetTraining(iterations=3), device)[
        1
    ]


def _pan() -> tuple[TrainingClip, OdometryTraining]:
    images = np.stack([PHOTO[100:196, 4 * number : 320 + 4 * number] for number in range(24)])
    poses = from_vector(np.arange(24)[:, None] * [0, 0, 0.5, 0, 0.02, 0])
    clip = TrainingClip("pan", images, np.arange(24), poses, Camera(fx=200, fy=200, cx=160, cy=48))
    return clip, OdometryTraining(channels=16, hidden=128, window=3, optimiser="adam", learning_rate=1e-4)


def odometry(device: torch.device, is_reference: bool) -> Work:
    clip, settings = _pan()
    network = new_network(clip, "deepca", settings).to(device).eval()
    return lambda: Odometer(network).steps(list(clip.images[:7]))


def odometry_training(device: torch.device, is_reference: bool) -> Work:
    clip, settings = _pan()

    def work() -> np.ndarray:
        network = new_network(clip, "deepca-cons", settings).to(device)
        windows = list_windows([clip], settings.window)
        return np.array(
            train_epoch(network, new_optimiser(network, settings), windows, "deepca-cons", settings, 1)
        )

    return work


# The largest difference from the CPU that passes.
TOLERANCES = {
    detection: 0.01,
    detr: 0.01,
    segmentation: 0.02,
    description: 0.01,
    panorama: 0.02,
    odometry: 0.02,
    descriptor_training: 0.05,
    odometry_training: 0.05,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--no-commands", action="store_true", help="Skip the commands, which need DETR and SAM."
    )
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()
    cache = tempfile.TemporaryDirectory()  # The random networks' exports stay out of the user's cache.
    os.environ["TIEPOINT_CACHE"] = cache.name
    try:
        device = torch_device(options.device)
        failed = []
    except TiepointError as error:
        sys.exit(str(error))
    print(f"| Path | Difference | Tolerance | CPU (ms) | {device} (ms) |\n| --- | --- | --- | --- | --- |")
    for check, tolerance in TOLERANCES.items():
        works = check(torch.device("cpu"), True), check(device, False)
        for _ in range(PLAIN_CALLS):  # So that what is compared and timed is the CUDA graph.
            works[1]()
        expected, found = (work() for work in works)
        difference = np.abs(expected - found).max() if expected.shape == found.shape else np.inf
        times = np.median([[_milliseconds(work) for work in works] for _ in range(options.rounds)], axis=0)
        print(
            f"| {check.__name__} | {difference:.1e} | {tolerance} | {times[0]:.1f} | {times[1]:.1f} |",
            flush=True,
        )
        failed += [] if difference <= tolerance else [check.__name__]
    if not options.no_commands:
        time_commands(str(device))
    sys.exit(f"differs from the CPU: {', '.join(failed)}" if failed else 0)


def _milliseconds(work: Work) -> float:
    """Each work ends by copying its result to the CPU, which waits for the device."""
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    main()
