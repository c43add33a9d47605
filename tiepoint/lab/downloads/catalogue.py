"""Where each data set lives, which of an archive's files make one sequence, and under what terms."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import check_name

KITTI = "https://s3.eu-central-1.amazonaws.com/avg-kitti/"
KITTI_TERMS = "KITTI (Geiger, Lenz and Urtasun): CC BY-NC-SA 3.0, for non-commercial use only."
RGBD_FILES = r"(?:rgb|depth)/\d[^/]*|(?:rgb|depth|groundtruth)\.txt"


@dataclass(frozen=True)
class Part:
    """One address, and what to keep of it."""

    url: str
    keep: str | None = None
    """Matches the ends of entries' paths, which say where each goes. None keeps the file as it is."""
    shared: bool = False
    """The archive holds much else, so it is read in ranges."""
    inner: str | None = None
    """Matches an archive inside the archive, which holds the files to keep."""
    sha256: str | None = None
    """The digest, or its start, where the publisher gives one."""

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Listing:
    """Later parts replace earlier parts' files of the same name."""

    terms: str
    parts: tuple[Part, ...]


def _tum(name: str) -> Listing:
    camera = _parse(r"rgbd_dataset_(freiburg\d)_\w+", name, "rgbd_dataset_freiburg3_walking_xyz")[1]
    part = Part(f"https://cvg.cit.tum.de/rgbd/dataset/{camera}/{name}.tgz", RGBD_FILES)
    return Listing("TUM RGB-D (Sturm and others): CC BY.", (part,))


def _bonn(name: str) -> Listing:
    _parse(r"rgbd_bonn_\w+", name, "rgbd_bonn_crowd")
    part = Part(f"https://www.ipb.uni-bonn.de/html/projects/rgbd_dynamic2019/{name}.zip", RGBD_FILES)
    return Listing(
        "Bonn RGB-D Dynamic (University of Bonn): no licence known; ask before passing it on.", (part,)
    )


def _kitti_odometry(name: str, archive: str = "color", camera: int = 2) -> Listing:
    _parse(r"[01]\d|2[01]", name, '"04"')
    images = rf"sequences/{name}/(?:image_{camera}/\d+\.png|times\.txt)"
    parts = [
        Part(f"{KITTI}data_odometry_{archive}.zip", images, shared=True),
        Part(f"{KITTI}data_odometry_calib.zip", rf"sequences/{name}/calib\.txt", shared=True),
    ]
    if int(name) <= 10:  # The rest are the benchmark's secret test set.
        parts.append(Part(f"{KITTI}data_odometry_poses.zip", rf"poses/{name}\.txt", shared=True))
    return Listing(KITTI_TERMS, tuple(parts))


def _kitti_stereo(name: str) -> Listing:
    _parse("training", name, "training")
    pairs = r"(?<=training/)(?:image_2|image_3|disp_noc_0)/\d+_10\.png"
    calibration = r"(?<=training/)calib_cam_to_cam/\d+\.txt"
    parts = (("data_scene_flow.zip", pairs), ("data_scene_flow_calib.zip", calibration))
    return Listing(KITTI_TERMS, tuple(Part(KITTI + file, keep, shared=True) for file, keep in parts))


def _brown(name: str) -> Listing:
    _parse("liberty|notredame|yosemite", name, "liberty")
    url = f"https://cmp.felk.cvut.cz/~mishkdmy/datasets/BrownPhotoTour/{name}.zip"
    part = Part(url, r"patches\d+\.bmp|info\.txt|m50_[\d_]+\.txt")
    return Listing(
        "Photo Tour patches (Brown and Winder), from a repacked mirror: no licence known.", (part,)
    )


def _oxford(name: str) -> Listing:
    _parse("bark|bikes|boat|graf|leuven|trees|ubc|wall", name, "graf")
    url = f"https://www.robots.ox.ac.uk/~vgg/research/affine/det_eval_files/{name}.tar.gz"
    return Listing(
        "Oxford affine regions (Mikolajczyk and others): no licence known.",
        (Part(url, r"img\d\.p[gp]m|H1to\dp"),),
    )


def _seven_scenes(name: str) -> Listing:
    scene, sequence = _parse(r"([a-z]+)/(seq-\d\d)", name, "chess/seq-02").groups()
    url = f"http://download.microsoft.com/download/2/8/5/28564B23-0828-408F-8631-23B1EFF1DAC8/{scene}.zip"
    frames = rf"(?<={sequence}/)frame-\d+\.(?:color\.png|depth\.png|pose\.txt)"
    part = Part(url, frames, shared=True, inner=rf"{sequence}\.zip")
    return Listing("7-Scenes (Microsoft Research): for non-commercial use only.", (part,))


def _davis(name: str) -> Listing:
    _parse(r"[a-z][a-z-]*", name, "mallard-fly")
    url = "https://data.vision.ee.ethz.ch/csergi/share/davis/DAVIS-2017-trainval-480p.zip"
    part = Part(url, rf"(?:JPEGImages|Annotations)/480p/{name}/\d+\.(?:jpg|png)", shared=True)
    return Listing("DAVIS 2017 (Pont-Tuset and others): for non-commercial use only.", (part,))


def _otb(name: str) -> Listing:
    _parse(r"\w+", name, "Bird1")
    # The benchmark's own host is reported dead.
    url = f"https://web.archive.org/web/20221118171918id_/http://cvlab.hanyang.ac.kr/tracker_benchmark/seq/{name}.zip"
    return Listing(
        "OTB-100 (Wu, Lim and Yang): no licence known.", (Part(url, r"img/\d+\.jpg|groundtruth_rect\.txt"),)
    )


def _mot15(name: str) -> Listing:
    _parse(r"[\w-]+", name, "PETS09-S2L1")
    files = rf"(?<={name}/)(?:img1/\d+\.jpg|gt/gt\.txt|seqinfo\.ini)"
    part = Part("https://motchallenge.net/data/MOT15.zip", files, shared=True)
    return Listing("MOT15 (Leal-Taixé and others): CC BY-NC-SA 3.0, for non-commercial use only.", (part,))


MODELS = {
    "ssd300-vgg16": Listing(
        "SSD300-VGG16, trained on COCO by torchvision: see torchvision's notes on pretrained weights.",
        (Part("https://download.pytorch.org/models/ssd300_vgg16_coco-b556d3b4.pth", sha256="b556d3b4"),),
    ),
    "yolov3": Listing(
        "YOLOv3 (Redmon and Farhadi): under Darknet's licence.",
        (
            Part("https://github.com/pjreddie/darknet/raw/master/cfg/yolov3.cfg"),
            Part("https://data.pjreddie.com/files/yolov3.weights"),
        ),
    ),
    "yolox-nano": Listing(
        "YOLOX-nano (Megvii): Apache-2.0.",
        (
            Part(
                "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx",
                sha256="c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
            ),
        ),
    ),
}

SETS: dict[str, Callable[[str], Listing]] = {
    "tum": _tum,
    "bonn": _bonn,
    "kitti-odometry": _kitti_odometry,
    "kitti-odometry-grey": lambda name: _kitti_odometry(name, "gray", camera=0),
    "kitti-stereo": _kitti_stereo,
    "brown": _brown,
    "oxford": _oxford,
    "7scenes": _seven_scenes,
    "davis": _davis,
    "otb": _otb,
    "mot15": _mot15,
    "models": lambda name: MODELS[check_name(name, MODELS, "model")],
}


def find_source(data_set: str, name: str) -> Listing:
    return SETS[check_name(data_set, SETS, "data set")](name)


def _parse(pattern: str, name: str, example: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, name):
        return match
    raise TiepointError(f"{name!r} is not a name in this data set, which has names such as {example}")
