"""The base of the immutable records that each statement builds or copies."""

from typing import TYPE_CHECKING, Any, Literal, Self, dataclass_transform

from msgspec import Struct


@dataclass_transform(frozen_default=True)
class Record(Struct, frozen=True):
    """Like a NamedTuple that cannot be unpacked, and about ten times as fast to build and to copy."""

    if TYPE_CHECKING:

        def _replace(self, **changes: Any) -> Self: ...

        def __bool__(self) -> Literal[True]: ...

    else:
        _replace = Struct.__replace__
