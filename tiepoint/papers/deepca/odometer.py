"""Chain the network's relative poses into a trajectory."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.poses import from_vector
from tiepoint.core.settings import Settings
from tiepoint.papers.deepca.inputs import to_input
from tiepoint.papers.deepca.network import WEIGHTS_KIND, DeepCaVo, State
from tiepoint.runtime.device import torch_device
from tiepoint.runtime.weights import load_weights
from tiepoint.slam.results import TRACKED, CameraPath, PoseEstimate


class Odometer:
    """The world is the first camera. The LSTM starts afresh with each window, as it did in training."""

    def __init__(self, network: DeepCaVo) -> None:
        self._network = network
        self._previous: list[np.ndarray] = []
        self._state: State | None = None
        self._pairs_in_window = 0
        self._world_from_camera = np.eye(4)

    def step(self, image: np.ndarray) -> np.ndarray:
        """`world_from_camera` for the next BGR image."""
        return self.steps([image])[0]

    def steps(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """The same for several images, (N, 4, 4), with each window's pairs encoded as one batch."""
        poses = [] if self._previous else [self._world_from_camera]
        frames = self._previous + [to_input(image, self._network.size) for image in images]
        while len(frames) > 1:
            pairs = min(len(frames) - 1, self._network.window - self._pairs_in_window)
            for previous_from_current in from_vector(self._motions(frames[: pairs + 1])):
                self._world_from_camera = self._world_from_camera @ previous_from_current
                poses.append(self._world_from_camera)
            self._pairs_in_window = (self._pairs_in_window + pairs) % self._network.window
            frames = frames[pairs:]
        self._previous = frames
        return np.array(poses)

    @torch.inference_mode()
    def _motions(self, frames: list[np.ndarray]) -> np.ndarray:
        batch = torch.from_numpy(np.stack(frames)[None]).to(self._network.pose.weight.device)
        motions, self._state = self._network(batch, self._state if self._pairs_in_window else None)
        return motions[0].cpu().numpy()


class DeepCaOdometry:
    """DeepCA-VO as a method of `Slam`. It has learned its camera, and cannot tell when it is wrong."""

    def __init__(
        self,
        settings: Settings,
        camera: Camera | None,
        device: str,
        history: bool = True,
        weights: str | Path | None = None,
    ) -> None:
        if weights is None:
            raise TiepointError(
                "`method='paper'` needs `weights`: `make repro` in a checkout trains them in"
                " data/PROFILE/weights/odometry, and `tiepoint demo` trains a toy in demo/weights/odometry"
            )
        network = load_weights(Path(weights), WEIGHTS_KIND, lambda shape: DeepCaVo(**shape))
        self.about: dict[str, Any] = {"settings": network.shape}
        self._odometer = Odometer(network.to(torch_device(device)))
        self._history = history
        self._times_s: deque[float] = deque(maxlen=None if history else 1)
        self._poses: deque[np.ndarray] = deque(maxlen=None if history else 1)

    def step(self, frame: Frame) -> PoseEstimate:
        pose = self._odometer.step(frame.image)
        velocity = np.zeros(3)
        if self._poses and frame.time_s > self._times_s[-1]:
            velocity = (pose - self._poses[-1])[:3, 3] / (frame.time_s - self._times_s[-1])
        self._times_s.append(frame.time_s)
        self._poses.append(pose)
        return PoseEstimate(pose, TRACKED, is_metric=True, odom_from_camera=pose, velocity_m_s=velocity)

    def finish(self) -> CameraPath:
        poses, times_s = (np.array(each if self._history else []) for each in (self._poses, self._times_s))
        return CameraPath.unchecked(poses.reshape(-1, 4, 4), times_s, "metres, as learned")
