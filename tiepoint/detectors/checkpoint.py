"""What a Hugging Face detector's folder says of it, read without transformers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.detectors.coco import coco_name
from tiepoint.runtime.hub import hub_model


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path
    config: dict[str, Any]
    processor: dict[str, Any]

    @classmethod
    def open(cls, model: str) -> Self:
        folder = hub_model(model)
        name = folder.resolve().name if Path(model).is_dir() else model
        return cls(name, folder, _read(folder / "config.json"), _read(folder / "preprocessor_config.json"))

    @property
    def classes(self) -> list[str]:
        return [self.label(int(number)) for number in self.config.get("id2label") or range(2)]

    @property
    def sure_score(self) -> float:
        """DETR's softmax gives most of its false boxes over a half."""
        return 0.9 if self.config.get("model_type") == "detr" else 0.5

    def label(self, number: int) -> str:
        return coco_name(self.config.get("id2label", {}).get(str(number), f"label_{number}"))


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise TiepointError(f"{file}: not a JSON object ({first_line(error)})") from None
