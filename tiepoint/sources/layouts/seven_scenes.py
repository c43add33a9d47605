"""The 7-Scenes layout. Its depth is not registered to its colour, so only colour is read."""

from pathlib import Path

from tiepoint.core.camera import Camera
from tiepoint.io.calibration import Calibration
from tiepoint.io.images import list_images
from tiepoint.sources.image_files import ImageFiles

COLOUR_CAMERA = Camera(fx=525, fy=525, cx=320, cy=240, size=(640, 480))


class _SevenScenes(ImageFiles):
    def calibration(self) -> Calibration:
        return Calibration(COLOUR_CAMERA)


def recognise(folder: Path) -> ImageFiles | None:
    if not any(folder.glob("frame-*.color.*")):
        return None
    images = [image for image in list_images(folder) if image.stem.endswith(".color")]
    return _SevenScenes(folder, images) if images else None
