"""The base of all settings: typed, frozen, and closed to unknown keys."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from tiepoint.core.errors import TiepointError

_PLAINER = {"extra_forbidden": "unknown key", "model_type": "expected keys with values"}
Share = Annotated[float, Field(gt=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: object, source: object) -> Self:
        """Validate `values`; an error names `source` and each key at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'the content'}: "
                + _PLAINER.get(fault["type"], fault["msg"])
                for fault in error.errors()
            )
            raise TiepointError(f"{source}: {'; '.join(faults)}") from None

    @classmethod
    def part_of(cls, whole: BaseModel) -> Self:
        """The values that a larger class of settings holds for this one's keys."""
        values = {}
        for key, field in cls.model_fields.items():
            group = field.annotation
            values[key] = getattr(whole, key)
            if isinstance(group, type) and issubclass(group, Settings):
                values[key] = group.part_of(values[key])
        return cls.model_validate(values)

    def changed(self, **changes: Any) -> Self:
        """A validated copy. A dict changes only the keys that it has, and None changes nothing."""
        return self.parse(_merged(self.model_dump(), changes), "settings")


def _merged(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(values.get(key), dict):
            values[key] = _merged(values[key], change)
        elif change is not None:
            values[key] = change
    return values


def check_name(name: str, table: Collection[str], family: str) -> str:
    if name not in table:
        raise TiepointError(f"unknown {family} {name!r}: choose from {', '.join(table)}")
    return name


def one_of(table: Collection[str]) -> AfterValidator:
    """Restrict a field to the keys of a name table."""

    def check(name: str) -> str:
        if name not in table:
            raise ValueError(f"{name!r} is not one of {', '.join(table)}")
        return name

    return AfterValidator(check)
