"""Build a Darknet network in torch from its cfg, and fill it from its weights."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.runtime.device import half_precision

ACTIVATIONS = {"linear": nn.Identity(), "leaky": nn.LeakyReLU(0.1), "relu": nn.ReLU(), "mish": nn.Mish()}
BATCH_NORM_EPSILON = 1e-5
Section = dict[str, str]


class Darknet(nn.Module):
    def __init__(self, cfg: Path, weights: Path) -> None:
        super().__init__()
        stream = _WeightStream(weights)
        try:
            net, *self._sections = _read_sections(cfg)
            self.size = int(net["width"]), int(net["height"])
            self.classes = int(next(s for s in self._sections if s["type"] == "yolo")["classes"])
            self.layers = nn.ModuleList()
            channels: list[int] = []
            for section in self._sections:
                layer, width = _build(section, channels, stream)
                self.layers.append(layer)
                channels.append(width)
        except (KeyError, ValueError, IndexError, StopIteration) as error:
            raise TiepointError(
                f"{cfg}: not a YOLOv3 cfg that tiepoint can run ({first_line(error)})"
            ) from None
        stream.check_used_up()
        self._reused = {source for index, s in enumerate(self._sections) for source in _sources(s, index)}

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """RGB in 0..1 (B, 3, H, W) to corners in 0..1 (B, N, 4) and class scores (B, N, C)."""
        kept: dict[int, Tensor] = {}
        heads = []
        maps = images
        for index, (section, layer) in enumerate(zip(self._sections, self.layers, strict=True)):
            others = [kept[source] for source in _sources(section, index)]
            if section["type"] == "route":
                maps = torch.cat(others, dim=1)
            elif section["type"] == "shortcut":
                maps = maps + others[0]
            elif section["type"] == "yolo":
                heads.append(_decode(maps.float(), section, images.shape[2:]))
            with half_precision(images.device):
                maps = layer(maps)
            if index in self._reused:
                kept[index] = maps
        return torch.cat([boxes for boxes, _ in heads], 1), torch.cat([scores for _, scores in heads], 1)


class _WeightStream:
    def __init__(self, path: Path) -> None:
        self._path = path
        words = np.fromfile(path, "<f4")
        # Three version numbers, then the count of images seen: 64 bits wide since version 0.2.
        major, minor = words[:2].view("<i4").tolist() if len(words) > 5 else (0, 0)
        self._values = words[5 if (major, minor) >= (0, 2) else 4 :]

    def take(self, *shape: int) -> Tensor:
        count = int(np.prod(shape))
        if count > len(self._values):
            raise TiepointError(f"{self._path}: too short for its cfg")
        values = self._values[:count]
        self._values = self._values[count:]
        return torch.tensor(values).reshape(shape)

    def check_used_up(self) -> None:
        if len(self._values):
            raise TiepointError(f"{self._path}: too long for its cfg")


class _MaxPool(nn.Module):
    """Darknet pads by size - 1 in all, the odd pixel going to the right and below."""

    def __init__(self, size: int, stride: int) -> None:
        super().__init__()
        self.size = size
        self.stride = stride

    def forward(self, maps: Tensor) -> Tensor:
        padded = functional.pad(maps, [(self.size - 1) // 2, self.size // 2] * 2, value=-torch.inf)
        return functional.max_pool2d(padded, self.size, self.stride)


def _read_sections(path: Path) -> list[Section]:
    sections: list[Section] = []
    for raw in path.read_text("utf-8-sig", "replace").lower().splitlines():
        line = raw.partition("#")[0].strip()
        if line.startswith("["):
            sections.append({"type": line.strip("[] ")})
        elif sections and "=" in line and not line.startswith(";"):
            key, _, value = line.partition("=")
            sections[-1][key.strip()] = value.strip()
    return sections


def _sources(section: Section, index: int) -> list[int]:
    """The earlier layers that a route or shortcut reads."""
    listed = section.get("layers") or section.get("from")
    return [n if n >= 0 else index + n for n in map(int, listed.split(","))] if listed else []


def _build(section: Section, channels: list[int], stream: _WeightStream) -> tuple[nn.Module, int]:
    """A layer and its number of output channels."""
    kind = section["type"]
    incoming = channels[-1] if channels else 3
    if kind == "convolutional":
        activation = ACTIVATIONS[section["activation"]]
        return nn.Sequential(_convolution(section, incoming, stream), activation), int(section["filters"])
    if kind == "route" and "groups" not in section:
        return nn.Identity(), sum(channels[source] for source in _sources(section, len(channels)))
    if kind == "shortcut":
        return ACTIVATIONS[section.get("activation", "linear")], incoming
    if kind == "maxpool":
        return _MaxPool(int(section["size"]), int(section["stride"])), incoming
    if kind == "upsample":
        return nn.Upsample(scale_factor=int(section["stride"])), incoming
    if kind in ("dropout", "yolo") and section.get("new_coords", "0") == "0":
        return nn.Identity(), incoming
    raise ValueError(f"layer {len(channels)}, [{kind}], is not supported")


def _convolution(section: Section, incoming: int, stream: _WeightStream) -> nn.Conv2d:
    """With its batch normalisation folded in."""
    filters = int(section["filters"])
    size = int(section["size"])
    groups = int(section.get("groups", 1))
    padding = size // 2 if int(section.get("pad", 0)) else int(section.get("padding", 0))
    layer = nn.Conv2d(incoming, filters, size, int(section.get("stride", 1)), padding, groups=groups)
    bias = stream.take(filters)
    gain = torch.ones(filters)
    if int(section.get("batch_normalize", 0)):
        scale, mean, variance = stream.take(3, filters)
        gain = scale / (variance + BATCH_NORM_EPSILON).sqrt()
        bias = bias - mean * gain
    kernel = stream.take(*layer.weight.shape) * gain[:, None, None, None]
    layer.load_state_dict({"weight": kernel, "bias": bias})
    return layer


def _decode(maps: Tensor, section: Section, input_shape: torch.Size) -> tuple[Tensor, Tensor]:
    """A head's boxes and scores. Each class has its own sigmoid, so a box may carry several labels."""
    anchors = maps.new_tensor([float(n) for n in section["anchors"].split(",")]).view(-1, 2)
    anchors = anchors[[int(n) for n in section["mask"].split(",")]]
    batch, _, rows, columns = maps.shape
    raw = maps.reshape(batch, len(anchors), -1, rows, columns).permute(0, 3, 4, 1, 2)
    cells = maps.new_tensor(np.indices((rows, columns))[::-1].copy()).permute(1, 2, 0)[:, :, None]
    stretch = float(section.get("scale_x_y", 1))
    centres = ((raw[..., :2].sigmoid() - 0.5) * stretch + 0.5 + cells) / maps.new_tensor([columns, rows])
    halves = raw[..., 2:4].exp() * anchors / maps.new_tensor(input_shape[::-1]) / 2
    scores = raw[..., 4:5].sigmoid() * raw[..., 5:].sigmoid()
    return torch.cat([centres - halves, centres + halves], -1).flatten(1, 3), scores.flatten(1, 3)
