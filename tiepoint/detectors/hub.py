"""Hugging Face detectors, by name or from a folder."""

from tiepoint.detectors.base import DetectorSettings, NetworkDetector
from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.detectors.detr import ExportedDetr, is_plain_detr


def load_hub_detector(settings: DetectorSettings, device: str) -> NetworkDetector:
    """A plain DETR runs from its export, and all else through transformers."""
    checkpoint = Checkpoint.open(settings.model)
    if is_plain_detr(checkpoint):
        return ExportedDetr(checkpoint, settings, device)
    from tiepoint.detectors.transformers_model import TransformersDetector

    return TransformersDetector(checkpoint, settings, device)
