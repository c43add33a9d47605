"""Hand the arguments to one command, and turn what goes wrong into one line."""

import atexit
import gc
import logging
import os
import re
import signal
import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import typer

from tiepoint.commands.cli.flags import CommandLine
from tiepoint.core.errors import TiepointError, describe, full_install_for
from tiepoint.sources.addresses import is_address, without_passwords, without_secrets

COMMANDS = {
    "cull": ("tiepoint.commands.cull:cull", "Cull keypoints on moving objects, and track the camera."),
    "match": ("tiepoint.commands.match:match", "Match a stereo pair, and range its objects."),
    "stitch": ("tiepoint.commands.stitch:stitch", "Stitch photos, videos or live cameras."),
    "odometry": ("tiepoint.commands.odometry:odometry", "Estimate a camera's trajectory."),
    "track": ("tiepoint.commands.track:track", "Follow birds, or any other targets."),
    "watch": ("tiepoint.commands.watch:watch", "Watch a site: one floor, counts, alerts and playback."),
    "review": ("tiepoint.commands.review:review", "Check and correct tracks in a browser."),
    "register": ("tiepoint.commands.register:register", "Find the homography from one image to another."),
    "locate": ("tiepoint.commands.locate:locate_as_text", "Map a camera's point into its rig's panorama."),
    "calibrate": ("tiepoint.commands.calibrate:calibrate", "Calibrate a camera or a pair from a chessboard."),
    "evaluate": ("tiepoint.commands.evaluate:evaluate", "Score a file of poses or of tracked boxes."),
    "export": ("tiepoint.commands.export:export", "Turn a result into a COLMAP model or database."),
    "demo-site": ("tiepoint.lab.demo.site:demo_site", "Render a station's cameras and its site.yaml."),
    "demo": ("tiepoint.lab.demo.command:demo", "Run all five jobs on rendered scenes."),
}
"""Each command's function, which is imported only when that command is given, and its summary."""
ABOUT = "Keypoint vision for scenes that move.\n\nExample: tiepoint track flight.mp4 --find bird -o out"
INTERRUPTED = 130


def main() -> None:
    name = next(iter(sys.argv[1:]), "")
    app = typer.Typer(help=ABOUT, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    if name not in COMMANDS:
        for each, (_, summary) in COMMANDS.items():
            app.command(each, help=summary)(lambda: None)
        app([_without_passwords(word) for word in sys.argv[1:2]] or ["--help"], "tiepoint")

    # On shared cores BLAS's threads spin as they wait for each other. The jobs share out their own work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Being stopped cleans up as Ctrl-C does.
    logging.basicConfig(format="tiepoint: %(message)s", handlers=[_own_messages()])
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # For names not in UTF-8.
    try:
        with full_install_for(name):
            _run(app, name)
    except TiepointError as error:
        sys.exit(f"tiepoint: {error}")
    except KeyboardInterrupt as stop:
        print(f"tiepoint: {_without_passwords(str(stop)) or 'interrupted'}", file=sys.stderr)
        sys.exit(INTERRUPTED)


def _run(app: typer.Typer, name: str) -> None:
    """What can go wrong through no fault of ours ends the program with one line."""
    function, summary = COMMANDS[name]
    line = _load(function)
    import cv2

    cv2.utils.logging.setLogLevel(0)  # Its faults reach users as ours.
    app.command(help=f"{summary}\n\n\b\n{line.example}")(line.callback(partial(_sum_up, line)))
    command = typer.main.get_command(app)
    try:
        with command.make_context(f"tiepoint {name}", sys.argv[2:]) as context:
            command.invoke(context)
        return
    except typer.Exit:  # After the help.
        return
    except typer.TyperException as error:
        message = f"{error.format_message()} (see tiepoint {name} --help)"
    except (TiepointError, OSError, MemoryError) as error:
        message = describe(error)
    except cv2.error as error:
        if not re.search("Insufficient memory|bad_alloc", str(error)):
            raise
        message = describe(MemoryError())
    sys.exit(f"tiepoint: {_without_passwords(line.with_flags(message))}")


def _load(function: str) -> CommandLine:
    """What is imported lives until the end, so the garbage collector need never go through it."""
    gc.disable()
    line = CommandLine(resolve_name(function))
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)  # Nor at the end, when the system takes everything back.
    return line


def _sum_up(line: CommandLine, result: Any, given: dict[str, Any]) -> None:
    """A command returns the content of its `metrics.json`, the file that it wrote, or its answer."""
    from tiepoint.core.camera import Camera

    if not isinstance(result, dict):
        print(f"wrote {result}" if isinstance(result, Path) else result)
        return
    print(", ".join(f"{name} {value}" for name, value in result["scores"].items() if value is not None))
    if used := result.get("camera"):
        print(Camera(**{key: value for key, value in used.items() if key in Camera.model_fields}).describe())
    for note in result.get("notes", ()):
        print(line.with_flags(note))
    if summary := result.get("summary"):
        print(summary)
    if "alignment" in result and "ate_m" in result["scores"]:
        print(f"alignment: {result['alignment']}")
    if "output" in given:
        print(f"wrote {given['output']}")


def _without_passwords(message: str) -> str:
    """A message may repeat any argument: as it was typed, as a path, or quoted."""
    for word in sys.argv[1:]:
        typed = re.sub(r"^--[\w-]+=", "", word)
        safe = without_secrets(typed) if is_address(typed) else without_passwords(typed)
        for spelling in (typed, str(Path(typed))) if safe != typed else ():
            message = message.replace(spelling, safe).replace(repr(spelling)[1:-1], safe)
    return message


def _own_messages() -> logging.Handler:
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("tiepoint"))
    return handler
