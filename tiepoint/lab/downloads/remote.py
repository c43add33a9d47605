"""A file on a web server, read through fsspec as if it were on disk."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import aiohttp
from fsspec.implementations.http import HTTPFileSystem

from tiepoint.core.errors import TiepointError, TransientError

BLOCK = 1 << 23
BUSY = (408, 429, 500, 502, 503, 504)
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)", re.IGNORECASE)


@dataclass(frozen=True)
class RemoteFile:
    """`content` can seek only if the server `has_ranges`. `version` changes when the file does."""

    content: IO[bytes]
    size: int | None
    has_ranges: bool
    version: str


@contextmanager
def open_remote(url: str) -> Iterator[RemoteFile]:
    """No error holds the address, in which a password may stand."""
    options = {"trust_env": True, "timeout": aiohttp.ClientTimeout(sock_connect=60, sock_read=60)}
    server = HTTPFileSystem(client_kwargs=options, headers={"Accept-Encoding": "identity"})
    try:
        size, version = _describe(server, url)
        with server.open(url, size=size, cache_type="none") as start:
            if WEB_PAGE.match(start.read(512)):
                raise TiepointError("the server sent a web page in place of the file")
        has_ranges = _has_ranges(server, url, size)
        with server.open(url, block_size=BLOCK * has_ranges, size=size, cache_type="readahead") as content:
            yield RemoteFile(content, size, has_ranges, version)
        if _describe(server, url) != (size, version):
            raise TransientError("the file changed on the server")
    except (aiohttp.ClientError, TimeoutError, FileNotFoundError) as error:
        cause = error.__cause__ or error  # fsspec calls whatever fails at first "not found".
        status = getattr(cause, "status", 404 if isinstance(cause, FileNotFoundError) else None)
        fault = TransientError if status in (None, *BUSY) else TiepointError
        raise fault(f"HTTP {status}" if status else type(cause).__name__) from None


def _describe(server: HTTPFileSystem, url: str) -> tuple[int | None, str]:
    info = server.info(url)
    return info["size"], f"{info['size']} {info.get('Last-Modified') or info.get('ETag')}"


def _has_ranges(server: HTTPFileSystem, url: str, size: int | None) -> bool:
    try:
        with server.open(url, size=size, cache_type="none") as content:
            content.seek((size or 2) - 1)
            return bool(content.read(1))
    except ValueError:
        return False
