"""What each job records for Rerun's viewer."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.viz.drawing import GREEN, VERMILION

if TYPE_CHECKING:  # Each job would otherwise load all the others.
    from tiepoint.core.frame import Frame
    from tiepoint.io.rerun_file import RerunFile
    from tiepoint.site.watcher import Watched
    from tiepoint.slam.results import CameraPath, PoseEstimate
    from tiepoint.stereo.results import StereoMatches
    from tiepoint.stitching.results import Stitched
    from tiepoint.tracking.results import Paths, Tracks

CAMERA = "world/camera"
IMAGE = f"{CAMERA}/image"


def show_pose(file: RerunFile, frame: Frame, pose: PoseEstimate) -> None:
    file.pose(CAMERA, pose.world_from_camera)
    file.image(IMAGE, frame.image)
    file.pixels(f"{IMAGE}/landmarks", pose.landmarks_xy, GREEN)
    if file.is_live:  # A recording's world is refined later, and its map shows them.
        file.points("world/landmarks", pose.landmarks_xyz[np.isfinite(pose.landmarks_xyz).all(axis=1)], GREEN)
    if pose.culled:
        file.mask(f"{IMAGE}/moving", pose.culled.moving.view(np.uint8))
        file.pixels(f"{IMAGE}/culled", pose.culled.xy[pose.culled.dynamic], VERMILION)


def show_path(file: RerunFile, path: CameraPath) -> None:
    """The refined poses take the place of the live ones, so that the camera fits the map."""
    file.axes("world", is_z_up=path.gravity is not None and path.gravity[2] < -0.999)
    if path.camera:
        file.lens(IMAGE, path.camera)
    for (frame, time_s), pose in zip(file.times, path.world_from_camera, strict=False):
        file.at(frame, time_s)
        file.pose(CAMERA, pose)
    stretches = np.split(np.arange(len(path.states)), np.flatnonzero(np.diff(path.tracked)) + 1)
    tracked = [path.world_from_camera[rows, :3, 3] for rows in stretches if path.tracked[rows[0]]]
    file.lines("world/path", tracked, GREEN)
    if path.points is not None:
        file.points("world/map", path.points, path.colours, static=True)


def show_matches(file: RerunFile, frame: Frame, found: StereoMatches) -> None:
    objects = found.objects
    distances = ["" if np.isnan(each) else f" {each:.1f} m" for each in objects.distance_m]
    labels = np.array([label + distance for label, distance in zip(objects.labels, distances, strict=True)])
    ends = ("left", found.left_xy, objects.boxes), ("right", found.right_xy, objects.right_boxes)
    for image, (side, xy, corners) in zip(frame.views, ends, strict=True):
        is_known = np.isfinite(corners).all(axis=1)
        file.image(side, image)
        file.pixels(f"{side}/matches", xy, GREEN)
        file.boxes(f"{side}/objects", corners[is_known], labels[is_known].tolist(), objects.tracks[is_known])
    is_ranged = np.isfinite(objects.distance_m)
    file.places(
        "world/objects", objects.position_m[is_ranged], labels[is_ranged].tolist(), objects.tracks[is_ranged]
    )


def show_tracks(file: RerunFile, frame: Frame, tracks: Tracks, has_masks: bool) -> None:
    file.image("camera", frame.image)
    _show_boxes(file, tracks)
    if has_masks:
        ids = np.zeros(frame.size[::-1], np.uint16)
        for target, mask in tracks.masks.items():
            ids[mask] = target
        file.mask("camera/masks", ids)


def show_paths(file: RerunFile, paths: Paths) -> None:
    """The final identities and boxes take the place of the live ones."""
    for frame, time_s in file.times:
        file.at(frame, time_s)
        _show_boxes(file, paths.between(frame, frame))


def show_panorama(file: RerunFile, frame: Frame, stitched: Stitched) -> None:
    file.image("panorama", stitched.panorama)
    file.pixels("panorama/seams", stitched.seams_xy, VERMILION)
    for number, image in enumerate(frame.images):
        file.image(f"cameras/{number}", image)


def show_site(file: RerunFile, _: Frame, watched: Watched) -> None:
    for name, view in watched.views.items():
        file.image(["views", name], view.picture)
        boxed = watched.latest.boxes.get(name, []) if view.picture is not None else []
        corners = np.reshape([each.corners for each in boxed], (-1, 4))
        ids = [each.target for each in boxed]
        file.boxes(["views", name, "targets"], corners, _named([each.label for each in boxed], ids), ids)
    targets = watched.latest.targets
    ids = [each.target for each in targets]
    places_m = np.reshape([[*each.xy, 0] for each in targets], (-1, 3))
    file.places("floor/targets", places_m, _named([each.label for each in targets], ids), ids)
    for event in watched.events:
        file.text("events", json.dumps(event, ensure_ascii=False))


def _show_boxes(file: RerunFile, tracks: Tracks) -> None:
    held = tracks[~tracks.lost]
    corners = np.hstack([held.boxes[:, :2], held.boxes[:, :2] + held.boxes[:, 2:]]) - 0.5
    file.boxes("camera/tracks", corners, _named(held.labels, held.ids), held.ids)


def _named(labels: Sequence[str | None] | np.ndarray, ids: Sequence[int] | np.ndarray) -> list[str]:
    return [f"{label or 'target'} {target}" for label, target in zip(labels, ids, strict=True)]
