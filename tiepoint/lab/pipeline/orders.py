"""An order is all that one stage does: which steps it takes, and with what arguments.

A step is a typed function. Its arguments wait in a file as JSON, so that DVC can see them change.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Generic, ParamSpec, TypedDict

from pydantic import TypeAdapter, validate_call

from tiepoint.lab.fingerprint import Choices

AUTO_DEVICE = "TIEPOINT_AUTO_DEVICE"
Arguments = ParamSpec("Arguments")


class Call(TypedDict):
    step: str
    """As `module:name`."""
    arguments: dict[str, Any]


class Step(Generic[Arguments]):
    """Decorates a function, which a call then only plans. It imports what it needs in its own body, so that
    planning is quick, and its fingerprint holds nothing of the other steps in its module.
    """

    def __init__(self, function: Callable[Arguments, None]) -> None:
        self.function = function

    def __call__(self, *positional: Arguments.args, **keywords: Arguments.kwargs) -> Call:
        signature = inspect.signature(self.function)
        arguments = {
            name: TypeAdapter(signature.parameters[name].annotation).dump_python(value, mode="json")
            for name, value in signature.bind(*positional, **keywords).arguments.items()
        }
        return {"step": f"{self.function.__module__}:{self.function.__name__}", "arguments": arguments}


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
    is_a_result: bool = False
    """Whether its job needs it although no study does."""


def carry_out(calls: Iterable[Call]) -> None:
    """A CUDA worker says what the device `auto` means, so that nothing falls back to its CPU unnoticed."""
    for call in calls:
        arguments = dict(call["arguments"])
        if arguments.get("device") == "auto":
            arguments["device"] = os.environ.get(AUTO_DEVICE, "auto")
        validate_call(resolve_name(call["step"]).function)(**arguments)
