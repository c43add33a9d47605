"""Where events are sent: an MQTT broker or a webhook. No error repeats more of an address than its host."""

import base64
import json
import threading
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any, Protocol
from urllib.parse import SplitResult, quote, unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tiepoint.core.errors import TiepointError, TransientError
from tiepoint.site.rules import Event

TIMEOUT_S = 5.0
KEEPALIVE_S = 30
REJECTIONS = (400, 413, 415, 422)  # These speak of the one event, so sending it again would block the rest.


class Receiver(Protocol):
    def send(self, event: Event) -> None:
        """Returns once it has arrived. Raises `TransientError` if it may later, and else `TiepointError`."""

    def close(self) -> None: ...


def open_receiver(address: str) -> Receiver:
    """It connects only when it has something to send."""
    try:
        parts = urlsplit(address)
        is_whole = bool(parts.hostname) and parts.port != 0 and "@" not in parts.path + parts.fragment
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in ("mqtt", "mqtts", "http", "https"):
        raise TiepointError(
            "give an mqtt://, mqtts://, http:// or https:// address, with any password in ${...}"
        )
    return _Broker(parts) if parts.scheme.startswith("mqtt") else _Webhook(parts)


class _Webhook:
    def __init__(self, parts: SplitResult) -> None:
        path, query = (quote(each, safe="%/:=&?~+!$,;'@()*[]") for each in (parts.path, parts.query))
        self._address = parts._replace(
            netloc=parts.netloc.rpartition("@")[2], path=path, query=query
        ).geturl()
        self._headers = {"Content-Type": "application/json", "User-Agent": "tiepoint"}
        if parts.username is not None:
            pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        self._opener = urllib.request.build_opener(_NoRedirects)

    def send(self, event: Event) -> None:
        request = urllib.request.Request(self._address, json.dumps(event).encode(), self._headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            raise (TiepointError if error.code in REJECTIONS else TransientError)(
                f"HTTP {error.code}"
            ) from None
        except (OSError, HTTPException, ValueError) as error:
            raise TransientError(_cause(getattr(error, "reason", error))) from None

    def close(self) -> None:
        """It holds no connection."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would drop the event's body, and take the password to another host."""

    def redirect_request(self, *_: Any) -> None:
        return None


class _Broker:
    """Publishes to the topic in the address's path, at least once (QoS 1)."""

    def __init__(self, parts: SplitResult) -> None:
        self._parts = parts
        self._topic = unquote(parts.path.removeprefix("/")) or "tiepoint"
        if parts.geturl().endswith("#") or parts.fragment or {"+", "#"} & set(self._topic):
            raise TiepointError("a topic to publish to cannot hold + or #")
        self._client: Client | None = None

    def send(self, event: Event) -> None:
        try:
            client = self._client if self._client and self._client.is_connected() else self._connect()
            message = client.publish(self._topic, json.dumps(event), qos=1)
            message.wait_for_publish(TIMEOUT_S)
            if not message.is_published():
                raise TimeoutError
        except (OSError, RuntimeError, ValueError) as error:
            self.close()
            raise TransientError(_cause(error)) from None

    def close(self) -> None:
        if client := self._client:
            self._client = None
            client.disconnect()
            client.loop_stop()

    def _connect(self) -> Client:
        """Each connection has a new client, since the log, and not the client's queue, holds what is owed."""
        self.close()
        parts = self._parts
        self._client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if parts.username is not None:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        answers = []
        has_answered = threading.Event()

        def note(_client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
            answers.append(reason)
            has_answered.set()

        client.on_connect = note
        client.connect(
            str(parts.hostname), parts.port or (8883 if parts.scheme == "mqtts" else 1883), KEEPALIVE_S
        )
        client.loop_start()
        if not has_answered.wait(TIMEOUT_S):
            raise TimeoutError
        if answers[0].is_failure:
            raise ConnectionRefusedError(0, str(answers[0]))
        return client


def _cause(error: object) -> str:
    return getattr(error, "strerror", None) or ("no answer" if isinstance(error, TimeoutError) else "cut off")
