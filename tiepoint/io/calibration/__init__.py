"""Calibration files, a module for each format."""

from tiepoint.io.calibration.files import calibration_beside, read_calibration
from tiepoint.io.calibration.own import Calibration, write_calibration

__all__ = ["Calibration", "calibration_beside", "read_calibration", "write_calibration"]
