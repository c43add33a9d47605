"""The compiled reprojection error, and the refinement of one pose.

A landmark at P in the camera's frame is seen when its row is read, `delay` after the middle row. By then
it lies at Q = P - delay (v + w x P), for the camera's twist (v, w). With (x, y) = Q.xy / Q.z and
d = 1 + k1 r^2 + k2 r^4, it is measured as (fx x d + cx, fy y d + cy) with a disparity of fx b / Q.z.
A fisheye's (x, y) is instead the ray's angle from the axis along its direction in the image, so that rays
beyond 90 degrees count too.
"""

import numpy as np

from tiepoint.runtime.compiled import compiled

ROBUST_SIGMAS = 2.0
# The columns of a linearisation: derivatives by the pose's translation and rotation, by the point, by the
# lens's six unknowns, and the error itself.
POSE = 0
POINT = 6
LENS = 9
ERROR = 15
COLUMNS = 16
# A `lens` holds fx, fy, cx, cy, k1 and k2, and then these.
DISPARITY_AT_1M = 6
READOUT_S = 7
DISPARITY_LACK = 8
IS_PAIR = 9
IS_FISHEYE = 10
# The lens's unknowns. A pair's focal length is always given, so its disparities' offset takes that place.
READOUT = 0
FOCAL = DISPARITY = 1
RADIAL = slice(2, 4)
CENTRE = slice(4, 6)


@compiled(error_model="numpy", fastmath={"contract"}, inline="always")
def linearise(
    poses: np.ndarray,
    twists: np.ndarray,
    view: int,
    points: np.ndarray,
    landmark: int,
    measured: np.ndarray,
    row: int,
    lens: np.ndarray,
    sigmas: np.ndarray,
    out: np.ndarray,
) -> float:
    """Fill `out` (3, COLUMNS) for x, y and disparity, in standard deviations. Returns the squared error.

    `poses` are `camera_from_world`. A missing disparity leaves its row zero.
    """
    fx = lens[0]
    fy = lens[1]
    cx = lens[2]
    cy = lens[3]
    k1 = lens[4]
    k2 = lens[5]
    a = points[landmark, 0]
    b = points[landmark, 1]
    c = points[landmark, 2]
    px = poses[view, 0, 0] * a + poses[view, 0, 1] * b + poses[view, 0, 2] * c + poses[view, 0, 3]
    py = poses[view, 1, 0] * a + poses[view, 1, 1] * b + poses[view, 1, 2] * c + poses[view, 1, 3]
    pz = poses[view, 2, 0] * a + poses[view, 2, 1] * b + poses[view, 2, 2] * c + poses[view, 2, 3]
    row_share = min(max((measured[row, 1] - cy) / (2 * cy), -0.5), 0.5)
    slide_x = -row_share * (twists[view, 0] + twists[view, 4] * pz - twists[view, 5] * py)
    slide_y = -row_share * (twists[view, 1] + twists[view, 5] * px - twists[view, 3] * pz)
    slide_z = -row_share * (twists[view, 2] + twists[view, 3] * py - twists[view, 4] * px)
    qx = px + lens[READOUT_S] * slide_x
    qy = py + lens[READOUT_S] * slide_y
    qz = pz + lens[READOUT_S] * slide_z
    is_ahead = qz > 1e-6
    nearness = 1 / qz if is_ahead else 0.0
    # (x, y) = gain * Q.xy. The gain's slopes are curve * Q.xy across the axis, and -fade along it.
    gain = nearness
    curve = 0.0
    fade = nearness * nearness
    if lens[IS_FISHEYE]:
        off_axis = np.sqrt(qx * qx + qy * qy) + 1e-9
        is_ahead = qz > -off_axis
        gain = np.arctan2(off_axis, qz) / off_axis
        fade = 1 / (off_axis * off_axis + qz * qz)
        curve = (qz * fade - gain) / (off_axis * off_axis)
    x = qx * gain
    y = qy * gain
    r2 = x * x + y * y
    radial = 1 + r2 * (k1 + r2 * k2)
    bend = 2 * (k1 + 2 * k2 * r2)
    disparity = lens[DISPARITY_AT_1M] * nearness - lens[DISPARITY_LACK] * lens[IS_PAIR]
    squared = 0.0
    for part in range(3):
        weight = 1 / sigmas[part] if is_ahead and not np.isnan(measured[row, part]) else 0.0
        if part < 2:
            focal = weight * (fy if part else fx)
            own = y if part else x
            along_x = focal * (bend * own * x + (0.0 if part else radial))
            along_y = focal * (bend * own * y + (radial if part else 0.0))
            outward = along_x * qx + along_y * qy
            by_x = along_x * gain + outward * curve * qx
            by_y = along_y * gain + outward * curve * qy
            by_z = -outward * fade
            error = focal * own * radial + weight * ((cy if part else cx) - measured[row, part])
            offset = focal * own
        else:
            by_x = by_y = offset = 0.0
            by_z = -weight * lens[DISPARITY_AT_1M] * nearness * nearness
            error = weight * (disparity - measured[row, 2]) if weight else 0.0
        out[part, POSE] = by_x
        out[part, POSE + 1] = by_y
        out[part, POSE + 2] = by_z
        out[part, POSE + 3] = py * by_z - pz * by_y
        out[part, POSE + 4] = pz * by_x - px * by_z
        out[part, POSE + 5] = px * by_y - py * by_x
        for axis in range(3):
            out[part, POINT + axis] = (
                by_x * poses[view, 0, axis] + by_y * poses[view, 1, axis] + by_z * poses[view, 2, axis]
            )
        out[part, LENS] = by_x * slide_x + by_y * slide_y + by_z * slide_z
        out[part, LENS + 1] = -weight * (part == 2) if lens[IS_PAIR] else offset * radial
        out[part, LENS + 2] = offset * r2
        out[part, LENS + 3] = offset * r2 * r2
        out[part, LENS + 4] = weight * (part == 0)
        out[part, LENS + 5] = weight * (part == 1)
        out[part, ERROR] = error
        squared += error * error
    return squared if is_ahead else 1e4


@compiled(error_model="numpy", fastmath={"contract"})
def pose_equations(
    pose: np.ndarray,
    twist: np.ndarray,
    points: np.ndarray,
    measured: np.ndarray,
    lens: np.ndarray,
    sigmas: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For one pose (1, 4, 4): the normal matrix and gradient under a Cauchy loss, and each error's size.

    The unknowns are the pose's six, and then the logarithm of the focal length.
    """
    slopes = np.empty((3, COLUMNS))
    normal = np.zeros((7, 7))
    gradient = np.zeros(7)
    errors = np.empty(len(points))
    for row in range(len(points)):
        squared = linearise(pose, twist, 0, points, row, measured, row, lens, sigmas, slopes)
        errors[row] = np.sqrt(squared)
        weight = 1 / (1 + squared / ROBUST_SIGMAS**2)
        for part in range(3):
            slopes[part, POSE + 6] = slopes[part, LENS + FOCAL]  # In place of the point's, which is held.
            for i in range(7):
                weighted = weight * slopes[part, POSE + i]
                gradient[i] += weighted * slopes[part, ERROR]
                for j in range(7):
                    normal[i, j] += weighted * slopes[part, POSE + j]
    return normal, gradient, errors


@compiled()
def small_motion(step: np.ndarray) -> np.ndarray:
    """A translation and a rotation vector as a pose, by Cayley's formula."""
    x = step[3] / 2
    y = step[4] / 2
    z = step[5] / 2
    gain = 2 / (1 + x * x + y * y + z * z)
    return np.array(
        (
            (1 - gain * (y * y + z * z), gain * (x * y - z), gain * (x * z + y), step[0]),
            (gain * (x * y + z), 1 - gain * (x * x + z * z), gain * (y * z - x), step[1]),
            (gain * (x * z - y), gain * (y * z + x), 1 - gain * (x * x + y * y), step[2]),
            (0.0, 0.0, 0.0, 1.0),
        )
    )
