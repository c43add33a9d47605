"""The steps that train and compare patch descriptors."""

from pathlib import Path

from tiepoint.lab.pipeline.orders import Step
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, HardNetTraining, PatchSetSettings


@Step
def cut_patches(photos: Path, frames: str | None, output: Path, settings: PatchSetSettings) -> None:
    from tiepoint.lab.training.descriptor.patch_run import write_patches

    write_patches(photos, output, settings, frames)


@Step
def train_hardnet(patches: Path, output: Path, settings: HardNetTraining, device: str) -> None:
    from tiepoint.lab.training.descriptor import hardnet_training

    hardnet_training.train_hardnet(patches, output, settings, device)


@Step
def train_paper(train: Path, test: Path, output: Path, settings: DescriptorTraining, device: str) -> None:
    from tiepoint.lab.training.descriptor.training import train_descriptor

    train_descriptor(train, test, output, settings, device)


@Step
def score(
    paper: Path, hardnets: dict[str, Path], test: Path, photos: Path, device: str, output: Path
) -> None:
    from tiepoint.lab.studies.descriptors import study_descriptors

    study_descriptors(paper, hardnets, test, photos, device).write(output)


@Step
def score_nothing(output: Path) -> None:
    from tiepoint.lab.studies.study import Study

    Study({}, {}, {}).write(output)
