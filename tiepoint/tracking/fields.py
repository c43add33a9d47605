"""Specks that come in crowds: falling snow or rain, and flocks too dense to count."""

import cv2
import numpy as np

LEAST_FLAKES = 6
LEAST_SHARE = 0.25  # Of the moving specks.
MOST_TRIED = 50
LEAST_SINK = 0.1  # Of its speed. The wind may drive snow almost level.
LEAST_SPREAD = (0.17, 0.12)  # Of the picture's sides. Evenly spread places have a deviation of 0.29.
LIKE_VELOCITY = 0.35  # Of the field's speed. Near flakes also move faster, by up to `DEPTH_RATIO`.
DEPTH_RATIO = 2.5
CELL_PX = 32
LEAST_DOTS = 12  # In a cell: birds about nine pixels apart.
LEAST_DARKNESS = 12  # Grey levels.
LEAST_BIRDS = 200
_DOT = np.ones((5, 5), np.uint8)
_NEXT = np.ones((3, 3), np.uint8)


def are_falling(xy: np.ndarray, velocities: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(N,) which specks belong to a field that sinks with one velocity, all over the picture."""
    none = np.zeros(len(xy), bool)
    if len(xy) < LEAST_FLAKES:
        return none
    # The commonest velocity, since fast flakes also leave false tracks that hop between them.
    tried = velocities[:: len(xy) // MOST_TRIED + 1]
    gaps = np.linalg.norm(velocities - tried[:, None], axis=2)
    is_alike = gaps <= LIKE_VELOCITY * np.linalg.norm(tried, axis=1, keepdims=True)
    is_core = is_alike[is_alike.sum(axis=1).argmax()]
    common = np.median(velocities[is_core], axis=0)
    speed = np.hypot(*common)
    if common[1] <= LEAST_SINK * speed or is_core.mean() < LEAST_SHARE:
        return none
    nearness = (velocities @ common / speed**2).clip(1 / DEPTH_RATIO, DEPTH_RATIO)
    errors = np.linalg.norm(velocities - nearness[:, None] * common, axis=1) / (nearness * speed)
    is_member = errors < np.clip(5 * np.median(errors[is_core]), LIKE_VELOCITY, 2 * LIKE_VELOCITY)
    is_everywhere = (xy[is_member].std(axis=0) > np.multiply(LEAST_SPREAD, size)).all()
    return is_member if is_member.sum() >= LEAST_FLAKES and is_everywhere else none


def shows_dense_flock(old: np.ndarray, new: np.ndarray, new_from_old: np.ndarray) -> bool:
    """Whether many dark dots lie close together on open sky, and have moved between two grey frames."""
    dots = _dots(new)
    is_dot = (dots >= LEAST_DARKNESS) & (dots == cv2.dilate(dots, _NEXT))
    counts = _cells(is_dot.view(np.uint8) * np.uint8(255)) * CELL_PX**2 / 255
    count, crowds = cv2.connectedComponents((counts >= LEAST_DOTS).view(np.uint8))
    large = [number for number in range(1, count) if counts[crowds == number].sum() >= LEAST_BIRDS]
    if not large:
        return False
    before = cv2.warpAffine(_dots(old), new_from_old, new.shape[::-1])
    is_moving = _cells(cv2.absdiff(before, dots)) > 0.5 * _cells(dots)
    brightest = cv2.dilate(new, _DOT)
    between = _cells(brightest)
    is_plain = _cells(cv2.morphologyEx(brightest, cv2.MORPH_GRADIENT, _DOT)) < LEAST_DARKNESS / 2
    for number in large:
        is_crowd = crowds == number
        is_beside = cv2.dilate(is_crowd.view(np.uint8), _DOT).view(bool) & ~is_crowd
        is_on_sky = is_plain[is_crowd].mean() > 0.8
        if is_beside.any():
            # Between its birds a flock is as bright as the sky beside it. Leaves and ripples are not.
            is_clear = np.median(between[is_crowd]) > 0.9 * np.median(between[is_beside])
            is_on_sky |= is_clear and is_plain[is_beside].mean() > 0.7 and _floats(is_crowd, is_plain)
        if is_on_sky and is_moving[is_crowd].mean() > 0.5:
            return True
    return False


def _floats(is_crowd: np.ndarray, is_plain: np.ndarray) -> bool:
    """Whether there is sky under most of it, which there is not under bare twigs."""
    is_below = np.maximum.accumulate(is_crowd[::-1])[::-1] == 0
    return bool((is_below & is_plain).any(axis=0)[is_crowd.any(axis=0)].mean() > 0.7)


def _dots(grey: np.ndarray) -> np.ndarray:
    """How much darker each pixel is than both its row and its column nearby. A line along either is not."""
    return np.minimum(*(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, line) for line in (_DOT[:1], _DOT[:, :1])))


def _cells(image: np.ndarray) -> np.ndarray:
    """Each cell's mean."""
    size = np.maximum(np.array(image.shape[::-1]) // CELL_PX, 1)
    whole = image[: size[1] * CELL_PX, : size[0] * CELL_PX]
    return cv2.resize(whole, size.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
