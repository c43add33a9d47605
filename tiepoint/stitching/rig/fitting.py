"""Find the lens model, and the links, that explain a set of views best."""

from collections.abc import Mapping, Sequence

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.stitching.rig.adjustment import Adjusted, Model, RigProblem, normalised_points, undistorted
from tiepoint.stitching.rig.consensus import AgreedLinks, LinkGraph
from tiepoint.stitching.rig.links import Links, Pair

FLAT_PX = 2.5
STRAIGHT = 0.025  # The distortion at a corner, as a share of its radius.
GOOD_ENOUGH_PX = 0.35  # Errors are in pixels of an image with a diagonal of 1,000.
STRAY_PX = 15  # A link that misses by more, and by several times the usual error, is contradicted.

MODELS = (
    Model(False, False, (0.4, 0.02, 0.01, 0.01), 1),  # A camera that turns.
    Model(True, False, (1, 0.02, 0.02, 0.05), 2),
    Model(False, True, (0.1, 0.001, 0.001, 0.001), 2),  # A flat scene, from anywhere.
)


def adjust_rig(
    sizes: Sequence[Size],
    known: Sequence[Camera] | None,
    links: Links,
    trust: Mapping[Pair, float],
    stated_focal: float | None = None,
) -> Adjusted:
    """The simplest lens that explains the links that agree. `known` intrinsics are kept as they are.

    `stated_focal`, in image diagonals, holds where the matches leave the focal length open.
    """
    usual_log_focal = float(np.log(stated_focal)) if stated_focal and not known else 0.0
    points = {
        pair: np.array(
            [
                normalised_points(xy, sizes[n], known[n] if known else None)
                for n, xy in zip(pair, ends, strict=True)
            ]
        )
        for pair, ends in links.items()
    }
    fits: list[Adjusted] = []
    for model in MODELS[::2] if known else MODELS:
        if fits and _rules_out(fits[0], model, sizes[0]):
            continue
        fits.append(_fit(sizes, known, points, trust, model, usual_log_focal))
        if fits[-1].error_px < GOOD_ENOUGH_PX and len(fits[-1].pairs) >= 0.8 * len(links):
            break
    if fits[-1].model.shears and fits[-1].error_px > FLAT_PX and fits[0].error_px < 10 * FLAT_PX:
        fits.pop()  # The scene is not flat. Shear would lean it over, where the local warp keeps it upright.
    return min(fits, key=lambda fit: _cost(fit, trust))


def _rules_out(pinhole: Adjusted, model: Model, size: Size) -> bool:
    """A sound pinhole rules out a fisheye if its lens is straight, and a flat scene if it turns round."""
    if pinhole.error_px > 4 * FLAT_PX:
        return False
    if model.shears:
        ahead = pinhole.rig_from_camera[:, :, 2]
        return bool((ahead @ ahead.T).min() < -0.5) and pinhole.error_px < FLAT_PX
    camera = pinhole.cameras[0]
    return bool(abs(camera.distortion[0]) * (np.hypot(*size) / 2 / camera.fx) ** 2 < STRAIGHT)


def _fit(
    sizes: Sequence[Size],
    known: Sequence[Camera] | None,
    points: Links,
    trust: Mapping[Pair, float],
    model: Model,
    usual_log_focal: float,
) -> Adjusted:
    everything = RigProblem(sizes, known, points, model)

    def consensus(ideal: Links, log_focal: float) -> AgreedLinks:
        graph = LinkGraph(len(sizes), ideal, trust, model.fisheye or bool(known))
        if known:
            return graph.at(0, np.log([camera.fx for camera in known] / np.hypot(*np.transpose(sizes))))
        return graph.search(log_focal)

    def adjusted(start: AgreedLinks) -> tuple[Adjusted, np.ndarray]:
        """On the consensus, and then again on whichever links the adjusted cameras bear out."""
        values = everything.values_of(start)
        usual = np.append(usual_log_focal, values[1:])
        tree = {(min(pair), max(pair)) for pair in start.tree}
        pairs = start.pairs
        for _ in range(3):
            problem = RigProblem(sizes, known, {pair: points[pair] for pair in pairs}, model)
            values = problem.solve(values, usual, anchor=start.tree[0][0])
            fit = problem.result(values)
            most_px = max(STRAY_PX, 5 * fit.error_px)
            pairs = [
                pair for pair, px in everything.link_errors(values).items() if px < most_px or pair in tree
            ]
            if pairs == fit.pairs:
                break
        return fit, values

    fit, values = adjusted(consensus(points, usual_log_focal))
    if known or model.shears or len(fit.pairs) == len(points):
        return fit
    # Distortion hides the focal length at which a full turn closes, so the links get a second hearing.
    straight = {pair: undistorted(ends.T, 4 * values[1]).T for pair, ends in points.items()}
    again = consensus(straight, values[0])
    if set(again.pairs) <= set(fit.pairs):
        return fit
    other = adjusted(again)[0]
    explains_more = sum(map(trust.__getitem__, other.pairs)) > sum(map(trust.__getitem__, fit.pairs))
    return other if explains_more and other.error_px < 1.5 * fit.error_px else fit


def _cost(fit: Adjusted, trust: Mapping[Pair, float]) -> float:
    """A fit must not win by leaving out the links that it cannot explain."""
    explained = sum(trust[pair] for pair in fit.pairs)
    return fit.model.handicap * max(fit.error_px, GOOD_ENOUGH_PX) / explained**4
