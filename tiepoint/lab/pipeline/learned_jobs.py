"""The orders of stitching and odometry, whose papers' networks are trained first."""

from collections.abc import Iterator
from pathlib import Path

from tiepoint.lab.pipeline.jobs import keypoints_table
from tiepoint.lab.pipeline.orders import Order
from tiepoint.lab.pipeline.profile import Network
from tiepoint.lab.pipeline.steps import descriptors
from tiepoint.lab.pipeline.steps import odometry as locating
from tiepoint.lab.pipeline.steps import stitch as stitching
from tiepoint.lab.pipeline.steps.inputs import leave_empty
from tiepoint.lab.pipeline.workspace import READING, Workspace, files_of, footage, settings_for
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, HardNetTraining, PatchSetSettings
from tiepoint.papers.deepca.settings import MEAN_MOTION
from tiepoint.stitching import stitcher
from tiepoint.stitching.registration import register
from tiepoint.stitching.settings import RegistrationSettings, StitchSettings

WEIGHTS = "weights.safetensors"


def stitch(here: Workspace) -> Iterator[Order]:
    yield from _descriptors(here)
    yield from _benchmarks(here)
    for name, fixed in here.profile.stitch.cuts.items():
        cut = stitching.cut(footage(fixed, READING), here.data / "cuts" / name)
        yield Order(f"cut@{name}", [cut], reads=files_of(fixed))
    yield from _scenes(here)


def _benchmarks(here: Workspace) -> Iterator[Order]:
    section = here.profile.stitch
    count = section.registration.keypoints
    for name, benchmark in section.benchmarks.items():
        yield here.source("register", name, benchmark.path)
        pairs = Path(benchmark.path)
        seeds = keypoints_table(here.data / "register" / name, count)
        yield Order(
            f"register_extract@{name}", [stitching.seed_pairs(pairs, seeds, count)], reads=[benchmark.path]
        )
        runs = here.runs("register", name, section.methods)
        for method, output in runs.items():
            settings = settings_for(register.METHODS[method], section.registration, RegistrationSettings)
            run = stitching.register(pairs, output, method, settings, *_descriptor(here, method, seeds))
            choices = {"tiepoint.stitching.registration.register": [method]}
            yield Order(f"register@{name}-{method}", [run], choices, reads=[benchmark.path])
        study = f"register/{name}"
        score = stitching.score_pairs(runs, pairs, section.registration, here.results(study))
        yield Order(f"register_score@{name}", [score], reads=[benchmark.path], study=study)


def _scenes(here: Workspace) -> Iterator[Order]:
    section = here.profile.stitch
    count = section.registration.keypoints
    for name, scene in section.scenes.items():
        yield here.source("stitch", name, scene.path)
        frames = footage(scene, READING - {"camera"})
        seeds = keypoints_table(here.data / "stitch" / name, count)
        yield Order(f"stitch_extract@{name}", [stitching.seed_rig(frames, seeds, count)], reads=[scene.path])
        methods = scene.methods or section.methods
        for method, output in here.runs("stitch", name, section.methods).items():
            if method not in methods:
                yield Order(
                    f"stitch@{name}-{method}", [leave_empty(output, "Not among the scene's methods.")]
                )
                continue
            row = stitcher.METHODS[method]
            views = footage(scene, without=[key for key in ("camera", "rig") if not row.takes(key)])
            settings = settings_for(row, section, StitchSettings)
            run = stitching.run(views, output, method, settings, *_descriptor(here, method, seeds))
            choices = {
                "tiepoint.stitching.stitcher": [method],
                "tiepoint.stitching.registration.register": [method],
            }
            yield Order(f"stitch@{name}-{method}", [run], choices, reads=files_of(scene))
        study = f"stitch/{name}"
        runs = here.runs("stitch", name, methods)
        score = stitching.score(runs, frames, StitchSettings.part_of(section), here.results(study))
        yield Order(f"stitch_score@{name}", [score], reads=files_of(scene), study=study)


def _descriptor(here: Workspace, method: str, seeds: Path) -> tuple[Path | None, Path | None, str | None]:
    """The weights, the table of keypoints and the device, each where the method takes one."""
    row = register.METHODS[method]
    weights = here.data / "weights/descriptors" / method / WEIGHTS
    return weights if row.is_trained_here else None, seeds if row.takes_seeds else None, here.device_for(row)


def _descriptors(here: Workspace) -> Iterator[Order]:
    section = here.profile.stitch
    device = here.profile.device
    weights = here.data / "weights/descriptors"
    for name, patches in section.patches.items():
        output = here.data / "patches" / name
        cut = descriptors.cut_patches(
            Path(patches.path), patches.frames, output, PatchSetSettings.part_of(patches)
        )
        yield Order(f"patches@{name}", [cut])
    hardnets = {name: weights / f"hardnet-{name}" for name in section.hardnets}
    for name, hardnet in section.hardnets.items():
        training = descriptors.train_hardnet(
            Path(hardnet.path), hardnets[name], HardNetTraining.part_of(hardnet), device
        )
        yield Order(f"hardnet_train@{name}", [training])
    results = here.results("descriptors")
    if not section.has_descriptor:  # DVC cannot leave a single stage out.
        yield Order("descriptor_train", [leave_empty(weights / "paper", "The profile has no descriptor.")])
        yield Order("descriptor_score", [descriptors.score_nothing(results)])
        return
    train = Path(section.descriptor.train)
    test = Path(section.descriptor.test)
    settings = DescriptorTraining.part_of(section.descriptor)
    yield Order(
        "descriptor_train", [descriptors.train_paper(train, test, weights / "paper", settings, device)]
    )
    score = descriptors.score(weights / "paper", hardnets, test, Path(section.validation), device, results)
    yield Order("descriptor_score", [score], study="descriptors")


def odometry(here: Workspace) -> Iterator[Order]:
    section = here.profile.odometry
    for split in section.networks:
        yield from _trainings(here, split)
    for name, sequence in section.sequences.items():
        runs = here.runs("odometry", name, ["default"])
        run = locating.run(footage(sequence), runs["default"], section.geometric)
        yield Order(f"odometry@{name}", [run], {"tiepoint.slam.slam": ["default"]}, reads=files_of(sequence))
        repeats: dict[str, list[Path]] = {}
        if name in section.tests:
            split = section.tests[name].split
            trained = here.data / "weights/odometry" / split
            networks = here.data / "odometry" / name / "networks"
            runs |= {each: networks / each for each in (*section.variants, MEAN_MOTION)}
            seeds = _seed_folders(section.networks[split]).values()
            repeats = {variant: [runs[variant] / own for own in seeds] for variant in section.variants}
            frames = footage(sequence, READING)
            calls = [
                locating.run_network(
                    frames, runs[variant] / own, trained / variant / own / WEIGHTS, here.profile.device
                )
                for variant in section.variants
                for own in seeds
            ]
            first = section.variants[0]
            calls.append(locating.mean_motion(runs[first], trained / first, runs[MEAN_MOTION]))
            yield Order(
                f"odometry_network@{name}", calls, {"tiepoint.slam.slam": ["paper"]}, reads=files_of(sequence)
            )
        study = f"odometry/{name}"
        score = locating.score(
            runs, Path(sequence.truth) if sequence.truth else None, repeats, here.results(study)
        )
        yield Order(f"odometry_score@{name}", [score], reads=files_of(sequence, with_truth=True), study=study)


def _seed_folders(network: Network) -> dict[int, str]:
    """Where each seed's files lie in a variant's folder. The first one's lie at its top."""
    first = network.training.seed
    return {first: ""} | {seed: f"seed-{seed}" for seed in range(first + 1, first + network.repeats)}


def _trainings(here: Workspace, split: str) -> Iterator[Order]:
    section = here.profile.odometry
    network = section.networks[split]
    folder = here.data / "clips" / split
    clips: dict[str, list[Path]] = {"train": [], "validate": []}
    for name, clip in sorted(section.clips.items()):
        if clip.split == split:
            clips[clip.use].append(output := folder / clip.use / name)
            cut = locating.cut_clip(footage(clip, READING), Path(clip.truth), network.size, output)
            yield Order(f"odometry_clip@{name}", [cut], reads=files_of(clip, with_truth=True))
    encoder = folder / "encoder.safetensors"
    if flownet := section.encoders.get(split):
        yield Order(f"odometry_encoder@{split}", [locating.take_encoder(Path(flownet), encoder)])
    if flow := section.pretraining.get(split):
        call = locating.pretrain(
            clips["train"], encoder, network.training.channels, flow, here.profile.device
        )
        yield Order(f"odometry_pretrain@{split}", [call])
    trainings = {variant: here.data / "weights/odometry" / split / variant for variant in section.variants}
    for variant, output in trainings.items():
        calls = [
            locating.train(
                clips,
                output / own,
                variant,
                network.training.changed(seed=seed),
                here.profile.device,
                here.data / f"checkpoints/{split}-{variant}{own}.safetensors",
                encoder if flownet or flow else None,
            )
            for seed, own in _seed_folders(network).items()
        ]
        yield Order(f"odometry_train@{split}-{variant}", calls)
    study = f"odometry-training/{split}"
    yield Order(
        f"odometry_curves@{split}", [locating.score_training(trainings, here.results(study))], study=study
    )
