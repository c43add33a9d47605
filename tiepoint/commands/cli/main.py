"""Hand the arguments to one command, and turn what goes wrong into one line."""

import atexit
import gc
import logging
import os
import re
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import typer

from tiepoint.core.errors import TiepointError
from tiepoint.sources.addresses import is_address, without_passwords, without_secrets

COMMANDS = {
    "cull": "Cull keypoints on moving objects, and track the camera.",
    "match": "Match a stereo pair, and range its objects.",
    "stitch": "Stitch photos, videos or live cameras.",
    "odometry": "Estimate a camera's trajectory.",
    "track": "Follow birds, or any other targets.",
    "register": "Find the homography from one image to another.",
    "locate": "Map a camera's point into its rig's panorama.",
    "calibrate": "Calibrate a camera or a pair from a chessboard.",
    "evaluate": "Score a file of poses or of tracked boxes.",
    "export": "Turn a result into a COLMAP model or database.",
    "demo": "Run all five jobs on rendered scenes.",
}
ABOUT = "Keypoint vision for scenes that move.\n\nExample: tiepoint track flight.mp4 --find bird -o out"
INTERRUPTED = 130


def main() -> None:
    name = next(iter(sys.argv[1:]), "")
    arguments = sys.argv[2:]
    app = typer.Typer(help=ABOUT, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    if name not in COMMANDS:
        for each, summary in COMMANDS.items():
            app.command(each, help=summary)(lambda: None)
        app([_without_passwords(word) for word in sys.argv[1:2]] or ["--help"], "tiepoint")

    # On shared cores BLAS's threads spin as they wait for each other. The jobs share out their own work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Being stopped cleans up as Ctrl-C does.
    logging.basicConfig(format="tiepoint: %(message)s", handlers=[_own_messages()])
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # For names not in UTF-8.
    try:
        status = _run(app, name, arguments)
    except TiepointError as error:
        sys.exit(f"tiepoint: {_without_passwords(str(error))}")
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        print("tiepoint: interrupted", file=sys.stderr)
    sys.exit(status)


def _run(app: typer.Typer, name: str, arguments: list[str]) -> int | None:
    """What can go wrong through no fault of ours becomes a `TiepointError`."""
    command = _load(name)
    import cv2

    cv2.utils.logging.setLogLevel(0)  # Its faults reach users as ours.
    app.command(help=f"{COMMANDS[name]}\n\n\b\nExample: {command.__doc__}")(command)
    try:
        return app(arguments, f"tiepoint {name}", standalone_mode=False)
    except typer.TyperException as error:
        raise TiepointError(f"{error.format_message()} (see tiepoint {name} --help)") from None
    except OSError as error:
        raise TiepointError(f"{error.filename}: {error.strerror}" if error.filename else error) from None
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and not re.search("Insufficient memory|bad_alloc", str(error)):
            raise
        raise TiepointError("out of memory; try smaller or fewer images") from None


def _load(name: str) -> Callable[..., None]:
    """What is imported lives until the end, so the garbage collector need never go through it."""
    gc.disable()
    from tiepoint.commands.cli.options import with_source_options

    command = with_source_options(import_module(f"tiepoint.commands.cli.{name}").command)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)  # Nor at the end, when the system takes everything back.
    return command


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
