"""Keypoint vision for scenes that move. A name's module is imported when the name is first used."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tiepoint.core.camera import Camera as Camera
    from tiepoint.core.camera import Imu as Imu
    from tiepoint.core.detections import Detections as Detections
    from tiepoint.core.errors import TiepointError as TiepointError
    from tiepoint.core.frame import Frame as Frame
    from tiepoint.detectors.registry import load_detector as load_detector
    from tiepoint.io.maps import read_map as read_map
    from tiepoint.io.maps import write_map as write_map
    from tiepoint.io.meshes import write_mesh as write_mesh
    from tiepoint.io.rigs import read_rig as read_rig
    from tiepoint.io.rigs import write_rig as write_rig
    from tiepoint.site.settings import Site as Site
    from tiepoint.site.watcher import Watcher as Watcher
    from tiepoint.slam.dense.fusion import Fusion as Fusion
    from tiepoint.slam.masking.masker import Masker as Masker
    from tiepoint.slam.slam import Slam as Slam
    from tiepoint.sources.factory import open_source as open  # noqa: F401
    from tiepoint.stereo.matcher import StereoMatcher as StereoMatcher
    from tiepoint.stitching.registration.register import register as register
    from tiepoint.stitching.stitcher import Stitcher as Stitcher
    from tiepoint.tracking.tracker import Tracker as Tracker

# Idle threads of OpenMP, OpenBLAS and OpenCV would spin on cores that other work needs. Each library reads
# its setting as it loads.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # They sleep after 2 to this power of cycles.
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN", "0")
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER", "0")

_PUBLIC = {
    "Camera": "tiepoint.core.camera:Camera",
    "Detections": "tiepoint.core.detections:Detections",
    "Fusion": "tiepoint.slam.dense.fusion:Fusion",
    "write_mesh": "tiepoint.io.meshes:write_mesh",
    "Frame": "tiepoint.core.frame:Frame",
    "Imu": "tiepoint.core.camera:Imu",
    "Masker": "tiepoint.slam.masking.masker:Masker",
    "Site": "tiepoint.site.settings:Site",
    "Slam": "tiepoint.slam.slam:Slam",
    "StereoMatcher": "tiepoint.stereo.matcher:StereoMatcher",
    "Stitcher": "tiepoint.stitching.stitcher:Stitcher",
    "TiepointError": "tiepoint.core.errors:TiepointError",
    "Tracker": "tiepoint.tracking.tracker:Tracker",
    "Watcher": "tiepoint.site.watcher:Watcher",
    "load_detector": "tiepoint.detectors.registry:load_detector",
    "open": "tiepoint.sources.factory:open_source",
    "read_map": "tiepoint.io.maps:read_map",
    "write_map": "tiepoint.io.maps:write_map",
    "read_rig": "tiepoint.io.rigs:read_rig",
    "write_rig": "tiepoint.io.rigs:write_rig",
    "register": "tiepoint.stitching.registration.register:register",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'tiepoint' has no attribute {name!r}")
    module, _, own_name = _PUBLIC[name].partition(":")
    return getattr(import_module(module), own_name)


def __dir__() -> list[str]:
    return list(_PUBLIC)
