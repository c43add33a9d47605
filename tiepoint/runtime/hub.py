"""Pretrained models from the Hugging Face hub, which is contacted only for a model that is not cached."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from tiepoint.core.errors import TiepointError, TransientError, first_line, full_install_for

PINNED = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
}
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
TIMEOUT_S = 30

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@full_install_for("a model from the hub")
def hub_model(name: str) -> Path:
    """The folder of `OWNER/MODEL` or `OWNER/MODEL@REVISION`, for `from_pretrained`. A folder is itself."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    revision = revision or PINNED.get(repository, "main")
    for weights in WEIGHTS:
        with suppress(OSError, ValueError):  # Not cached, cached in part, or no repository's name.
            folder = Path(
                snapshot_download(
                    repository, revision=revision, allow_patterns=["*.json", weights], local_files_only=True
                )
            )
            if _is_whole(folder, weights):
                return folder
    return _download(repository, revision)


def _is_whole(folder: Path, weights: str) -> bool:
    """The client checks a snapshot against the hub's list of files, but only where it has kept that list."""
    return all(any(folder.glob(pattern)) for pattern in ("config.json", "*processor_config.json", weights))


@cache
def _download(repository: str, revision: str) -> Path:
    from huggingface_hub import constants, errors, get_token, model_info, snapshot_download
    from tqdm import tqdm

    class TerminalBar(tqdm):
        def __init__(self, *items: object, **options: object) -> None:
            options.pop("name", None)
            super().__init__(*items, **options | {"disable": None, "leave": False})

    # The caller may have imported the client before the variable was set.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    store = _writable(Path(constants.HF_HUB_CACHE))
    try:
        token = get_token() or False
    except OSError:  # A home that cannot be read.
        token = False
    fetch = partial(
        snapshot_download, repository, revision=revision, token=token, cache_dir=store, tqdm_class=TerminalBar
    )
    try:
        # This fails at once with no network, where a download would retry for over a minute.
        model_info(repository, revision=revision, token=token, timeout=TIMEOUT_S)
        for weights in WEIGHTS:
            folder = Path(fetch(allow_patterns=["*.json", weights]))
            if _is_whole(folder, weights):
                return folder
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError):
        raise TiepointError(
            f"{repository}: no such file or folder, and the Hugging Face hub has no such model at {revision} "
            "(a private or gated one needs HF_TOKEN)"
        ) from None
    except Exception as error:  # The client lets its HTTP library's errors through.
        cause = first_line(error.__cause__ or error)
        raise TransientError(
            f"{repository}: not downloaded yet, and fetching it from the Hugging Face hub failed ({cause}); "
            "connect to the network once, or give the model's folder"
        ) from None
    raise TiepointError(f"{repository}: not a transformers model for images, with its configs and weights")


def _writable(folder: Path) -> Path:
    """This folder or, for a user with no home, one that lasts as long as the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="tiepoint-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
