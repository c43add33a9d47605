"""Train the patch network on Brown-layout patches, by SGD on softmax cross-entropy."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from tiepoint.core.errors import TiepointError
from tiepoint.evaluation.matches import false_positives_at_95
from tiepoint.features.patch_network import DESCRIBE_BATCH, WEIGHTS_KIND, PatchNetwork
from tiepoint.io.brown import PatchPairs, read_pairs
from tiepoint.io.outputs import atomic_directory, write_json
from tiepoint.lab.training.descriptor.settings import DescriptorTraining
from tiepoint.lab.training.threads import one_thread
from tiepoint.runtime.device import torch_device
from tiepoint.runtime.progress import progress
from tiepoint.runtime.weights import save_weights

TESTS = 10


@one_thread()
def train_descriptor(
    train: Path, test: Path, output: Path, settings: DescriptorTraining, device: str
) -> None:
    """Write `weights.safetensors` and `training.json`. The test pairs are watched, but choose nothing."""
    if train.resolve() == test.resolve():
        raise TiepointError(f"{test}: the test patches must not be the training patches")
    train_set = read_pairs(train, settings.train_pairs, settings.matching_share, settings.seed)
    test_set = read_pairs(test, settings.test_pairs, settings.matching_share, settings.seed)
    torch.manual_seed(settings.seed)
    network = PatchNetwork(**settings.network.model_dump()).to(torch_device(device))
    optimiser = torch.optim.SGD(
        network.parameters(), settings.learning_rate, settings.momentum, weight_decay=settings.weight_decay
    )
    random = np.random.default_rng(settings.seed)
    history = [{"iteration": 0, **_test(network, test_set)}]
    test_after = set(np.linspace(0, settings.iterations, TESTS + 1).round().tolist())
    for iteration in progress(range(1, settings.iterations + 1), "training", unit="batch"):
        loss = functional.cross_entropy(
            *_judge(network, train_set, random.integers(settings.train_pairs, size=settings.batch))
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if iteration in test_after:
            if not loss.isfinite():
                raise TiepointError(f"training diverged by iteration {iteration}: lower learning_rate")
            history.append({"iteration": iteration, **_test(network, test_set)})

    with atomic_directory(output) as folder:
        save_weights(folder / "weights.safetensors", network, WEIGHTS_KIND, settings.network.model_dump())
        about = {"train": train.name, "test": test.name, "settings": settings.model_dump()}
        write_json(folder / "training.json", {"about": about, "history": history})


def _judge(network: PatchNetwork, data: PatchPairs, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits and labels of some pairs."""
    device = network.score.weight.device
    first, second = torch.from_numpy(data.patches[data.pairs[rows].T]).to(device)
    return network(first, second), torch.from_numpy(data.matching[rows]).long().to(device)


@torch.inference_mode()
def _test(network: PatchNetwork, data: PatchPairs) -> dict[str, float]:
    """The classifier's error, and that of the descriptors under the distance that matching uses."""
    wrong = 0
    for rows in np.array_split(np.arange(len(data.pairs)), len(data.pairs) // DESCRIBE_BATCH + 1):
        logits, labels = _judge(network, data, rows)
        wrong += int((logits.argmax(dim=1) != labels).sum())
    first, second = network.describe(data.patches)[data.pairs.T]
    return {
        "test_error": wrong / len(data.pairs),
        "false_positives_at_95": false_positives_at_95(np.linalg.norm(first - second, axis=1), data.matching),
    }
