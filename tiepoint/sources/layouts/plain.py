"""A folder of images, as DAVIS has them. They may lie in `img`, as OTB's do, or in `left` and `right`."""

from pathlib import Path

from tiepoint.io.images import list_images
from tiepoint.sources.base import Source
from tiepoint.sources.image_files import ImageFiles
from tiepoint.sources.tiff_stack import TiffStack, is_stack


def open_folder(folder: Path) -> Source:
    if (folder / "right").is_dir():
        left, right = (ImageFiles(folder, list_images(folder / side)) for side in ("left", "right"))
        return left.with_right(right)
    images = list_images(folder / "img" if (folder / "img").is_dir() else folder)
    return TiffStack(folder, images) if is_stack(images[0]) else ImageFiles(folder, images)
