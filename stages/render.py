"""Render the demo's scenes."""

from stages.workspace import data, run
from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.demo.scenes import write_scenes


def render(name: str) -> None:
    with atomic_directory(data(name)) as folder:
        write_scenes(folder)


if __name__ == "__main__":
    run(render)
