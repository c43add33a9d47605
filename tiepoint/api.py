"""Every command as a function, and the settings that they take."""

from tiepoint.calibrate.command import calibrate
from tiepoint.cull.command import cull
from tiepoint.cull.settings import CullSettings
from tiepoint.demo.command import demo
from tiepoint.errors import TiepointError
from tiepoint.evaluate import evaluate
from tiepoint.export import export
from tiepoint.odometry.command import odometry
from tiepoint.odometry.settings import OdometrySettings
from tiepoint.stereo.command import match
from tiepoint.stereo.settings import StereoSettings
from tiepoint.stitch.command import register, stitch
from tiepoint.stitch.rig_file import locate
from tiepoint.stitch.settings import RegistrationSettings, StitchSettings
from tiepoint.track.command import track
from tiepoint.track.settings import TrackSettings

__all__ = [
    "CullSettings",
    "OdometrySettings",
    "RegistrationSettings",
    "StereoSettings",
    "StitchSettings",
    "TiepointError",
    "TrackSettings",
    "calibrate",
    "cull",
    "demo",
    "evaluate",
    "export",
    "locate",
    "match",
    "odometry",
    "register",
    "stitch",
    "track",
]
