import json

import numpy as np
import pytest
import torch

from tiepoint.api import TiepointError, odometry
from tiepoint.datasets.layouts import open_footage
from tiepoint.datasets.truth import find_true_poses
from tiepoint.geometry.poses import from_vector
from tiepoint.odometry.clips import read_clip, write_clip
from tiepoint.odometry.network import ChannelAttention, DeepCaVo
from tiepoint.odometry.odometer import Odometer
from tiepoint.odometry.settings import VARIANTS, FrameSize, OdometryTraining
from tiepoint.odometry.training import train_odometry, true_motions
from tiepoint.weights import load_weights

SMALL = OdometryTraining(channels=4, hidden=32, window=3, optimiser="adam", learning_rate=0.003, epochs=12)


@pytest.fixture(scope="module")
def clip(street, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    write_clip(folder, open_footage(street), find_true_poses(street), (128, 64))
    return read_clip(folder)


@pytest.fixture(scope="module")
def trained(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    for variant in VARIANTS:
        train_odometry([clip], folder / variant, variant, SMALL, "cpu")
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
        for step in from_vector(true_motions([(clip, rows)])[0]):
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
    images = [frame.image for frame in open_footage(street, "0:9").frames()]
    live = Odometer(network)
    assert np.array([live.step(image) for image in images]) == pytest.approx(
        Odometer(network).steps(images), abs=1e-4
    )


def test_the_command_writes_a_pose_for_each_frame_and_drives_forward(trained, street, tmp_path):
    result = odometry(
        street, tmp_path, weights=trained / "deepca/weights.safetensors", frames="10:30", video=True
    )
    poses, timed = np.loadtxt(tmp_path / "poses.txt"), np.loadtxt(tmp_path / "trajectory.txt")
    assert poses[0] == pytest.approx(np.eye(4)[:3].ravel())
    assert timed[:, 0] == pytest.approx(np.arange(10, 30) / 10)
    assert poses[-1, 11] == pytest.approx(19, rel=0.35)
    assert result["scores"]["step_error_m"] < 0.4


def test_weights_of_another_network_are_refused(trained):
    with pytest.raises(TiepointError, match="holds odometry weights, not descriptor weights"):
        load_weights(trained / "deepca/weights.safetensors", "descriptor", dict)
