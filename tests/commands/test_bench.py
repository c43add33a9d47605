import os
import subprocess
import sys
from pathlib import Path

import tiepoint as tp
from benchmarks.cases import CASES
from benchmarks.measure import measure
from tiepoint.commands.cli.main import COMMANDS

PLAIN_DATA = {
    "Camera",
    "Detections",
    "Frame",
    "Imu",
    "Site",
    "TiepointError",
    "read_map",
    "write_map",
    "write_mesh",
    "read_rig",
    "write_rig",
}


def test_every_command_and_every_working_name_has_a_benchmark():
    wanted = {*COMMANDS, *(f"tp.{name}" for name in dir(tp) if name not in PLAIN_DATA)}
    assert {name if name in COMMANDS else name.partition("-")[0] for name in CASES} == wanted


def test_a_peak_is_the_commands_own_and_not_its_callers():
    _held = b"x" * (300 << 20)
    assert 100 < measure([sys.executable, "-c", "b'x' * (100 << 20)"]).peak_mb < 150


def test_without_the_wide_data_its_rows_are_skipped_by_name(samples):
    environment = os.environ | {"TIEPOINT_WIDE_DATA": ""}
    command = [sys.executable, "-m", "benchmarks", "tp.load_detector"]
    root = Path(__file__).parents[2]
    lines = subprocess.check_output(command, cwd=root, env=environment, text=True).splitlines()
    assert lines[2].startswith("| tp.load_detector | Bonn crowd (1) |")
    assert lines[-1].startswith("Skipped tp.load_detector on PETS09-S2L1: $TIEPOINT_WIDE_DATA/mot/")
