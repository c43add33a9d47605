"""High dynamic range video, as phones record it, shown as ordinary sRGB.

The curves are those of ITU-R BT.2100. White is BT.2408's reference white, and what is brighter rolls off.
"""

from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorTrc

HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
WHITE_NITS = 203.0
HLG_PEAK_NITS = 1000.0
HLG_SYSTEM_GAMMA = 1.2
KNEE = 0.6  # Light up to this share of white is shown as it is.
_BRIGHTEST = 4.0  # Times white. The roll-off is level from here on.
_BT2020_LUMINANCE = np.array([[0.0593, 0.6780, 0.2627]], np.float32)
_BT709_FROM_BT2020 = np.array(
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]], np.float32
)
"""Both in the order blue, green, red."""


def tone_mapped(signal: np.ndarray, curve: int, is_wide_gamut: bool) -> np.ndarray:
    """(H, W, 3) uint16 BGR in PQ or HLG, as uint8."""
    light = _light_table(curve)[signal]
    if curve == ColorTrc.ARIB_STD_B67:  # HLG holds the scene's light, which a display bends by luminance.
        gain = cv2.pow(cv2.transform(light, _BT2020_LUMINANCE), HLG_SYSTEM_GAMMA - 1)
        light *= gain[..., None]
    if is_wide_gamut:
        light = cv2.transform(light, _BT709_FROM_BT2020)
    steps = cv2.multiply(light, (1, 1, 1, 0), scale=65535 / _BRIGHTEST, dtype=cv2.CV_16U)
    return _shown_table()[steps]


@cache
def _light_table(curve: int) -> np.ndarray:
    """In units of white. For HLG, before the system gamma."""
    signal = np.linspace(0, 1, 2**16)
    if curve == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (
            1 / 0.1593017578
        )
        return (nits / WHITE_NITS).astype(np.float32)
    scene = np.where(
        signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    )
    return (scene * (HLG_PEAK_NITS / WHITE_NITS) ** (1 / HLG_SYSTEM_GAMMA)).astype(np.float32)


@cache
def _shown_table() -> np.ndarray:
    light = np.linspace(0, _BRIGHTEST, 2**16)
    light = np.where(light < KNEE, light, KNEE + (1 - KNEE) * np.tanh((light - KNEE) / (1 - KNEE)))
    encoded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)
