"""The default method: each target gets the follower that suits it."""

from functools import cached_property

import numpy as np

from tiepoint.core.errors import TransientError
from tiepoint.core.frame import Frame
from tiepoint.runtime.device import check_device
from tiepoint.tracking.boxes import LEAST_SIDE_PX
from tiepoint.tracking.filter_tracker import FilterTracker
from tiepoint.tracking.keyframes import KeyframeTracker
from tiepoint.tracking.mask_tracker import MaskTracker
from tiepoint.tracking.methods import Follower
from tiepoint.tracking.prompts import box_of, patch_at
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.sam import Sam
from tiepoint.tracking.segmenter import object_at
from tiepoint.tracking.settings import SegmentSettings
from tiepoint.tracking.speck_tracker import SpeckTracker

LEAST_FIT = 0.3


class DefaultMethod:
    extractor = None
    reports_loss = True

    def __init__(self, settings: SegmentSettings, device: str = "auto", masks: bool = False) -> None:
        self._settings = settings
        self._device = check_device(device)
        self._masks = masks

    def start(self, frame: Frame, prompt: np.ndarray) -> tuple[Follower, Estimate]:
        """A speck by its contrast, an object by its mask, and a patch that has no outline by the filter."""
        image = frame.image
        box = prompt if len(prompt) == 4 else patch_at(prompt, image)
        if box is not None and (speck := SpeckTracker.of(image, box)):
            return speck, Estimate(box, 1.0)
        if len(prompt) == 2:
            box = object_at(self._sam, image, prompt)
        if box is None or box[2:].min() < LEAST_SIDE_PX:
            box = box_of(prompt, image)
        tracker = MaskTracker(self._sam, image, box, self._settings, self._masks)
        first = tracker.segmenter.first
        if tracker.fit < LEAST_FIT:
            return FilterTracker(image, box, self._settings), Estimate(box, 1.0)
        mask = first.crop.pasted(first.mask, image) if self._masks else None
        # Flow carries no mask, so with masks every frame is a keyframe.
        return KeyframeTracker(tracker, image, skips=not self._masks), Estimate(box, 1.0, mask=mask)

    @cached_property
    def _sam(self) -> Sam:
        """Loaded for the first target that needs it."""
        try:
            return Sam(self._settings.model, self._device)
        except TransientError as error:
            raise TransientError(f"{error}; `method='fast'` needs no download") from None
