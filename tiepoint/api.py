"""Every command as a function, and the settings that they take."""

from tiepoint.commands.calibrate import calibrate
from tiepoint.commands.cull import cull
from tiepoint.commands.evaluate import evaluate
from tiepoint.commands.export import export
from tiepoint.commands.match import match
from tiepoint.commands.odometry import odometry
from tiepoint.commands.register import register
from tiepoint.commands.review import review
from tiepoint.commands.stitch import stitch
from tiepoint.commands.track import track
from tiepoint.commands.watch import watch
from tiepoint.core.errors import TiepointError
from tiepoint.io.rigs import locate, locate_in_inputs
from tiepoint.lab.demo.command import demo
from tiepoint.slam.masking.settings import CullSettings
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.stereo.settings import StereoSettings
from tiepoint.stitching.settings import RegistrationSettings, StitchSettings
from tiepoint.tracking.settings import TrackSettings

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
    "locate_in_inputs",
    "match",
    "odometry",
    "register",
    "review",
    "stitch",
    "track",
    "watch",
]
