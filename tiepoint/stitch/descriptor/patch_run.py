"""Write labelled patches from a folder of photos, in Brown's layout."""

from pathlib import Path

from tiepoint.datasets.brown import write_set
from tiepoint.media.images import list_images, read_image
from tiepoint.outputs import staged
from tiepoint.stitch.descriptor.patch_set import make_patch_set
from tiepoint.stitch.descriptor.settings import PatchSetSettings


def write_patches(photos: Path, output: Path, settings: PatchSetSettings) -> None:
    found = make_patch_set(map(read_image, list_images(photos)), settings)
    with staged(output) as folder:
        write_set(folder, found.patches, found.points, found.pairs)
