"""Folders of frames: each benchmark's layout, and the plain folder."""

from collections.abc import Callable
from pathlib import Path

from tiepoint.sources.base import Source
from tiepoint.sources.layouts import euroc, kitti, mot, plain, rgbd, seven_scenes

LAYOUTS: tuple[Callable[[Path], Source | None], ...] = (
    rgbd.recognise,
    euroc.recognise,
    kitti.recognise,
    mot.recognise,
    seven_scenes.recognise,
)
"""Each opens a folder that is in its layout, and gives None for any other."""


def open_folder(folder: Path) -> Source:
    return next(filter(None, (recognise(folder) for recognise in LAYOUTS)), None) or plain.open_folder(folder)
