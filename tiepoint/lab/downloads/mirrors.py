"""Stand-ins for public addresses: mirrors, local archives and unpacked folders."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from tiepoint.core.errors import TiepointError
from tiepoint.io.text import read_text
from tiepoint.sources.addresses import is_address, without_secrets

MIRRORS = Path("mirrors.yaml")


def read_mirrors(path: Path = MIRRORS) -> dict[str, str]:
    """Starts of addresses, and what to put in their place."""
    try:
        mirrors = (yaml.safe_load(read_text(path)) if path.exists() else None) or {}
    except yaml.YAMLError:  # Its message quotes the line, which may hold a password.
        mirrors = None
    if not isinstance(mirrors, dict) or not all(isinstance(value, str) for value in mirrors.values()):
        raise TiepointError(f"{path}: each line must be `ADDRESS: STAND-IN`")
    return {str(start): stand_in for start, stand_in in mirrors.items()}


def locate(url: str, mirrors: Mapping[str, str]) -> str | Path:
    """Where to get `url`: the longest start that is listed decides."""
    start = max((start for start in mirrors if url.startswith(start)), key=len, default=None)
    if start is None:
        return url
    rest = url.removeprefix(start).lstrip("/")
    found = f"{mirrors[start].rstrip('/')}/{rest}" if rest else mirrors[start]
    if not is_address(found):
        return Path(found).expanduser()
    if not found.lower().startswith(("http://", "https://")):
        raise TiepointError(f"{without_secrets(found)}: a stand-in must be an HTTP(S) address, or a path")
    return found
