"""The compiled loops of IMU preintegration on the manifold (Forster, Carlone, Dellaert and Scaramuzza, 2017).

A link sums the samples between two instants into a turn, a change of velocity and a shift, in the IMU's frame
at the first instant and without gravity. It keeps their slopes by the biases, so a new bias needs no new sum.
A motion is the IMU's velocity in the world, the gyroscope's bias and the accelerometer's.
"""

import numpy as np

from tiepoint.runtime.compiled import compiled

# Where the parts of a link begin.
SPAN = 0
TURN = 1
SPEEDUP = 10
SHIFT = 13
BIAS = 16
BY_BIAS = 22
WHITENING = 76
# The columns of a link's Jacobian: a pose and a motion at each end, and gravity.
FIRST = 0
SECOND = 15
GRAVITY = 30
LINK_COLUMNS = 33
RATE_NOISE = 5e-4  # A gyroscope's errors of scale and axes, as noise for each rad/s, in 1/√Hz.


@compiled()
def preintegrate(
    spans_s: np.ndarray, readings: np.ndarray, bias: np.ndarray, noises: np.ndarray
) -> np.ndarray:
    """A link, from the mean `readings` (N, 6) of consecutive spans.

    `noises` are the densities of the gyroscope and the accelerometer, and then those of their biases' walks.
    """
    turn = np.eye(3)
    speedup = np.zeros(3)
    shift = np.zeros(3)
    by_bias = np.zeros((9, 6))
    covariance = np.zeros((9, 9))
    carry = np.eye(9)
    for row in range(len(spans_s)):
        span = spans_s[row]
        half = _exp((readings[row, :3] - bias[:3]) * (span / 2))
        middle = turn @ half
        force = middle @ (readings[row, 3:] - bias[3:])
        shift += (speedup + force * (span / 2)) * span
        speedup += force * span
        tilt = _skew(force) @ turn
        step = half @ half
        turn = turn @ step
        for i in range(3):
            carry[6 + i, 3 + i] = span
            for j in range(3):
                carry[i, j] = step[j, i]
                carry[3 + i, j] = -tilt[i, j] * span
                carry[6 + i, j] = -tilt[i, j] * span * span / 2
        by_bias = carry @ by_bias
        covariance = carry @ covariance @ carry.T
        gyro_variance = noises[0] ** 2 + RATE_NOISE**2 * np.square(readings[row, :3] - bias[:3]).sum()
        for i in range(3):
            covariance[i, i] += gyro_variance * span
            covariance[3 + i, 3 + i] += noises[1] ** 2 * span
            covariance[3 + i, 6 + i] += noises[1] ** 2 * span**2 / 2
            covariance[6 + i, 3 + i] += noises[1] ** 2 * span**2 / 2
            covariance[6 + i, 6 + i] += noises[1] ** 2 * span**3 / 3
            for j in range(3):
                by_bias[i, j] -= half[j, i] * span
                by_bias[3 + i, 3 + j] -= middle[i, j] * span
                by_bias[6 + i, 3 + j] -= middle[i, j] * span * span / 2
    total = spans_s.sum()
    for i in range(3):  # The biases wander within the link too.
        covariance[i, i] += noises[2] ** 2 * total**3 / 3
        covariance[3 + i, 3 + i] += noises[3] ** 2 * total**3 / 3
        covariance[6 + i, 6 + i] += noises[3] ** 2 * total**5 / 20
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    return np.concatenate(
        (np.array([total]), turn.ravel(), speedup, shift, bias, by_bias.ravel(), whitening.ravel())
    )


@compiled()
def corrected(link: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The link's turn, change of velocity and shift under another bias, to first order."""
    change = link[BY_BIAS:WHITENING].reshape(9, 6) @ (bias - link[BIAS:BY_BIAS])
    turn = link[TURN:SPEEDUP].reshape(3, 3) @ _exp(change[:3])
    return turn, link[SPEEDUP:SHIFT] + change[3:6], link[SHIFT:BIAS] + change[6:]


@compiled()
def link_equations(
    links: np.ndarray,
    ends: np.ndarray,
    world_from_imu: np.ndarray,
    motions: np.ndarray,
    gravities: np.ndarray,
    by_step: np.ndarray,
    noises: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Whitened residuals (L, 15) and their Jacobians (L, 15, LINK_COLUMNS).

    Link n joins the states `ends[n] - 1` and `ends[n]`, under `gravities[n]`. `by_step` (6, 6) turns a step
    of a camera's pose into the IMU's translation and rotation in its own frame.
    """
    residuals = np.empty((len(links), 15))
    slopes = np.zeros((len(links), 15, LINK_COLUMNS))
    for n in range(len(links)):
        link = links[n]
        span = link[SPAN]
        first = ends[n] - 1
        second = ends[n]
        turn, speedup, shift = corrected(link, motions[first, 3:])
        back = world_from_imu[first, :3, :3].T.copy()
        between = back @ world_from_imu[second, :3, :3].copy()
        way = world_from_imu[second, :3, 3] - world_from_imu[first, :3, 3]
        gained = back @ (motions[second, :3] - motions[first, :3] - gravities[n] * span)
        moved = back @ (way - (motions[first, :3] + gravities[n] * (span / 2)) * span)
        errors = np.concatenate((_log(turn.T @ between), gained - speedup, moved - shift))

        own = np.zeros((9, LINK_COLUMNS))
        for i in range(3):
            own[6 + i, FIRST + i] = -1
            own[i, SECOND + 3 + i] = 1
        _put(own, 0, FIRST + 3, between.T.copy(), -1.0)
        _put(own, 3, FIRST + 3, _skew(gained), 1.0)
        _put(own, 6, FIRST + 3, _skew(moved), 1.0)
        _put(own, 3, FIRST + 6, back, -1.0)
        _put(own, 6, FIRST + 6, back, -span)
        _put(own, 0, FIRST + 9, link[BY_BIAS:WHITENING].reshape(9, 6), -1.0)
        _put(own, 6, SECOND, between, 1.0)
        _put(own, 3, SECOND + 6, back, 1.0)
        _put(own, 3, GRAVITY, back, -span)
        _put(own, 6, GRAVITY, back, -span * span / 2)
        for column in (FIRST, SECOND):
            _put(own, 0, column, own[:, column : column + 6].copy() @ by_step, 1.0)

        whitening = link[WHITENING:].reshape(9, 9)
        _put(slopes[n], 0, 0, whitening @ own, 1.0)
        whitened = whitening @ errors
        for i in range(9):
            residuals[n, i] = whitened[i]
        for i in range(6):
            stiffness = 1 / (noises[2 + i // 3] * np.sqrt(span))
            residuals[n, 9 + i] = stiffness * (motions[second, 3 + i] - motions[first, 3 + i])
            slopes[n, 9 + i, FIRST + 9 + i] = -stiffness
            slopes[n, 9 + i, SECOND + 9 + i] = stiffness
    return residuals, slopes


@compiled()
def _put(matrix: np.ndarray, row: int, column: int, block: np.ndarray, gain: float) -> None:
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            matrix[row + i, column + j] = gain * block[i, j]


@compiled()
def _skew(v: np.ndarray) -> np.ndarray:
    return np.array(((0.0, -v[2], v[1]), (v[2], 0.0, -v[0]), (-v[1], v[0], 0.0)))


@compiled()
def _exp(vector: np.ndarray) -> np.ndarray:
    """Rodrigues' formula."""
    angle = np.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2) + 1e-12
    cross = _skew(vector / angle)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross)


@compiled()
def _log(turn: np.ndarray) -> np.ndarray:
    axis = np.array((turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]))
    length = np.sqrt(axis[0] ** 2 + axis[1] ** 2 + axis[2] ** 2) + 1e-12
    return axis * (np.arctan2(length, turn[0, 0] + turn[1, 1] + turn[2, 2] - 1) / length)
