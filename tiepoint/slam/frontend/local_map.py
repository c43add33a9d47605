"""The keyframes around a view, and the search for their landmarks in it."""

from collections.abc import Iterable
from itertools import islice
from typing import Self

import numpy as np

from tiepoint.geometry.corners import cell_side_px, cells, in_view
from tiepoint.slam.frontend.patches import MOST_MAGNIFICATION, align_patches, distortions, patch_warps
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.sensor import Sensor

CLOSEST = 3
KEYFRAMES = 14
MOST_CORRECTION_PX = 1.5  # A patch that disagrees with its track by more has matched something else.


class LocalMap:
    """`shared` holds its keyframes' numbers, and how many landmarks each shares with the view."""

    def __init__(self, world: Map, sensor: Sensor, cell_count: int, random: np.random.Generator) -> None:
        self.shared: dict[int, int] = {}
        self._world = world
        self._sensor = sensor
        self._cell_count = cell_count
        self._random = random
        self._ids = self._sightings = np.empty(0, int)

    @property
    def reference(self) -> Keyframe:
        """The keyframe that shares most."""
        return self._world.keyframes[next(iter(self.shared))]

    def another(self) -> Self:
        """An empty one, with which to look at another part of the map."""
        return type(self)(self._world, self._sensor, self._cell_count, self._random)

    def centre_on(self, ids: np.ndarray, near: Iterable[int]) -> None:
        """Take the keyframes that see the landmarks, from among `near` ones and their neighbours."""
        world = self._world
        near = list(islice(near, CLOSEST))
        self.shared = world.sharing(
            ids, [*near, *(n for each in near for n in world.keyframes[each].covisible)]
        )
        # An even spread over the ranks reaches the keyframes at the rim, which know what comes into view.
        ranked = list(self.shared)
        spread = ranked[:CLOSEST] + ranked[CLOSEST :: len(ranked) // KEYFRAMES + 1]
        seen = np.concatenate([world.keyframes[number].observations.ids for number in spread])
        self._ids, self._sightings = np.unique(seen[world.is_placed(seen)], return_counts=True)

    def search(self, view: View, pose: np.ndarray, twist: np.ndarray, tracks: Observations) -> Observations:
        """The tracks, corrected by their landmarks' patches, and the landmarks found in empty cells."""
        rows = np.flatnonzero(self._world.is_placed(tracks.ids))
        missing, expected = self._missing(view, pose, twist, tracks)
        ids = np.concatenate([tracks.ids[rows], missing])
        guesses = np.concatenate([tracks.xy[rows], expected], dtype=np.float32)
        found = np.full(guesses.shape, np.nan, np.float32)
        warps = patch_warps(self._world, self._sensor, pose, ids)
        alike = distortions(warps) < MOST_MAGNIFICATION
        found[alike] = align_patches(
            view.high_passed, self._world.patches, ids[alike], warps[alike], guesses[alike]
        )

        corrected, recovered = np.split(found, [len(rows)])
        agrees = np.abs(corrected - tracks.xy[rows]).max(axis=1, initial=0) < MOST_CORRECTION_PX
        xy = tracks.xy.copy()
        xy[rows[agrees]] = corrected[agrees]
        is_found = np.isfinite(recovered[:, 0])
        ids = np.concatenate([tracks.ids, missing[is_found]], dtype=np.int32)
        return view.observe(self._sensor, ids, np.concatenate([xy, recovered[is_found]]))

    def _missing(
        self, view: View, pose: np.ndarray, twist: np.ndarray, tracks: Observations
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each cell with no placed track, a landmark that should be in it. Proven ones go first."""
        xy = self._sensor.pixels(pose, twist, self._world.points[self._ids])
        side_px = cell_side_px(view.grey, self._cell_count)
        rows = np.flatnonzero(in_view(xy, view.grey) & ~np.isin(self._ids, tracks.ids))
        rows = rows[np.argsort(-self._sightings[rows] * self._random.random(len(rows)))]
        taken = cells(self._world.placed(tracks).xy, side_px)
        firsts = np.unique(np.concatenate([taken, cells(xy[rows], side_px)]), return_index=True)[1] - len(
            taken
        )
        rows = rows[firsts[firsts >= 0]]
        return self._ids[rows], xy[rows]
