"""Hold back the cameras that are ahead, so that a frame's images show one instant."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.times import nearest_in_time

MOST_DELAY_S = 10.0  # The frames in between are kept in memory.
HOLD_S = 1.0  # A picture stands in for one that is at most so far away.


def delayed(frames: Iterable[Frame], offsets_of: Callable[[Frame], Mapping[int, float]]) -> Iterator[Frame]:
    """`offsets_of` sees each frame, and gives what to add to the inputs' times, by their numbers.

    After the last frame come as many more as it takes to show what was held back.
    """
    lines: dict[int, deque[tuple[float, np.ndarray | None]]] = {}
    delays_s: dict[int, float] = {}

    def shown(frame: Frame) -> Frame:
        images = list(frame.images)
        for number, line in lines.items():
            wanted_s = frame.time_s - delays_s[number]
            [nearest] = nearest_in_time(np.array([wanted_s]), np.array([each[0] for each in line]), np.inf)
            for _ in range(nearest):
                line.popleft()
            is_filling = wanted_s < since_s  # Its oldest picture stands in, for the camera is not missing.
            images[number] = line[0][1] if is_filling or abs(line[0][0] - wanted_s) <= HOLD_S else None
        return replace(frame, images=images)

    frame = None
    since_s = 0.0
    for frame in frames:
        offsets_s = offsets_of(frame)
        delays_s = {number: own - min(offsets_s.values()) for number, own in offsets_s.items()}
        if not any(delays_s.values()):
            lines.clear()
            yield frame
            continue
        since_s = since_s if lines else frame.time_s
        for number, delay_s in delays_s.items():
            image = frame.images[number]
            kept = (
                image.copy() if delay_s and image is not None else image
            )  # The caller may reuse its buffer.
            lines.setdefault(number, deque()).append((frame.time_s, kept))
        yield shown(frame)
    if frame and lines:
        last = max(delays_s, key=lambda number: delays_s[number])
        left = [time_s + delays_s[last] for time_s, image in list(lines[last])[1:] if image is not None]
        for count, time_s in enumerate((each for each in left if each > frame.time_s), 1):
            yield shown(replace(frame, time_s=time_s, index=frame.index + count))
