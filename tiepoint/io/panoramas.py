"""A finished panorama as PNG, JPEG or TIFF, with a photo's profile and EXIF; and the photos' masks."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from tiepoint.core.bit_depth import eight_bit, spare_bits
from tiepoint.core.errors import TiepointError
from tiepoint.io.images import decode_image
from tiepoint.stitching.rig.rig import Rig

SUFFIXES = {"png": ".png", "jpg": ".jpg", "jpeg": ".jpg", "tif": ".tif", "tiff": ".tif"}
JPEG_QUALITY = 95
FILM_DIAGONAL_MM = 43.27
MOST_EXIF_BYTES = 65_000  # One JPEG segment.
_TAG = ExifTags.Base
_TEXTS = (_TAG.ImageDescription, _TAG.Make, _TAG.Model, _TAG.DateTime, _TAG.Artist, _TAG.Copyright)
# These describe one photo's pixels, or hold offsets into its file.
_DROPPED = (
    _TAG.ExifImageWidth,
    _TAG.ExifImageHeight,
    _TAG.SubjectLocation,
    _TAG.MakerNote,
    ExifTags.IFD.Interop,
)


def panorama_name(file_format: str | None, transparent: bool) -> str:
    suffix = SUFFIXES.get((file_format or "png").lower().removeprefix("."))
    if suffix is None:
        raise TiepointError(f"unknown format {file_format!r}: choose from png, jpg, tif")
    if transparent and suffix == ".jpg":
        raise TiepointError("JPEG has no transparency; choose `file_format` png or tif, or `crop`")
    return f"panorama{suffix}"


def write_panorama(path: Path, panorama: np.ndarray, alpha: np.ndarray | None, rig: Rig, photo: Path) -> None:
    """`panorama` is BGR of 8 or 16 bits, and `alpha` is (H, W) uint8."""
    profile, exif = read_metadata(photo)
    xmp = photo_sphere(rig)
    if path.suffix == ".jpg":
        panorama = eight_bit(panorama, spare_bits([panorama]))
    if alpha is not None:
        panorama = np.dstack([panorama, alpha if panorama.itemsize == 1 else alpha * np.uint16(257)])
    if path.suffix == ".tif":
        _write_tiff(path, panorama, profile, exif, xmp)
        return
    packed = exif.tobytes() if len(exif) else b""
    packed = packed if len(packed) <= MOST_EXIF_BYTES else b""
    if path.suffix == ".jpg":  # OpenCV cannot split a large profile over several segments.
        picture = Image.fromarray(cv2.cvtColor(panorama, cv2.COLOR_BGR2RGB))
        picture.save(path, quality=JPEG_QUALITY, icc_profile=profile, exif=packed, xmp=xmp)
        return
    blocks = {
        cv2.IMAGE_METADATA_EXIF: packed.removeprefix(b"Exif\0\0"),
        cv2.IMAGE_METADATA_XMP: xmp,
        cv2.IMAGE_METADATA_ICCP: profile,
    }
    kinds = [kind for kind, block in blocks.items() if block]
    metadata = [np.frombuffer(blocks[kind], np.uint8) for kind in kinds]
    path.write_bytes(cv2.imencodeWithMetadata(path.suffix, panorama, kinds, metadata)[1].data)


def photo_sphere(rig: Rig) -> bytes:
    """XMP with the GPano tags that place a sphere in a 360° viewer. Other projections get none."""
    if rig.projection != "sphere" or rig.turn_px is None:
        return b""
    width, height = rig.size
    full_width = max(width, round(rig.turn_px))
    full_height = max(height, full_width // 2)
    tags = {
        "UsePanoramaViewer": "True",
        "ProjectionType": "equirectangular",
        "FullPanoWidthPixels": full_width,
        "FullPanoHeightPixels": full_height,
        "CroppedAreaImageWidthPixels": width,
        "CroppedAreaImageHeightPixels": height,
        "CroppedAreaLeftPixels": np.clip(round((full_width - 1) / 2 - rig.centre[0]), 0, full_width - width),
        "CroppedAreaTopPixels": np.clip(
            round((full_height - 1) / 2 - rig.centre[1]), 0, full_height - height
        ),
    }
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in tags.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"'
        f" {attributes}/></rdf:RDF></x:xmpmeta>"
    ).encode()


def read_mask(path: Path) -> np.ndarray:
    """(H, W) uint8: 0 where the file is dark or, if it has any transparency, where it is transparent."""
    image = decode_image(path, cv2.IMREAD_UNCHANGED)
    if image.ndim == 3:
        image = image[..., 3] if image.shape[2] == 4 and np.ptp(image[..., 3]) else image[..., :3].max(axis=2)
    return (image > image.max() / 2).view(np.uint8)


def stated_focal_px(photo: Path) -> float | None:
    """From EXIF's focal length for 35 mm film, which is stated for the image's diagonal."""
    with suppress(Exception), _opened(photo) as image:  # Pillow's faults have no common class.
        focal_mm = float(image.getexif().get_ifd(ExifTags.IFD.Exif)[_TAG.FocalLengthIn35mmFilm])
        return focal_mm / FILM_DIAGONAL_MM * float(np.hypot(*image.size)) if 5 < focal_mm < 3000 else None
    return None


def quarter_turns(photo: Path) -> int:
    """How often EXIF turns the stored photo clockwise to show it."""
    with suppress(Exception), _opened(photo) as image:
        return {6: 1, 3: 2, 8: 3}.get(image.getexif().get(_TAG.Orientation, 1), 0)
    return 0


def _opened(photo: Path) -> Image.Image:
    try:
        return Image.open(photo)
    except UnidentifiedImageError:
        import pillow_heif

        return pillow_heif.HeifImageFile(photo)


def read_metadata(photo: Path) -> tuple[bytes, Image.Exif]:
    """Its RGB profile, and the EXIF that stays true of a panorama. What is damaged is left out."""
    profile = b""
    kept = Image.Exif()
    with suppress(Exception), _opened(photo) as image:
        own = image.info.get("icc_profile") or b""
        profile = own if own[16:20] == b"RGB " else b""
        exif = image.getexif()
        found = Image.Exif()
        found.update({tag: exif[tag] for tag in _TEXTS if tag in exif})
        for group in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
            if tags := {tag: value for tag, value in exif.get_ifd(group).items() if tag not in _DROPPED}:
                found[group] = tags
        found.tobytes()
        kept = found
    return profile, kept


def _write_tiff(path: Path, panorama: np.ndarray, profile: bytes, exif: Image.Exif, xmp: bytes) -> None:
    """Pillow has no 16-bit colour, and tifffile writes no EXIF directory: 16 bits keep only the main tags."""
    has_alpha = panorama.shape[2] == 4
    rgb = cv2.cvtColor(panorama, cv2.COLOR_BGRA2RGBA if has_alpha else cv2.COLOR_BGR2RGB)
    if rgb.itemsize == 1:
        exif.update({_TAG.XMLPacket: xmp} if xmp else {})
        Image.fromarray(rgb).save(path, icc_profile=profile, exif=exif.tobytes())
        return
    import tifffile

    tags = [(tag, "s", 0, str(exif[tag]).encode(), True) for tag in _TEXTS[1:] if tag in exif]
    tags += [(_TAG.XMLPacket, "B", len(xmp), xmp, True)] if xmp else []
    extras = ["unassalpha"] * has_alpha
    tifffile.imwrite(
        path,
        rgb,
        photometric="rgb",
        extrasamples=extras,
        iccprofile=profile or None,
        extratags=tags,
        metadata=None,
    )
