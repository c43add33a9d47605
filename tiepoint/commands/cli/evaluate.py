"""`tiepoint evaluate`."""

from pathlib import Path
from typing import Annotated

from tiepoint.commands.cli.options import (
    Output,
    one_of,
    sum_up,
)
from tiepoint.commands.evaluate import evaluate
from tiepoint.evaluation.trajectory import ALIGNMENTS


def command(
    estimate: Path,
    truth: Path,
    output: Output,
    align: Annotated[str, one_of(ALIGNMENTS)] = "rigid",
) -> None:
    """tiepoint evaluate orbslam.txt groundtruth.txt --align similarity -o out"""
    metrics = evaluate(estimate, truth, output, align=align)
    alignment = [f"alignment: {align}"] if "alignment" in metrics else []
    sum_up(metrics | {"notes": [*metrics.get("notes", ()), *alignment]}, output)
