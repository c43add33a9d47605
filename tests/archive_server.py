"""A web server on loopback that holds archives, and can misbehave."""

import io
import re
import tarfile
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        server, content = self.server, self.server.files.get(self.path.rpartition("/")[2])
        server.requests += [self.path] * (self.command == "GET")
        if content is None or server.busy_for or server.sent >= server.dies_after:
            server.busy_for = max(0, server.busy_for - 1)
            return self.send_error(404 if content is None else 503)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")) if server.ranges else None
        start = int(wanted[1]) if wanted else 0
        body = content[start : int(wanted[2]) + 1] if wanted else content
        self.send_response(206 if wanted else 200)
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hash(content)}"')
        self.end_headers()
        if self.command == "HEAD":
            return
        if server.cuts and len(body) > 100_000:
            server.cuts, body, self.close_connection = server.cuts - 1, body[:70_000], True
        server.sent += len(body)
        self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def archive_server():
    """Serves `files` by name. Its `mirrors` send every address to it, so no test can reach another host."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.ranges = {}, [], True
        server.sent, server.cuts, server.busy_for, server.dies_after = 0, 0, 0, float("inf")
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.mirrors = {"http://": server.url, "https://": server.url}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
