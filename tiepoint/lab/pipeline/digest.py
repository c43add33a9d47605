"""The content of a file or a folder, as one number."""

import hashlib
from pathlib import Path


def content_digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
        with file.open("rb") as content:
            digest.update(bytes(file.relative_to(path)) + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def write_digest(path: Path, output: Path) -> None:
    """A stage for each method cannot name its sequence's path in dvc.yaml, so it depends on this file."""
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(content_digest(path) + "\n")
