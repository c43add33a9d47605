"""The table of culling methods, and what each must do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.keypoints import Keypoints
from tiepoint.masking.settings import CullSettings
from tiepoint.masking.verdicts import Culled
from tiepoint.papers import depth_clusters as rules


class Culler(Protocol):
    def step(
        self,
        time: float,
        image: np.ndarray,
        depth_m: np.ndarray,
        keypoints: Keypoints,
        detections: Detections | None,
    ) -> Culled:
        """`depth_m` (H, W) is 0 where unknown. `detections` is None where the detector did not run."""
        ...

    def finish(self) -> np.ndarray:
        """Every frame's final `world_from_camera`, (N, 4, 4)."""
        ...

    def static_map(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Points (N, 3) in the world and their BGR colours, from a method that keeps a map."""
        ...


@dataclass(frozen=True)
class Method:
    make: Callable[[Camera, CullSettings], Culler]
    carries_boxes: bool
    """One that does also has a map, and describes the keypoints of its keyframes itself."""

    def detects(self, count: int, settings: CullSettings) -> bool:
        """Whether the detector runs on a frame, counted from the first one used."""
        return not self.carries_boxes or count % settings.detect_every == 0


def _by_scene(camera: Camera, settings: CullSettings, culls: bool) -> Culler:
    from tiepoint.masking.scene_culler import SceneCuller

    return SceneCuller(camera, settings, culls)


def _by_rule(camera: Camera, settings: CullSettings, rule: rules.Rule) -> Culler:
    from tiepoint.masking.rule_culler import RuleCuller

    return RuleCuller(camera, settings, rule)


METHODS = {
    "default": Method(partial(_by_scene, culls=True), carries_boxes=True),
    "paper": Method(partial(_by_rule, rule=rules.cull_by_depth), carries_boxes=False),
    "box": Method(partial(_by_rule, rule=rules.cull_boxes), carries_boxes=False),
    "none": Method(partial(_by_rule, rule=rules.cull_nothing), carries_boxes=False),
    "assume-static": Method(partial(_by_scene, culls=False), carries_boxes=True),
}
