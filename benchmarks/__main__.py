"""`make bench`: each default beside its peer, in turns. It prints Markdown tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.accuracy import accuracy
from benchmarks.sources import prepare
from benchmarks.stages import measure_stages

PYTHONS = {"ours": sys.executable, "peers": ".venv-peers/bin/python"}
LONGER = 10


@dataclass(frozen=True)
class Case:
    source: str
    ours: str
    peers: str


CASES = {
    "cull-yolox": Case("cull", "cull", "cull"),
    "cull-detr": Case("cull", "cull_detr", "cull"),
    "match": Case("match", "match", "match"),
    "stitch": Case("walkway", "stitch", "stitch"),
    "stitch-1080p": Case("office", "stitch", "recode"),
    "odometry": Case("odometry", "odometry", "odometry"),
    "track": Case("track", "track", "track"),
    "surf": Case("surf", "surf", "surf"),
}
STREAMING = ("cull-yolox", "match", "stitch", "odometry", "track")


def main(
    cases: Annotated[list[str] | None, typer.Argument(help=f"Some of: {', '.join(CASES)}.")] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 3,
    scale: Annotated[bool, typer.Option("--scale", help="Run ours at ten times the length instead.")] = False,
) -> None:
    if not Path(os.environ.get("TIEPOINT_DATA", ""), "models").is_dir():
        sys.exit("TIEPOINT_DATA must name the folder of samples (see docs/data.md)")
    if strays := set(cases or ()) - set(CASES):
        sys.exit(f"unknown case {strays.pop()}: choose from {', '.join(CASES)}")
    samples = Path(os.environ["TIEPOINT_DATA"]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        if scale:
            _scale(cases, rounds, samples, Path(scratch))
        else:
            _beside_peers(cases or list(CASES), rounds, samples, Path(scratch))


def _beside_peers(names: list[str], rounds: int, samples: Path, scratch: Path) -> None:
    _header("Case", "Speed-up", "Frames a second", "Start-up (s)", "Peak (MB)", "Accuracy")
    for name in names:
        case = CASES[name]
        source = prepare(CASES[name].source, samples, scratch)
        turns = [
            [_run(side, getattr(case, side), source, scratch) for side in PYTHONS] for _ in range(rounds)
        ]
        sides = list(zip(*turns, strict=True))
        ms, start, peak = (
            [median(result[key] for result, _ in side) for side in sides]
            for key in ("frame_ms", "start_s", "peak_mb")
        )
        merits = [accuracy(case.source, samples, side[0][1]) for side in sides]
        cells = (
            "{:.0f} / {:.0f}".format(*(1000 / each for each in ms)),
            "{:.1f} / {:.1f}".format(*start),
            "{:.0f} / {:.0f}".format(*peak),
        )
        _row(name, f"{ms[1] / ms[0]:.2f}", *cells, " / ".join(filter(None, merits)))


def _scale(names: list[str] | None, rounds: int, samples: Path, scratch: Path) -> None:
    _header(f"At {LONGER} times the length", "Time a frame", "Peak memory")
    for name in names or STREAMING:
        sources = [prepare(CASES[name].source, samples, scratch, times) for times in (1, LONGER)]
        turns = [
            [_run("ours", CASES[name].ours, each, scratch)[0] for each in sources] for _ in range(rounds)
        ]
        ratios = (median(long[key] / short[key] for short, long in turns) for key in ("frame_ms", "peak_mb"))
        _row(name, *(f"{ratio:.2f}" for ratio in ratios))
    if not names:
        once, longer = (list(measure_stages(samples, scratch, times)) for times in (1, LONGER))
        for (stage, seconds, peak), (_, long_seconds, long_peak) in zip(once, longer, strict=True):
            _row(f"stage {stage}", f"{long_seconds / LONGER / seconds:.2f}", f"{long_peak / peak:.2f}")


def _run(side: str, contender: str, source: Path, scratch: Path) -> tuple[dict[str, float], Path]:
    """The measurements, and the full run's folder."""
    output = Path(tempfile.mkdtemp(dir=scratch))
    command = [
        PYTHONS[side],
        "-m",
        f"benchmarks.{side}",
        contender,
        str(source),
        str(output),
        str(time.time()),
    ]
    return json.loads(subprocess.check_output(command).splitlines()[-1]), output / "2"


def _header(*cells: str) -> None:
    _row(*cells)
    _row(*["---"] * len(cells))


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
