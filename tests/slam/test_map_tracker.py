import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.slam.sensor import DEPTH_BASELINE_M, Sensor
from tiepoint.slam.settings import MappingSettings
from tiepoint.slam.tracker import MapTracker
from tiepoint.slam.view import View


def test_a_fresh_keyframe_is_used_though_older_ones_hold_more_hidden_landmarks():
    noise = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    wall, depth_m = cv2.resize(noise, (640, 480)), np.full((480, 640), 2, np.float32)
    camera = Camera(fx=525, fy=525, cx=319.5, cy=239.5)
    tracker = MapTracker(Sensor(camera, DEPTH_BASELINE_M, MappingSettings()))
    gaps_in_a_crowd = [np.s_[:250]] * 3 + [np.s_[180:520]] * 3 + [np.s_[450:]] * 12
    for number, columns in enumerate(gaps_in_a_crowd):
        view, static = View(number / 30, wall, depth_m), np.zeros(wall.shape, bool)
        static[:, columns] = True
        assert len(tracker.keep(view, tracker.locate(view), static).observations)
    assert len(tracker.world.keyframes) == 3
