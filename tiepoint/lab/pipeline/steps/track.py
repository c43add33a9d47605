"""The steps of tracking."""

from pathlib import Path

from tiepoint.lab.pipeline.footage import Footage
from tiepoint.lab.pipeline.orders import Step
from tiepoint.tracking.settings import TrackSettings


@Step
def run(footage: Footage, output: Path, method: str, settings: TrackSettings, device: str | None) -> None:
    from tiepoint.commands.track import track

    track(footage.path, output, method=method, settings=settings, device=device or "cpu", **footage.keywords)


@Step
def run_from_first_box(
    footage: Footage,
    reading: Footage,
    truth: Path,
    output: Path,
    method: str,
    settings: TrackSettings,
    device: str | None,
) -> None:
    """As benchmarks ask: the truth gives the target in the first frame, and nothing else."""
    from tiepoint.commands.track import track
    from tiepoint.lab.pipeline.first_box import first_box

    box = first_box(truth, reading.open(reads_depth=False))
    track(
        footage.path,
        output,
        box=box,
        method=method,
        settings=settings,
        device=device or "cpu",
        **footage.keywords,
    )


@Step
def score(
    runs: dict[str, Path], footage: Footage, truth: Path | None, settings: TrackSettings, output: Path
) -> None:
    from tiepoint.lab.studies.track import study_runs

    study_runs(runs, footage.open(reads_depth=False), truth).write(output, settings)


@Step
def gather(runs: dict[str, Path], output: Path) -> None:
    """A season's tables, from each clip's run, by the clip's path."""
    from tiepoint.io.outputs import atomic_directory
    from tiepoint.io.seasons import SeasonClip, write_season

    with atomic_directory(output) as folder:
        write_season(folder, [SeasonClip(clip, Path(clip), run) for clip, run in runs.items()], {})
