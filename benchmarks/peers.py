"""`python -m benchmarks.peers NAME INPUT OUTPUT`: what a user would write without tiepoint.

It runs in the peers' own environment. Each peer imports only what it needs, since whole processes are timed.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

BONN = np.array([[542.82, 0, 315.59], [0, 542.58, 237.76], [0, 0, 1]])
MODELS = Path(os.environ["TIEPOINT_DATA"], "models")
YOLOX_SIDE = 416

Detect = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def cull(source: Path, output: Path) -> None:
    """ORB and PnP against a keyframe, without the keypoints in YOLOX-nano's person boxes."""
    detect = _person_detector(0.3)
    orb = cv2.ORB_create(1000)
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    poses = []
    pose = np.eye(4)
    points = np.empty((0, 3))
    known = None
    for file, depth_file in zip(_files(source / "rgb"), _files(source / "depth"), strict=True):
        image = cv2.imread(file)
        depth_m = cv2.imread(depth_file, cv2.IMREAD_UNCHANGED) / 5000
        found, descriptors = orb.detectAndCompute(image, None)
        xy = cv2.KeyPoint.convert(found)
        people, _ = detect(image)
        depths_m = depth_m[tuple(xy.astype(int).T[::-1])]
        in_box = (
            ((xy[:, None] >= people[:, :2]) & (xy[:, None] <= people[:, :2] + people[:, 2:])).all(2).any(1)
        )
        xy, depths_m, descriptors = (each[~in_box & (depths_m > 0)] for each in (xy, depths_m, descriptors))
        agreeing = 0
        if known is not None and len(xy) > 10 and len(pairs := matcher.match(known, descriptors)) >= 12:
            old, new = np.array([(pair.queryIdx, pair.trainIdx) for pair in pairs]).T
            is_found, turn, shift, inliers = cv2.solvePnPRansac(
                points[old], xy[new], BONN, None, iterationsCount=200, reprojectionError=2.5
            )
            agreeing = len(inliers) if is_found else 0
            pose = np.linalg.inv(_pose(cv2.Rodrigues(turn)[0], shift)) if agreeing >= 15 else pose
        if agreeing < 80 and len(xy) > 30:
            rays = np.column_stack([xy, np.ones(len(xy))]) @ np.linalg.inv(BONN).T
            points = (rays * depths_m[:, None]) @ pose[:3, :3].T + pose[:3, 3]
            known = descriptors
        poses.append([*pose[:3, 3], *_quaternion(pose)])
    np.savetxt(output / "trajectory.txt", np.column_stack([np.loadtxt(source / "rgb.txt", usecols=0), poses]))


def match(source: Path, output: Path) -> None:
    """Semi-global matching, read at ORB's keypoints."""
    orb = cv2.ORB_create(2000)
    dense = cv2.StereoSGBM_create(
        0, 128, 5, 200, 800, 1, uniquenessRatio=10, speckleWindowSize=100, speckleRange=2
    )
    for file in _files(source / "image_2"):
        left, right = (
            cv2.imread(source / side / file.name, cv2.IMREAD_GRAYSCALE) for side in ("image_2", "image_3")
        )
        xy = np.unique(np.rint(cv2.KeyPoint.convert(orb.detect(left))).astype(int), axis=0)
        disparities = dense.compute(left, right)[tuple(xy.T[::-1])] / 16
        np.save(output / file.stem, np.column_stack([xy, xy[:, 0] - disparities, xy[:, 1]])[disparities > 0])


def register(source: Path, output: Path) -> None:
    """SIFT, Lowe's ratio test and MAGSAC."""
    sift = cv2.SIFT_create(4000)
    (first, own), (second, other) = (
        sift.detectAndCompute(cv2.imread(source / f"{side}.jpg"), None) for side in ("left", "right")
    )
    nearest = cv2.BFMatcher().knnMatch(own, other, 2)
    kept = [best for best, rival in nearest if best.distance < 0.8 * rival.distance]
    ends = np.array([(first[each.queryIdx].pt, second[each.trainIdx].pt) for each in kept])
    np.savetxt(output / "homography.txt", cv2.findHomography(ends[:, 0], ends[:, 1], cv2.USAC_MAGSAC, 3)[0])


def stitch_photos(source: Path, output: Path) -> None:
    _, panorama = cv2.Stitcher.create().stitch([cv2.imread(file) for file in _files(source / "img")])
    cv2.imwrite(output / "panorama.png", panorama)


def stitch(source: Path, output: Path) -> None:
    """cv2.Stitcher, calibrated on the first frames."""
    stitcher = cv2.Stitcher.create()
    stitcher.setWaveCorrection(False)
    stitcher.estimateTransform(next(_instants(source)))
    _encode(output, (stitcher.composePanorama(views)[1] for views in _instants(source)))


def recode(source: Path, output: Path) -> None:
    """Both streams decoded, and encoded side by side."""
    _encode(output, (cv2.hconcat(views) for views in _instants(source)))


def track(source: Path, output: Path) -> None:
    """NanoTrack, from the box in `box.txt`."""
    files = cv2.TrackerNano_Params()
    files.backbone = str(MODELS / "nanotrack-v2/nanotrack_backbone_sim.onnx")
    files.neckhead = str(MODELS / "nanotrack-v2/nanotrack_head_sim.onnx")
    tracker = cv2.TrackerNano.create(files)
    images = (cv2.imread(file) for file in _files(source / "img"))
    boxes = [np.loadtxt(source / "box.txt", int, delimiter=",").tolist()]
    tracker.init(next(images), boxes[0])
    for image in images:
        is_found, box = tracker.update(image)
        boxes.append(box if is_found else boxes[-1])
    np.savetxt(output / "boxes.txt", np.add(boxes, [1, 1, 0, 0]), "%d", ",")


def find(source: Path, output: Path) -> None:
    """ByteTrack on YOLOX-nano's people, written as MOTChallenge's rows."""
    images = (cv2.imread(file) for file in _files(source / "img"))
    np.savetxt(output / "mot.txt", list(_byte_track(images, _person_detector(0.1))), "%g", ",")


def watch(source: Path, output: Path) -> None:
    """The same on each camera by itself, with no floor and no counts."""
    import av

    detect = _person_detector(0.1)
    for file in source.glob("*.mp4"):
        images = (frame.to_ndarray(format="bgr24") for frame in av.open(file).decode(video=0))
        np.savetxt(output / f"{file.stem}.txt", list(_byte_track(images, detect)), "%g", ",")


def fuse(source: Path, output: Path) -> None:
    """Open3D's TSDF at 2 cm, on every third frame, with tiepoint's poses."""
    import open3d
    import yaml

    lens = yaml.safe_load((source / "camera.yaml").read_text())
    camera = open3d.camera.PinholeCameraIntrinsic(640, 480, *(lens[key] for key in ("fx", "fy", "cx", "cy")))
    integration = open3d.pipelines.integration
    volume = integration.ScalableTSDFVolume(0.02, 0.08, integration.TSDFVolumeColorType.RGB8)
    poses = np.loadtxt(source / "result/poses.txt").reshape(-1, 3, 4)
    for *files, pose in list(zip(_files(source / "rgb"), _files(source / "depth"), poses, strict=True))[::3]:
        view = open3d.geometry.RGBDImage.create_from_color_and_depth(
            *map(open3d.io.read_image, files), lens["depth_scale"], 4, convert_rgb_to_intensity=False
        )
        volume.integrate(view, camera, np.linalg.inv(_pose(pose[:, :3], pose[:, 3:])))
    open3d.io.write_triangle_mesh(
        output / "mesh.ply", volume.extract_triangle_mesh().compute_vertex_normals()
    )


def calibrate(source: Path, output: Path) -> None:
    """As OpenCV's tutorial does it."""
    board = np.array([(x, y, 0) for y in range(6) for x in range(9)], np.float32)
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 30, 0.001)
    views = []
    for file in _files(source / "img"):
        grey = cv2.imread(file, cv2.IMREAD_GRAYSCALE)
        is_found, corners = cv2.findChessboardCorners(grey, (9, 6))
        views += [cv2.cornerSubPix(grey, corners, (11, 11), (-1, -1), stop)] if is_found else []
    np.savetxt(
        output / "matrix.txt",
        cv2.calibrateCamera([board] * len(views), views, grey.shape[::-1], None, None)[1],
    )


def read(source: Path, output: Path) -> None:
    for file in _files(source / "img"):
        cv2.imread(file)


def _byte_track(images: Iterable[np.ndarray], detect: Detect) -> Iterator[list[float]]:
    from supervision import Detections
    from trackers import ByteTrackTracker

    tracker = ByteTrackTracker(track_activation_threshold=0.5, high_conf_det_threshold=0.4)
    for number, image in enumerate(images, 1):
        boxes, scores = detect(image)
        boxes[:, 2:] += boxes[:, :2]
        tracks = tracker.update(Detections(boxes, confidence=scores))
        for (left, top, right, bottom), identity in zip(tracks.xyxy, tracks.tracker_id, strict=True):
            if identity >= 0:
                yield [number, identity + 1, left + 1, top + 1, right - left, bottom - top, 1, -1, -1, -1]


def _person_detector(least: float) -> Detect:
    """From an image that is wider than high to boxes as x, y, w, h, and their scores."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    network = onnxruntime.InferenceSession(MODELS / "yolox-nano/yolox_nano.onnx")
    cells = np.hstack(
        [
            np.add(np.indices((1, side, side)).reshape(3, -1), [[416 // side], [0], [0]])
            for side in (52, 26, 13)
        ]
    ).T

    def detect(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = YOLOX_SIDE / image.shape[1]
        small = cv2.resize(image, None, fx=scale, fy=scale)
        padded = cv2.copyMakeBorder(
            small, 0, YOLOX_SIDE - len(small), 0, 0, cv2.BORDER_CONSTANT, value=[114] * 3
        )
        [[raw]] = network.run(None, {"images": padded.transpose(2, 0, 1)[None].astype(np.float32)})
        sizes = np.exp(raw[:, 2:4]) * cells[:, :1]
        scores = raw[:, 4] * raw[:, 5]
        boxes = np.hstack([(raw[:, :2] + cells[:, :0:-1]) * cells[:, :1] - sizes / 2, sizes]) / scale
        kept = list(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), least, 0.45))
        return boxes[kept], scores[kept]

    return detect


def _files(folder: Path) -> list[Path]:
    return sorted(folder.iterdir())


def _pose(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    return np.block([[rotation, translation], [np.zeros(3), 1]])


def _quaternion(pose: np.ndarray) -> np.ndarray:
    """x, y, z, w."""
    rotation = cv2.Rodrigues(pose[:3, :3])[0].ravel()
    half_angle = np.linalg.norm(rotation) / 2
    return np.append(rotation / 2 * np.sinc(half_angle / np.pi), np.cos(half_angle))


def _instants(source: Path) -> Iterator[list[np.ndarray]]:
    import av

    streams = [av.open(source / f"{side}.mp4").decode(video=0) for side in ("left", "right")]
    return ([frame.to_ndarray(format="bgr24") for frame in frames] for frames in zip(*streams, strict=False))


def _encode(output: Path, images: Iterable[np.ndarray]) -> None:
    """With tiepoint's encoder settings."""
    import av

    with av.open(output / "panorama.mp4", "w") as video:
        stream = video.add_stream(
            "libx264", 10, {"crf": "18", "preset": "superfast", "x264-params": "mbtree=0"}
        )
        for number, image in enumerate(images):
            if not number:
                stream.height, stream.width = (side // 2 * 2 for side in image.shape[:2])
            planes = cv2.cvtColor(image[: stream.height, : stream.width], cv2.COLOR_BGR2YUV_I420)
            video.mux(stream.encode(av.VideoFrame.from_numpy_buffer(planes, "yuv420p")))
        video.mux(stream.encode())


PEERS = (cull, match, register, stitch_photos, stitch, recode, track, find, watch, fuse, calibrate, read)

if __name__ == "__main__":
    {each.__name__: each for each in PEERS}[sys.argv[1]](*map(Path, sys.argv[2:]))
