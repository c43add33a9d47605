"""Render the demo's scenes."""

from stages.workspace import data, run
from tiepoint.demo.scenes import write_scenes
from tiepoint.outputs import staged


def render(name: str) -> None:
    with staged(data(name)) as folder:
        write_scenes(folder)


if __name__ == "__main__":
    run(render)
