"""What `frames` accepts."""

from tiepoint.core.errors import TiepointError

Span = tuple[int, int | None]
"""Frame numbers from the first, up to but not including the second."""


def parse_span(text: str | None) -> Span:
    """`A:B`, where either end may be left out."""
    first, colon, last = (part.strip() for part in (text or ":").partition(":"))
    if colon and all(not end or (end.isdecimal() and len(end) < 16) for end in (first, last)):
        start = int(first or 0)
        stop = int(last) if last else None
        if stop is None or start < stop:
            return start, stop
    raise TiepointError(f"frames {text!r}: expected A:B with A below B, as in 0:100")
