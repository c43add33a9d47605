"""An order is all that one stage does, as data: which functions it calls, and with what."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tiepoint.lab.fingerprint import Choices

AUTO_DEVICE = "TIEPOINT_AUTO_DEVICE"
FUNCTION = "()"
POSITIONAL = "*"
Call = dict[str, Any]


def call(function: str, /, *positional: Any, **keywords: Any) -> Call:
    """A call of `module:name`, to be made later. Its arguments are JSON, paths and other calls."""
    return {FUNCTION: function, POSITIONAL: positional, **keywords}


@dataclass(frozen=True)
class Order:
    """What the stage of the same name in dvc.yaml does."""

    name: str
    calls: Sequence[Call]
    choices: Choices = field(default_factory=dict)
    """The rows of method tables that it uses, so that a change to another method does not rerun it."""
    features: Sequence[str] = ()
    """The feature types that its settings make it load."""
    reads: Sequence[str] = ()
    """Its sequence's path, and then the files that the sequence's other keys name."""
    study: str | None = None
    """The folder under `results/` that it writes."""

    @property
    def plain_calls(self) -> list[Call]:
        return json.loads(
            json.dumps(self.calls, default=lambda path: call("pathlib:Path", Path(path).as_posix()))
        )


def empty_folder(folder: Path, reason: str) -> list[Call]:
    """For a path that dvc.yaml cannot leave out."""
    note = call("pathlib:Path.write_text", folder / "empty.txt", f"{reason}\n")
    return [call("os:makedirs", folder, exist_ok=True), note]


def carry_out(value: Any) -> Any:
    """Make the calls in some plain data, the innermost first."""
    if isinstance(value, list | tuple):
        return [carry_out(each) for each in value]
    if not isinstance(value, dict):
        return value
    done = {key: carry_out(each) for key, each in value.items()}
    return resolve_name(done.pop(FUNCTION))(*done.pop(POSITIONAL), **done) if FUNCTION in done else done


def functions_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        return functions_in(list(value.values())) | ({value[FUNCTION]} if FUNCTION in value else set())
    return set().union(*map(functions_in, value)) if isinstance(value, list) else set()
