"""Spread a correction over all keyframes, so that each stays as it was against its neighbours."""

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.poses import from_vector, relative
from tiepoint.slam.map import Keyframe, Map

NEIGHBOURS = 2
GAP_WEIGHT = 1e-3  # Of a step that was only guessed.
SCALE_WEIGHT = 0.2  # One camera's scale drifts about five times as fast as its heading.
ITERATIONS = 12


def close_loop(world: Map, keyframe: Keyframe, place: Keyframe, found: np.ndarray, has_range: bool) -> None:
    """`found` is the keyframe's similarity in the part of the map around `place`. Their maps become one."""
    edges, weights = _edges(world)
    poses = world.poses()
    steps = np.array(
        [*relative(poses[edges[:, 0]], poses[edges[:, 1]]), relative(found, poses[place.number])]
    )
    if keyframe.map != place.map:
        first, later = sorted([keyframe.map, place.map])
        correction = found @ np.linalg.inv(keyframe.world_from_camera)
        moved = [each for each in world.keyframes if each.map == later]
        poses[[each.number for each in moved]] = (
            correction if later == keyframe.map else np.linalg.inv(correction)
        ) @ poses[[each.number for each in moved]]
        for each in moved:
            each.map = first
            each.is_anchor = False
    world.loops.append((keyframe.number, place.number))
    edges = np.vstack([edges, world.loops[-1]])
    weights = np.vstack([weights, _weights(keyframe, 1)])
    world.move(_optimise(poses, edges, steps, weights, 6 if has_range else 7))


def rescale(world: Map, scales: np.ndarray) -> None:
    """Stretch the map around each keyframe by its own factor, and keep the loops closed."""
    edges, weights = _edges(world)
    poses = world.poses()
    steps = relative(poses[edges[:, 0]], poses[edges[:, 1]])
    poses[:, :3, :3] *= scales[:, None, None]
    poses[1:, :3, 3] = poses[0, :3, 3] + (np.diff(poses[:, :3, 3], axis=0) * scales[1:, None]).cumsum(axis=0)
    world.move(_optimise(poses, edges, steps, weights, 6) if world.loops else poses)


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
            weights.append(_weights(keyframe, 1 if earlier else GAP_WEIGHT))
            weights[-1][6] *= GAP_WEIGHT if keyframe.starts_scale else 1
    return np.array(edges, int).reshape(-1, 2), np.reshape(weights, (-1, 7))


def _weights(keyframe: Keyframe, trust: float) -> np.ndarray:
    """A shift counts as the angle by which it moves the keyframe's landmarks."""
    return trust * np.array([*[1 / keyframe.depth] * 3, 1, 1, 1, SCALE_WEIGHT])


def _optimise(
    poses: np.ndarray, edges: np.ndarray, steps: np.ndarray, weights: np.ndarray, size: int
) -> np.ndarray:
    """Gauss-Newton on similarities S, with the error log(step^-1 S_i^-1 S_j). The first pose is held.

    A pose's `size` unknowns are a translation, a rotation vector and, if there are 7, the scale's logarithm.
    """
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    for _ in range(ITERATIONS):
        i_from_j = relative(poses[edges[:, 0]], poses[edges[:, 1]])
        misfits = relative(steps, i_from_j)
        scales = np.cbrt(np.linalg.det(misfits))
        rotations = Rotation.from_matrix(misfits[:, :3, :3] / scales[:, None, None]).as_rotvec()
        errors = (np.column_stack([misfits[:, :3, 3], rotations, np.log(scales)]) * weights)[:, :size].ravel()
        by_j = np.tile(np.eye(7), (len(edges), 1, 1))
        by_j[:, :3, :3] = misfits[:, :3, :3]
        by_j *= weights[:, :, None]
        blocks = np.stack([-by_j @ _adjoints(np.linalg.inv(i_from_j)), by_j], axis=1)[..., :size, :size]
        layout = blocks.reshape(-1, size, size), edges.ravel(), np.arange(len(edges) + 1) * 2
        slopes = sparse.bsr_array(layout, (len(errors), len(poses) * size)).tocsc()[:, size:]
        changes = np.zeros((len(poses), 7))
        changes[1:, :size] = spsolve((slopes.T @ slopes).tocsc(), -slopes.T @ errors).reshape(-1, size)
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
