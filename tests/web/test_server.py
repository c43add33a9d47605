"""Who may see the pages, and who may write through them."""

from contextlib import closing

import httpx
import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from tiepoint.web.server import MOST_BODY_BYTES, WebServer, page


@pytest.fixture(scope="module")
def web():
    routes = [Route("/note", lambda _: PlainTextResponse("done"), methods=["GET", "POST"])]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TIEPOINT_PASSWORD", raising=False)
        server = WebServer(0, [*routes, page("/edit", "live.html", writes=True)])
    with closing(server), httpx.Client(base_url=server.url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize("host", ["localhost", "LocalHost:80", "127.0.0.1:8080", "[::1]:8080"])
def test_loopback_needs_no_password(web, host):
    assert web.get("note", headers={"Host": host}).text == "done"


@pytest.mark.parametrize(
    "host",
    ["elsewhere.test", "a_b!.test", "x{y}.test:80", "localhost.test", "a@localhost", "localhost/a", ""],
)
def test_any_other_host_is_refused_even_if_it_cannot_be_parsed(web, host):
    for path in ("note", "static/style.css"):
        assert web.get(path, headers={"Host": host}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_origin_may_not_write(web, headers):
    assert web.post("note", headers=headers).status_code == 403


def test_its_own_pages_and_plain_programs_may_write_within_a_limit(web):
    assert web.post("note", headers={"Origin": str(web.base_url).rstrip("/")}).text == "done"
    assert web.post("note").text == "done"
    assert web.post("note", content=bytes(MOST_BODY_BYTES + 1)).status_code == 413
    assert "frame-ancestors 'none'" in web.get("edit").headers["Content-Security-Policy"]
