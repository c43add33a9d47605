"""Decide for every pixel whether it moves, from the detector's prior, depth and geometry."""

from collections.abc import Iterable

import cv2
import numpy as np

from tiepoint.core.clock import FrameClock
from tiepoint.slam.masking.low_resolution import LowResFrame, Reducer, look_up, without_specks
from tiepoint.slam.masking.motion import (
    BackgroundModel,
    against_backgrounds,
    against_previous,
    whole_surfaces,
)
from tiepoint.slam.masking.objects import Objects, Sighting
from tiepoint.slam.sensor import depth_tolerance_m
from tiepoint.slam.verdicts import CODES, is_moving

OUTLINE_PX = 2
HOLE_PX = 10
MEMORY_S = 0.25
STILL_S = 0.15
LOST_SLACK_PX = 12


class MotionSegmenter:
    def __init__(self, reducer: Reducer) -> None:
        self.objects = Objects()
        self._reducer = reducer
        self._flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._flow.setVariationalRefinementIterations(0)
        self._previous: LowResFrame | None = None
        self._memory = np.zeros(
            reducer.size[::-1], np.float32
        )  # Seconds for which a pixel still counts as moving.

    def prepare(self, grey: np.ndarray, depth_m: np.ndarray) -> tuple[LowResFrame, np.ndarray | None]:
        """The next frame, reduced, and where its pixels were in the last one. This needs no pose."""
        frame = self._reducer.reduce(grey, depth_m)
        if self._previous is None:
            return frame, None
        return frame, self._reducer.grid + self._flow.calc(frame.grey, self._previous.grey, None)

    def step(
        self,
        clock: FrameClock,
        frame: LowResFrame,
        flowed: np.ndarray | None,
        found: Sighting | None,
        backgrounds: Iterable[tuple[BackgroundModel, np.ndarray]],
        previous_from_camera: np.ndarray | None,
    ) -> np.ndarray:
        """Each pixel's reason. `found` is None on frames without a detector, and the motion when lost."""
        grid = self._reducer.grid
        previous = self._previous
        self._previous = frame
        drifts = strays = np.zeros(frame.grey.shape, bool)
        slack_px = LOST_SLACK_PX
        if previous is not None and flowed is not None:
            self.objects.carry(flowed, grid)
            same_surface = np.abs(
                frame.filled_m - look_up(previous.filled_m, flowed)
            ) < 2 * depth_tolerance_m(frame.filled_m)
            self._memory = look_up(self._memory, flowed) * same_surface
            if previous_from_camera is not None:
                rigid, _ = self._reducer.carry(frame, previous_from_camera)
                drifts, strays = against_previous(frame, previous, flowed, rigid, grid)
                # Colour and depth are not taken at one instant, so their edges part as the camera turns.
                slack_px = 2 + min(
                    round(float(np.abs(rigid[::16, ::16] - grid[::16, ::16]).mean())), LOST_SLACK_PX
                )
        intrudes, confirmed = against_backgrounds(frame, self._reducer, backgrounds, slack_px)
        surfaces = whole_surfaces(frame, intrudes | strays, intrudes | drifts, confirmed)
        strays = without_specks(strays & ~confirmed, 1, 40) | surfaces
        confirmed &= ~surfaces

        self._memory = self._memory * ~confirmed - np.float32(clock.elapsed_s)
        lately = without_specks(self._memory > 0, 1, 30)
        self._memory[intrudes | strays] = MEMORY_S

        self.objects.update(clock.time_s or 0, found)
        if found is not None:
            # A box that is neither detected nor moving has been left behind on the furniture.
            self.objects.tracked = [
                each for each in self.objects.tracked if not each.misses or each.still_s < STILL_S
            ]
        self.objects.cut_out(frame, confirmed, self._reducer.camera.fx)
        reasons = np.where(confirmed, np.uint8(CODES["background"]), np.uint8(CODES["no evidence"]))
        reasons[lately] = CODES["moved lately"]
        in_motion = (intrudes | strays | lately).ravel()
        for each in self.objects.tracked:
            reasons.flat[each.pixels] = CODES["detected"]
            if in_motion[each.pixels].sum() > 0.1 * len(each.pixels):
                each.still_s = 0
            elif previous_from_camera is not None:
                each.still_s += clock.elapsed_s
        reasons[strays] = CODES["optical flow"]
        reasons[intrudes] = CODES["free space"]
        return reasons

    def release_still_objects(self, reasons: np.ndarray, unproven: bool) -> np.ndarray:
        """Let objects be used that were seen to stand still, and with `unproven` the others too."""
        reasons = reasons.copy()
        for each in self.objects.tracked:
            each.still_s = STILL_S if unproven else each.still_s
            if each.still_s >= STILL_S:
                reasons.flat[each.pixels[reasons.flat[each.pixels] == CODES["detected"]]] = CODES[
                    "still object"
                ]
        return reasons


def with_outlines(reasons: np.ndarray, frame: LowResFrame) -> np.ndarray:
    """Corners on a mover's outline move with it, and depth is often missing or wrong just there."""
    moving = without_specks(is_moving(reasons), 1, 30)
    in_hole = (frame.gap_px > 0) & (frame.gap_px <= HOLE_PX) & moving.take(frame.nearest)
    body = moving | (in_hole & (reasons != CODES["background"]))
    # A square reaches the corners of a body's corners, which is where keypoints lie.
    covered = cv2.dilate(body.view(np.uint8), np.ones((2 * OUTLINE_PX + 1,) * 2, np.uint8))
    calm = np.where(is_moving(reasons), CODES["no evidence"], reasons)
    return np.where(covered, np.maximum(reasons, CODES["outline"]), calm).astype(np.uint8)
