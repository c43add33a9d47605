"""Addresses of cameras and mirrors, which often hold passwords."""

import re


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
