"""Show the light of all the photos within one picture's range."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy import float32

from tiepoint.runtime.compiled import compiled
from tiepoint.stitching.compositing.bands import close_turn
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.compositing.photometry import BRIGHTEST, LEVELS, Photometry

KNEE = 150  # Values below it keep their contrast.
WHITE_SHARE = 0.002
HEADROOM = 0.7  # In log light: one stop.
TONE_STEPS = 4096  # To a unit of log light.
CLIPPING = 240  # From here to white, a value is ever more likely to have been clipped.
CLIPPING_SPAN = 10
CLIPPED = np.clip((np.arange(256, dtype=np.float32) - CLIPPING) / CLIPPING_SPAN, 0, 1)
DITHER = (0.1 + 0.8 * (np.arange(256) * (5**0.5 - 1) / 2 % 1)).astype(np.float32)  # Against banding in skies.
UNKNOWN = -10.0  # A log light that is darker than any clipped one.
BLOCK_CELLS = 8
DODGE = 0.6  # The share of the differences between the photos' exposures that stays in the picture.
DODGE_BLOCKS = 7


@dataclass(frozen=True)
class Tones:
    """A value is shown as `curve(response(value) + offset + excess)`, with the excess only if it is clipped.

    `offsets` and `excesses` are (H, W, 3) over each view's cells. `peak` is the log light that becomes white.
    """

    response: np.ndarray
    peak: float
    offsets: dict[int, np.ndarray]
    excesses: dict[int, np.ndarray]

    def lights(self, view: int, small: np.ndarray) -> np.ndarray:
        """The log light of a view's cells."""
        return (
            cv2.LUT(small, self.response) + self.offsets[view] + cv2.LUT(small, CLIPPED) * self.excesses[view]
        )

    def shown(self, light: np.ndarray) -> np.ndarray:
        """From 0 to 1, by Reinhard's curve with a white point. It is straight if the peak is 0."""
        knee = self.response[KNEE]
        above = np.maximum(1 - light / knee, 0)
        reach = 1 - self.peak / knee
        compressed = np.minimum(light, knee) - knee * above * (1 + above / reach**2) / (1 + above)
        return np.interp(compressed, self.response, LEVELS)

    def tables(self, depth: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """Each value's log light, and the curve in `TONE_STEPS` from the darkest of those up."""
        white = np.iinfo(depth).max
        lights = np.interp(np.linspace(0, 1, white + 1), LEVELS, self.response)
        curve = white * self.shown(np.arange(self.response[0], self.peak + 3 / TONE_STEPS, 1 / TONE_STEPS))
        return ((lights - self.response[0]) * TONE_STEPS).astype(np.float32), curve.astype(np.float32)


def choose_tones(
    layout: Layout, small: Mapping[int, np.ndarray], fit: Photometry, reference: int | None
) -> Tones:
    """With the exposure and white balance of the `reference` view, or else the average ones."""
    if reference is None:
        common = _dodging(layout, fit, list(small))
        offsets = {view: own - common[layout.footprints[view].cells] for view, own in fit.offsets.items()}
    else:
        offsets = {
            view: own - fit.exposures[reference].astype(np.float32) for view, own in fit.offsets.items()
        }
    lights = {view: cv2.LUT(own, fit.response) + offsets[view] for view, own in small.items()}
    # A highlight that its photo holds stays short of white.
    whites = (np.minimum(lights[view] + HEADROOM, own)[::3, ::3] for view, own in offsets.items())
    seen = np.concatenate(
        [own[layout.footprints[view].covered[::3, ::3]] for view, own in zip(offsets, whites, strict=True)]
    )
    peak = float(np.quantile(seen, 1 - WHITE_SHARE, axis=0).max()) if len(seen) else 0.0
    return Tones(fit.response, max(peak, 0.0), offsets, _excesses(layout, small, lights))


def _dodging(layout: Layout, fit: Photometry, views: list[int]) -> np.ndarray:
    """(H, W, 3) over the canvas: the log gain to take off again.

    Each photo was metered for what it shows. Where that spans more than a picture holds, as from a sky to the
    ground, a very smooth share of the metering stays, so that neither is lost.
    """
    average = fit.exposures[views].mean(axis=0)
    rows, columns = layout.shape
    sums = np.zeros((rows, columns, 2), np.float32)
    for view in views:
        footprint = layout.footprints[view]
        sums[footprint.cells][footprint.covered] += (fit.exposures[view] - average).mean(), 1
    coarse = cv2.resize(
        sums, (columns // BLOCK_CELLS + 1, rows // BLOCK_CELLS + 1), interpolation=cv2.INTER_AREA
    )
    rim = coarse.shape[1]
    coarse = np.pad(coarse, ((0, 0), (rim, rim), (0, 0)), "wrap" if layout.rig.is_full_turn else "constant")
    coarse = cv2.GaussianBlur(coarse, (0, 0), 3 * DODGE_BLOCKS, sigmaY=DODGE_BLOCKS)[:, rim:-rim]
    metered = cv2.resize(coarse[..., 0] / (coarse[..., 1] + 1e-6), (columns, rows))
    return (DODGE * metered[..., None] + average).astype(np.float32)


def _excesses(
    layout: Layout, small: Mapping[int, np.ndarray], lights: Mapping[int, np.ndarray]
) -> dict[int, np.ndarray]:
    """How much more light there was than a clipped value says.

    A view that was exposed for less may know it. Elsewhere it is carried in from the bright cells around.
    """
    clipped = {
        view: (own > BRIGHTEST) & layout.footprints[view].covered[..., None] for view, own in small.items()
    }
    if not any(own.any() for own in clipped.values()):
        return {view: np.zeros_like(own) for view, own in lights.items()}
    is_bright = np.zeros((*layout.shape, 3), bool)
    sums, weights = np.zeros((2, *layout.shape, 3), np.float32)
    for view, own in small.items():
        footprint = layout.footprints[view]
        is_bright[footprint.cells] |= (own > CLIPPING) & footprint.covered[..., None]
        is_known = footprint.covered[..., None] & ~clipped[view]
        sums[footprint.cells] += lights[view] * is_known
        weights[footprint.cells] += is_known
    # Cells at an edge mix the sky with what stands before it.
    is_bright = cv2.erode(is_bright.view(np.uint8), np.ones((3, 3), np.uint8))
    likely = _filled(sums * is_bright, weights * is_bright)
    if layout.rig.is_full_turn:
        close_turn(likely, likely[:, -1] - likely[:, 0])
    return {view: np.maximum(likely[layout.footprints[view].cells] - own, 0) for view, own in lights.items()}


def _filled(weighted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The values where they have weight, and smooth between (pull-push; Gortler et al., 1996)."""
    if max(weights.shape[:2]) <= 2:
        return np.where(weights > 0, weighted / (weights + 1e-20), float32(UNKNOWN))
    coarse = _filled(cv2.pyrDown(weighted), cv2.pyrDown(weights))
    return (weighted + 0.05 * cv2.pyrUp(coarse, dstsize=weights.shape[1::-1])) / (weights + 0.05)


@compiled()
def retone(
    view: np.ndarray,
    lights: np.ndarray,
    curve: np.ndarray,
    offsets: np.ndarray,
    excesses: np.ndarray,
    above: np.ndarray,
    shares: np.ndarray,
) -> None:
    """In place, by `Tones.tables`. Row n lies `shares[n]` of the way from the fields' row `above[n]` on."""
    white = len(lights) - 1
    steps = float32(TONE_STEPS)
    clipping = float32(CLIPPING / 255 * white)
    ramp = float32(255 / white / CLIPPING_SPAN)
    last = float32(len(curve) - 1)
    gains = np.empty(view.shape[1] * 3, np.float32)
    for y, line in enumerate(above):
        own = view[y].ravel()
        upper, lower = offsets[line].ravel(), offsets[line + 1].ravel()
        upper_excess, lower_excess = excesses[line].ravel(), excesses[line + 1].ravel()
        share = shares[y]
        for x in range(len(own)):
            clipped = min(max((float32(own[x]) - clipping) * ramp, float32(0)), float32(1))
            first = upper[x] + clipped * upper_excess[x]
            second = lower[x] + clipped * lower_excess[x]
            gains[x] = (first + share * (second - first)) * steps + float32(0.5)
        for x in range(len(own)):
            step = np.uint32(min(max(lights[own[x]] + gains[x], float32(0)), last))
            own[x] = np.int32(curve[step] + DITHER[(x + 37 * y) & 255])
