"""Match descriptors of unit length by matrix products, on any torch device."""

import numpy as np
import torch

BLOCK = 4096


@torch.inference_mode()
def match_units(first: np.ndarray, second: np.ndarray, device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """Pairs (M, 2) that are each other's nearest, and Lowe's ratio of each."""
    if not len(first) or len(second) < 2:
        return np.empty((0, 2), int), np.empty(0)
    own, other = torch.from_numpy(first).to(device), torch.from_numpy(second).to(device)
    tops, best_of_other = [], torch.full((len(other),), -2.0, device=device)
    for block in own.split(BLOCK):
        likeness = block @ other.T
        tops.append(likeness.topk(2))
        best_of_other = torch.maximum(best_of_other, likeness.amax(0))
    values, nearest = (torch.cat(parts) for parts in zip(*tops, strict=True))
    rows = (values[:, 0] >= best_of_other[nearest[:, 0]]).nonzero()[:, 0]
    distances = (2 - 2 * values[rows]).clamp(min=1e-6).sqrt().cpu().numpy()
    return torch.stack([rows, nearest[rows, 0]], 1).cpu().numpy(), distances[:, 0] / distances[:, 1]
