"""A sequence as params.yaml describes it."""

from dataclasses import replace
from typing import Any

from tiepoint.core.camera import Camera
from tiepoint.sources.footage import Footage
from tiepoint.sources.layouts import open_footage


def open_source(source: dict[str, Any]) -> Footage:
    footage = open_footage(source["path"], source.get("frames"))
    return (
        replace(footage, camera=Camera.parse(source["camera"], "params.yaml"))
        if "camera" in source
        else footage
    )
