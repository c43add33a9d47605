"""The compiled loops of `Camera.project`. `numbers` are fx, fy, cx, cy and eight coefficients."""

import numpy as np

from tiepoint.runtime.compiled import compiled


@compiled(error_model="numpy")
def through_pinhole(points: np.ndarray, numbers: np.ndarray, widest_rad: float, nowhere: float) -> np.ndarray:
    """OpenCV's model: (x, y) at depth 1 times a ratio of cubics in r², plus tangential terms."""
    fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6 = numbers
    # Flat arrays, and constants of the points' own type, let the loop run on vectors.
    one, widest, nowhere = np.array([1, np.tan(widest_rad) ** 2, nowhere]).astype(points.dtype)
    xyz = points.ravel()
    uv = np.empty(2 * len(points), points.dtype)
    for row in range(len(points)):
        inverse_z = one / xyz[3 * row + 2]
        x = xyz[3 * row] * inverse_z
        y = xyz[3 * row + 1] * inverse_z
        r2 = x * x + y * y
        radial = (one + r2 * (k1 + r2 * (k2 + r2 * k3))) / (one + r2 * (k4 + r2 * (k5 + r2 * k6)))
        u = (x * radial + p1 * (x + x) * y + p2 * (r2 + (x + x) * x)) * fx + cx
        v = (y * radial + p2 * (x + x) * y + p1 * (r2 + (y + y) * y)) * fy + cy
        is_seen = (inverse_z > 0) & (r2 < widest)
        uv[2 * row] = u if is_seen else nowhere
        uv[2 * row + 1] = v if is_seen else nowhere
    return uv.reshape(-1, 2)


@compiled(error_model="numpy")
def through_fisheye(points: np.ndarray, numbers: np.ndarray, widest_rad: float, nowhere: float) -> np.ndarray:
    """Kannala and Brandt's model: the distance from the centre is an odd polynomial of the ray's angle."""
    fx, fy, cx, cy, k1, k2, k3, k4 = numbers[:8]
    pixels = np.full((len(points), 2), nowhere, points.dtype)
    for row in range(len(points)):
        x = points[row, 0]
        y = points[row, 1]
        off_axis = max(np.sqrt(x * x + y * y), 1e-12)
        angle = np.arctan2(off_axis, points[row, 2])
        if angle < widest_rad:
            a2 = angle * angle
            scale = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) / off_axis
            pixels[row, 0] = x * scale * fx + cx
            pixels[row, 1] = y * scale * fy + cy
    return pixels
