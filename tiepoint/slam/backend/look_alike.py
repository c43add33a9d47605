"""Before two maps are joined on one shared sight, see whether their other sights agree too.

Two rooms may have one wall that looks the same. Laid over each other by that wall, their other walls then lie
in one place, and look nothing alike.
"""

import numpy as np

from tiepoint.core.poses import transform
from tiepoint.features.matching import match_nearest
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.sensor import Sensor

MOST_CHECKED = 12
LEAST_EXPECTED = 50
SAME_DIRECTION = np.cos(0.35)
SAME_DISTANCE = 0.25  # As a logarithm.
SAME_SURFACE_PX = 20.0
RATIO = 0.8
LEAST_MATCHED_SHARE = 0.05


def is_contradicted(
    world: Map, sensor: Sensor, own_map: int, other_map: int, other_from_own: np.ndarray
) -> bool:
    """Whether most of the sights that both maps would then share differ. The transform may hold a scale."""
    own, others = (
        [k for k in world.keyframes if k.map == number and k.place] for number in (own_map, other_map)
    )
    own_from_other = np.linalg.inv(other_from_own)
    verdicts = []
    for keyframe in own[:: len(own) // MOST_CHECKED + 1]:
        forward = other_from_own[:3, :3] @ keyframe.world_from_camera[:3, 2]
        position = transform(
            other_from_own, keyframe.position + keyframe.depth * keyframe.world_from_camera[:3, 2]
        )
        facing = [
            k
            for k in others
            if k.world_from_camera[:3, 2] @ forward > SAME_DIRECTION * np.linalg.norm(forward)
        ]
        if facing:
            other = min(
                facing,
                key=lambda k: np.linalg.norm(k.position + k.depth * k.world_from_camera[:3, 2] - position),
            )
            verdicts.append(_look_alike(world, sensor, keyframe, other, own_from_other))
    return verdicts.count(False) > verdicts.count(True)


def _look_alike(
    world: Map, sensor: Sensor, own: Keyframe, other: Keyframe, own_from_other: np.ndarray
) -> bool | None:
    """None unless `own` sees many of the other's landmarks, on its own surfaces and from as far."""
    assert own.place
    assert other.place
    ids, descriptors = (each[world.is_placed(other.place[0])] for each in other.place)
    seen = world.placed(own.observations)
    if min(len(ids), len(seen)) < LEAST_EXPECTED:
        return None
    points = transform(own_from_other, world.points[ids])
    gaps_px = np.linalg.norm(
        sensor.pixels(own.world_from_camera, own.twist, points)[:, None] - seen.xy, axis=2
    )
    distances = np.linalg.norm(points - own.position, axis=1)
    of_surface = np.linalg.norm(world.points[seen.ids[gaps_px.argmin(axis=1)]] - own.position, axis=1)
    from_other = np.linalg.norm(points - transform(own_from_other, other.position), axis=1)
    is_as_far = (np.abs(np.log(np.array([of_surface, from_other]) / distances)) < SAME_DISTANCE).all(axis=0)
    is_expected = is_as_far & (gaps_px.min(axis=1) < SAME_SURFACE_PX)
    if is_expected.sum() < LEAST_EXPECTED:
        return None
    ratios = match_nearest(descriptors[is_expected], own.place[1])[1]
    return bool((ratios < RATIO).sum() > LEAST_MATCHED_SHARE * is_expected.sum())
