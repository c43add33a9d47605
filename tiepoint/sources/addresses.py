"""Addresses of cameras and mirrors, which often hold passwords."""

import os
import re

from tiepoint.core.errors import TiepointError


def is_address(source: object) -> bool:
    """Also once a path has collapsed its two slashes."""
    return bool(re.match(r"[a-z][a-z\d]+:/", str(source), re.IGNORECASE))


def webcam_number(source: object) -> int | None:
    """Of `webcam:N` or `/dev/videoN`."""
    found = re.fullmatch(r"(?:webcam:|/dev/video)(\d{1,3})", str(source), re.IGNORECASE)
    return int(found[1]) if found else None


def without_secrets(address: object) -> str:
    """The scheme and the host: passwords stand before it, in the path, and in the query.

    An @ further on leaves it unclear where the host is, and then that is left out too.
    """
    scheme, authority, rest = re.findall(r"(\w+):/+([^/?#]*)(.*)", str(address), re.DOTALL)[0]
    return f"{scheme}://{'...' if '@' in rest else authority.rpartition('@')[2]}"


def refuse_addresses(*paths: object) -> None:
    """For a command that takes only files, whose complaint about a missing one would repeat a password."""
    for path in filter(is_address, paths):
        if not os.path.lexists(str(path)):
            raise TiepointError(f"{without_secrets(path)}: is an address, and a file is needed")


def without_passwords(text: str) -> str:
    """Of an address typed with no scheme: `user:password@host`, or a query's values."""
    return re.sub(
        r"(?<=\?)\w+=.*", "...", re.sub(r"^[^/]*:.*@", "...@", text, flags=re.DOTALL), flags=re.DOTALL
    )
