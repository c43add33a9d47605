"""`tiepoint demo`."""

from pathlib import Path

from tiepoint.commands.cli.options import (
    Detector,
    Device,
    Output,
)
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.lab.demo.command import demo


def command(
    output: Output = Path("demo"),
    detector: Detector = DEFAULT_MODEL,
    device: Device = "auto",
) -> None:
    """tiepoint demo -o demo"""
    page = demo(output, detector=detector, device=device, progress=lambda step: print(step, flush=True))
    print(f"wrote {page}")
