"""Hand the arguments to one command, and turn what goes wrong into one line."""

import logging
import signal
import sys
from importlib import import_module

import typer

from tiepoint.core.errors import TiepointError

COMMANDS = {
    "cull": "Cull keypoints on moving objects, and track the camera.",
    "match": "Match a stereo pair, and range its objects.",
    "stitch": "Stitch photos, videos or live cameras.",
    "odometry": "Estimate a camera's trajectory.",
    "track": "Follow birds, or any other targets.",
    "register": "Find the homography from one image to another.",
    "locate": "Map a camera's point into its rig's panorama.",
    "calibrate": "Calibrate a camera or a pair from a chessboard.",
    "evaluate": "Score a TUM or KITTI trajectory file.",
    "export": "Turn a result into a COLMAP model or database.",
    "demo": "Run all five jobs on rendered scenes.",
}
ABOUT = "Keypoint vision for scenes that move.\n\nExample: tiepoint track flight.mp4 --find bird -o out"
INTERRUPTED = 130


def main() -> None:
    name, arguments = next(iter(sys.argv[1:]), ""), sys.argv[2:]
    app = typer.Typer(help=ABOUT, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    if name not in COMMANDS:
        for each, summary in COMMANDS.items():
            app.command(each, help=summary)(lambda: None)
        app(sys.argv[1:2] or ["--help"], "tiepoint")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Being stopped cleans up as Ctrl-C does.
    logging.basicConfig(format="tiepoint: %(message)s", handlers=[_own_messages()])
    try:
        command = import_module(f"tiepoint.commands.cli.{name}").command
        import_module("cv2").utils.logging.setLogLevel(0)  # Its faults reach users as ours.
        app.command(help=f"{COMMANDS[name]}\n\n\b\nExample: {command.__doc__}")(command)
        status = app(arguments, f"tiepoint {name}", standalone_mode=False)
    except typer.TyperException as error:
        sys.exit(f"tiepoint: {error.format_message()} (see tiepoint {name} --help)")
    except TiepointError as error:
        sys.exit(f"tiepoint: {error}")
    except OSError as error:
        sys.exit(f"tiepoint: {error.filename}: {error.strerror}" if error.filename else f"tiepoint: {error}")
    except MemoryError:
        sys.exit("tiepoint: out of memory; try smaller or fewer images")
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        print("tiepoint: interrupted", file=sys.stderr)
    sys.exit(status)


def _own_messages() -> logging.Handler:
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("tiepoint"))
    return handler
