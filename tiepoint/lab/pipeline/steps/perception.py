"""The tables of detections and keypoints, which all of a job's methods share."""

from pathlib import Path

from tiepoint.detectors.base import DetectorSettings
from tiepoint.lab.pipeline.footage import Footage
from tiepoint.lab.pipeline.orders import Step


@Step
def detect(footage: Footage, table: Path, settings: DetectorSettings, device: str) -> None:
    from tiepoint.detectors.registry import load_detector
    from tiepoint.io.detections import write_detections

    write_detections(table, footage.open(reads_depth=False), load_detector(settings, device), settings.batch)


@Step
def extract(footage: Footage, table: Path, kind: str, count: int) -> None:
    from tiepoint.io.features import write_features

    write_features(table, footage.open(reads_depth=False), kind, count)
