"""The steps of odometry, and of training its paper's network."""

from pathlib import Path

from tiepoint.lab.pipeline.footage import Footage
from tiepoint.lab.pipeline.orders import Step
from tiepoint.papers.deepca.settings import FlowPretraining, FrameSize, OdometryTraining
from tiepoint.slam.odometry_settings import OdometrySettings


@Step
def run(footage: Footage, output: Path, settings: OdometrySettings) -> None:
    from tiepoint.commands.odometry import odometry

    odometry(footage.path, output, settings=settings, **footage.keywords)


@Step
def run_network(footage: Footage, output: Path, weights: Path, device: str) -> None:
    from tiepoint.commands.odometry import odometry

    odometry(footage.path, output, method="paper", weights=weights, device=device, **footage.keywords)


@Step
def mean_motion(run: Path, training: Path, output: Path) -> None:
    from tiepoint.lab.training.deepca.mean_motion import write_mean_motion

    write_mean_motion(run, training, output)


@Step
def score(runs: dict[str, Path], truth: Path | None, repeats: dict[str, list[Path]], output: Path) -> None:
    from tiepoint.lab.pipeline.true_poses import camera_poses
    from tiepoint.lab.studies.odometry import study_runs

    study_runs(runs, camera_poses(truth) if truth else None, repeats).write(output)


@Step
def cut_clip(footage: Footage, truth: Path, size: FrameSize, output: Path) -> None:
    from tiepoint.lab.pipeline.true_poses import camera_poses
    from tiepoint.lab.training.deepca.clips import write_clip

    write_clip(output, footage.open(reads_depth=False), camera_poses(truth), (size.width, size.height))


@Step
def take_encoder(checkpoint: Path, output: Path) -> None:
    from tiepoint.lab.training.deepca.flownet import extract_encoder

    extract_encoder(checkpoint, output)


@Step
def pretrain(clips: list[Path], output: Path, channels: int, settings: FlowPretraining, device: str) -> None:
    from tiepoint.lab.training.deepca.clips import read_clip
    from tiepoint.lab.training.deepca.pretraining import pretrain_encoder

    pretrain_encoder(list(map(read_clip, clips)), output, channels, settings, device)


@Step
def train(
    clips: dict[str, list[Path]],
    output: Path,
    variant: str,
    settings: OdometryTraining,
    device: str,
    checkpoint: Path,
    encoder: Path | None,
) -> None:
    """`clips` are those to `train` on, and those to `validate` on."""
    from tiepoint.lab.training.deepca.clips import read_clip
    from tiepoint.lab.training.deepca.training import train_odometry

    training, validation = (list(map(read_clip, clips[use])) for use in ("train", "validate"))
    train_odometry(
        training, validation, output, variant, settings, device, checkpoint=checkpoint, encoder=encoder
    )


@Step
def score_training(trainings: dict[str, Path], output: Path) -> None:
    from tiepoint.lab.studies.odometry import study_training

    study_training(trainings).write(output)
