"""A MOTChallenge sequence, or its `img1`."""

import re
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import list_images
from tiepoint.io.text import read_text, to_number
from tiepoint.sources.image_files import ImageFiles


def recognise(folder: Path) -> ImageFiles | None:
    frames = folder if folder.resolve().name == "img1" else folder / "img1"
    if not frames.is_dir():
        return None
    images = list_images(frames)
    fps = _frame_rate(frames.absolute().parent / "seqinfo.ini")
    return ImageFiles(folder, images, [index / fps for index in range(len(images))] if fps else None)


def _frame_rate(path: Path) -> float | None:
    for number, line in enumerate(read_text(path).splitlines() if path.is_file() else [], 1):
        if found := re.match(r'\s*frameRate\s*[=:]\s*"?([^\s;#"]*)', line, re.IGNORECASE):
            fps = to_number(found[1], path, number)
            if not fps > 0:
                raise TiepointError(f"{path}: line {number}: frameRate must be above 0")
            return fps
    return None
