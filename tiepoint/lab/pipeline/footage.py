"""A sequence of a profile, as a step takes it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.core.camera import Camera
from tiepoint.core.settings import Settings

if TYPE_CHECKING:
    from tiepoint.sources.base import Source


class Footage(Settings):
    path: str
    inputs: tuple[str, ...] = ()
    """A rig's cameras, inside `path`."""
    options: dict[str, Any]
    """The keywords of the command that reads it, as params.yaml has them."""

    @property
    def paths(self) -> list[Path]:
        return [Path(self.path, name) for name in self.inputs]

    @property
    def keywords(self) -> dict[str, Any]:
        return {key: _camera(value) if key == "camera" else value for key, value in self.options.items()}

    def open(self, reads_depth: bool = True) -> "Source":
        from tiepoint.sources.factory import open_source

        return open_source(self.paths or self.path, reads_depth=reads_depth, reads_imu=False, **self.keywords)


def _camera(given: Any) -> Any:
    if isinstance(given, list):
        return [_camera(each) for each in given]
    return Camera.parse(given, "params.yaml") if isinstance(given, dict) else given
