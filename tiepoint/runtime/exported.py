"""Run networks in onnxruntime. A torch network is exported once, and later runs do not import torch."""

import hashlib
import io
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from platformdirs import user_cache_path

from tiepoint.core.errors import TiepointError, first_line, full_install_for
from tiepoint.runtime.device import check_device
from tiepoint.runtime.threads import core_count

if TYPE_CHECKING:
    import torch
    from onnxruntime import InferenceSession

OPSET = 17
Opened = TypeVar("Opened")

# onnxruntime's wheels report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def open_exported(name: str, key: Sequence[object], export: Callable[[], bytes]) -> "InferenceSession":
    """The network that `export` makes, on the CPU, from the user's cache if it is there.

    `key` is all that the export depends on: the weights and the exporting module as `Path`s of files or
    folders, and shapes and settings as plain values.
    """
    return open_cached(f"{name}.onnx", [*key, Path(__file__)], lambda: _folded(export()), open_session)


def _folded(model: bytes) -> bytes:
    """With the optimisations that suit every processor made once, so that it opens in half the time."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as scratch:
        options.optimized_model_filepath = str(folded := Path(scratch, "folded.onnx"))
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return folded.read_bytes()


def open_cached(
    file_name: str, key: Sequence[object], export: Callable[[], bytes], load: Callable[[Path | bytes], Opened]
) -> Opened:
    """With no cache that can be written, every run exports. `load` raises `TiepointError` for a bad file."""
    name, suffix = file_name.rsplit(".", 1)
    parts = [digest(part) if isinstance(part, Path) else part for part in key]
    folder = Path(os.environ.get("TIEPOINT_CACHE") or user_cache_path("tiepoint"))
    path = folder / f"{name}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:20]}.{suffix}"
    with suppress(TiepointError):  # Missing or damaged.
        return load(path)
    from filelock import FileLock

    export = full_install_for(f"preparing {name}")(export)
    model = None
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            with suppress(TiepointError):  # Another process may have held the lock to export it.
                return load(path)
            if sys.stderr and sys.stderr.isatty():
                print(f"Preparing {name}; later runs skip this.", file=sys.stderr)
            model = export()
            partial = path.with_suffix(".partial")
            try:
                partial.write_bytes(model)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    return load(model or export())


def to_onnx(
    network: "torch.nn.Module",
    inputs: Mapping[str, "torch.Tensor"],
    outputs: Sequence[str],
    free_axes: Mapping[str, Sequence[int]] | None = None,
) -> bytes:
    """Trace `network(*inputs.values())`. `free_axes` gives the inputs' axes whose lengths may vary."""
    import torch

    axes = {name: {axis: f"{name}_{axis}" for axis in free} for name, free in (free_axes or {}).items()}
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The tracing exporter takes seconds where the dynamo one takes a minute, and needs no onnxscript.
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()


def open_session(model: Path | bytes, device: str = "cpu") -> "InferenceSession":
    """With `auto`, on CUDA if onnxruntime is a build for it and can start it."""
    if isinstance(model, Path) and not os.access(model, os.R_OK):
        raise TiepointError(f"{model}: no such file, or no right to read it")
    import onnxruntime

    kind, _, number = check_device(device).partition(":")
    providers: list[Any] = ["CPUExecutionProvider"]
    if kind != "cpu" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()  # pip's CUDA libraries are not on the loader's path.
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": number or "0", "use_tf32": "0"}))
    elif kind == "cuda":
        raise TiepointError(f"device {device}: this onnxruntime has no CUDA; install onnxruntime-gpu")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = _thread_count()
    # Idle threads would otherwise spin on the cores that the rest of the job needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # By its path a model finds weights kept in files beside it, but onnxruntime takes UTF-8 paths only.
    source = model.read_bytes() if isinstance(model, Path) and not str(model).isprintable() else model
    try:
        session = onnxruntime.InferenceSession(source, options, providers, enable_fallback=False)
    except Exception as error:  # onnxruntime's errors share no narrower base class.
        if kind == "auto" and len(providers) > 1:
            return open_session(model)
        name = model if isinstance(model, Path) else "the exported network"
        raise TiepointError(f"{name}: not an ONNX model that can be run ({first_line(error)})") from None
    if kind == "cuda" and "CUDAExecutionProvider" not in session.get_providers():
        raise TiepointError(f"device {device}: onnxruntime could not start CUDA; is cuDNN installed?")
    return session


def _thread_count() -> int:
    """0 leaves it to onnxruntime, which takes every core of the machine, whatever this process is allowed."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(asked)
    return 0 if core_count() == os.cpu_count() else core_count()


def digest(path: Path) -> str:
    """The SHA-256 of a file, or of those in a folder. The hub's cache names its large files by theirs."""
    if path.is_dir():
        files = [(file.name, digest(file)) for file in sorted(path.iterdir()) if file.is_file()]
        return hashlib.sha256(repr(files).encode()).hexdigest()
    stored = path.resolve()
    if stored.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", stored.name):
        return stored.name
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
