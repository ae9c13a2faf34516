"""The ways in which logs, plugins and shippers write a time."""

from datetime import datetime, tzinfo

# Milliseconds, 2000 to 2200. A wild time in the future would make every later event late.
EARLIEST = 946_684_800_000
_LATEST = 7_258_118_400_000


def milliseconds(value: object, zone: tzinfo) -> int | None:
    """Read ISO text, or a count of seconds, milliseconds, microseconds or nanoseconds since 1970."""
    if isinstance(value, str) and len(value) == 13 and value.isdecimal() and EARLIEST <= (time := int(value)) < _LATEST:
        return time  # as the frontend writes it
    if (count := number(value)) is not None:
        for scaled in (count, count * 1000, count / 1000, count / 1_000_000):
            if EARLIEST <= scaled < _LATEST:
                return round(scaled)
        return None
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(value.strip().replace("/", "-"))
        time = round((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() * 1000)
    except (ValueError, OverflowError):
        return None
    return time if EARLIEST <= time < _LATEST else None


def number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        return None
    try:
        return float(value)
    except (ValueError, OverflowError):
        return None
