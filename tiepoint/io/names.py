"""What to call files in messages."""

from collections.abc import Sequence
from pathlib import Path


def shortest_names(paths: Sequence[Path]) -> tuple[str, ...]:
    """Each one's name, with as many of its folders as it takes to tell it from the others.

    Example:
        >>> shortest_names([Path("/day/north/video.mp4"), Path("/day/west/video.mp4"), Path("/day/sky.mp4")])
        ('north/video.mp4', 'west/video.mp4', 'sky.mp4')
    """
    wholes = [(path if path.name not in ("", "..") else path.resolve()).absolute().parts for path in paths]
    names = []
    for own in wholes:
        count = 1
        while any(other != own and other[-count:] == own[-count:] for other in wholes):
            count += 1
        names.append(Path(*own[-count:]).as_posix())
    return tuple(names)
