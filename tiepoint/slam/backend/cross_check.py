"""Check one camera's step against the tracks alone, which owe nothing to the map.

Landmarks that were placed from little parallax can settle at wrong depths. They then give a wrong step, that
step rejects the tracks that would correct it, and the error lives on.
"""

import numpy as np

from tiepoint.core.poses import relative
from tiepoint.geometry.two_view import step_between, triangulate
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.sensor import Sensor

TOLERANCE_PX = 1.0
SUSPECT_SHARE = 0.75  # A step is checked if it explains fewer of the tracks.
LEAST_GAIN = 1.25
# Traffic explains its own tracks only. The true step also explains those that the wrong one did.
LEAST_KEPT_SHARE = 0.8


def correct_step(world: Map, sensor: Sensor, last: Keyframe, keyframe: Keyframe) -> bool:
    """Where another step explains clearly more, take it, and place the landmarks anew. Says if it did."""
    rows, earlier = keyframe.observations.shared_with(last.observations)
    if len(rows) < 2 * sensor.settings.least_inliers:
        return False
    old = sensor.rays(last.observations.measured[earlier], last.twist)
    new = sensor.rays(keyframe.observations.measured[rows], keyframe.twist)
    tolerance_rad = TOLERANCE_PX / sensor.camera.fx
    own_step = relative(last.world_from_camera, keyframe.world_from_camera)
    _, parallax_rad, miss_rad = triangulate(np.eye(4), old, own_step, new)
    explained = (miss_rad < 1.5 * tolerance_rad) & (parallax_rad > -tolerance_rad)
    found = step_between(old, new, tolerance_rad) if explained.mean() < SUSPECT_SHARE else None
    if found is None:
        return False
    step, agree, is_ambiguous = found
    is_better = agree.sum() > LEAST_GAIN * explained.sum()
    if is_ambiguous or not is_better or (agree & explained).sum() < LEAST_KEPT_SHARE * explained.sum():
        return False
    step[:3, 3] *= np.linalg.norm(own_step[:3, 3])
    keyframe.world_from_camera = last.world_from_camera @ step
    ids = keyframe.observations.ids[rows[agree]]
    world.points[ids] = triangulate(last.world_from_camera, old, keyframe.world_from_camera, new)[0][agree]
    world.version += 1
    return True
