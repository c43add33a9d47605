"""`tiepoint review` as a function."""

import logging
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

from tiepoint.commands.options import Device
from tiepoint.core.errors import TiepointError
from tiepoint.core.options import Flag
from tiepoint.io.folders import alone_in
from tiepoint.io.outputs import METRICS, read_json

_log = logging.getLogger("tiepoint")


def review(
    result: Annotated[str | Path, Flag("The folder that track wrote, of one clip or of a season.")],
    *,
    sequence: Annotated[
        str | Path | Sequence[str | Path] | None,
        Flag("What it was run on, if that has moved.", is_positional=True, repeats=True),
    ] = None,
    serve: Annotated[str | int, Flag("Where the page is served. 0 takes a free port.", "[HOST:]PORT")] = "0",
    browser: Annotated[bool, Flag("Open the page at once.", name="--browser/--no-browser")] = True,
    device: Device = "auto",
) -> dict[str, Any]:
    """Serve a page that corrects a run's tracks, until Ctrl-C. Returns the content of `metrics.json` then.

    Example: tiepoint review out
    """
    import webbrowser

    from tiepoint.commands.review_page import ReviewPage
    from tiepoint.web.server import WebServer

    folder = Path(result)
    is_a_run = (folder / "boxes.parquet").is_file() or (folder / "clips.csv").is_file()
    if not (is_a_run and (folder / METRICS).is_file()):
        raise TiepointError(f"{folder}: holds no finished result of `tiepoint track`")
    inputs = [sequence] if isinstance(sequence, str | Path) else list(sequence or ())
    with (
        alone_in(folder),
        closing(ReviewPage(folder, inputs, device)) as page,
        closing(WebServer(serve, page.routes)) as server,
    ):
        _log.warning("review at %s, and end with Ctrl-C", server.url)
        if browser:  # A browser in the terminal would block.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            threading.Event().wait()
    return read_json(folder / METRICS)
