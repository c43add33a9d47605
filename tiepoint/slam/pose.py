"""The compiled loop of `Sensor.refine`."""

import numpy as np

from tiepoint.core.compiled import compiled

ITERATIONS = 8


@compiled()
def refine_pose(
    camera_from_world: np.ndarray,
    points: np.ndarray,
    measured: np.ndarray,
    numbers: np.ndarray,
    sigmas: np.ndarray,
    robust_sigmas: float,
) -> np.ndarray:
    """Gauss-Newton under a Cauchy loss. `numbers` are fx, fy, cx, cy and the baseline."""
    fx, fy, cx, cy, baseline_m = numbers
    pose, errors, slopes = camera_from_world.copy(), np.empty(3), np.zeros((3, 6))
    for _ in range(ITERATIONS if len(points) >= 3 else 0):
        normal, gradient = np.eye(6) * 1e-9, np.zeros(6)
        for row in range(len(points)):
            a, b, c = points[row]
            x = pose[0, 0] * a + pose[0, 1] * b + pose[0, 2] * c + pose[0, 3]
            y = pose[1, 0] * a + pose[1, 1] * b + pose[1, 2] * c + pose[1, 3]
            z = max(pose[2, 0] * a + pose[2, 1] * b + pose[2, 2] * c + pose[2, 3], 1e-3)
            parts = 2 if np.isnan(measured[row, 2]) else 3
            expected = fx * x / z + cx, fy * y / z + cy, fx * baseline_m / z
            slopes[0, 0], slopes[0, 2] = fx / z, -fx * x / z**2
            slopes[1, 1], slopes[1, 2] = fy / z, -fy * y / z**2
            slopes[2, 2] = -fx * baseline_m / z**2
            squared = 0.0
            for part in range(parts):
                errors[part] = expected[part] - measured[row, part]
                squared += (errors[part] / sigmas[part]) ** 2
            for part in range(parts):
                own, weight = slopes[part], 1 / (1 + squared / robust_sigmas**2) / sigmas[part] ** 2
                own[3], own[4], own[5] = (
                    y * own[2] - z * own[1],
                    z * own[0] - x * own[2],
                    x * own[1] - y * own[0],
                )
                for i in range(6):
                    gradient[i] += weight * own[i] * errors[part]
                    for j in range(6):
                        normal[i, j] += weight * own[i] * own[j]
        pose = _motion(np.linalg.solve(normal, -gradient)) @ pose
    return pose


@compiled()
def _motion(step: np.ndarray) -> np.ndarray:
    """A small translation and rotation as a pose, by Cayley's formula."""
    x, y, z = step[3:] / 2
    cross, pose = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.eye(4)
    pose[:3, :3] += 2 * (cross + cross @ cross) / (1 + x * x + y * y + z * z)
    pose[:3, 3] = step[:3]
    return pose
