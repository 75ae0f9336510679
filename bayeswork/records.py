"""The typed parts of result.json that commands share, and their way to and from JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from math import nan
from typing import TYPE_CHECKING, Any, dataclass_transform

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray

from bayeswork import __version__

FORMAT = 3

if TYPE_CHECKING:
    Number = float
    Numbers = NDArray[Any]
else:

    class Number(float):
        """A float that may be missing. It is NaN in Python and null in JSON."""

    Numbers = np.ndarray  # Likewise an array of floats.

type Option = bool | int | float | str | list[Any] | dict[str, Any] | None


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
@dataclass(frozen=True)
class Record:
    """A part of result.json. A field that a later release adds has a default, so old runs open."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True)


def fields_of(record: Record) -> dict[str, Any]:
    """The keywords that make this record, for a wider record that includes it."""
    return {part.name: getattr(record, part.name) for part in fields(record)}


class Input(Record):
    """The table of a run. `columns` and `labels` are by role, unless no column has one."""

    source: str
    rows: int
    dropped: list[int]
    columns: dict[str, str] | list[str]
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    read: dict[str, Option] = field(default_factory=dict)

    @property
    def roles(self) -> dict[str, str]:
        """The column of each role."""
        return self.columns if isinstance(self.columns, dict) else {}


class RunRecord(Record):
    """The keys that every result.json has."""

    format: int = FORMAT
    command: str
    version: str = __version__
    options: dict[str, Option]
    warnings: list[str]
    files: list[str] = field(default_factory=list)
    column_types: dict[str, dict[str, str]] = field(default_factory=dict)


def as_json(value: object, layout: int = 0) -> bytes:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | layout)


def typed[R](content: Mapping[str, Any], kind: type[R]) -> R:
    """The record that parsed JSON holds. Raises `msgspec.ValidationError` if it does not."""
    return msgspec.convert(content, kind, dec_hook=_missing_as_nan)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):  # JSON that is kept as text, which takes a tenth of the memory.
        return orjson.Fragment(value)
    return float(value) if isinstance(value, float) else value.tolist()


def _missing_as_nan(kind: type, value: Any) -> Any:
    return np.array(value, float) if kind is np.ndarray else kind(nan if value is None else value)
