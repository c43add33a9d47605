"""`make bench`: every command and class beside its peer, as whole processes. It prints a Markdown table."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.cases import CASES, PEERS, SCALED, Case, Row
from benchmarks.inputs import SAMPLES, Input
from benchmarks.measure import ROOT, Cost, RunFailedError, measure
from benchmarks.stages import measure_stages

PEERS_BIN = ROOT / ".venv-peers/bin"
LONGER = 10
STAGES = "stages"
DIGITS = (1, 1, 0)
COSTS = ("Seconds", "CPU seconds", "Peak (MB)")


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Some of: {', '.join(CASES)}.")] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Each figure is the median of so many runs.")] = 1,
    scale: Annotated[bool, typer.Option("--scale", help="Compare ours at ten times the length.")] = False,
) -> None:
    if not Path(os.environ.get(SAMPLES, ""), "models").is_dir():
        sys.exit(f"{SAMPLES} must name the folder of samples (see docs/data.md)")
    known = [*SCALED, STAGES] if scale else list(CASES)
    if strays := set(names or ()) - set(known):
        sys.exit(f"unknown name {min(strays)}: choose from {', '.join(known)}")
    header = ["Job", "Input (frames)", *(COSTS if scale else ["Peer", *COSTS, "Accuracy"])]
    _print(header)
    _print(["---"] * len(header))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), rounds)
        for name in names or known:
            try:
                for cells in bench.scaled(name) if scale else bench.beside_peers(name):
                    _print(cells)
            except RunFailedError as error:
                bench.faults.append(f"{name} failed: {error}")
    for line in [*bench.skipped, *bench.faults]:
        print(f"\n{line}")
    sys.exit(bool(bench.faults))


class Bench:
    def __init__(self, scratch: Path, rounds: int) -> None:
        self.skipped: list[str] = []
        self.faults: list[str] = []
        self._scratch = scratch
        self._rounds = rounds
        self._median = cache(self._run_rounds)  # Several jobs share a peer's run.

    def beside_peers(self, name: str) -> Iterator[list[str]]:
        case = CASES[name]
        if len(case.rows) > 1:  # The others need nothing that is cached, or take minutes.
            self._warm_up(case)
        for row in case.rows:
            if row.input.is_there:
                yield [name, f"{row.input.label} ({row.input.count:,})", *self._compare(case, row)]
            else:
                self.skipped.append(
                    f"Skipped {name} on {row.input.label}: ${row.input.root}/{row.input.place} is absent."
                )

    def scaled(self, name: str) -> Iterator[list[str]]:
        if name == STAGES:
            once, longer = (measure_stages(self._scratch, times) for times in (1, LONGER))
            for stage in once:
                yield [f"stage {stage}", "", *_side_by_side([once[stage], longer[stage]])]
            return
        case = SCALED[name]
        self._warm_up(case)
        short = case.rows[0].input
        long = replace(short, count=LONGER * short.count)
        costs = [self._median(case.command, each)[0] for each in (short, long)]
        yield [name, f"{short.label} ({short.count:,} / {long.count:,})", *_side_by_side(costs)]

    def _warm_up(self, case: Case) -> None:
        """A first run compiles loops and exports networks. The peers' vocabulary is made once, too."""
        self._run(case.command, case.rows[0].input)
        if any(row.peer == "ORB-SLAM3" for row in case.rows):
            with suppress(RunFailedError):  # Where it has no wheel, its rows say so.
                measure([f"{PEERS_BIN}/python", "-m", "benchmarks.vocabulary"])

    def _compare(self, case: Case, row: Row) -> list[str]:
        runs = [self._median(case.command, row.input)]
        try:
            runs += [self._median(PEERS[row.peer], row.input)] if row.peer else []
        except RunFailedError as error:
            self.faults.append(f"{row.peer} failed: {error}")
        merits = [row.merit(row.input.origin, output) for _, output in runs if row.merit]
        return [row.peer or "", *_side_by_side([cost for cost, _ in runs]), " / ".join(merits)]

    def _run_rounds(self, command: str, given: Input) -> tuple[Cost, Path]:
        costs, outputs = zip(*(self._run(command, given) for _ in range(self._rounds)), strict=True)
        return Cost(*np.median(costs, axis=0)), outputs[0]

    def _run(self, command: str, given: Input) -> tuple[Cost, Path]:
        folder = given.folder(self._scratch)
        output = Path(tempfile.mkdtemp(dir=self._scratch))
        fields = {
            "python": sys.executable,
            "peers": PEERS_BIN,
            "samples": Path(os.environ[SAMPLES]).resolve(),
            "out": output,
            "count": given.count,
            "box": (folder / "box.txt").read_text().strip() if "{box}" in command else None,
        }
        return measure([word.format(folder, **fields) for word in command.split()]), output


def _side_by_side(costs: list[Cost]) -> list[str]:
    columns = zip(zip(*costs, strict=True), DIGITS, strict=True)
    return [" / ".join(f"{value:,.{digits}f}" for value in values) for values, digits in columns]


def _print(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
