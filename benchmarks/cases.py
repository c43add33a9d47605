"""What `make bench` runs. In a command, `{0}` is the input's folder and `{out}` the output's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import accuracy, inputs
from benchmarks.inputs import SAMPLES, WIDE, Input


@dataclass(frozen=True)
class Row:
    """`peer` is a key of `PEERS`. `merit` judges an output folder by the input's origin."""

    input: Input
    peer: str | None = None
    merit: Callable[[Path, Path], str] | None = None


@dataclass(frozen=True)
class Case:
    command: str
    rows: list[Row]
    """The small input first."""


def _peer(name: str) -> str:
    return f"{{peers}}/python -m benchmarks.peers {name} {{0}} {{out}}"


def _command(arguments: str, *rows: Row) -> Case:
    return Case(f"{{python}} -m tiepoint {arguments} -o {{out}}", list(rows))


def _library(name: str, *rows: Row) -> Case:
    return Case(f"{{python}} -m benchmarks.library {name} {{0}}", list(rows))


PEERS = {
    "ORB-SLAM3": "{peers}/python -m benchmarks.orbslam {0} {out}",
    "ORB, PnP and YOLOX": _peer("cull"),
    "SGBM": _peer("match"),
    "SIFT and MAGSAC": _peer("register"),
    "`cv2.Stitcher`": _peer("stitch_photos"),
    "`cv2.Stitcher`, calibrated once": _peer("stitch"),
    "Decoding and encoding alone": _peer("recode"),
    "NanoTrack": _peer("track"),
    "ByteTrack and YOLOX": _peer("find"),
    "ByteTrack on each camera": _peer("watch"),
    "Open3D": _peer("fuse"),
    "`cv2.calibrateCamera`": _peer("calibrate"),
    "`cv2.imread`": _peer("read"),
    "`evo_ape`": "{peers}/evo_ape tum {0}/truth.txt {0}/estimate.txt --align",
}

CROWD = Input("Bonn crowd", SAMPLES, "tum/rgbd_bonn_crowd", inputs.rgbd, 340)
CROWD_START = replace(CROWD, count=30)
CROWD_COLOUR = Input("Bonn crowd", SAMPLES, "tum/rgbd_bonn_crowd/rgb", inputs.frames, 30)
DESK = Input("TUM fr1_xyz", WIDE, "tum/rgbd_dataset_freiburg1_xyz", inputs.rgbd, 400)
KITCHEN = Input("7-Scenes RedKitchen", SAMPLES, "7scenes/redkitchen/seq-01", inputs.colour_frames, 200)
KITTI_09 = Input("KITTI 09", SAMPLES, "kitti-odometry/sequences/09", inputs.drive, 50)
KITTI_00 = Input("KITTI 00", WIDE, "kitti-odometry/sequences/00", inputs.drive, 300)
PAIR = Input("KITTI 2015", SAMPLES, "kitti-stereo/training", inputs.pairs, 1)
STREET = Input("KITTI drive 0005", WIDE, "kitti-raw/2011_09_26_drive_0005_sync", inputs.pairs, 154)
GRAF = Input("graf", SAMPLES, "oxford/graf", inputs.two_photos, 2)
SIENA = Input("Siena, 8 megapixels", WIDE, "panorama/siena", inputs.two_photos, 2)
TEMPLE = Input("temple", SAMPLES, "panorama/temple", inputs.frames, 2)
DENNY = Input("denny", WIDE, "panorama/denny", inputs.frames, 15)
WALKWAY = Input("walkway", SAMPLES, "multicam/walkway", inputs.videos, 30)
PHONES = Input("two phones", WIDE, "multicam/pulsejet-pair", inputs.videos, 290)
OFFICE = Input("office, rig given", SAMPLES, "multicam/office", inputs.rigged, 50)
BIRD = Input("OTB Bird2", SAMPLES, "otb/Bird2", inputs.target, 5)
LEMMING = Input("OTB Lemming", WIDE, "sot/otb-Lemming", inputs.target, 300)
PETS = Input("PETS09-S2L1", WIDE, "mot/PETS09-S2L1/img1", inputs.frames, 795)
SKY = Input("Halmstad", SAMPLES, "sky/V_BIRD_001", inputs.video, 30)
FLOCK = Input("starlings", WIDE, "birds/starlings-monaghan", inputs.video, 150)
BOARDS = Input("OpenCV's boards", SAMPLES, "calibration/boards/opencv-stereo/left", inputs.frames, 13)
STATION = Input("rendered station, three cameras", SAMPLES, "", inputs.station, 266)
POSES = Input("made-up poses", SAMPLES, "", inputs.poses, 1000)

YOLOX = "--detector {samples}/models/yolox-nano/yolox_nano.onnx"
VIDEOS = "{0}/left.mp4 {0}/right.mp4"
SINGLE_TARGET = Row(BIRD, "NanoTrack"), Row(LEMMING, "NanoTrack", accuracy.success)
SITES = [Row(each, "ByteTrack on each camera") for each in (replace(STATION, count=28), STATION)]
MAPPED = [replace(each, lay_out=inputs.mapped) for each in (CROWD_START, DESK)]

CASES = {
    "cull": _command(
        "cull {0}", Row(CROWD, "ORB, PnP and YOLOX", accuracy.ate), Row(DESK, "ORB-SLAM3", accuracy.ate)
    ),
    "odometry": _command(
        "odometry {0}", *(Row(each, "ORB-SLAM3", accuracy.scaled_ate) for each in (KITTI_09, KITTI_00))
    ),
    "match": _command(
        "match {0}/image_2 {0}/image_3 --fps 10", Row(PAIR, "SGBM", accuracy.correct), Row(STREET, "SGBM")
    ),
    "match-dense": _command(
        f"match {{0}}/image_2 {{0}}/image_3 --fps 10 --dense {YOLOX}", Row(PAIR, "SGBM"), Row(STREET, "SGBM")
    ),
    "register": _command(
        "register {0}/left.jpg {0}/right.jpg",
        Row(GRAF, "SIFT and MAGSAC", accuracy.corner_error),
        Row(SIENA, "SIFT and MAGSAC"),
    ),
    "stitch-photos": _command("stitch {0}/img", *(Row(each, "`cv2.Stitcher`") for each in (TEMPLE, DENNY))),
    "stitch-video": _command(
        f"stitch {VIDEOS}", *(Row(each, "`cv2.Stitcher`, calibrated once") for each in (WALKWAY, PHONES))
    ),
    "stitch-1080p": _command(
        f"stitch {VIDEOS} --rig {{0}}/rig.json",
        *(Row(each, "Decoding and encoding alone") for each in (OFFICE, replace(OFFICE, count=600))),
    ),
    "track": _command("track {0}/img --box {box}", *SINGLE_TARGET),
    "track-fast": _command("track {0}/img --box {box} --method fast", *SINGLE_TARGET),
    "track-people": _command(
        f"track {{0}}/img --find person {YOLOX}",
        Row(CROWD_COLOUR, "ByteTrack and YOLOX"),
        Row(PETS, "ByteTrack and YOLOX", accuracy.identities),
    ),
    "track-birds": _command("track {0}/video.mp4 --find bird --frames :{count}", Row(SKY), Row(FLOCK)),
    "review": Case(
        "{python} -m benchmarks.review {0}/result",
        [Row(replace(SKY, lay_out=inputs.tracked, count=count)) for count in (30, 300)],
    ),
    "watch": _command(f"watch {{0}}/site.yaml {YOLOX}", *SITES),
    "evaluate": _command(
        "evaluate {0}/estimate.txt {0}/truth.txt",
        *(Row(each, "`evo_ape`") for each in (POSES, replace(POSES, count=100_000))),
    ),
    "calibrate": _command(
        "calibrate {0}/img",
        *(Row(each, "`cv2.calibrateCamera`") for each in (BOARDS, replace(BOARDS, count=65))),
    ),
    "export": _command("export {0}/result {0}", *map(Row, MAPPED)),
    "locate": Case("{python} -m tiepoint locate {0}/rig.json 1 900 500", [Row(OFFICE)]),
    "demo": _command("demo", Row(Input("rendered scenes", SAMPLES, "", inputs.nothing, 5))),
    "demo-site": _command("demo-site", Row(replace(STATION, lay_out=inputs.nothing))),
    "tp.open": _library("open", Row(CROWD_COLOUR, "`cv2.imread`"), Row(PETS, "`cv2.imread`")),
    "tp.load_detector": _library(
        "load_detector", Row(replace(CROWD_COLOUR, count=1)), Row(replace(PETS, count=10))
    ),
    "tp.Slam": _library("Slam", Row(KITTI_09, "ORB-SLAM3"), Row(KITTI_00, "ORB-SLAM3")),
    "tp.Masker": _library("Masker", Row(CROWD_START, "ORB, PnP and YOLOX"), Row(DESK, "ORB-SLAM3")),
    "tp.StereoMatcher": _library("StereoMatcher", Row(PAIR, "SGBM"), Row(STREET, "SGBM")),
    "tp.register": _library("register", Row(GRAF, "SIFT and MAGSAC"), Row(SIENA, "SIFT and MAGSAC")),
    "tp.Stitcher": _library(
        "Stitcher", *(Row(each, "`cv2.Stitcher`, calibrated once") for each in (WALKWAY, PHONES))
    ),
    "tp.Tracker": _library("Tracker", Row(BIRD, "NanoTrack"), Row(LEMMING, "NanoTrack")),
    "tp.Fusion": _library("Fusion", *(Row(each, "Open3D") for each in MAPPED)),
    "tp.Watcher": _library("Watcher", *SITES),
}

# Each runs at this length and at ten times it. Played to and fro, the first two stay in one room.
SCALED = {
    "cull": Case(CASES["cull"].command, [Row(CROWD)]),
    "odometry-room": _command("odometry {0}/img --camera 525,525,320,240 --fps 30", Row(KITCHEN)),
    "odometry": Case(CASES["odometry"].command, [Row(replace(KITTI_09, count=200))]),
    "match": _command(f"match {{0}}/image_2 {{0}}/image_3 {YOLOX}", Row(replace(PAIR, count=15))),
    "stitch-video": Case(CASES["stitch-video"].command, [Row(replace(WALKWAY, count=200))]),
    "track-fast": Case(CASES["track-fast"].command, [Row(replace(BIRD, count=99))]),
    "track": Case(CASES["track"].command, [Row(replace(BIRD, count=50))]),
}
