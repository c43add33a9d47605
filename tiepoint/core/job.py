"""What every job does, and the tables from which its methods are chosen by name."""

import inspect
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, Generic, Protocol, TypeVar

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import Perception
from tiepoint.core.settings import check_name

Step_co = TypeVar("Step_co", covariant=True)
Final_co = TypeVar("Final_co", covariant=True)
Method = TypeVar("Method")


class Job(Protocol[Step_co, Final_co]):
    """Takes frames in order, and knows no files."""

    @property
    def perception(self) -> Perception:
        """`step` passes its frame through this first."""

    def step(self, frame: Frame) -> Step_co:
        """This frame's result. Later steps leave it as it is, since sinks read it in another thread."""

    def finish(self) -> Final_co:
        """The result of all frames, refined with hindsight."""


class MethodTable(Generic[Method]):
    """Names, each with its factory as `module:name`. A module is imported only when its method is used."""

    def __init__(self, factories: dict[str, str], family: str = "method") -> None:
        self._factories = factories
        self._family = family

    def __iter__(self) -> Iterator[str]:
        return iter(self._factories)

    def __contains__(self, name: object) -> bool:
        return name in self._factories

    def __len__(self) -> int:
        return len(self._factories)

    def takes(self, name: str, option: str) -> bool:
        return option in inspect.signature(self._factory(name)).parameters

    def make(self, name: str, *common: Any, **options: Any) -> Method:
        """Every factory takes `common`. An option that is not None is refused unless its factory names it."""
        given = {option: value for option, value in options.items() if value is not None}
        for option in given:
            if not self.takes(name, option):
                raise TiepointError(f"--{option.replace('_', '-')} does not apply to {self._family} {name}")
        return self._factory(name)(*common, **given)

    def _factory(self, name: str) -> Any:
        return resolve_name(self._factories[check_name(name, self._factories, self._family)])
