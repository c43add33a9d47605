"""Train the default descriptor on the hardest negatives in each batch."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tiepoint.core.errors import TiepointError
from tiepoint.features.hardnet_network import WEIGHTS_KIND, HardNet
from tiepoint.io.brown import read_points
from tiepoint.io.outputs import atomic_directory, write_json
from tiepoint.lab.training.descriptor.settings import HardNetTraining
from tiepoint.lab.training.threads import one_thread
from tiepoint.runtime.device import torch_device
from tiepoint.runtime.progress import progress
from tiepoint.runtime.weights import save_weights

MARGIN = 1.0
RECORDS = 20


def train_hardnet(train: Path, output: Path, settings: HardNetTraining, device: str) -> None:
    """Write `weights.safetensors` and `training.json`. `train` is in Brown's layout."""
    patches, points = read_points(train)
    network, losses = fit_hardnet(patches, points, settings, torch_device(device))
    history = [float(part.mean()) for part in np.array_split(losses, min(RECORDS, len(losses)))]
    with atomic_directory(output) as folder:
        save_weights(folder / "weights.safetensors", network, WEIGHTS_KIND, {"channels": settings.channels})
        about = {"train": train.name, "settings": settings.model_dump()}
        write_json(folder / "training.json", {"about": about, "losses": history})


@one_thread()
def fit_hardnet(
    patches: np.ndarray, points: np.ndarray, settings: HardNetTraining, device: torch.device
) -> tuple[HardNet, np.ndarray]:
    """The network, and each iteration's loss. A point's patches lie in a row."""
    _, starts, counts = np.unique(points, return_index=True, return_counts=True)
    starts = starts[counts > 1]
    counts = counts[counts > 1]
    if len(starts) < settings.batch:
        raise TiepointError(f"a batch needs {settings.batch} points seen twice, but there are {len(starts)}")
    torch.manual_seed(settings.seed)
    network = HardNet(list(settings.channels)).to(device)
    stored = torch.from_numpy(patches).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, settings.iterations)
    random = np.random.default_rng(settings.seed)
    losses = []
    for _ in progress(range(settings.iterations), "training", unit="batch"):
        chosen = random.choice(len(starts), settings.batch, replace=False)
        first = random.integers(counts[chosen])
        second = (first + random.integers(1, counts[chosen])) % counts[chosen]
        batch = stored[np.concatenate([starts[chosen] + first, starts[chosen] + second])]
        # Mirrored about the keypoint's direction, a patch is one that the detector could have cut.
        loss = hardest_negative_loss(*network(batch.flip(1) if random.random() < 0.5 else batch).chunk(2))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.detach())
    return network.eval(), torch.stack(losses).cpu().numpy()


def hardest_negative_loss(first: Tensor, second: Tensor) -> Tensor:
    """Row i of each matches. It must be nearer by a margin than the nearest other vector to either."""
    distances = (2 - 2 * first @ second.T).clamp(min=1e-6).sqrt()
    others = distances + 10 * torch.eye(len(first), device=first.device)
    return (MARGIN + distances.diagonal() - torch.minimum(others.amin(0), others.amin(1))).relu().mean()
