"""The wheel, unpacked and run away from the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer
from report_page import check_every_job_is_pictured
from typer.testing import CliRunner

from tiepoint.commands.cli.flags import CommandLine
from tiepoint.commands.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a program in an empty folder, with the wheel's package and script first on the paths."""
    source, site, work = (tmp_path_factory.mktemp(name) for name in ("source", "site", "work"))
    shutil.copytree(ROOT / "tiepoint", source / "tiepoint", ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--target", site, source], check=True)
    path = os.pathsep.join([str(site / "bin"), str(Path(sys.executable).parent)])

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site), "PATH": path}
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("python", "-c", "import tiepoint; print(tiepoint.__file__)").startswith(str(site))
    run("tiepoint", "demo")
    return run, work


def test_the_demo_reports_all_five_jobs_with_their_pictures(installed):
    demo = installed[1] / "demo"
    check_every_job_is_pictured(demo)
    assert "rendered" in (demo / "index.html").read_text()
    cull = json.loads((demo / "results/cull/room/metrics.json").read_text())
    assert max(cull["default"]["ate_m"], cull["paper"]["ate_m"]) < cull["none"]["ate_m"] / 3


def test_the_readmes_commands_run_on_the_demos_data(installed):
    run, work = installed
    readme = (ROOT / "README.md").read_text().replace("\\\n", "")
    commands = [shlex.split(line) for line in re.findall(r"^tiepoint .* -o .*", readme, re.MULTILINE)]
    assert {command[1] for command in commands} >= {"cull", "match", "stitch", "odometry", "track"}
    for command in commands:
        run(*command)
        assert json.loads((work / command[command.index("-o") + 1] / "metrics.json").read_text())["scores"]


def test_the_manuals_python_example_runs(installed):
    *_, example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    assert float(installed[0]("python", "-c", example)) > 0.6


def test_the_readmes_python_example_runs(installed):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert re.match(r"\(\d+, 4, 4\)", installed[0]("python", "-c", example).splitlines()[-1])


def test_every_option_in_the_manual_exists():
    manual = "".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    for name, rest in re.findall(rf"^tiepoint ({'|'.join(COMMANDS)})\b(.*)", manual, re.MULTILINE):
        app = typer.Typer(rich_markup_mode=None)
        app.command()(CommandLine(resolve_name(COMMANDS[name][0])).callback(print))
        options = re.findall(r"--[a-z-]+", CliRunner().invoke(app, ["--help"]).output)
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(options), name
