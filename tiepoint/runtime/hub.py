"""Pretrained models from the Hugging Face hub, which is contacted only for a model that is not cached."""

import atexit
import json
import os
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path

from tiepoint.core.errors import TiepointError, TransientError, first_line

PINNED = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
}
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
TIMEOUT_S = 30

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def hub_model(name: str) -> Path:
    """The folder of `OWNER/MODEL` or `OWNER/MODEL@REVISION`, for `from_pretrained`. A folder is itself."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import constants

    repository, _, revision = name.partition("@")
    revision = revision or PINNED.get(repository, "main")
    # The cache's layout is documented, and the client that reads it takes a tenth of a second to import.
    stored = Path(constants.HF_HUB_CACHE, "models--" + repository.replace("/", "--"))
    try:
        branch = stored / "refs" / revision
        folder = stored / "snapshots" / (branch.read_text().strip() if branch.is_file() else revision)
        if _is_whole(folder):
            return folder
    except OSError:
        pass
    return _download(repository, revision)


def _is_whole(folder: Path) -> bool:
    """The weights are fetched last, and a file appears only once it is complete."""
    for index in folder.glob("*.index.json"):
        shards = json.loads(index.read_bytes())["weight_map"].values()
        if all((folder / shard).is_file() for shard in shards):
            return True
    return (folder / "config.json").is_file() and any((folder / file).is_file() for file in WEIGHTS)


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
        for pattern in ("*.json", "model*.safetensors", "pytorch_model*.bin"):
            folder = Path(fetch(allow_patterns=pattern))
            if _is_whole(folder):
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
    raise TiepointError(f"{repository}: not a transformers model, for it has no config.json with weights")


def _writable(folder: Path) -> Path:
    """This folder or, for a user with no home, one that lasts as long as the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="tiepoint-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
