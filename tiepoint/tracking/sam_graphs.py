"""SAM 2.1's video model (Ravi and others, 2024) cut into four steps of fixed shapes, for small crops."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.runtime.exported import to_onnx

MEAN = (123.675, 116.28, 103.53)
SPREAD = (58.395, 57.12, 57.375)
POINTER_PARTS = 4  # An object pointer enters the memory as this many tokens.


class _Step(nn.Module):
    """`inputs` are examples of what `forward` takes, by name."""

    outputs: tuple[str, ...] = ("masks", "quality", "pointers", "presence")

    def __init__(self, sam: Any, memories: int) -> None:
        super().__init__()
        self.sam = sam
        self.memories = memories
        self.side = sam.config.image_size
        self.cells = self.side // 16

    def features(self) -> dict[str, Tensor]:
        shapes = {"fine": (32, 4 * self.cells), "middle": (64, 2 * self.cells), "coarse": (256, self.cells)}
        return {name: torch.zeros(1, depth, side, side) for name, (depth, side) in shapes.items()}

    def decode(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, xy: Tensor, kinds: Tensor, several: bool = True
    ) -> Any:
        """Three masks' logits, their expected overlaps and pointers, and the logit of presence."""
        sparse, dense = self.sam.prompt_encoder(xy[None, None], kinds[None, None], None, None)
        places = self.sam.get_image_wide_positional_embeddings()
        masks, quality, tokens, presence = self.sam.mask_decoder(
            coarse, places, sparse, dense, several, [fine, middle]
        )
        return masks[0, 0], quality[0, 0], self.sam.object_pointer_proj(tokens[0, 0]), presence.flatten()


class Encode(_Step):
    outputs: tuple[str, ...] = ("fine", "middle", "coarse")

    def inputs(self) -> dict[str, Tensor]:
        return {"image": torch.zeros(self.side, self.side, 3)}

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        pixels = ((image - image.new_tensor(MEAN)) / image.new_tensor(SPREAD)).permute(2, 0, 1)[None]
        fine, middle, coarse = self.sam.vision_encoder(pixels, return_dict=True).fpn_hidden_states
        return self.sam.mask_decoder.conv_s0(fine), self.sam.mask_decoder.conv_s1(middle), coarse


class Prompt(_Step):
    """Its first mask is the one that SAM was trained to give for a box."""

    def inputs(self) -> dict[str, Tensor]:
        return self.features() | {"xy": torch.zeros(2, 2), "kinds": torch.tensor([2, 3])}

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor, xy: Tensor, kinds: Tensor) -> Any:
        coarse = coarse + self.sam.no_memory_embedding.view(1, -1, 1, 1)
        *single, presence = self.decode(fine, middle, coarse, xy, kinds, several=False)
        *several, _ = self.decode(fine, middle, coarse, xy, kinds)
        return *map(torch.cat, zip(single, several, strict=True)), presence


class Propagate(_Step):
    """The first memory is the prompted frame's, and the others are the latest, the newest first."""

    def inputs(self) -> dict[str, Tensor]:
        memory = torch.zeros(self.memories, self.cells**2, 64)
        return self.features() | {"memory": memory, "past": torch.zeros(self.memories, 256)}

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor, memory: Tensor, past: Tensor) -> Any:
        sam = self.sam
        shape = (1, 1, self.cells, self.cells)
        here, there = (
            _tokens(part.position_encoding(shape, coarse.device, coarse.dtype))
            for part in (sam.vision_encoder.neck, sam.memory_encoder)
        )
        when = sam.memory_temporal_positional_encoding[[-1, *range(self.memories - 1)]]
        ages = torch.tensor([self.memories, *range(1, self.memories)], device=coarse.device)
        waves = transformers.models.sam2_video.modeling_sam2_video.get_1d_sine_pe(
            ages / (sam.config.max_object_pointers_in_encoder - 1), 256
        )
        pointer_times = sam.temporal_positional_encoding_projection_layer(waves)[:, None]
        places = [there + when, pointer_times.expand(-1, POINTER_PARTS, -1)]
        attended = sam.memory_attention(
            _tokens(coarse),
            torch.cat([part.reshape(-1, 1, 64) for part in (memory, past)]),
            here,
            torch.cat([part.reshape(-1, 1, 64) for part in places]),
            self.memories * POINTER_PARTS,
        )
        coarse = attended.reshape(self.cells**2, -1).T.reshape(1, -1, self.cells, self.cells)
        no_point = torch.tensor([-1], device=coarse.device)
        return self.decode(fine, middle, coarse, coarse.new_zeros(1, 2), no_point)


class Remember(_Step):
    outputs = ("memory",)

    def inputs(self) -> dict[str, Tensor]:
        return {"coarse": self.features()["coarse"], "mask": torch.zeros(self.side, self.side)}

    def forward(self, coarse: Tensor, mask: Tensor) -> tuple[Tensor]:
        config = self.sam.config
        mask = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        return (_tokens(self.sam.memory_encoder(coarse, mask[None, None])[0])[:, 0],)


STEPS: dict[str, Any] = {
    "encode": Encode,
    "prompt": Prompt,
    "propagate": Propagate,
    "remember": Remember,
}


def _tokens(planes: Tensor) -> Tensor:
    """(1, C, H, W) as (H W, 1, C)."""
    return planes.flatten(2).permute(2, 0, 1)


@cache
def load(folder: Path, side: int) -> Any:
    """The same weights serve a smaller image, once every size in the configuration agrees."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.Sam2VideoConfig.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = side
        config.vision_config.backbone_config.image_size = [side, side]
        config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [side // 16] * 2
        return transformers.Sam2VideoModel.from_pretrained(folder, config=config).eval()
    except (OSError, ValueError, RuntimeError) as error:
        raise TiepointError(f"{folder}: not a SAM 2 video model ({first_line(error)})") from None


def for_tracing(name: str, folder: Path, side: int, memories: int) -> tuple[nn.Module, list[Tensor]]:
    step = STEPS[name](load(folder, side), memories)
    return step, list(step.inputs().values())


def export(name: str, folder: Path, side: int, memories: int) -> bytes:
    """With 7-bit weights in the linear layers, which processors without VNNI multiply without overflow."""
    import logging

    from onnxruntime.quantization import quantize_dynamic

    step = STEPS[name](load(folder, side), memories).cpu()
    with tempfile.TemporaryDirectory() as scratch:
        whole, small = (Path(scratch, file) for file in ("whole.onnx", "small.onnx"))
        whole.write_bytes(to_onnx(step, step.inputs(), step.outputs))
        logging.disable(logging.WARNING)  # It advises on the root logger.
        try:
            quantize_dynamic(whole, small, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        return small.read_bytes()
