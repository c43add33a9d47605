"""A finished map as plain arrays, and back."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.slam.map import NO_FRAME, PATCH_PX, Keyframe, Map, Observations
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.surfaces import Cloud
from tiepoint.slam.worker import Worker

MOST_FOCAL_CHANGE = 0.1
LARGEST_NUMBER = 1e15
# Each array's kind of number, and its shape: first the array that it has as many rows as.
LAYOUT: dict[str, tuple[str, str, tuple[int, ...]]] = {
    "world_from_camera": ("float64", "depths", (4, 4)),
    "twists": ("float64", "depths", (6,)),
    "depths": ("float64", "depths", ()),
    "frames": ("int", "depths", ()),
    "points": ("float64", "points", (3,)),
    "colours": ("uint8", "points", (3,)),
    "patches": ("uint8", "points", (PATCH_PX, PATCH_PX)),
    "hosts": ("int", "points", ()),
    "seen_by": ("int", "xy", ()),
    "seen_ids": ("int32", "xy", ()),
    "xy": ("float32", "xy", (2,)),
    "measured": ("float32", "xy", (3,)),
    "described_by": ("int", "descriptors", ()),
    "described_ids": ("int32", "descriptors", ()),
    "descriptors": ("uint8", "descriptors", (32,)),
}
SURFACES = {
    "surface_points": ("float32", "surface_points", (3,)),
    "surface_colours": ("uint8", "surface_points", (3,)),
}
# The arrays that hold row numbers, and the arrays whose rows those are.
POINTERS = {
    "hosts": "depths",
    "seen_by": "depths",
    "described_by": "depths",
    "seen_ids": "points",
    "described_ids": "points",
}


@dataclass(frozen=True)
class SavedMap:
    """The first map of a run. `camera` is the one that was tracked, perhaps reduced or rectified.

    `arrays` has a row for each of K keyframes in `world_from_camera`, `twists`, `depths` and `frames`; for
    each of M landmarks in `points`, `colours`, `patches` and `hosts`; for each observation in `seen_by`,
    `seen_ids`, `xy` and `measured`; and for each descriptor in `described_by`, `described_ids` and
    `descriptors`. It may have `gravity`, and a depth camera's `surface_points` and `surface_colours`.
    """

    arrays: Mapping[str, np.ndarray]
    camera: Camera
    disparity_at_1m: float
    scale: str

    def find_fault(self) -> str | None:
        """What shows that the arrays are not those of a map."""
        arrays = self.arrays
        layout = LAYOUT | (SURFACES if set(SURFACES) & set(arrays) else {})
        if missing := set(layout) - set(arrays):
            return f"it lacks {min(missing)}"
        for name, (kind, like, shape) in layout.items():
            array = arrays[name]
            if (
                not array.dtype.name.startswith(kind)
                or not array.ndim
                or array.shape != (*arrays[like].shape[:1], *shape)
            ):
                return f"{name} has the wrong type or shape"
            numbers = array[:, :2] if name == "measured" else array  # A disparity may be NaN.
            if kind.startswith("float") and not (np.abs(numbers) < LARGEST_NUMBER).all():
                return f"{name} holds numbers that are out of range"
        for name, rows in POINTERS.items():
            is_sorted = not name.endswith("_by") or (np.diff(arrays[name]) >= 0).all()
            if not is_sorted or not ((arrays[name] >= 0) & (arrays[name] < len(arrays[rows]))).all():
                return f"{name} names the wrong rows"
        poses = arrays["world_from_camera"]
        turns = poses[:, :3, :3]
        is_rigid = (
            np.allclose(turns @ turns.swapaxes(1, 2), np.eye(3), atol=1e-3)
            and (np.linalg.det(turns) > 0).all()
        )
        if (
            not len(arrays["points"])
            or not is_rigid
            or not np.allclose(poses[:, 3], [0, 0, 0, 1])
            or arrays["depths"].min() <= 0
        ):
            return "its keyframes are missing, or not rigid poses"
        gravity = arrays.get("gravity", np.ones(3))
        return (
            None if gravity.shape == (3,) and 0 < np.linalg.norm(gravity) < 20 else "its gravity is no vector"
        )


def save(
    world: Map, sensor: Sensor, scale: str, keyframes: list[Keyframe], surfaces: Cloud | None
) -> SavedMap | None:
    """Keyframes and the landmarks that are placed are numbered anew. None if there are none."""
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
        "hosts": np.searchsorted([keyframe.number for keyframe in keyframes], world.hosts[ids]).clip(
            max=len(keyframes) - 1
        ),
        "seen_by": np.repeat(np.arange(len(seen), dtype=np.int32), [len(each) for each in seen]),
        "seen_ids": seen_ids.astype(np.int32),
        "xy": np.concatenate([each.xy for each in seen]),
        "measured": np.concatenate([each.measured for each in seen]),
        "described_by": np.concatenate([np.full(len(own), row, np.int32) for row, own, _ in places])[is_kept],
        "described_ids": np.searchsorted(ids, described_ids[is_kept]).astype(np.int32),
        "descriptors": np.concatenate([descriptors for *_, descriptors in places])[is_kept],
    }
    if sensor.camera.fisheye:  # The file holds a pinhole's pixels for every lens.
        arrays["measured"][:, :2] = sensor.camera.undistort(arrays["xy"])
    if 0 in world.gravity:
        arrays["gravity"] = world.gravity[0]
    if surfaces:
        arrays |= {"surface_points": surfaces[0].astype(np.float32), "surface_colours": surfaces[1]}
    return SavedMap(arrays, sensor.camera.model_copy(update={"imu": None}), sensor.disparity_at_1m, scale)


def restore(saved: SavedMap, sensor: Sensor, worker: Worker) -> Map:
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
    if new.fisheye:
        measured[:, :2] = sensor.ideal_pixels(old.bearings(arrays["xy"]))
    seen = Observations(arrays["seen_ids"], arrays["xy"], measured)

    world = Map(worker)
    world.count = len(arrays["points"])
    world.points, world.colours, world.patches = (
        arrays[name].copy() for name in ("points", "colours", "patches")
    )
    world.hosts, world.latest = (arrays["hosts"].astype(np.int32) for _ in range(2))
    world.born_s = np.full(world.count, -np.inf)
    if "gravity" in arrays:
        world.gravity[0] = arrays["gravity"].copy()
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
