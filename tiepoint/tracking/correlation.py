"""A correlation filter no larger than the target, trained against the real background around it.

It is Galoogahi, Fagg and Lucey's background-aware filter, solved by a few steps of ADMM.
"""

import numpy as np
from numpy import fft

WINDOW_CELLS = 32
TARGET_CELLS = 10
PENALTIES = (1.0, 10.0)
SIGMA = 1.0
_OFFSETS = fft.fftfreq(WINDOW_CELLS, 1 / WINDOW_CELLS).astype(np.float32)
_TAPER = np.outer(*[np.hanning(WINDOW_CELLS + 2)[1:-1].astype(np.float32)] * 2)
_SUPPORT = np.pad(np.ones((TARGET_CELLS,) * 2, np.float32), (WINDOW_CELLS - TARGET_CELLS) // 2)
_MIDDLE = slice((WINDOW_CELLS - TARGET_CELLS) // 2, (WINDOW_CELLS + TARGET_CELLS) // 2)


class CorrelationFilter:
    """The target fills the middle `TARGET_CELLS` of a window of `WINDOW_CELLS`, whatever its shape."""

    def __init__(self, features: np.ndarray) -> None:
        self._wanted = fft.rfft2(np.exp(-(_OFFSETS**2 + _OFFSETS[:, None] ** 2) / (2 * SIGMA**2)))
        self._seen = _spectrum(features)
        self.learn(features, 0)

    def learn(self, features: np.ndarray, rate: float) -> None:
        self._seen = seen = (1 - rate) * self._seen + rate * _spectrum(features)
        conjugate = seen.conj()
        energy = (seen.real**2 + seen.imag**2).sum(axis=0)
        bounded = dual = np.zeros_like(seen)
        for share in PENALTIES:
            penalty = share * WINDOW_CELLS**2
            pulled = bounded - dual / penalty
            free = pulled + seen * ((self._wanted - (conjugate * pulled).sum(axis=0)) / (energy + penalty))
            weights = fft.irfft2(free + dual / penalty) * _SUPPORT
            bounded = fft.rfft2(weights)
            dual = dual + penalty * (free - bounded)
        own = fft.irfft2((bounded.conj() * seen).sum(axis=0))[0, 0]
        self._filter = bounded.conj() / max(own, 1e-9)
        self._weights = (weights * _TAPER)[:, _MIDDLE, _MIDDLE].transpose(1, 2, 0) / max(own, 1e-9)

    def score(self, features: np.ndarray) -> float:
        """The response with no shift, up to a constant, from the target's cells and a rim of one."""
        return float((self._weights * features[1:-1, 1:-1]).sum())

    def respond(self, features: np.ndarray) -> np.ndarray:
        """For each shift, with none at `WINDOW_CELLS // 2`. What was learned answers 1."""
        return fft.fftshift(fft.irfft2((self._filter * _spectrum(features)).sum(axis=0)))


def _spectrum(features: np.ndarray) -> np.ndarray:
    planes = np.ascontiguousarray(features.transpose(2, 0, 1))
    return fft.rfft2((planes - planes.mean(axis=(1, 2), keepdims=True)) * _TAPER)
