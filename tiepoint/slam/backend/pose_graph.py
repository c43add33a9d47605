"""Spread a correction over all keyframes, so that each stays as it was against its neighbours."""

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.poses import from_vector, relative
from tiepoint.slam.backend.linear import solve_sparse
from tiepoint.slam.map import NO_FRAME, Keyframe, Map

NEIGHBOURS = 2
GAP_WEIGHT = 1e-3  # Of a step that was only guessed.
INERTIAL_WEIGHT = 0.05  # Of one that only the IMU measured.
LARGEST_STRETCH = 2.0  # Of one iteration's step, as a logarithm. A larger one shows divergence.
SCALE_WEIGHT = 0.2  # One camera's scale drifts about five times as fast as its heading.
ITERATIONS = 12


def close_loop(world: Map, keyframe: Keyframe, place: Keyframe, found: np.ndarray, is_rigid: bool) -> bool:
    """`found` is the keyframe's similarity in the part of the map around `place`. Their maps become one.

    Returns False, and changes nothing, if the optimisation fails.
    """
    edges, weights = _edges(world)
    poses = world.poses()
    steps = np.array(
        [*relative(poses[edges[:, 0]], poses[edges[:, 1]]), relative(found, poses[place.number])]
    )
    edges = np.vstack([edges, (keyframe.number, place.number)])
    weights = np.vstack([weights, _weights(keyframe, 1)])
    first_map, later_map = sorted([keyframe.map, place.map])
    first_leg, later_leg = sorted([keyframe.leg, place.leg])
    start = poses.copy()
    if first_leg != later_leg:
        correction = found @ np.linalg.inv(keyframe.world_from_camera)
        is_moved = [
            each.leg == later_leg if first_map == later_map else each.map == later_map
            for each in world.keyframes
        ]
        is_own = is_moved[keyframe.number]
        start[is_moved] = (correction if is_own else np.linalg.inv(correction)) @ poses[is_moved]
    is_held = _held(world)
    version = world.version
    with world.worker.released():
        closed = _optimise(start, edges, steps, weights, is_held, 6 if is_rigid else 7)
    if closed is None or version != world.version:
        return False

    # Keyframes that came meanwhile follow the last one.
    world.move(np.vstack([closed, closed[-1] @ relative(poses[-1], world.poses()[len(poses) :])]))
    world.loops.append((keyframe.number, place.number))
    if first_map != later_map and (gravity := world.gravity.pop(later_map, None)) is not None:
        number = (keyframe if keyframe.map == later_map else place).number
        turn = world.keyframes[number].world_from_camera[:3, :3] @ poses[number, :3, :3].T
        world.gravity.setdefault(first_map, turn @ gravity)
    for each in world.keyframes:
        if each.map == later_map != first_map:
            each.map = first_map
            each.is_anchor = False
        if each.leg == later_leg:
            each.leg = first_leg
    return True


def rescale(world: Map, scales: np.ndarray) -> None:
    """Stretch the map around each keyframe by its own factor, and keep the loops closed."""
    edges, weights = _edges(world)
    poses = world.poses()
    steps = relative(poses[edges[:, 0]], poses[edges[:, 1]])
    poses[:, :3, :3] *= scales[:, None, None]
    poses[1:, :3, 3] = poses[0, :3, 3] + (np.diff(poses[:, :3, 3], axis=0) * scales[1:, None]).cumsum(axis=0)
    closed = _optimise(poses, edges, steps, weights, _held(world), 6) if world.loops else None
    world.move(poses if closed is None else closed)


def _held(world: Map) -> np.ndarray:
    """The first keyframe fixes the world, and those of a saved map keep its shape."""
    return np.array([not each.number or each.frame == NO_FRAME for each in world.keyframes])


def _edges(world: Map) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a keyframe and an earlier one (E, 2), and the weights of their errors (E, 7)."""
    edges = list(world.loops)
    weights = [_weights(world.keyframes[number], 1) for number, _ in edges]
    for keyframe in world.keyframes[1:]:
        earlier = sorted(
            (n for n in keyframe.covisible if n < keyframe.number), key=keyframe.covisible.__getitem__
        )
        for number in earlier[-NEIGHBOURS:] or [keyframe.number - 1]:
            edges.append((keyframe.number, number))
            gap_weight = GAP_WEIGHT if keyframe.is_anchor else INERTIAL_WEIGHT
            weights.append(_weights(keyframe, 1 if earlier else gap_weight))
            weights[-1][6] *= GAP_WEIGHT if keyframe.starts_scale else 1
    return np.array(edges, int).reshape(-1, 2), np.reshape(weights, (-1, 7))


def _weights(keyframe: Keyframe, trust: float) -> np.ndarray:
    """A shift counts as the angle by which it moves the keyframe's landmarks."""
    return trust * np.array([*[1 / keyframe.depth] * 3, 1, 1, 1, SCALE_WEIGHT])


def _optimise(
    poses: np.ndarray,
    edges: np.ndarray,
    steps: np.ndarray,
    weights: np.ndarray,
    is_held: np.ndarray,
    size: int,
) -> np.ndarray | None:
    """Gauss-Newton on similarities S, with the error log(step^-1 S_i^-1 S_j). None if it diverges.

    A pose's `size` unknowns are a translation, a rotation vector and, if there are 7, the scale's logarithm.
    """
    from scipy import sparse

    is_free = np.repeat(~is_held, size)
    for _ in range(ITERATIONS):
        i_from_j = relative(poses[edges[:, 0]], poses[edges[:, 1]])
        misfits = relative(steps, i_from_j)
        scales = np.cbrt(np.linalg.det(misfits))
        if not (scales > 0).all():
            return None
        rotations = Rotation.from_matrix(misfits[:, :3, :3] / scales[:, None, None]).as_rotvec()
        errors = (np.column_stack([misfits[:, :3, 3], rotations, np.log(scales)]) * weights)[:, :size].ravel()
        by_j = np.tile(np.eye(7), (len(edges), 1, 1))
        by_j[:, :3, :3] = misfits[:, :3, :3]
        by_j *= weights[:, :, None]
        blocks = np.stack([-by_j @ _adjoints(np.linalg.inv(i_from_j)), by_j], axis=1)[..., :size, :size]
        layout = blocks.reshape(-1, size, size), edges.ravel(), np.arange(len(edges) + 1) * 2
        slopes = sparse.bsr_array(layout, (len(errors), len(poses) * size)).tocsc()[:, is_free]
        solved = solve_sparse(slopes.T @ slopes, -slopes.T @ errors)
        if solved is None:
            return None
        changes = np.zeros((len(poses), 7))
        changes[~is_held, :size] = solved.reshape(-1, size)
        if np.abs(changes[:, 6]).max() > LARGEST_STRETCH:
            return None
        motions = from_vector(changes[:, :6])
        motions[:, :3, :3] *= np.exp(changes[:, 6, None, None])
        poses = poses @ motions
        if np.abs(changes).max() < 1e-3:
            break
    return poses


def _adjoints(similarities: np.ndarray) -> np.ndarray:
    """(E, 7, 7): how each similarity carries a small motion from one frame into another."""
    translations = similarities[:, :3, 3]
    rotations = similarities[:, :3, :3] / np.cbrt(np.linalg.det(similarities))[:, None, None]
    adjoints = np.tile(np.eye(7), (len(similarities), 1, 1))
    adjoints[:, :3, :3] = similarities[:, :3, :3]
    adjoints[:, :3, 3:6] = np.cross(translations[:, :, None], rotations, axis=1)
    adjoints[:, :3, 6] = -translations
    adjoints[:, 3:6, 3:6] = rotations
    return adjoints
