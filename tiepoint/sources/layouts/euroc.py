"""The EuRoC MAV layout, which TUM-VI shares: a sequence, its `mav0`, or one camera's folder or `data`."""

import math
import re
from functools import cache, partial
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import list_images
from tiepoint.io.imu import read_imu_samples
from tiepoint.io.text import read_rows, to_number
from tiepoint.sources.image_files import ImageFiles, times_in_names
from tiepoint.sources.inertial import ImuRecording


class _Flight(ImageFiles):
    imu_file: Path

    def find_imu(self) -> ImuRecording | None:
        if not self.imu_file.is_file():
            return super().find_imu()
        samples = cache(partial(read_imu_samples, self.imu_file, per_second=1e9))
        return ImuRecording(self.imu_file, samples, lambda: own.imu() if (own := self.calibration()) else {})


def recognise(folder: Path) -> ImageFiles | None:
    body = folder / "mav0" if (folder / "mav0").is_dir() else folder
    if (body / "cam0/data").is_dir():
        left = _camera(folder, body / "cam0")
        return left.with_right(_camera(folder, body / "cam1")) if (body / "cam1/data").is_dir() else left
    sensor = folder.absolute().parent if folder.absolute().name == "data" else folder
    if re.fullmatch(r"cam\d", sensor.absolute().name) and (sensor / "data").is_dir():
        return _camera(folder, sensor)
    return None


def _camera(name: Path, sensor: Path) -> ImageFiles:
    """Its files are named by their times in nanoseconds, so only others need `data.csv`."""
    images = list_images(sensor / "data")
    times_s = None
    if not times_in_names(images) and (sensor / "data.csv").is_file():
        images, times_s = _listed(sensor / "data.csv", images)
    camera = _Flight(name, images, times_s)
    camera.imu_file = sensor.absolute().parent / "imu0/data.csv"
    places = [sensor / "sensor.yaml", sensor.absolute().parent.parent / "dso/camchain.yaml"]
    camera.calibration_files = tuple(place for place in places if place.is_file())[:1]
    return camera


def _listed(listing: Path, images: list[Path]) -> tuple[list[Path], list[float]]:
    """In order of time. A recorder that was killed may not have listed its last images."""
    rows = [(line, fields) for line, fields in read_rows(listing) if len(fields) > 1]
    stamps = {Path(fields[1]).stem: to_number(fields[0], listing, line) for line, fields in rows}
    while len(images) > 1 and images[-1].stem not in stamps:
        images = images[:-1]
    if lone := next((image for image in images if math.isnan(stamps.get(image.stem, math.nan))), None):
        raise TiepointError(f"{listing}: has no line with a time in nanoseconds and then {lone.name}")
    images = sorted(images, key=lambda image: stamps[image.stem])
    return images, [stamps[image.stem] / 1e9 for image in images]
