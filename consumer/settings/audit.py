"""How audit records are read."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from pydantic import PositiveInt, field_validator

from consumer.settings.fields import CommaList, Group


class AuditSettings(Group):
    time_zone: str = "UTC"
    """The frontends' zone, such as `Asia/Shanghai` or `+08:00`, for times that name none."""
    exclude_users: CommaList = ()
    """Patterns of users whose statements are left out."""
    max_record_bytes: PositiveInt = 16 * 1024 * 1024
    """A larger audit record is reported as `too_large` and not read."""

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            _zone(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("not a time zone; give a name such as Asia/Shanghai or an offset such as +08:00") from None
        return name

    def zone(self) -> tzinfo:
        return _zone(self.time_zone)


def _zone(name: str) -> tzinfo:
    if offset := re.fullmatch(r"([+-])(\d\d):([0-5]\d)", name):
        sign, hours, minutes = offset.groups()
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    return UTC if name.upper() == "UTC" else ZoneInfo(name)
