"""Hugging Face detectors, by name or from a folder."""

from tiepoint.detectors.base import DetectorSettings, NetworkDetector
from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.detectors.detr import ExportedDetr, is_plain_detr
from tiepoint.runtime.device import resolve_device


def load_hub_detector(settings: DetectorSettings, device: str) -> NetworkDetector:
    """A plain DETR on the CPU runs from its export, and all else in torch."""
    checkpoint = Checkpoint.open(settings.model)
    if resolve_device(device) == "cpu" and is_plain_detr(checkpoint):
        return ExportedDetr(checkpoint, settings)
    from tiepoint.detectors.transformers_model import TransformersDetector

    return TransformersDetector(checkpoint, settings, device)
