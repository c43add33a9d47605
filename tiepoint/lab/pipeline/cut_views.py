"""Cut a rig's two views from one fixed camera, so that real walkers ghost under a known geometry."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.outputs import atomic_directory, write_json
from tiepoint.io.video import write_video
from tiepoint.sources.base import Source

WIDTH_SHARE = 0.625
# In shares of the uncut picture's width and height.
LEFT_FROM_RIGHT = np.array([[0.86, -0.01, 0.37], [-0.03, 0.89, 0.05], [-0.08, 0, 1]])
RIGHT_GAIN = 0.85
RIGHT_LEAD_FRAMES = 3


def write_cut_views(folder: Path, source: Source) -> None:
    """`left.mp4`, a darker and earlier `right.mp4`, and their homography in `truth.json`."""
    times_s = [frame.time_s for frame in source][:-RIGHT_LEAD_FRAMES]
    if not times_s:
        raise TiepointError(f"{source.name}: needs over {RIGHT_LEAD_FRAMES} frames to cut two views from")
    width, height = next(iter(source)).size
    size = 2 * round(WIDTH_SHARE * width / 2), height
    pixels_from_shares = np.diag([width, height, 1.0])
    left_from_right = pixels_from_shares @ LEFT_FROM_RIGHT @ np.linalg.inv(pixels_from_shares)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    lefts = (frame.image[:, : size[0]] for frame in source)
    rights = (
        cv2.convertScaleAbs(
            cv2.warpPerspective(frame.image, left_from_right, size, flags=flags), alpha=RIGHT_GAIN
        )
        for frame in islice(source, RIGHT_LEAD_FRAMES, None)
    )
    with atomic_directory(folder) as scratch:
        write_video(scratch / "left.mp4", zip(times_s, lefts, strict=False))
        write_video(scratch / "right.mp4", zip(times_s, rights, strict=True))
        write_json(scratch / "truth.json", {"left_from_right": left_from_right.tolist()})
