"""Fit how photos recorded the light: a response curve, vignetting, and each one's exposure and white balance.

The model is Goldman and Chen's (2005), as in Hugin. In logarithms it is linear:

    log light = response(value) + exposure and white balance + vignetting(radius) + field(place)

The field is smooth, and takes up what the rest leaves, such as flare or a passing cloud. It lies on a grid in
each photo's own pixels, so it needs no care at a pole or at the cut of a full turn.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse

from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.rig.mesh import smoothness, solve_symmetric
from tiepoint.stitching.rig.rig import bilinear

MOST_SAMPLES = 16_000
DARKEST = 8
BRIGHTEST = 247  # Brighter values may be clipped, and say only that there was at least so much light.
LEVELS = np.linspace(0, 1, 256)
POWER_LAW = 2.2 * np.log((LEVELS + 0.01) / 1.01)
BENDS = np.column_stack([LEVELS**power - 1 for power in (1, 3, 8)])
SHARED = 5  # Values: three bends of the response, and two terms of vignetting.
SHARED_PRIOR = np.array([3, 3, 3, 1, 3]) * 1e-4  # For each unit of the samples' weight.
NOISE = 0.06  # In log light.
NODES = 11  # Of a field, along each side.
FIELD_STIFFNESS = 6.0
ROUNDS = 4


@dataclass(frozen=True)
class Photometry:
    """`response` (256,) is the log light of each 8-bit value, with white at 0.

    `exposures` (V, 3) and `offsets`, (H, W, 3) over each view's cells, are log gains that bring the views to
    one scale. The offsets hold the exposures, the vignetting and the fields.
    """

    response: np.ndarray
    exposures: np.ndarray
    vignetting: np.ndarray
    offsets: dict[int, np.ndarray]


@dataclass(frozen=True)
class _Samples:
    """Points that two views see: `views` (2, N), `values` (2, N, 3), and `places` (2, N, 2) from 0 to 1."""

    views: np.ndarray
    values: np.ndarray
    places: np.ndarray
    weights: np.ndarray


def fit_photometry(layout: Layout, small: Mapping[int, np.ndarray]) -> Photometry:
    """From the views that are there, in their cells."""
    samples = _sampled(layout, small)
    sizes = np.array([view.size for view in layout.rig.views])
    radial = _radial(samples.places, sizes[samples.views])
    response, exposures, vignetting = _fit_cameras(samples, radial, len(sizes))
    lights = response[samples.values] + exposures[samples.views] + (radial @ vignetting)[..., None]
    fields = _fit_fields(samples, lights[1] - lights[0], len(sizes))

    side = 4 * NODES  # Fine enough to hold the vignetting too.
    places = np.dstack(np.meshgrid(*[np.linspace(0, 1, side, dtype=np.float32)] * 2))
    offsets = {}
    for view in small:
        field = cv2.remap(
            fields[view], places * (NODES - 1), None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        field += exposures[view] + (_radial(places, sizes[view]) @ vignetting)[..., None]
        lookup = layout.cell_lookups[view]
        to_field = np.diag((side - 1) / np.maximum(sizes[view] - 1, 1))
        offsets[view] = cv2.remap(
            field, cv2.transform(lookup, to_field), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
    return Photometry(response.astype(np.float32), exposures, vignetting, offsets)


def _sampled(layout: Layout, small: Mapping[int, np.ndarray]) -> _Samples:
    """Even patches count most, since a small misalignment does not change them."""
    overlaps = [each for each in layout.overlaps if set(each.views) <= small.keys()]
    stride = int((sum(each.mask.sum() for each in overlaps) / MOST_SAMPLES) ** 0.5) + 1
    kernel = np.ones((3, 3), np.uint8)
    ranges = {
        view: cv2.morphologyEx(cv2.cvtColor(own, cv2.COLOR_BGR2GRAY), cv2.MORPH_GRADIENT, kernel)
        for view, own in small.items()
    }
    lookups = dict(enumerate(layout.cell_lookups))
    parts = [[np.empty((2, 0, *shape), int) for shape in ((), (3,), (2,), ())]]
    for overlap in overlaps:
        chosen = overlap.mask[::stride, ::stride]
        values, pixels, contrast = (
            np.array([own[::stride, ::stride][chosen] for own in layout.shared(overlap, each)])
            for each in (small, lookups, ranges)
        )
        sizes = np.array([[layout.rig.views[view].size] for view in overlap.views])
        parts.append(
            [np.repeat(np.c_[list(overlap.views)], chosen.sum(), axis=1), values, pixels / sizes, contrast]
        )
    views, values, places, contrast = (np.concatenate(each, axis=1) for each in zip(*parts, strict=True))
    is_known = ((values >= DARKEST) & (values <= BRIGHTEST)).all(axis=0)
    # The logarithm magnifies the noise of dark values.
    evenness = 1 / (1 + np.square((contrast.max(axis=0) + 3) / (0.15 * values.mean(axis=(0, 2)) + 1)))
    return _Samples(views, values, places, is_known * evenness[:, None])


def _radial(places: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(..., 2): the square and the fourth power of the radius, which is 1 in a corner."""
    squares = np.square((2 * places - 1) * sizes).sum(axis=-1) / np.square(sizes).sum(axis=-1)
    return np.stack([squares, squares**2], axis=-1)


def _fit_cameras(
    samples: _Samples, radial: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The response, exposures and vignetting, by iteratively reweighted least squares."""
    which, channels = np.nonzero(samples.weights)
    if not len(which):
        return POWER_LAW, np.zeros((count, 3)), np.zeros(2)
    first, second = samples.values[:, which, channels]
    weights = samples.weights[which, channels]
    # A flat response would explain any photos. So the bends keep the power law's contrast between the values.
    seen = np.bincount(first, weights, 256) + np.bincount(second, weights, 256) + 1e-3 * weights.sum() / 256
    centred = POWER_LAW - np.average(POWER_LAW, weights=seen)
    bends = BENDS - np.outer(POWER_LAW, (seen * centred) @ BENDS / (seen @ centred**2))

    rows = len(which)
    slopes = np.column_stack(
        [bends[first] - bends[second], (radial[0] - radial[1])[which], np.tile([1, -1], (rows, 1))]
    )
    columns = np.column_stack(
        [np.tile(np.arange(SHARED), (rows, 1)), (SHARED + 3 * samples.views[:, which] + channels).T]
    )
    design = sparse.csr_array(
        (slopes.ravel(), columns.ravel(), np.arange(rows + 1) * (SHARED + 2)), (rows, SHARED + 3 * count)
    )
    gaps = POWER_LAW[second] - POWER_LAW[first]
    # A channel that is clipped throughout follows the photo's other channels.
    balance = np.kron(np.eye(count), 1e-2 * (np.eye(3) - 1 / 3) + 1e-5 * np.eye(3))
    trust = weights
    for _ in range(ROUNDS):
        weighted = design.T.multiply(trust).tocsr()
        normal = (weighted @ design).toarray()
        normal[:SHARED, :SHARED] += np.diag(SHARED_PRIOR * trust.sum())
        normal[SHARED:, SHARED:] += balance
        values = np.linalg.solve(normal, weighted @ gaps)
        trust = weights / (1 + np.square((design @ values - gaps) / NOISE))
    steps = np.maximum(np.diff(POWER_LAW + bends @ values[:3]), 0.3 * np.diff(POWER_LAW))
    response = np.append(0, steps.cumsum()) - steps.sum()
    return response, values[SHARED:].reshape(count, 3), values[3:SHARED]


def _fit_fields(samples: _Samples, gaps: np.ndarray, count: int) -> np.ndarray:
    """(V, NODES, NODES, 3) log gains that close the `gaps` (N, 3), and fade away from the overlaps."""
    is_known = samples.weights > 0
    gaps = gaps * is_known
    nodes, shares = zip(*(bilinear(own * (NODES - 1), (NODES, NODES)) for own in samples.places), strict=True)
    columns = np.vstack([own + NODES**2 * views for own, views in zip(nodes, samples.views, strict=True)]).T
    slopes = np.vstack([shares[0], -shares[1]]).T
    meets = sparse.csr_array(
        (slopes.ravel(), columns.ravel(), np.arange(len(gaps) + 1) * 8), (len(gaps), count * NODES**2)
    )
    smooth = FIELD_STIFFNESS * sparse.kron(sparse.eye_array(count), smoothness(NODES, NODES, anchor=0.1))
    # What moved between the photos differs by far more than the light does.
    trust = samples.weights.mean(axis=1) / (1 + np.square(gaps / (3 * NOISE)).mean(axis=1)) ** 2
    weighted = meets.T.multiply(trust * count * 1000 / max(len(gaps), 1)).tocsr()
    fields = solve_symmetric(weighted @ meets + smooth, weighted @ gaps)
    return fields.reshape(count, NODES, NODES, 3).astype(np.float32)
