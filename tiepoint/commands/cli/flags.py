"""Turn a command's function into typer's options, and its keywords in messages into flags."""

import inspect
import re
from collections.abc import Callable, Iterator
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import typer

from tiepoint.core.options import Flag

_KEYWORD = re.compile(r"`(\w+)(?:='([\w-]+)')?`")


class CommandLine:
    """Of one function. Keywords that have no `Flag` are for Python alone."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._declared = list(_declared(function))
        self._flags = {
            each.name: flag.name or _dashed(each.name)
            for each, flag in self._declared
            if not _is_argument(each, flag)
        }

    @property
    def example(self) -> str:
        """The last paragraph of the function's docstring."""
        return (inspect.getdoc(self._function) or "").rpartition("\n\n")[2]

    def callback(self, show: Callable[[Any, dict[str, Any]], None]) -> Callable[..., None]:
        """For typer. `show` gets the function's result and its arguments."""

        def call(**given: Any) -> None:
            show(self._function(**given), given)

        parameters = [_for_typer(*each) for each in self._declared]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    def with_flags(self, message: str) -> str:
        """`camera_height` becomes --camera-height, and `method='fast'` becomes --method fast."""

        def flag(found: re.Match[str]) -> str:
            keyword, value = found.groups()
            return (
                " ".join(filter(None, [self._flags[keyword], value])) if keyword in self._flags else found[0]
            )

        return _KEYWORD.sub(flag, message)


def _declared(function: Callable[..., Any]) -> Iterator[tuple[Parameter, Flag]]:
    """`**reading: Unpack[Options]` stands for each key of `Options`."""
    for each in inspect.signature(function).parameters.values():
        parameters = [each]
        if each.kind is Parameter.VAR_KEYWORD:
            keys = get_type_hints(get_args(each.annotation)[0], include_extras=True)
            parameters = [
                Parameter(
                    key,
                    Parameter.KEYWORD_ONLY,
                    default=False if _value_type(hint) is bool else None,
                    annotation=hint,
                )
                for key, hint in keys.items()
            ]
        for parameter in parameters:
            yield from (
                (parameter, flag) for flag in get_args(parameter.annotation) if isinstance(flag, Flag)
            )


def _for_typer(parameter: Parameter, flag: Flag) -> Parameter:
    kind: Any = list[str] if flag.repeats else _value_type(parameter.annotation)
    default = parameter.default
    if default is Parameter.empty and type(None) in _members(parameter.annotation):
        default = None
    if _is_argument(parameter, flag):
        info = typer.Argument(help=flag.help, metavar=flag.metavar)
    else:
        metavar = flag.metavar or ("PATH" if Path in _members(parameter.annotation) else None)
        long_name = [] if (flag.name or "").startswith("--") else [_dashed(parameter.name)]
        info = typer.Option(*filter(None, [flag.name]), *long_name, help=flag.help, metavar=metavar)
    annotation = Annotated[kind | None if default is None else kind, info]  # type: ignore[valid-type]
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _is_argument(parameter: Parameter, flag: Flag) -> bool:
    return flag.is_positional or (parameter.kind is not Parameter.KEYWORD_ONLY and not flag.name)


def _value_type(annotated: Any) -> type:
    """Whatever can be given as text is, and the function reads it."""
    members = _members(annotated)
    return next((kind for kind in (str, bool, int, float) if kind in members), str)


def _members(annotated: Any) -> tuple[Any, ...]:
    own = get_args(annotated)[0]
    return get_args(own) or (own,)


def _dashed(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")
