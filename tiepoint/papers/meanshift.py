"""Kernel Meanshift over colour histograms (Comaniciu, Ramesh and Meer, 2003)."""

from dataclasses import dataclass

import numpy as np

from tiepoint.tracking.settings import MeanshiftSettings


@dataclass(frozen=True)
class Climb:
    """The centres visited (iterations + 1, 2), and the Bhattacharyya coefficient at the last."""

    path: np.ndarray
    similarity: float


@dataclass(frozen=True)
class _Candidate:
    xy: np.ndarray
    colours: np.ndarray
    histogram: np.ndarray


class Meanshift:
    """Models the ellipse of `size` (w, h) around `centre` in the first image."""

    def __init__(self, image: np.ndarray, centre: np.ndarray, size: np.ndarray, settings: MeanshiftSettings):
        self._size = size
        self._settings = settings
        self._model = self._candidate(image, centre).histogram

    def climb(self, image: np.ndarray, start: np.ndarray) -> Climb:
        path = [start.clip(0, np.array(image.shape[1::-1]) - 1)]
        here = self._candidate(image, path[-1])
        for _ in range(self._settings.most_iterations):
            # Under the Epanechnikov kernel, the step goes to a plain weighted mean.
            weights = np.sqrt(self._model[here.colours] / here.histogram[here.colours])
            centre = weights @ here.xy / weights.sum() if weights.any() else path[-1]
            there = self._candidate(image, centre)
            while self._similarity(there) < self._similarity(here) and not self._converged(centre, path[-1]):
                centre = (centre + path[-1]) / 2
                there = self._candidate(image, centre)
            path.append(centre)
            here = there
            if self._converged(centre, path[-2]):
                break
        return Climb(np.array(path), self._similarity(here))

    def similarity_at(self, image: np.ndarray, centre: np.ndarray) -> float:
        return self._similarity(self._candidate(image, centre.clip(0, np.array(image.shape[1::-1]) - 1)))

    def _candidate(self, image: np.ndarray, centre: np.ndarray) -> _Candidate:
        bins = self._settings.bins
        x0, y0 = np.ceil(centre - self._size / 2).astype(int).clip(0)
        x1, y1 = np.floor(centre + self._size / 2).astype(int) + 1
        window = image[y0:y1, x0:x1]
        dx = (np.arange(window.shape[1]) + x0 - centre[0]) / (self._size[0] / 2)
        dy = (np.arange(window.shape[0]) + y0 - centre[1]) / (self._size[1] / 2)
        kernel = 1 - dx**2 - dy[:, None] ** 2
        rows, columns = np.nonzero(kernel > 0)
        colours = (window[rows, columns].astype(np.int32) * bins >> 8) @ [bins * bins, bins, 1]
        histogram = np.bincount(colours, kernel[rows, columns], bins**3)
        xy = np.column_stack([columns + x0, rows + y0])
        return _Candidate(xy, colours, histogram / (histogram.sum() or 1))

    def _similarity(self, candidate: _Candidate) -> float:
        return float(np.sqrt(self._model * candidate.histogram).sum())

    def _converged(self, centre: np.ndarray, previous: np.ndarray) -> bool:
        return bool(np.linalg.norm(centre - previous) < self._settings.converged_px)
