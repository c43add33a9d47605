"""Score a stitched scene by any method, from its inputs, its rig and its panorama."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.homography import corners, project
from tiepoint.core.scores import Scores
from tiepoint.io.outputs import read_json
from tiepoint.io.rigs import read_rig
from tiepoint.io.tables import read_table
from tiepoint.io.video import read_video
from tiepoint.sources.inputs import Inputs
from tiepoint.stitching.compositing.agreement import agreement
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.settings import METHODS

DISPUTED, AGREED = 45, 22
LEAST_WALKER_PX = 300
WHOLE_SHARE = 0.85
MOST_FRAMES = 200


def score_scene(run: Path, inputs: Inputs, method: str) -> Scores:
    rig = read_rig(run / "rig.json")
    layout, first = Layout(rig), next(inputs.complete_instants())
    scores = agreement(layout, {place: first.images[view.number] for place, view in enumerate(rig.views)})
    if METHODS[method].removes_ghosts:
        overlaps = read_table(run / "overlaps.parquet", "overlaps")
        scores["painted_out_share"] = overlaps["ghost_px"].sum() / overlaps["overlap_px"].sum()
    video, offset_s = run / "panorama.mp4", first_time(inputs, method)
    if walkers := [] if inputs.are_photos else list(_judge_walkers(layout, inputs, video, offset_s)):
        scores |= {"walkers": len(walkers), "ghosted_share": walkers.count(False) / len(walkers)}
    return scores | rig_error(rig, inputs)


def first_time(inputs: Inputs, method: str) -> float:
    """When the method's video starts. Only the default has frames that lack an input."""
    return next(inputs.instants() if METHODS[method].rigged else inputs.complete_instants()).time


def rig_error(rig: Rig, inputs: Inputs) -> Scores:
    """A `truth.json` beside inputs named `left` and `right` holds their true homography."""
    if [path.stem for path in inputs.paths] != ["left", "right"] or not inputs.paths[0].with_name(
        "truth.json"
    ).is_file():
        return {}
    truth = read_json(inputs.paths[0].with_name("truth.json")).get("left_from_right")
    if truth is None:
        return {}
    left, right = rig.views
    xy = np.indices((20, 20)).reshape(2, -1).T / 19 * corners(right.size)[2]
    there = project(np.array(truth, np.float64), xy)
    shared = ((there >= 0) & (there < left.size)).all(axis=1)
    misses = rig.to_panorama(left, there[shared]) - rig.to_panorama(right, xy[shared])
    return {"overlap_error_px": float(np.linalg.norm(misses, axis=1).mean())}


def _judge_walkers(layout: Layout, inputs: Inputs, video: Path, offset_s: float) -> Iterator[bool]:
    """For each patch where two views differ, whether the panorama shows one of them whole."""
    panoramas = read_video(video)
    shown_s, panorama = next(panoramas)
    for instant in islice(inputs.complete_instants(), 0, MOST_FRAMES, 2):
        while shown_s < instant.time - offset_s - 1e-3:
            shown_s, panorama = next(panoramas)
        padded = np.pad(panorama, ((0, layout.cell_px), (0, layout.cell_px), (0, 0)))
        for overlap in layout.overlaps:
            shared = (
                layout.enlarge(
                    cv2.erode(overlap.mask.view(np.uint8) * 255, np.ones((3, 3), np.uint8), borderValue=0)
                )
                > 127
            )
            shown = cv2.GaussianBlur(padded[layout.pixels(overlap.cells)], (0, 0), 1.5)
            views = []
            for view in overlap.views:
                image = instant.images[layout.rig.views[view].number]
                warped = cv2.GaussianBlur(
                    cv2.remap(image, layout.lookup(view, overlap.cells), None, cv2.INTER_LINEAR), (0, 0), 1.5
                )
                gains = np.add(cv2.mean(shown, shared.view(np.uint8)), 1) / np.add(
                    cv2.mean(warped, shared.view(np.uint8)), 1
                )
                views.append(cv2.multiply(warped, tuple(gains)))
            disputed = (_difference(*views) > DISPUTED) & shared
            count, labels = cv2.connectedComponents(
                cv2.dilate(disputed.view(np.uint8), np.ones((7, 7), np.uint8))
            )
            areas = np.bincount(labels[disputed], minlength=count)
            agreed = [
                np.bincount(labels[disputed & (_difference(shown, view) < AGREED)], minlength=count)
                for view in views
            ]
            yield from (np.maximum(*agreed) >= WHOLE_SHARE * areas)[areas >= LEAST_WALKER_PX].tolist()


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.absdiff(first, second), np.full((1, 3), 1 / 3))
