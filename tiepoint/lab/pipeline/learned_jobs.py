"""The orders of stitching and odometry, whose papers' networks are trained first."""

from collections.abc import Iterator
from pathlib import Path

from tiepoint.lab.pipeline.jobs import recorded_keypoints, true_poses
from tiepoint.lab.pipeline.orders import Order, call, empty_folder
from tiepoint.lab.pipeline.profile import Network
from tiepoint.lab.pipeline.workspace import (
    READING,
    Workspace,
    files_of,
    keywords,
    opened,
    settings_of,
    unused_by,
)
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, HardNetTraining, PatchSetSettings
from tiepoint.papers.deepca.settings import MEAN_MOTION, OdometryTraining
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.stitching.settings import RegistrationSettings, StitchSettings

FLAT_METHODS = ["paper", "hardnet", "sift"]
REGISTER_USERS = {"ratio": FLAT_METHODS}
STITCH_USERS = {
    "ghosts": ["paper"],
    "register_every": FLAT_METHODS,
    "registration.ratio": FLAT_METHODS,
    "projection": ["default"],
    "scale": ["default"],
    "crop": ["default"],
    "leave_out": ["default"],
}
DESCRIPTOR = "tiepoint.lab.training.descriptor"
SEEDS = "tiepoint.lab.pipeline.seed_keypoints"
WEIGHTS = "weights.safetensors"
DEEPCA = "tiepoint.lab.training.deepca"


def stitch(here: Workspace) -> Iterator[Order]:
    section = here.profile.stitch
    yield from _descriptors(here)
    trained = here.data / "weights/descriptors/paper/weights.safetensors"
    networks: dict[str, dict] = {method: {"device": here.device} for method in section.methods}
    networks |= {"paper": {"device": here.device, "weights": trained}, "sift": {"device": "cpu"}}
    count = section.registration.keypoints

    for name, benchmark in section.benchmarks.items():
        yield here.source("register", name, benchmark.path)
        pairs = call("tiepoint.evaluation.oxford:list_pairs", Path(benchmark.path))
        table = here.data / "register" / name / f"features/{count}.parquet"
        extract = call(f"{SEEDS}:write_pairs_seeds", table, pairs, count)
        yield Order(f"register_extract@{name}", [extract], reads=[benchmark.path])
        runs = here.runs("register", name, section.methods)
        for method, output in runs.items():
            settings = settings_of(
                section.registration, RegistrationSettings, unused_by(method, REGISTER_USERS)
            )
            register = ("tiepoint.commands.register:register_pairs", pairs, output)
            options = {"extractor": recorded_keypoints(table)} if method == "default" else {}
            run = call(*register, method=method, settings=settings, **networks[method], **options)
            choices = {"tiepoint.stitching.registration.register": [method]}
            yield Order(f"register@{name}-{method}", [run], choices, reads=[benchmark.path])
        study = call("tiepoint.lab.studies.register:study_pairs", runs, pairs)
        own = section.registration.model_dump(include=set(REGISTER_USERS))
        yield here.score(f"register_score@{name}", f"register/{name}", study, own, reads=[benchmark.path])

    for name, fixed in section.cuts.items():
        cut = call(
            "tiepoint.lab.pipeline.cut_views:write_cut_views", here.data / "cuts" / name, opened(fixed)
        )
        yield Order(f"cut@{name}", [cut], reads=files_of(fixed))

    for name, scene in section.scenes.items():
        yield here.source("stitch", name, scene.path)
        inputs = [Path(scene.path, file) for file in scene.inputs]
        source = call("tiepoint.sources.factory:open_source", inputs, **keywords(scene, READING - {"camera"}))
        table = here.data / "stitch" / name / f"features/{count}.parquet"
        extract = call(f"{SEEDS}:write_rig_seeds", table, source, count)
        yield Order(f"stitch_extract@{name}", [extract], reads=[scene.path])
        methods = scene.methods or section.methods
        for method, output in here.runs("stitch", name, section.methods).items():
            if method not in methods:
                yield Order(f"stitch@{name}-{method}", empty_folder(output, "Not among the scene's methods."))
                continue
            options = keywords(scene)
            if method == "default":
                options["extractor"] = recorded_keypoints(table)
            else:  # Only a rig has lenses.
                options = {key: value for key, value in options.items() if key not in ("camera", "rig")}
            settings = settings_of(section, StitchSettings, unused_by(method, STITCH_USERS))
            command = ("tiepoint.commands.stitch:stitch", inputs, output)
            run = call(*command, method=method, settings=settings, **networks[method], **options)
            choices = {
                "tiepoint.stitching.stitcher": [method],
                "tiepoint.stitching.registration.register": [method],
            }
            yield Order(f"stitch@{name}-{method}", [run], choices, reads=files_of(scene))
        study = call("tiepoint.lab.studies.stitch:study_runs", here.runs("stitch", name, methods), source)
        own = section.model_dump(include={key.partition(".")[0] for key in STITCH_USERS})
        yield here.score(f"stitch_score@{name}", f"stitch/{name}", study, own, reads=files_of(scene))


def _descriptors(here: Workspace) -> Iterator[Order]:
    section = here.profile.stitch
    weights = here.data / "weights/descriptors"
    for name, patches in section.patches.items():
        settings = settings_of(patches, PatchSetSettings)
        cut = call(
            f"{DESCRIPTOR}.patch_run:write_patches",
            Path(patches.path),
            here.data / "patches" / name,
            settings,
            patches.frames,
        )
        yield Order(f"patches@{name}", [cut])
    hardnets = {name: weights / f"hardnet-{name}" for name in section.hardnets}
    for name, hardnet in section.hardnets.items():
        arguments = (Path(hardnet.path), hardnets[name], settings_of(hardnet, HardNetTraining), here.device)
        yield Order(
            f"hardnet_train@{name}", [call(f"{DESCRIPTOR}.hardnet_training:train_hardnet", *arguments)]
        )
    if not section.has_descriptor:  # DVC cannot leave a single stage out.
        yield Order("descriptor_train", empty_folder(weights / "paper", "The profile has no descriptor."))
        nothing = call("tiepoint.lab.studies.study:Study", {}, {}, {})
        yield Order("descriptor_score", here.score("", "descriptors", nothing).calls)
        return
    train = Path(section.descriptor.train)
    test = Path(section.descriptor.test)
    settings = settings_of(section.descriptor, DescriptorTraining)
    training = call(
        f"{DESCRIPTOR}.training:train_descriptor", train, test, weights / "paper", settings, here.device
    )
    yield Order("descriptor_train", [training])
    compared = (weights / "paper", hardnets, test, Path(section.validation), here.device)
    study = call("tiepoint.lab.studies.descriptors:study_descriptors", *compared)
    yield here.score("descriptor_score", "descriptors", study)


def odometry(here: Workspace) -> Iterator[Order]:
    section = here.profile.odometry
    for split in section.networks:
        yield from _trainings(here, split)
    for name, sequence in section.sequences.items():
        command = ("tiepoint.commands.odometry:odometry", sequence.path)
        runs = here.runs("odometry", name, ["default"])
        settings = settings_of(section.geometric, OdometrySettings)
        run = call(*command, runs["default"], settings=settings, **keywords(sequence))
        yield Order(f"odometry@{name}", [run], {"tiepoint.slam.slam": ["default"]}, reads=files_of(sequence))
        repeats: dict[str, list[Path]] = {}
        if name in section.tests:
            split = section.tests[name].split
            trained = here.data / "weights/odometry" / split
            networks = here.data / "odometry" / name / "networks"
            runs |= {each: networks / each for each in (*section.variants, MEAN_MOTION)}
            seeds = _seed_folders(section.networks[split]).values()
            repeats = {variant: [runs[variant] / own for own in seeds] for variant in section.variants}
            options = {"method": "paper", "device": here.device, **keywords(sequence, READING)}
            calls = [
                call(*command, runs[variant] / own, weights=trained / variant / own / WEIGHTS, **options)
                for variant in section.variants
                for own in seeds
            ]
            first = section.variants[0]
            calls.append(
                call(
                    f"{DEEPCA}.mean_motion:write_mean_motion", runs[first], trained / first, runs[MEAN_MOTION]
                )
            )
            yield Order(
                f"odometry_network@{name}", calls, {"tiepoint.slam.slam": ["paper"]}, reads=files_of(sequence)
            )
        study = call("tiepoint.lab.studies.odometry:study_runs", runs, true_poses(sequence.truth), repeats)
        yield here.score(f"odometry_score@{name}", f"odometry/{name}", study, reads=files_of(sequence, True))


def _seed_folders(network: Network) -> dict[int, str]:
    """Where each seed's files lie in a variant's folder. The first one's lie at its top."""
    first = network.training.seed
    return {first: ""} | {seed: f"seed-{seed}" for seed in range(first + 1, first + network.repeats)}


def _trainings(here: Workspace, split: str) -> Iterator[Order]:
    section = here.profile.odometry
    network = section.networks[split]
    folder = here.data / "clips" / split
    clips: dict[str, list] = {"train": [], "validate": []}
    for name, clip in sorted(section.clips.items()):
        if clip.split == split:
            output = folder / clip.use / name
            size = [network.size.width, network.size.height]
            write = call(
                f"{DEEPCA}.clips:write_clip",
                output,
                opened(clip, reads_depth=False),
                true_poses(clip.truth),
                size,
            )
            yield Order(f"odometry_clip@{name}", [write], reads=files_of(clip, with_truth=True))
            clips[clip.use].append(call(f"{DEEPCA}.clips:read_clip", output))
    encoder = folder / "encoder.safetensors" if split in section.encoders else None
    if encoder:
        extract = call(f"{DEEPCA}.flownet:extract_encoder", Path(section.encoders[split]), encoder)
        yield Order(f"odometry_encoder@{split}", [extract])
    trainings = {variant: here.data / "weights/odometry" / split / variant for variant in section.variants}
    for variant, output in trainings.items():
        train = [
            call(
                f"{DEEPCA}.training:train_odometry",
                **clips,
                output=output / own,
                variant=variant,
                settings=settings_of(network.training, OdometryTraining, seed=seed),
                device=here.device,
                checkpoint=here.data / f"checkpoints/{split}-{variant}{own}.safetensors",
                encoder=encoder,
            )
            for seed, own in _seed_folders(network).items()
        ]
        yield Order(f"odometry_train@{split}-{variant}", train)
    study = call("tiepoint.lab.studies.odometry:study_training", trainings)
    yield here.score(f"odometry_curves@{split}", f"odometry-training/{split}", study)
