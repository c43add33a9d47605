"""Whole commands on the demo's scenes, on the CPU, on a GPU, and with `auto`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from tiepoint.lab.demo import scenes

LONG = 900
COMMANDS = {
    "match, one pair": "match pair/image_2 pair/image_3",
    "cull, 40 frames": "cull room",
    "track, 30 frames": "track short/img --box 20,150,80,56",
    f"track with masks, {LONG} frames": "track long/img --box 20,150,80,56 --masks",
}


def time_commands(device: str) -> None:
    devices = ["cpu", device, "auto"]
    print(f"\n| Command | {' | '.join(f'{each} (s)' for each in devices)} |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        scenes.write_motorcycle(folder / "pair")
        scenes.write_room(folder / "room")
        scenes.write_bird(folder / "short")
        flight = sorted((folder / "short/img").iterdir())
        to_and_fro = flight + flight[-2:0:-1]
        (folder / "long/img").mkdir(parents=True)
        for number in range(LONG):
            (folder / f"long/img/{number:04}.jpg").symlink_to(to_and_fro[number % len(to_and_fro)])
        for name, arguments in COMMANDS.items():
            command = [sys.executable, "-m", "tiepoint", *arguments.split(), "-o", "out", "--device"]
            for each in devices[:2]:  # A first run exports or traces.
                measure([*command, each, "--frames", ":3"], folder)
            seconds = [measure([*command, each], folder).wall_s for each in devices]
            print(f"| {name} | {' | '.join(f'{each:.1f}' for each in seconds)} |", flush=True)
