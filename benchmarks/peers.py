"""What a user would write with stock OpenCV. It has its own environment, without tiepoint."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import onnxruntime

from benchmarks.timing import measure

BONN = np.array([[542.82, 0, 315.59], [0, 542.58, 237.76], [0, 0, 1]])


def cull(source: Path, output: Path, limit: int | None) -> int:
    """ORB and PnP against a keyframe, without the keypoints in YOLOX-nano's person boxes."""
    network = onnxruntime.InferenceSession(
        Path(os.environ["TIEPOINT_DATA"], "models/yolox-nano/yolox_nano.onnx")
    )
    orb = cv2.ORB_create(1000)
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    depth_files = _files(source / "depth")
    depth_times = np.array([float(file.stem) for file in depth_files])
    poses = []
    pose = np.eye(4)
    points = np.empty((0, 3))
    known = None
    for file in _files(source / "rgb")[:limit]:
        image = cv2.imread(file)
        depth_m = (
            cv2.imread(depth_files[np.abs(depth_times - float(file.stem)).argmin()], cv2.IMREAD_UNCHANGED)
            / 5000
        )
        found, descriptors = orb.detectAndCompute(image, None)
        xy = cv2.KeyPoint.convert(found)
        people = _people(network, image)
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
        poses.append(pose)
    return _save_poses(output, poses)


def match(source: Path, output: Path, limit: int | None) -> int:
    """Semi-global matching, read at ORB's keypoints."""
    orb = cv2.ORB_create(2000)
    dense = cv2.StereoSGBM_create(
        0, 128, 5, 200, 800, 1, uniquenessRatio=10, speckleWindowSize=100, speckleRange=2
    )
    files = _files(source / "image_2")[:limit]
    for file in files:
        left, right = (
            cv2.imread(source / side / file.name, cv2.IMREAD_GRAYSCALE) for side in ("image_2", "image_3")
        )
        xy = np.unique(np.rint(cv2.KeyPoint.convert(orb.detect(left))).astype(int), axis=0)
        disparities = dense.compute(left, right)[tuple(xy.T[::-1])] / 16
        np.save(output / file.stem, np.column_stack([xy, xy[:, 0] - disparities, xy[:, 1]])[disparities > 0])
    return len(files)


def stitch(source: Path, output: Path, limit: int | None) -> int:
    """cv2.Stitcher, calibrated on the first frames."""
    stitcher = cv2.Stitcher.create()
    stitcher.setWaveCorrection(False)
    stitcher.estimateTransform(next(_instants(source, 1)))
    return _encode(
        output, (stitcher.composePanorama(views)[1] for views in _instants(source, limit)), {"crf": "16"}
    )


def recode(source: Path, output: Path, limit: int | None) -> int:
    """Both streams decoded and encoded side by side, with tiepoint's encoder settings."""
    options = {"crf": "18", "preset": "superfast", "x264-params": "mbtree=0"}
    return _encode(output, (cv2.hconcat(views) for views in _instants(source, limit)), options)


def odometry(source: Path, output: Path, limit: int | None) -> int:
    """Corners, optical flow and the essential matrix, with steps of unit length."""
    camera = np.loadtxt(source / "calib.txt", usecols=range(1, 13), max_rows=1).reshape(3, 4)[:, :3].copy()
    images = (cv2.imread(file, cv2.IMREAD_GRAYSCALE) for file in _files(source / "image_0")[:limit])
    old = next(images)
    poses = [np.eye(4)]
    for new in images:
        start = cv2.goodFeaturesToTrack(old, 1500, 0.005, 10).reshape(-1, 2)
        end = cv2.calcOpticalFlowPyrLK(old, new, start, None, maxLevel=4)[0]
        sound = (
            np.linalg.norm(cv2.calcOpticalFlowPyrLK(new, old, end, None, maxLevel=4)[0] - start, axis=1) < 1
        )
        essential, mask = cv2.findEssentialMat(start[sound], end[sound], camera, cv2.USAC_MAGSAC, 0.999, 0.7)
        turn, shift = cv2.recoverPose(essential, start[sound], end[sound], camera, mask=mask)[1:3]
        poses.append(poses[-1] @ np.linalg.inv(_pose(turn, shift)))
        old = new
    return _save_poses(output, poses)


def track(source: Path, output: Path, limit: int | None) -> int:
    """CSRT on every sequence in the folder, each from the box in its `start.txt`."""
    count = 0
    for sequence in _files(source):
        images = (cv2.imread(file) for file in _files(sequence / "img")[:limit])
        tracker = cv2.TrackerCSRT.create()
        boxes = [np.loadtxt(sequence / "start.txt", int)]
        tracker.init(next(images), boxes[0].tolist())
        for image in images:
            is_found, box = tracker.update(image)
            boxes.append(box if is_found else boxes[-1])
        (output / sequence.name).mkdir()
        np.savetxt(output / sequence.name / "boxes.txt", np.add(boxes, [1, 1, 0, 0]), "%d", ",")
        count += len(boxes)
    return count


def surf(source: Path, output: Path, limit: int | None) -> int:
    """SIFT, since no wheel has SURF."""
    sift = cv2.SIFT_create()
    counts = [len(sift.detectAndCompute(cv2.imread(file), None)[0]) for file in _files(source)[:limit]]
    np.savetxt(output / "counts.txt", counts)
    return len(counts)


def _people(network: onnxruntime.InferenceSession, image: np.ndarray) -> np.ndarray:
    """Boxes as x, y, w, h."""
    padded = cv2.copyMakeBorder(
        cv2.resize(image, (416, 312)), 0, 104, 0, 0, cv2.BORDER_CONSTANT, value=[114] * 3
    )
    [[raw]] = network.run(None, {"images": padded.transpose(2, 0, 1)[None].astype(np.float32)})
    cells = np.hstack(
        [
            np.add(np.indices((1, side, side)).reshape(3, -1), [[416 // side], [0], [0]])
            for side in (52, 26, 13)
        ]
    ).T
    sizes = np.exp(raw[:, 2:4]) * cells[:, :1]
    scores = raw[:, 4] * raw[:, 5]
    boxes = np.hstack([(raw[:, :2] + cells[:, :0:-1]) * cells[:, :1] - sizes / 2, sizes]) / 0.65
    return boxes[list(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0.3, 0.45))]


def _files(folder: Path) -> list[Path]:
    return sorted(folder.iterdir())


def _pose(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    return np.block([[rotation, translation], [np.zeros(3), 1]])


def _save_poses(output: Path, poses: list[np.ndarray]) -> int:
    np.savetxt(output / "poses.txt", np.array(poses)[:, :3].reshape(-1, 12))
    return len(poses)


def _instants(source: Path, limit: int | None) -> Iterator[list[np.ndarray]]:
    streams = [av.open(next(source.glob(f"{side}.*"))).decode(video=0) for side in ("left", "right")]
    return (
        [frame.to_ndarray(format="bgr24") for frame in frames]
        for frames in islice(zip(*streams, strict=False), limit)
    )


def _encode(output: Path, images: Iterable[np.ndarray], options: dict[str, str]) -> int:
    count = 0
    with av.open(output / "panorama.mp4", "w") as video:
        stream = video.add_stream("libx264", 10, options)
        for image in images:
            if not count:
                stream.height, stream.width = (side // 2 * 2 for side in image.shape[:2])
            planes = cv2.cvtColor(image[: stream.height, : stream.width], cv2.COLOR_BGR2YUV_I420)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            count += 1
        video.mux(stream.encode())
    return count


if __name__ == "__main__":
    measure({each.__name__: each for each in (cull, match, stitch, recode, odometry, track, surf)})
