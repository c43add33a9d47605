"""A file on a web server, read as if it were on disk, through cut connections."""

import io
import re
import time
from urllib.parse import urlsplit

import requests
import urllib3

from tiepoint.core.errors import TiepointError, TransientError

RETRY_DELAYS_S = (1.0, 2.0, 5.0, 15.0, 30.0)
TIMEOUT_S = 60
FIRST_WINDOW = 1 << 16
LARGEST_WINDOW = 1 << 28
BUSY = (408, 429, 500, 502, 503, 504)


def public(url: str) -> str:
    """An address without its password and query, which may hold a token."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


class RemoteFile(io.RawIOBase):
    """Requests ranges that grow while reading runs straight on, so that a jump wastes little.

    A server without ranges sends the whole file each time, and what lies before the position is dropped.
    """

    def __init__(self, url: str) -> None:
        self.name, self._url, self._session = public(url), url, requests.Session()
        self._response: requests.Response | None = None
        self._position = self._arrived = self._window_end = 0
        self._window = FIRST_WINDOW
        self.size: int | None = None
        self.has_ranges = False
        self.version = ""
        """Changes when the file on the server does, as far as the server tells."""
        start = self.read(512) or b""
        if re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)", start, re.IGNORECASE):
            raise TiepointError(f"{self.name}: the server sent a web page in place of the file")
        self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size or 0)[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1, /) -> bytes:
        """As many bytes as were asked for, unless the file ends: zipfile does not ask twice."""
        data = bytearray()
        while len(data) != size and (
            chunk := self._read_with_retries(size - len(data) if size > 0 else 1 << 20)
        ):
            data += chunk
        return bytes(data)

    def close(self) -> None:
        self._hang_up()
        self._session.close()
        super().close()

    def _read_with_retries(self, size: int) -> bytes:
        for delay_s in (*RETRY_DELAYS_S, None):
            try:
                return self._read_some(size)
            except (requests.RequestException, urllib3.exceptions.HTTPError, ConnectionError) as error:
                self._hang_up()
                cause = str(error) if type(error) is ConnectionError else type(error).__name__
                time.sleep(delay_s or 0)
        raise TransientError(f"{self.name}: the download keeps failing ({cause})")

    def _read_some(self, size: int) -> bytes:
        if self.size is not None and self._position >= self.size:
            return b""
        gap = self._position - self._arrived
        is_in_reach = gap >= 0 and (
            not self.has_ranges or (gap < FIRST_WINDOW and self._position < self._window_end)
        )
        response = self._response if self._response is not None and is_in_reach else self._request()
        while True:
            behind = self._position - self._arrived
            chunk = response.raw.read1(min(behind or size, 1 << 20))
            self._arrived += len(chunk)
            if not chunk and self.size is not None and self._arrived < self.size:
                raise ConnectionError("the connection was cut")
            if not chunk or not behind:
                self._position += len(chunk)
                return bytes(chunk)

    def _request(self) -> requests.Response:
        runs_on = 0 <= self._position - self._window_end < FIRST_WINDOW
        self._window = min(4 * self._window, LARGEST_WINDOW) if runs_on and self._position else FIRST_WINDOW
        self._hang_up()
        headers = {
            "Range": f"bytes={self._position}-{self._position + self._window - 1}",
            "Accept-Encoding": "identity",
        }
        self._response = response = self._session.get(
            self._url, headers=headers, stream=True, timeout=TIMEOUT_S
        )
        if response.status_code in BUSY:
            raise ConnectionError(f"HTTP {response.status_code}")
        if response.status_code not in (200, 206):
            raise TiepointError(f"{self.name}: HTTP {response.status_code} {response.reason}")

        self.has_ranges = response.status_code == 206
        if self.has_ranges:
            span = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", response.headers.get("Content-Range", ""))
            if not span or int(span[1]) != self._position:
                raise TiepointError(f"{self.name}: the server sent another range than was asked for")
            self._arrived, self._window_end, self.size = int(span[1]), int(span[2]) + 1, int(span[3])
        else:
            length = response.headers.get("Content-Length")
            self._arrived, self.size = 0, int(length) if length else None
        version = f"{self.size} {response.headers.get('Last-Modified') or response.headers.get('ETag')}"
        if self.version not in ("", version):
            raise TransientError(f"{self.name}: the file changed on the server during the download")
        self.version = version
        return response

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()
        self._response = None
