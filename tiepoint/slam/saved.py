"""A finished map as plain arrays, and back."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.slam.map import NO_FRAME, Keyframe, Map, Observations
from tiepoint.slam.sensor import Sensor

MOST_FOCAL_CHANGE = 0.1


@dataclass(frozen=True)
class SavedMap:
    """The first map of a run. `camera` is the one that was tracked, perhaps reduced or rectified.

    `arrays` has a row for each of K keyframes in `world_from_camera`, `twists`, `depths` and `frames`; for
    each of M landmarks in `points`, `colours`, `patches` and `hosts`; for each observation in `seen_by`,
    `seen_ids`, `xy` and `measured`; and for each descriptor in `described_by`, `described_ids` and
    `descriptors`.
    """

    arrays: Mapping[str, np.ndarray]
    camera: Camera
    disparity_at_1m: float
    scale: str


def save(world: Map, sensor: Sensor, scale: str) -> SavedMap | None:
    """Keyframes and the landmarks that are placed are numbered anew. None if there are none."""
    keyframes = [keyframe for keyframe in world.keyframes if not keyframe.map]
    places = [(row, *keyframe.place) for row, keyframe in enumerate(keyframes) if keyframe.place]
    seen = [world.placed(keyframe.observations) for keyframe in keyframes]
    if not places or not any(seen):
        return None
    ids, seen_ids = np.unique(np.concatenate([each.ids for each in seen]), return_inverse=True)
    described_ids = np.concatenate([own for _, own, _ in places])
    is_kept = np.isin(described_ids, ids)
    arrays = {
        "world_from_camera": np.array([keyframe.world_from_camera for keyframe in keyframes]),
        "twists": np.array([keyframe.twist for keyframe in keyframes]),
        "depths": np.array([keyframe.depth for keyframe in keyframes]),
        "frames": np.array([keyframe.frame for keyframe in keyframes]),
        "points": world.points[ids],
        "colours": world.colours[ids],
        "patches": world.patches[ids],
        "hosts": np.searchsorted([keyframe.number for keyframe in keyframes], world.hosts[ids]),
        "seen_by": np.repeat(np.arange(len(seen), dtype=np.int32), [len(each) for each in seen]),
        "seen_ids": seen_ids.astype(np.int32),
        "xy": np.concatenate([each.xy for each in seen]),
        "measured": np.concatenate([each.measured for each in seen]),
        "described_by": np.concatenate([np.full(len(own), row, np.int32) for row, own, _ in places])[is_kept],
        "described_ids": np.searchsorted(ids, described_ids[is_kept]).astype(np.int32),
        "descriptors": np.concatenate([descriptors for *_, descriptors in places])[is_kept],
    }
    return SavedMap(arrays, sensor.camera, sensor.disparity_at_1m, scale)


def restore(saved: SavedMap, sensor: Sensor) -> Map:
    """A copy, whose measurements are as this sensor would have made them."""
    arrays = saved.arrays
    old = saved.camera
    new = sensor.camera
    if abs(new.fx / old.fx - 1) > MOST_FOCAL_CHANGE:
        raise TiepointError(
            f"the map was made at a focal length of {old.fx:.0f} px, and this footage shows under half that"
            " detail; film at a higher resolution"
        )
    gains = np.array([new.fx / old.fx, new.fy / old.fy, sensor.disparity_at_1m / saved.disparity_at_1m])
    measured = ((arrays["measured"] - [old.cx, old.cy, 0]) * gains + [new.cx, new.cy, 0]).astype(np.float32)
    seen = Observations(arrays["seen_ids"], arrays["xy"], measured)

    world = Map()
    world.count = len(arrays["points"])
    world.points, world.colours, world.patches = (
        arrays[name].copy() for name in ("points", "colours", "patches")
    )
    world.hosts, world.latest = (arrays["hosts"].astype(np.int32) for _ in range(2))
    bounds = np.arange(len(arrays["depths"]) + 1)
    seen_at, described_at = (np.searchsorted(arrays[name], bounds) for name in ("seen_by", "described_by"))
    for number, pose in enumerate(arrays["world_from_camera"]):
        own = seen[np.arange(*seen_at[number : number + 2])]
        keyframe = Keyframe(
            number, NO_FRAME, 0, pose.copy(), arrays["twists"][number], own, arrays["depths"][number]
        )
        if len(rows := np.arange(*described_at[number : number + 2])):
            keyframe.place = arrays["described_ids"][rows], arrays["descriptors"][rows]
        world.keyframes.append(keyframe)
    for keyframe in world.keyframes:
        world.connect(keyframe, world.keyframes[keyframe.number - 1].covisible)
    return world
