"""The bases of the immutable records that each statement builds, copies or works things out from."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, dataclass_transform

from msgspec import Struct

_Result = TypeVar("_Result")


@dataclass_transform(frozen_default=True)
class Record(Struct, frozen=True):
    """Like a NamedTuple that cannot be unpacked, and about ten times as fast to build and to copy."""

    if TYPE_CHECKING:

        def _replace(self, **changes: Any) -> Self: ...

        def __bool__(self) -> Literal[True]: ...

    else:
        _replace = Struct.__replace__


class Remembering:
    """A record that keeps what is worked out from it in its dictionary `derived`, for the next run of its job."""

    __slots__ = ()
    derived: dict[object, Any]

    def remembered(self, what: object, basis: object, make: Callable[[], _Result]) -> _Result:
        """Return what `make` works out from this record and the `basis` alone: the same object while that is equal.

        It is kept from the second call on, so that a statement that runs once takes no room.
        """
        known = self.derived.get(what)
        if known is not None and known[0] == basis:
            return known[1]  # type: ignore[no-any-return]
        result = make()
        self.derived[what] = (basis, result) if what in self.derived else None
        return result
