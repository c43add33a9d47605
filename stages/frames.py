"""List a sequence's frames, whatever its layout."""

from stages.source import open_source
from stages.workspace import frames_table, param, run
from tiepoint.io.outputs import atomic_directory
from tiepoint.sources.frames_table import write_footage


def frames(job: str, name: str) -> None:
    source, table = param(job, "sequences", name), frames_table(job, name)
    with atomic_directory(table.parent) as folder:
        write_footage(folder / table.name, open_source(source))


if __name__ == "__main__":
    run(frames)
