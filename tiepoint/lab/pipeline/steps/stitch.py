"""The steps of registering and stitching."""

from pathlib import Path

from tiepoint.lab.pipeline.footage import Footage
from tiepoint.lab.pipeline.orders import Step
from tiepoint.stitching.settings import RegistrationSettings, StitchSettings


@Step
def seed_pairs(benchmark: Path, table: Path, count: int) -> None:
    from tiepoint.evaluation.oxford import list_pairs
    from tiepoint.lab.pipeline.seed_keypoints import write_pairs_seeds

    write_pairs_seeds(table, list_pairs(benchmark), count)


@Step
def register(
    benchmark: Path,
    output: Path,
    method: str,
    settings: RegistrationSettings,
    weights: Path | None,
    seeds: Path | None,
    device: str | None,
) -> None:
    from tiepoint.commands.register import register_pairs
    from tiepoint.evaluation.oxford import list_pairs
    from tiepoint.io.features import recorded_keypoints

    register_pairs(
        list_pairs(benchmark),
        output,
        method=method,
        settings=settings,
        weights=weights,
        device=device or "cpu",
        extractor=recorded_keypoints(seeds) if seeds else None,
    )


@Step
def score_pairs(runs: dict[str, Path], benchmark: Path, settings: RegistrationSettings, output: Path) -> None:
    from tiepoint.evaluation.oxford import list_pairs
    from tiepoint.lab.studies.register import study_pairs

    study_pairs(runs, list_pairs(benchmark)).write(output, settings)


@Step
def cut(footage: Footage, output: Path) -> None:
    from tiepoint.lab.pipeline.cut_views import write_cut_views

    write_cut_views(output, footage.open())


@Step
def seed_rig(footage: Footage, table: Path, count: int) -> None:
    from tiepoint.lab.pipeline.seed_keypoints import write_rig_seeds

    write_rig_seeds(table, footage.open(), count)


@Step
def run(
    footage: Footage,
    output: Path,
    method: str,
    settings: StitchSettings,
    weights: Path | None,
    seeds: Path | None,
    device: str | None,
) -> None:
    from tiepoint.commands.stitch import stitch
    from tiepoint.io.features import recorded_keypoints

    stitch(
        footage.paths,
        output,
        method=method,
        settings=settings,
        weights=weights,
        device=device or "cpu",
        extractor=recorded_keypoints(seeds) if seeds else None,
        **footage.keywords,
    )


@Step
def score(runs: dict[str, Path], footage: Footage, settings: StitchSettings, output: Path) -> None:
    from tiepoint.lab.studies.stitch import study_runs

    study_runs(runs, footage.open()).write(output, settings)
