"""`site.yaml`: read it with each mistake's line, and save changes without disturbing the rest of it.

No message repeats a value from it, since an address may hold a password.
"""

import io
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np
from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import decode_image, read_image
from tiepoint.io.text import read_text
from tiepoint.site.settings import Site

MOST_BYTES = 1_000_000
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PLAINER = {
    "extra_forbidden": "unknown key",
    "model_type": "expected keys with values",
    "dict_type": "expected names, each with its value",
    "missing": "is needed",
}
Keys = Sequence[str | int]


class SiteFile:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MOST_BYTES:
            raise TiepointError(f"{path}: is over {MOST_BYTES:,} bytes, which no site's file is")
        self.path = path
        self._text = read_text(path)
        self._document = self._parse(self._text)
        self.site = self._checked(self._document)

    def mistake(self, keys: Keys, reason: object) -> TiepointError:
        return _mistake(self.path, self._document, keys, reason)

    def filled(self, keys: Keys, text: str) -> str:
        """With each `${NAME}` from the environment. In a user name or password it is percent-encoded."""

        def value(found: re.Match[str]) -> str:
            if found[1] not in os.environ:
                raise self.mistake(keys, f"{found[1]} is not set in the environment")
            is_credential = (
                re.fullmatch(r"\w+://[^/@]*", text[: found.start()]) and "@" in text[found.end() :]
            )
            return quote(os.environ[found[1]], safe="") if is_credential else os.environ[found[1]]

        return _VARIABLE.sub(value, text)

    def beside(self, keys: Keys, text: str) -> Path:
        """A file's name counts from the folder of `site.yaml`."""
        return self.path.parent / Path(self.filled(keys, text)).expanduser()

    def edited(self, marks: Mapping[str, Any], lines: Mapping[str, Any], zones: Mapping[str, Any]) -> Site:
        """The site with these marks, by camera, and these lines and zones. Nothing is saved."""
        given = self.site.model_dump() | {"lines": lines, "zones": zones}
        for name in marks.keys() & given["cameras"].keys():
            given["cameras"][name]["floor"] = marks[name]
        return self._checked(given)

    def save(self, site: Site) -> None:
        """Write the marks, lines and zones that differ. Comments and every other key stay as they are."""
        if read_text(self.path) != self._text:
            raise TiepointError(f"{self.path.name} was edited since the start; restart to take that up")
        document = self._parse(self._text)
        for key, camera in list(document["cameras"].items()):
            if (marks := site.cameras[str(key)].floor) != self.site.cameras[str(key)].floor:
                own = CommentedMap(source=camera) if isinstance(camera, str) else camera
                own["floor"] = _in_brackets(marks)
                document["cameras"][key] = own
        for kind in ("lines", "zones"):
            old, new = getattr(self.site, kind), getattr(site, kind)
            shapes = document.get(kind) or CommentedMap()
            keys = {str(key): key for key in shapes}
            for name in old.keys() - new.keys():
                del shapes[keys[name]]
            for name in (name for name in new if new[name] != old.get(name)):
                shapes[keys.get(name, name)] = _in_brackets(new[name].model_dump(exclude_defaults=True))
            if old != new:
                document[kind] = shapes
        _yaml().dump(document, stream := io.StringIO())
        document = self._parse(stream.getvalue())
        if self._checked(document) != site:
            raise TiepointError(f"{self.path.name} shares values through YAML anchors; edit it by hand")
        self._replace(stream.getvalue())
        self._text, self._document, self.site = stream.getvalue(), document, site

    def _replace(self, text: str) -> None:
        target = self.path.resolve()
        partial = target.with_name(f".{target.name}.partial")
        try:
            partial.touch(0o600)
            partial.write_text(text, "utf-8")
            shutil.copymode(target, partial)
            partial.replace(target)
        except OSError as error:
            raise TiepointError(f"{self.path.name} cannot be saved: {error.strerror}") from None

    def _parse(self, text: str) -> Any:
        try:
            return _yaml().load(text)
        except MarkedYAMLError as error:
            mark = error.context_mark if "flow" in str(error.context) else error.problem_mark
            reason = "this key is given twice" if isinstance(error, DuplicateKeyError) else _advice(error)
            raise TiepointError(f"{self.path}: line {mark.line + 1 if mark else 1}: {reason}") from None
        except (YAMLError, ValueError, RecursionError):
            raise TiepointError(f"{self.path}: is not YAML") from None

    def _checked(self, document: Any) -> Site:
        try:
            site = Site.model_validate(document)
        except ValidationError as error:
            # A misspelt key also leaves the right one missing.
            fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            reason = _PLAINER.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            raise _mistake(self.path, document, fault["loc"], reason) from None
        for keys, reason in site.mistakes():
            raise _mistake(self.path, document, keys, reason)
        return site


def read_plan(path: Path) -> np.ndarray:
    """BGR. A drawing's transparent paper is white."""
    image = read_image(path)
    stored = decode_image(path, cv2.IMREAD_UNCHANGED)
    if stored.shape != (*image.shape[:2], 4):
        return image
    opacity = stored[..., 3:] / np.float32(np.iinfo(stored.dtype).max)
    return np.rint(image * opacity + 255 * (1 - opacity)).astype(np.uint8)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 1_000_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _advice(error: MarkedYAMLError) -> str:
    if "flow" in str(error.context):
        return "a bracket or brace is left open here; or put an address in quotes"
    if "\\t" in str(error.problem):
        return "indent with spaces, not tabs"
    return "is not YAML; check the indentation, and put addresses in quotes"


def _mistake(path: Path, document: Any, keys: Keys, reason: object) -> TiepointError:
    line = None
    node = document
    for key in keys:
        if (
            isinstance(node, CommentedMap)
            and (own := {str(each): each for each in node}.get(str(key))) is not None
        ):
            line = (node.lc.data or {}).get(own, [line])[0]  # A merged key has no line of its own.
            node = node[own]
        elif isinstance(node, CommentedSeq) and isinstance(key, int) and key < len(node):
            line = node.lc.item(key)[0]
            node = node[key]
    # An address that lost its key becomes one.
    names = [f"item {key + 1}" if isinstance(key, int) else re.sub(r".*[:@=].*", "...", key) for key in keys]
    where = "" if line is None else f" line {line + 1}:"
    return TiepointError(f"{path}:{where} {', '.join(names) or 'the content'}: {reason}")


def _in_brackets(value: Any) -> Any:
    """In YAML's flow style, on one line."""
    if isinstance(value, dict):
        made: Any = CommentedMap({key: _in_brackets(each) for key, each in value.items()})
    elif isinstance(value, list):
        made = CommentedSeq(map(_in_brackets, value))
    else:
        return int(value) if isinstance(value, float) and value.is_integer() else value
    made.fa.set_flow_style()
    return made
