"""Opening and closing the stays of one table's copies. Where it is not known, values are taken to be there."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b

from lineage_core.model.contents import ALL_MARKS, FOREVER, TICKS, Contents, Copy, Mode, Stay
from lineage_core.model.options import DAY
from lineage_core.model.record import Record
from lineage_core.model.records import EventTime, Table

MAX_STAYS = 8
"""The most stays of one copy. Past that, the oldest two become one that covers both."""
STAMPS = 2**48
_SHORT_GAP = 2 * DAY * TICKS


class Arrival(Record):
    """A copy as one statement makes it."""

    key: str
    copy: Copy
    first_read: int
    last_read: int
    source_stamp: int
    source_clock: int
    """The tick of the source's last change. An earlier read from after then is as good as this one."""
    marks_seen: int = ALL_MARKS


def tick(table: Table, at: EventTime) -> int:
    """Return the event's time on the table's clock: after all that happened to it up to that millisecond."""
    start, clock = at.rank * TICKS, table.contents.clock
    return start if clock < start else min(clock + 1, start + TICKS - 1)


def whole_milliseconds(since: int, until: int) -> tuple[int, int]:
    """Widen a period so that it holds on any table's clock."""
    return since - since % TICKS - 1, until if until == FOREVER else until - until % TICKS + TICKS - 1


def fill(
    table: Table, arrivals: Sequence[Arrival], at: EventTime, user: str | None, newest: int, *, replaces: bool
) -> None:
    """Record a write. One that brings only what the table holds already changes nothing.

    `newest` is the time of the newest statement that has been applied.
    """
    replaces = replaces and at.rank >= table.written_rank
    if _holds(table, arrivals, and_no_more=replaces):
        if replaces and not arrivals and table.contents.emptied:
            table.contents = table.contents._replace(emptied=0)  # constants came between the old rows and the next
        return
    now = max(tick(table, at), table.contents.clock + 1) if replaces else tick(table, at)
    if now <= table.contents.clock:  # it is late, so any read of the same millisecond may have seen it
        now = at.rank * TICKS
    if replaces:
        _close(table, now, spared=(Mode.STREAM,))
    emptied = table.contents.emptied
    gone = 0 if replaces else max(emptied, table.replaced_rank * TICKS, (table.emptied_rank or 0) * TICKS)
    until = gone if gone > now else FOREVER
    is_in_order = at.logged and at.time >= newest

    def stay_of(one: Arrival) -> Stay:
        end = FOREVER if one.copy.mode is Mode.STREAM and table.dropped_at is None else until
        return Stay(one.first_read, one.last_read, now, end, stamp_of(one), user, one.marks_seen, is_in_order)

    add(table, [(one, stay_of(one)) for one in arrivals])
    table.contents = table.contents._replace(clock=max(table.contents.clock, now), emptied=emptied if arrivals else 0)


def empty(table: Table, at: EventTime, *, is_truncate: bool = False) -> None:
    """Record that the table's rows went. If newer rows were written first, all are taken to stay."""
    if at.rank >= table.written_rank:
        _close(table, max(tick(table, at), table.contents.clock + 1), spared=(Mode.STREAM,) if is_truncate else ())


def recover(table: Table, at: EventTime) -> None:
    """Undo the DROP that last emptied the table."""
    contents = table.contents
    if table.dropped_at is None or contents.clock // TICKS not in (table.dropped_at, 0):
        return
    stays = {
        key: tuple(stay._replace(until=FOREVER) if stay.until == contents.clock else stay for stay in stays)
        for key, stays in contents.stays.items()
    }
    if stays:
        table.contents = _contents(stays, max(contents.clock, tick(table, at)), 0)


def add(table: Table, new: Iterable[tuple[Arrival, Stay]]) -> None:
    contents = table.contents
    stays, stamp, marks = dict(contents.stays), contents.stamp, contents.marks
    for arrival, stay in new:
        if (key := arrival.key) not in table.copies:
            table.copies = {**table.copies, key: arrival.copy}
        before = stays.get(key, ())
        stays[key] = _with_stay(before, stay, contents.emptied)
        stamp += _open_stamp(stays[key]) - _open_stamp(before)
        marks |= mark_of(key) if stay.until == FOREVER else 0
    table.contents = contents._replace(stays=stays, stamp=stamp % STAMPS, marks=marks)


def forget(table: Table, keys: Collection[str]) -> None:
    """Remove these copies as if they had never been made."""
    stays = {key: stays for key, stays in table.contents.stays.items() if key not in keys}
    table.copies = {key: copy for key, copy in table.copies.items() if key not in keys}
    table.contents = _contents(stays, table.contents.clock, table.contents.emptied)


def open_stays(table: Table) -> list[tuple[str, Copy, Stay]]:
    """List what the table holds now, with each copy's key."""
    return [
        (key, table.copies[key], stay)
        for key, stays in table.contents.stays.items()
        for stay in stays
        if stay.until == FOREVER
    ]


def was_held(table: Table, key: str, at: EventTime) -> bool:
    now = tick(table, at)
    return any(stay.since <= now < stay.until for stay in table.contents.stays.get(key, ()))


@lru_cache(maxsize=16_384)
def mark_of(key: str) -> int:
    """Return the three bits that stand for a copy in `Contents.marks`."""
    number = int(key, 16)
    return 1 << number % 62 | 1 << number // 62 % 62 | 1 << number // 62**2 % 62


def stamp_of(arrival: Arrival) -> int:
    return _stamp(arrival.key, arrival.source_stamp)


@lru_cache(maxsize=16_384)
def _stamp(key: str, source_stamp: int) -> int:
    return int.from_bytes(blake2b(f"{key}{source_stamp}".encode(), digest_size=6).digest())


def _contents(stays: Mapping[str, tuple[Stay, ...]], clock: int, emptied: int) -> Contents:
    stamp = marks = 0
    for key, found in stays.items():
        for stay in found:
            if stay.until == FOREVER:
                stamp, marks = stamp + stay.stamp, marks | mark_of(key)
    return Contents(stays, clock, emptied, stamp % STAMPS, marks)


def _holds(table: Table, arrivals: Sequence[Arrival], *, and_no_more: bool) -> bool:
    total = 0
    for arrival in arrivals:
        stamp = stamp_of(arrival)
        for stay in table.contents.stays.get(arrival.key, ()):
            if stay.stamp == stamp and stay.until == FOREVER and stay.last_read > arrival.source_clock:
                break
        else:
            return False
        total += stamp
    return not and_no_more or total % STAMPS == table.contents.stamp


def _close(table: Table, now: int, spared: Collection[Mode]) -> None:
    closed = {}
    for key, stays in table.contents.stays.items():
        for place, stay in enumerate(stays):
            if stay.until == FOREVER and table.copies[key].mode not in spared:
                closed[key] = stays = (*stays[:place], stay._replace(until=now), *stays[place + 1 :])
    if closed:
        table.contents = _contents({**table.contents.stays, **closed}, now, now)


def _with_stay(stays: tuple[Stay, ...], new: Stay, emptied: int) -> tuple[Stay, ...]:
    """Add a stay, or go on with an equal one that is open or has only just ended, as in a nightly rebuild."""
    for place, old in enumerate(stays):
        if old.stamp != new.stamp:
            continue
        has_just_ended = old.until == emptied and 0 <= new.since - old.until <= _SHORT_GAP
        if has_just_ended or old.until == new.until:
            latest = new if new.last_read > old.last_read else old
            since, is_in_order = min(old.since, new.since), old.is_in_order and new.is_in_order
            joined = latest._replace(since=since, until=new.until, user=old.user, is_in_order=is_in_order)
            return (*stays[:place], *stays[place + 1 :], joined)
    if len(stays) < MAX_STAYS:
        return (*stays, new)
    ended = [stay for stay in stays if stay.until != FOREVER]
    one, other = (ended if len(ended) > 1 else [stay for stay in stays if stay.until == FOREVER])[:2]
    both = Stay(
        min(one.first_read, other.first_read),
        max(one.last_read, other.last_read),
        min(one.since, other.since),
        max(one.until, other.until),
        (one.stamp + other.stamp) % STAMPS,
        one.user,
        one.marks_seen | other.marks_seen,
        one.is_in_order and other.is_in_order,
    )
    return (both, *(stay for stay in stays if stay is not one and stay is not other), new)


def _open_stamp(stays: Iterable[Stay]) -> int:
    return sum([stay.stamp for stay in stays if stay.until == FOREVER])
