"""Keyframes that add no ground. A camera at rest makes them whenever its scene or its light changes."""

from collections.abc import Sequence

import numpy as np

from tiepoint.core.poses import relative, view_change_rad
from tiepoint.slam.map import NO_FRAME, Keyframe, Map

MOST_AT_ONE_PLACE = 6
SAME_SPOT_RAD = 0.01
SAME_PLACE_RAD = 0.3


def is_redundant(world: Map, keyframe: Keyframe) -> bool:
    """Whether the last keyframe but one stands on a spot that has enough others, the newest among them."""
    newest = world.keyframes[-MOST_AT_ONE_PLACE - 1 :]
    is_needed = (
        keyframe.is_anchor
        or keyframe.frame == NO_FRAME
        or any(keyframe.number in loop for loop in world.loops)
    )
    is_one_leg = all(each.leg == keyframe.leg and not each.starts_scale for each in newest[-2:])
    return (
        len(newest) > MOST_AT_ONE_PLACE
        and is_one_leg
        and not is_needed
        and _spread_rad(newest) < SAME_SPOT_RAD
    )


def is_one_place(keyframes: Sequence[Keyframe]) -> bool:
    return _spread_rad(keyframes) < SAME_PLACE_RAD


def _spread_rad(keyframes: Sequence[Keyframe]) -> float:
    """By how much their views differ from the first one's, through turns and parallax."""
    steps = relative(keyframes[0].world_from_camera, np.array([each.world_from_camera for each in keyframes]))
    return float(view_change_rad(steps, keyframes[0].depth).max())
