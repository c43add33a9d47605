import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from tiepoint.api import TiepointError, odometry
from tiepoint.core.camera import Camera
from tiepoint.core.poses import from_vector
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import Panel, photo, render
from tiepoint.lab.training.deepca import training
from tiepoint.lab.training.deepca.batches import augmented_batch, list_windows, plain_batch
from tiepoint.lab.training.deepca.clips import TrainingClip, read_clip, write_clip
from tiepoint.lab.training.deepca.flownet import extract_encoder, load_encoder
from tiepoint.lab.training.deepca.pretraining import pretrain_encoder, teacher_flow
from tiepoint.lab.training.deepca.training import new_optimiser, train_epoch, train_odometry
from tiepoint.lab.training.descriptor.patch_run import write_patches
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, PatchSetSettings
from tiepoint.lab.training.descriptor.training import train_descriptor
from tiepoint.papers.deepca.network import ChannelAttention, DeepCaVo
from tiepoint.papers.deepca.odometer import Odometer
from tiepoint.papers.deepca.settings import (
    VARIANTS,
    Augmentation,
    FlowPretraining,
    FrameSize,
    OdometryTraining,
)
from tiepoint.runtime.weights import load_weights
from tiepoint.sources.factory import open_source

SMALL = OdometryTraining(channels=4, hidden=32, window=3, optimiser="adam", learning_rate=0.003, epochs=12)


@pytest.fixture(scope="module")
def clip(street, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    write_clip(folder, open_source(street), find_true_poses(street), (128, 64))
    return read_clip(folder)


@pytest.fixture(scope="module")
def trained(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    for variant in VARIANTS:
        # The tests measure deepca. Trained for this long, it ends far from their bounds under any seed.
        settings = SMALL.changed(learning_rate=0.002, epochs=50) if variant == "deepca" else SMALL
        train_odometry([clip], [clip], folder / variant, variant, settings, "cpu")
    return folder


def test_the_default_network_has_the_papers_shapes():
    with torch.device("meta"):
        shape = OdometryTraining().model_dump(include={"channels", "hidden", "window"})
        network = DeepCaVo(**FrameSize().model_dump(), **shape, attention=True)
        assert network.encoder(torch.empty(1, 6, 384, 1280)).shape == (1, 1024, 3, 10)
    assert sum(isinstance(layer, torch.nn.Conv2d) for layer in network.modules()) == 10
    assert (network.lstm.input_size, network.lstm.num_layers, network.pose.out_features) == (30720, 1, 6)


def test_labels_chain_into_the_true_path_in_both_directions(clip):
    for rows in (np.arange(20, 26), np.arange(25, 19, -1)):
        pose = clip.world_from_camera[rows[0]]
        for step in from_vector(plain_batch([(clip, rows)], "cpu").motions[0]):
            pose = pose @ step
        assert pose == pytest.approx(clip.world_from_camera[rows[-1]], abs=1e-6)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_learns(trained, variant):
    first, *_, last = json.loads((trained / variant / "training.json").read_text())["history"]
    network = load_weights(
        trained / variant / "weights.safetensors", "odometry", lambda shape: DeepCaVo(**shape)
    )
    assert last["loss"] < 0.8 * first["loss"]
    assert isinstance(network.attention, ChannelAttention) == (variant != "cnn-lstm")


def test_frame_by_frame_and_in_batches_give_one_trajectory(trained, street):
    network = load_weights(
        trained / "deepca/weights.safetensors", "odometry", lambda shape: DeepCaVo(**shape)
    )
    images = [frame.image for frame in open_source(street, frames="0:9")]
    live = Odometer(network)
    assert np.array([live.step(image) for image in images]) == pytest.approx(
        Odometer(network).steps(images), abs=1e-4
    )


def test_the_command_writes_a_pose_for_each_frame_and_drives_forward(trained, street, tmp_path):
    result = odometry(
        street,
        tmp_path,
        method="paper",
        weights=trained / "deepca/weights.safetensors",
        frames="10:30",
        video=True,
    )
    poses, timed = np.loadtxt(tmp_path / "poses.txt"), np.loadtxt(tmp_path / "trajectory.txt")
    assert poses[0] == pytest.approx(np.eye(4)[:3].ravel())
    assert timed[:, 0] == pytest.approx(np.arange(10, 30) / 10)
    assert poses[-1, 11] == pytest.approx(19, rel=0.35)
    assert result["scores"]["step_error_m"] < 0.4


def test_both_trainings_give_the_same_bytes_on_any_number_of_threads(clip, tmp_path):
    for name, image in (("train", "camera"), ("test", "gravel")):
        write_image(tmp_path / f"photos/{name}/0.png", photo(image))
        patches = PatchSetSettings(views=1, keypoints=200, pairs=200)
        write_patches(tmp_path / "photos" / name, tmp_path / name, patches)
    descriptor = DescriptorTraining(train_pairs=100, test_pairs=20, iterations=3, batch=32)
    descriptor = descriptor.changed(network={"channels": (8, 16, 32)})
    before = torch.get_num_threads()
    for threads in (1, 3):
        torch.set_num_threads(threads)
        folder = tmp_path / str(threads)
        train_odometry([clip], [clip], folder / "odometry", "deepca", SMALL.changed(epochs=1), "cpu")
        train_descriptor(tmp_path / "train", tmp_path / "test", folder / "descriptor", descriptor, "cpu")
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    for file in ("odometry/weights.safetensors", "descriptor/weights.safetensors"):
        assert (tmp_path / "1" / file).read_bytes() == (tmp_path / "3" / file).read_bytes()


def test_weights_of_another_network_are_refused(trained):
    with pytest.raises(TiepointError, match="holds odometry weights, not descriptor weights"):
        load_weights(trained / "deepca/weights.safetensors", "descriptor", dict)


def test_the_full_size_network_takes_a_training_step(clip):
    settings = OdometryTraining(window=1, batch=1)
    large = replace(
        clip,
        images=np.stack([np.resize(image, (384, 1280, 3)) for image in clip.images[:2]]),
        frames=np.arange(2),
    )
    network = training.new_network(large, "deepca", settings)
    before = network.encoder.get_parameter("conv1.0.weight").clone()
    assert np.isfinite(
        train_epoch(
            network, new_optimiser(network, settings), list_windows([large], 1), "deepca", settings, 1
        )
    )
    assert not torch.equal(network.encoder.get_parameter("conv1.0.weight"), before)


def test_an_augmented_frame_is_what_a_camera_at_its_label_would_see():
    camera, poses = (
        Camera(fx=120, fy=120, cx=60, cy=36),
        from_vector(np.arange(7)[:, None] * [0.1, 0, 0.2, 0, 0.02, 0]),
    )
    worlds = [
        [Panel(photo("coffee")[::12, ::12], (-6 * way, -4, 7), (12 * way, 0, 1), (0, 8, 0))]
        for way in (1, -1)
    ]
    clip = TrainingClip(
        "wall",
        np.stack([render(worlds[0], camera, p, (128, 64))[0] for p in poses]),
        np.arange(7),
        poses,
        camera,
    )
    batch = augmented_batch(
        list_windows([clip], 2) * 4, Augmentation(turn_deg=(3, 3, 3)), np.random.default_rng(0), "cpu"
    )
    mirrored = []
    for frames, labels in zip(batch.frames.numpy(), batch.world_from_camera, strict=True):
        seen = [np.stack([render(world, camera, pose, (128, 64))[0] for pose in labels]) for world in worlds]
        errors = [np.abs(frames - each)[:, 18:-18, 25:-25].mean() for each in seen]
        assert min(errors) < 3
        mirrored.append(errors[1] < errors[0])
    assert 0 < sum(mirrored) < len(mirrored)
    assert np.ptp(np.linalg.norm(batch.motions[..., :3], axis=2)) > 0.2, "some windows skip frames"


def test_a_killed_training_resumes_to_the_same_bytes(clip, tmp_path, monkeypatch):
    settings, checkpoint, epochs = SMALL.changed(epochs=4), tmp_path / "checkpoint.safetensors", []
    train_odometry([clip], [clip], tmp_path / "whole", "deepca", settings, "cpu")

    def dies_once(*arguments):
        epochs.append(arguments[-1])
        if epochs == [1, 2, 3]:
            raise KeyboardInterrupt
        return train_epoch(*arguments)

    monkeypatch.setattr(training, "train_epoch", dies_once)
    with pytest.raises(KeyboardInterrupt):
        train_odometry([clip], [clip], tmp_path / "resumed", "deepca", settings, "cpu", checkpoint=checkpoint)
    stale = checkpoint.read_bytes()
    train_odometry([clip], [clip], tmp_path / "resumed", "deepca", settings, "cpu", checkpoint=checkpoint)
    assert epochs == [1, 2, 3, 3, 4]
    for file in ("weights.safetensors", "training.json"):
        assert (tmp_path / "resumed" / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()

    checkpoint.write_bytes(stale)
    train_odometry(
        [clip], [clip], tmp_path / "other", "deepca", settings.changed(beta=5), "cpu", checkpoint=checkpoint
    )
    assert epochs[5:] == [1, 2, 3, 4]


def test_the_teacher_gives_the_flow_from_the_first_frame_to_the_second(clip):
    image = clip.images[0]
    flow = teacher_flow(torch.from_numpy(np.stack([image[3:, 5:], image[:-3, :-5]])[None]))
    assert flow.shape == (1, 2, 8, 16)
    assert flow.flatten(2).median(dim=2).values[0].tolist() == pytest.approx([5, 3], abs=0.2)


def test_pretraining_learns_flow_and_gives_an_encoder_that_fits(clip, tmp_path):
    errors_px = pretrain_encoder([clip], tmp_path / "encoder", 4, FlowPretraining(steps=300, batch=8), "cpu")
    assert np.mean(errors_px[-30:]) < 0.8 * np.mean(errors_px[:30])
    network = training.new_network(clip, "deepca", SMALL)
    before = network.encoder.get_parameter("conv6_1.0.weight").clone()
    load_encoder(network, tmp_path / "encoder")
    assert not torch.allclose(network.encoder.get_parameter("conv6_1.0.weight"), before)


def test_the_encoder_starts_from_a_flownet_checkpoint(clip, tmp_path):
    encoder = training.new_network(clip, "deepca", SMALL.changed(seed=7)).encoder.state_dict()
    torch.save(
        {"epoch": 9, "state_dict": encoder | {"deconv5.0.weight": torch.ones(1)}}, tmp_path / "flownets.pth"
    )
    extract_encoder(tmp_path / "flownets.pth", tmp_path / "encoder.safetensors")
    still = SMALL.changed(epochs=1, learning_rate=1e-9)
    train_odometry([clip], [clip], tmp_path, "deepca", still, "cpu", encoder=tmp_path / "encoder.safetensors")
    network = load_weights(tmp_path / "weights.safetensors", "odometry", lambda shape: DeepCaVo(**shape))
    torch.testing.assert_close(network.encoder.state_dict(), encoder)
    torch.save({"conv1.0.weight": torch.ones(1)}, tmp_path / "other.pth")
    with pytest.raises(TiepointError, match="give a FlowNet-S"):
        extract_encoder(tmp_path / "other.pth", tmp_path / "encoder.safetensors")
