"""Write labelled patches from a folder of photos, in Brown's layout."""

from pathlib import Path

from tiepoint.io.brown import write_set
from tiepoint.io.images import list_images, read_image
from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.training.descriptor.patch_set import make_patch_set
from tiepoint.lab.training.descriptor.settings import PatchSetSettings


def write_patches(photos: Path, output: Path, settings: PatchSetSettings) -> None:
    found = make_patch_set(map(read_image, list_images(photos)), settings)
    with atomic_directory(output) as folder:
        write_set(folder, found.patches, found.points, found.pairs)
