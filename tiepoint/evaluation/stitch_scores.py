"""Score a stitched scene by any method: its rig against the truth, and its walkers against its inputs."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.scores import Scores
from tiepoint.geometry.homography import corners, project
from tiepoint.io.outputs import read_json
from tiepoint.io.video import read_video
from tiepoint.sources.base import Source
from tiepoint.stitching.compositing.layout import Layout, Overlap
from tiepoint.stitching.rig.rig import Rig

DISPUTED = 45  # In grey levels, as is the next.
AGREED = 22
LEAST_WALKER_PX = 300
WHOLE_SHARE = 0.85
MOST_FRAMES = 200
BLUR_PX = 1.5


def rig_error(rig: Rig, paths: Sequence[Path]) -> Scores:
    """A `truth.json` beside inputs named `left` and `right` holds their true homography."""
    if [path.stem for path in paths] != ["left", "right"] or not paths[0].with_name("truth.json").is_file():
        return {}
    truth = read_json(paths[0].with_name("truth.json")).get("left_from_right")
    if truth is None:
        return {}
    left, right = rig.views
    xy = np.indices((20, 20)).reshape(2, -1).T / 19 * corners(right.size)[2]
    there = project(np.array(truth, np.float64), xy)
    shared = ((there >= 0) & (there < left.size)).all(axis=1)
    misses = rig.to_panorama(left, there[shared]) - rig.to_panorama(right, xy[shared])
    return {"overlap_error_px": float(np.linalg.norm(misses, axis=1).mean())}


class WalkerJudge:
    """A walker is a patch where two views differ. It is whole if the panorama shows one of the two."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._are_whole: list[bool] = []
        self._count = 0

    @property
    def scores(self) -> Scores:
        count = len(self._are_whole)
        return {"walkers": count, "ghosted_share": self._are_whole.count(False) / count} if count else {}

    def add(self, frame: Frame, panorama: np.ndarray) -> None:
        """Every second frame that has all the views is judged, up to `MOST_FRAMES`."""
        if any(image is None for image in frame.images):
            return
        if self._count % 2 == 0 and self._count < MOST_FRAMES:
            margin = (0, self._layout.cell_px)
            padded = np.pad(panorama, (margin, margin, (0, 0)))
            for overlap in self._layout.overlaps:
                self._are_whole += self._judge(overlap, frame.views, padded)
        self._count += 1

    def _judge(self, overlap: Overlap, images: Sequence[np.ndarray], panorama: np.ndarray) -> list[bool]:
        layout = self._layout
        inner = cv2.erode(overlap.mask.view(np.uint8) * 255, np.ones((3, 3), np.uint8), borderValue=0)
        shared = (layout.enlarge(inner) > 127).view(np.uint8)
        shown = cv2.GaussianBlur(panorama[layout.pixels(overlap.cells)], (0, 0), BLUR_PX)
        views = []
        for view in overlap.views:
            image = images[layout.rig.views[view].number]
            warped = cv2.remap(image, layout.lookup(view, overlap.cells), None, cv2.INTER_LINEAR)
            warped = cv2.GaussianBlur(warped, (0, 0), BLUR_PX)
            gains = np.add(cv2.mean(shown, shared), 1) / np.add(cv2.mean(warped, shared), 1)
            views.append(cv2.multiply(warped, tuple(gains)))
        disputed = (_difference(*views) > DISPUTED) & shared.view(bool)
        count, labels = cv2.connectedComponents(
            cv2.dilate(disputed.view(np.uint8), np.ones((7, 7), np.uint8))
        )
        areas = np.bincount(labels[disputed], minlength=count)
        agreed = [
            np.bincount(labels[disputed & (_difference(shown, view) < AGREED)], minlength=count)
            for view in views
        ]
        return (np.maximum(*agreed) >= WHOLE_SHARE * areas)[areas >= LEAST_WALKER_PX].tolist()


def judge_video(rig: Rig, source: Source, video: Path) -> Scores:
    """The walkers of a panorama that was stitched from `source`."""
    judge = WalkerJudge(Layout(rig))
    for frame, (_, panorama) in islice(zip(source, read_video(video), strict=False), MOST_FRAMES):
        judge.add(frame, panorama)
    return judge.scores


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.absdiff(first, second), np.full((1, 3), 1 / 3))
