"""`tiepoint demo`."""

from pathlib import Path

from tiepoint.cli.options import (
    Detector,
    Device,
    Output,
)
from tiepoint.demo.command import demo
from tiepoint.detectors.base import DEFAULT_MODEL


def command(
    output: Output = Path("demo"),
    detector: Detector = DEFAULT_MODEL,
    device: Device = "auto",
) -> None:
    """tiepoint demo -o demo"""
    page = demo(output, detector=detector, device=device, progress=lambda step: print(step, flush=True))
    print(f"wrote {page}")
