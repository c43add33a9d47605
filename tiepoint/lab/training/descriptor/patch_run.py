"""Write labelled patches from a folder of photos, in Brown's layout."""

from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.brown import write_set
from tiepoint.io.images import list_images, read_image
from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.training.descriptor.patch_set import make_patch_set
from tiepoint.lab.training.descriptor.settings import PatchSetSettings
from tiepoint.sources.span import parse_span


def write_patches(photos: Path, output: Path, settings: PatchSetSettings, frames: str | None = None) -> None:
    chosen = list_images(photos)[slice(*parse_span(frames))]
    if not chosen:
        raise TiepointError(f"{photos}: has no photo in frames {frames}")
    found = make_patch_set(map(read_image, chosen), settings)
    with atomic_directory(output) as folder:
        write_set(folder, found.patches, found.points, found.pairs)
