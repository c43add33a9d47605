"""When a video was filmed, as its camera wrote into it."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import av

# Apple's has the local offset. `creation_time` is in UTC for MP4, and on the camera's own clock for AVI.
DATE_KEYS = ("com.apple.quicktime.creationdate", "creation_time")
FIRST_YEAR = 1990  # A clock that was never set gives 1904 or 1970.


def start_date(video: Path) -> datetime | None:
    """None where it states none. A file's own times are not used, since copying changes them."""
    if not video.is_file():
        return None
    with suppress(av.FFmpegError), av.open(str(video.absolute()), metadata_errors="ignore") as container:
        tags = {key.lower(): value for key, value in container.metadata.items()}
        for key in DATE_KEYS:
            with suppress(KeyError, ValueError):
                if (date := datetime.fromisoformat(tags[key])).year >= FIRST_YEAR:
                    return date
    return None
