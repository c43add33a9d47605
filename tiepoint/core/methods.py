"""The tables from which a job's method is chosen by name. A caller asks the row, and never the name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, TypeVar

from tiepoint.core.errors import TiepointError, full_install_for
from tiepoint.core.settings import Settings, check_name


@dataclass(frozen=True)
class Method:
    """A row of a job's table.

    Attributes:
        factory: `module:name`, which is imported only when the method is used.
        settings: Its own. The job's settings class inherits from those of all its methods.
        options: The keywords that the factory takes.
    """

    factory: str
    settings: type[Settings]
    options: tuple[str, ...] = ()

    def takes(self, key: str) -> bool:
        return key in self.options or key in self.settings.model_fields

    def offered(self, **options: Any) -> dict[str, Any]:
        """Those that it takes, of options that nobody asked for by name."""
        return {key: value for key, value in options.items() if key in self.options}


Row = TypeVar("Row", bound=Method)


class MethodTable(Mapping[str, Row]):
    def __init__(self, rows: dict[str, Row]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> Row:
        return self._rows[check_name(name, self._rows, "method")]

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def refuse_strays(self, name: str, **options: Any) -> None:
        """Raise if an option that is not None means nothing to the method."""
        for key, value in options.items():
            if value is not None and not self[name].takes(key):
                raise TiepointError(f"`{key}` does not apply to method {name}")

    def make(self, name: str, settings: Settings, *common: Any, **options: Any) -> Any:
        """The factory gets its own part of the job's `settings`, then `common`, then the given `options`."""
        self.refuse_strays(name, **options)
        given = {key: value for key, value in options.items() if value is not None}
        with full_install_for(f"`method={name!r}`"):
            return resolve_name(self[name].factory)(self[name].settings.part_of(settings), *common, **given)
