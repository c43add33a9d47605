"""The demo's way to `register_pairs`."""

from pathlib import Path
from typing import Any

from tiepoint.commands import register


def pair_registrar(method: str, settings: Any, weights: Path | None, device: str) -> dict[str, Any]:
    return {"method": method, "weights": weights, "device": device}


def register_pairs(pairs: Any, options: dict[str, Any], folder: Path, settings: Any) -> None:
    register.register_pairs(pairs, folder, settings=settings, **options)
